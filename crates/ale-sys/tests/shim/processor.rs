//! Cartridges that run the 6502's opcodes, the undocumented ones too, on addresses all over its memory map.

use rand::Rng;
use rand::seq::IndexedRandom;

use crate::assembly::*;

/// The bytes that follow an opcode, or none if it jumps or stops the processor.
fn argument_bytes(opcode: u8) -> Option<usize> {
    match opcode & 0x1f {
        _ if [JMP, JMP_INDIRECT].contains(&opcode) => None,
        0x00 | 0x02 if opcode < 0x80 => None,
        0x10 | 0x12 => None,
        0x08 | 0x0a | 0x18 | 0x1a => Some(0),
        0x0c..=0x0f | 0x19 | 0x1b..=0x1f => Some(2),
        _ => Some(1),
    }
}

/// Any instruction that goes on to the next. Most addresses are in RAM, so that results feed later instructions.
pub fn instruction(rng: &mut impl Rng) -> Vec<u8> {
    let (opcode, bytes) = loop {
        let opcode = rng.random();
        if let Some(bytes) = argument_bytes(opcode) {
            break (opcode, bytes);
        }
    };
    let low = if rng.random_bool(0.7) { rng.random_range(0x80..0x90) } else { rng.random() };
    let high = *[0, 0, 0, 1, 2, 0xef, 0xf2, 0xff, rng.random()].choose(rng).unwrap();
    [opcode, low, high][..=bytes].to_vec()
}

/// A few instructions, to be put at the address `start`.
fn snippet(rng: &mut impl Rng, start: u16) -> Vec<u8> {
    let address = |ahead: u16| (start + ahead).to_le_bytes();
    match rng.random_range(0..100) {
        0..64 => instruction(rng),
        64 => {
            // Writes an instruction and a jump back into the RAM, and runs them.
            let mut routine = instruction(rng);
            routine.extend([JMP].into_iter().chain(address(4 * (routine.len() as u16 + 3) + 3)));
            let stores = routine.into_iter().zip(0xd0..).flat_map(|(byte, place)| [LDA_VALUE, byte, STA, place]);
            stores.chain([JMP, 0xd0, 0]).collect()
        }
        65..85 => {
            // A branch over one instruction.
            let skipped = instruction(rng);
            [vec![0x10 + 0x20 * rng.random_range(0..8), skipped.len() as u8], skipped].concat()
        }
        85..90 => vec![CLD],
        90..94 => vec![LDX_VALUE, *[0xff, 0x80, 0x7f, 0x1f, rng.random()].choose(rng).unwrap(), TXS],
        94..98 => {
            let ([low, high], [after_low, after_high]) = (address(9), address(10));
            vec![LDX_VALUE, rng.random_range(0x81..=0xff), TXS, JSR, low, high, JMP, after_low, after_high, RTS]
        }
        _ => {
            let ([low, high], pointer) = (address(11), rng.random_range(0x80..0xff));
            vec![LDA_VALUE, low, STA, pointer, LDA_VALUE, high, STA, pointer + 1, JMP_INDIRECT, pointer, 0]
        }
    }
}

/// Each frame is a short run of instructions, so that a wrong result lasts until the states are compared. After the
/// last, the code goes on at `next`.
fn bank_at(rng: &mut impl Rng, origin: u16, next: u16) -> Vec<u8> {
    let mut code = Vec::new();
    while code.len() < 3000 {
        for _ in 0..rng.random_range(5..60) {
            code.extend(snippet(rng, origin + code.len() as u16));
        }
        code.extend(END_OF_FRAME.into_iter().chain([LDA, 0x80]));
    }
    code.extend([JMP].into_iter().chain(next.to_le_bytes()));
    bank(code, rng)
}

pub fn cartridge(rng: &mut impl Rng) -> Vec<u8> {
    bank_at(rng, 0xf000, 0xf000)
}

/// One whose two banks are chosen by a bit of the address, and which runs each in turn.
pub fn fe_cartridge(rng: &mut impl Rng) -> Vec<u8> {
    let mut rom = [bank_at(rng, 0xf000, 0xd000), bank_at(rng, 0xd000, 0xf000)].concat();
    // ALE knows the kind by these bytes.
    rom[0xff0..0xff5].copy_from_slice(&[JSR, 0x00, 0xd0, 0xc6, 0xc5]);
    rom
}
