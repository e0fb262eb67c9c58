//! Cartridges that read and write every address of a DPC chip, at any intervals.

use rand::Rng;
use rand::seq::IndexedRandom;

use crate::assembly::*;
use crate::processor;

/// Where the last page starts, in which the chip also sees the bytes of instructions.
const LAST_PAGE: usize = 0xfc0;

fn snippet(rng: &mut impl Rng) -> Vec<u8> {
    let variable = rng.random_range(0x80..0x90);
    let read = |address| vec![LDA_ABSOLUTE, address, 0x10, ADC, variable, STA, variable];
    match rng.random_range(0..10) {
        0..3 => read(rng.random_range(0..0x40)),
        3..6 => read(rng.random_range(4..8)),
        6..9 => {
            // Small values make counters meet their tops and bottoms, and 0x10 makes a fetcher a voice.
            let value = *[rng.random_range(0..6), rng.random_range(0..6), 0x10, rng.random()].choose(rng).unwrap();
            let end = *[0x60, 0x80].choose(rng).unwrap();
            vec![LDA_VALUE, value, STA_ABSOLUTE, rng.random_range(0x40..end), 0x10]
        }
        _ => [STA, WSYNC].repeat(rng.random_range(1..9)),
    }
}

pub fn cartridge(rng: &mut impl Rng) -> Vec<u8> {
    // The chip takes the first 128 addresses.
    let mut code = vec![0; 0x80];
    while code.len() < 3000 {
        (0..rng.random_range(5..60)).for_each(|_| code.extend(snippet(rng)));
        code.extend([LDX_VALUE, 0xff, TXS, JSR, 0xc0, 0xff]);
        code.extend(END_OF_FRAME);
    }
    code.extend([JMP, 0x80, 0xf0]);
    let mut program = bank(code, rng);
    program[0xffc] = 0x80;
    let mut routine = Vec::new();
    while routine.len() < 20 {
        routine.extend(if rng.random() { processor::instruction(rng) } else { snippet(rng) });
    }
    routine.extend([LDX_VALUE, 0xfd, TXS, RTS]);
    program[LAST_PAGE..][..routine.len()].copy_from_slice(&routine);
    let graphics = (0..2048).map(|_| rng.random());
    program.repeat(2).into_iter().chain(graphics).collect()
}
