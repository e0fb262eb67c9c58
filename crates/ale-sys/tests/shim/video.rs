//! Cartridges that write every register of the video chip at every point of a line, and end their frames anywhere.

use rand::Rng;
use rand::seq::IndexedRandom;

use crate::assembly::*;

/// Counts the frames.
const FRAME: u8 = 0xf0;
/// Counts down the turns of a frame's loop.
const TURNS: u8 = 0xf1;

/// A few instructions, to be put at `offset` in the cartridge.
fn snippet(rng: &mut impl Rng, offset: usize, registers: &[u8]) -> Vec<u8> {
    let (register, variable) = (*registers.choose(rng).unwrap(), rng.random_range(0x80..0x88));
    let [low, high] = (0xf000 + offset as u16 + 6).to_le_bytes();
    match rng.random_range(0..100) {
        0..25 => vec![STA, register],
        25..45 => vec![LDA_VALUE, *[0, 0xff, rng.random(), rng.random()].choose(rng).unwrap(), STA, register],
        45..65 => vec![ADC, FRAME, ADC, variable, STA, register],
        65..73 => vec![STA, WSYNC],
        73..77 => vec![STA, WSYNC, STA, HMOVE],
        77..83 => vec![LDA, rng.random_range(0..16), ADC, variable, STA, variable],
        83..87 => vec![STA, CXCLR],
        87..89 => vec![INC, register],
        // A call that pushes into the video chip writes two registers on one cycle.
        89..91 => vec![LDX_VALUE, register, TXS, JSR, low, high],
        91..93 => vec![LDA, FRAME, AND_VALUE, rng.random(), STA, VBLANK, LDA_VALUE, 0, STA, VBLANK],
        93..95 => {
            // Sets a timer, then waits on it or on its flag by a load or a bit test and a branch.
            let (ticks, timer) =
                *[(rng.random(), 0x94), (rng.random_range(..50), 0x95), (3, 0x96)].choose(rng).unwrap();
            let read = *[0xad, 0xae, 0xac, 0x2c].choose(rng).unwrap();
            let waits = [(0x84, BNE), (0x84, 0x10), (0x84, 0x30), (0x85, 0x10), (0x85, 0xf0)];
            let (port, branch) = *waits.choose(rng).unwrap();
            vec![LDA_VALUE, ticks, 0x8d, timer, 0x02, read, port, 0x02, branch, 0xfb]
        }
        95 => {
            // Starts the starfield: missile 0's speed changes from 7 to 6, 21 cycles after an HMOVE.
            let start = [LDA_VALUE, 0x70, STA, HMM0, STA, HMOVE, LDA_VALUE, 0x60];
            [&start[..], &[NOP; 8], &[STA, HMM0]].concat()
        }
        _ => vec![NOP; rng.random_range(1..8)],
    }
}

/// Each frame is a random loop and then a vertical sync. In some cartridges the loop's length changes with the frame.
/// `thinking` runs between the two.
fn with_thinking(rng: &mut impl Rng, thinking: &[u8]) -> Vec<u8> {
    // A cartridge keeps to some of the registers, so that the others stay as they are for long.
    let share = rng.random_range(0.2..1.0);
    let registers: Vec<u8> = (WSYNC..=CXCLR).filter(|&register| register == HMOVE || rng.random_bool(share)).collect();
    let (snippets, variation) = (rng.random_range(10..150), *[0, 0, 1, 3].choose(rng).unwrap());
    let turns = (rng.random_range(600..1800) / snippets) as u8;

    let mut code = vec![INC, FRAME, LDA, FRAME, AND_VALUE, variation, 0x18, 0x69, turns, STA, TURNS];
    let start = code.len() as u8;
    for _ in 0..snippets {
        code.extend(snippet(rng, code.len(), &registers));
    }
    code.extend([0xc6, TURNS, 0xf0, 3, JMP, start, 0xf0]);
    code.extend(thinking);
    code.extend([LDA_VALUE, 2, STA, rng.random_range(VSYNC..=VBLANK), STA, VSYNC, STA, WSYNC, STA, WSYNC]);
    if rng.random_bool(0.3) {
        code.extend(snippet(rng, code.len(), &registers));
        code.extend(vec![NOP; rng.random_range(0..30)]);
    }
    code.extend([LDA_VALUE, 0, STA, VSYNC, STA, VBLANK, JMP, 0x00, 0xf0]);
    bank(code, rng)
}

pub fn cartridge(rng: &mut impl Rng) -> Vec<u8> {
    with_thinking(rng, &[])
}

/// One that in some frames thinks for up to 100,000 instructions, from anywhere on the screen, as board games do.
pub fn thinking_cartridge(rng: &mut impl Rng) -> Vec<u8> {
    // It reads collisions, the timer or the RAM, and counts its turns, so that one instruction too many shows.
    let reads: [&[u8]; 3] = [&[LDA, rng.random_range(0..16)], &[LDA_ABSOLUTE, 0x84, 0x02], &[LDA, 0x81]];
    let turn = [reads.choose(rng).unwrap(), &[ADC, 0x82, STA, 0x82, INC, 0x83, DEX][..]].concat();
    let back = |bytes: usize| (-(bytes as i8) - 2) as u8;
    let outer = [&turn[..], &[BNE, back(turn.len()), DEY]].concat();
    let whole = [&[LDY_VALUE, rng.random_range(1..64)], &outer[..], &[BNE, back(outer.len())]].concat();
    let frames = *[1, 3, 7].choose(rng).unwrap();
    with_thinking(rng, &[&[LDA, FRAME, AND_VALUE, frames, BNE, whole.len() as u8], &whole[..]].concat())
}
