//! The fast core against the stock core on random cartridges, which go far beyond what any stage of a real game does.

mod assembly;
mod processor;
mod video;

use ale_sys::*;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

type Program = fn(&mut Xoshiro256PlusPlus) -> Vec<u8>;

/// Plays a cartridge, and gives the state and the screen before the last after each step, and the core's fallbacks.
fn play(rom: &[u8], fast: bool) -> (Vec<Vec<u8>>, u64) {
    unsafe {
        let machine = ale_open(c"montezuma_revenge".as_ptr(), rom.as_ptr(), rom.len() as u32, 0, 0.0, fast.into());
        assert!(!machine.is_null());
        let mut played = AlePlayed { reward: 0, frames: 0, game_over: 0 };
        let states = STEPS.map(|frames| {
            assert_eq!(ale_play(machine, 1, frames, &mut played), 1);
            let mut state = vec![0; ale_state_size(machine) as usize];
            ale_save(machine, state.as_mut_ptr());
            state.extend(std::slice::from_raw_parts(ale_previous_screen(machine), 160 * ale_height(machine) as usize));
            state
        });
        let fallbacks = ale_fallbacks(machine);
        ale_close(machine);
        (states.into(), fallbacks)
    }
}

const STEPS: [u32; 12] = [1, 2, 3, 4, 5, 5, 5, 5, 1, 1, 4, 7];

/// A cartridge of 4 kB that starts at the program's first byte. The rest of it is noise, for the program to read.
fn cartridge(program: Program, seed: u64) -> Vec<u8> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut rom = program(&mut rng);
    rom.resize_with(4096, || rng.random());
    rom[0xffc..].copy_from_slice(&[0x00, 0xf0, 0x00, 0xf0]);
    // By these bytes, ALE would take it for a kind of cartridge that no game has.
    let is_misread = rom.windows(3).any(|bytes| bytes == [0x9d, 0xff, 0xf3] || bytes == [0x99, 0x00, 0xf4]);
    if is_misread { cartridge(program, rng.random()) } else { rom }
}

fn compare(program: Program, cartridges: u64) {
    let mut fallbacks = 0;
    for seed in 0..cartridges {
        let rom = cartridge(program, seed);
        let [(fast, declined), (stock, _)] = [true, false].map(|fast| play(&rom, fast));
        for (step, (fast, stock)) in fast.iter().zip(&stock).enumerate() {
            let difference = fast.iter().zip(stock).position(|(fast, stock)| fast != stock);
            assert_eq!(difference, None, "cartridge {seed}, step {step}");
        }
        fallbacks += declined;
    }
    // The comparison means something only where the fast core itself played.
    assert!(fallbacks < cartridges * STEPS.len() as u64 / 3, "{fallbacks}");
}

#[test]
fn both_cores_draw_random_cartridges_alike() {
    compare(video::program, 100);
}

#[test]
fn both_cores_compute_random_cartridges_alike() {
    compare(processor::program, 200);
}

#[test]
#[ignore = "takes minutes"]
fn both_cores_run_many_random_cartridges_alike() {
    compare(video::program, 3000);
    compare(processor::program, 10_000);
}
