//! The fast core against the stock core on random cartridges, which go far beyond what any stage of a real game does.

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::machine::{Machine, skips_the_fast_core};
use crate::{dpc, processor, video};

pub type Cartridge = fn(&mut Xoshiro256PlusPlus) -> Vec<u8>;

/// The sanitisers make each cartridge about this many times slower, and so get fewer.
const SLOWDOWN: u64 = if cfg!(feature = "sanitisers") { 5 } else { 1 };

const STEPS: [u32; 12] = [1, 2, 3, 4, 5, 5, 5, 5, 1, 1, 4, 7];

/// The shares of the steps in which the fast core turned to ALE's code.
#[derive(Debug, Default)]
struct Shares {
    video_chip: f64,
    stock_core: f64,
}

fn rom(cartridge: Cartridge, seed: u64) -> Vec<u8> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let bytes = cartridge(&mut rng);
    // By these bytes, ALE would take it for a kind of cartridge that no game has.
    let has = |sign: &[u8]| bytes.windows(sign.len()).any(|bytes| bytes == sign);
    let is_misread = has(&[0x9d, 0xff, 0xf3]) || has(&[0x99, 0x00, 0xf4]) || bytes.len() == 8192 && has(&[0x85, 0x3f]);
    if is_misread { rom(cartridge, rng.random()) } else { bytes }
}

/// Compares the state and the screen before the last after each step, and the state after a reset.
fn play_on_both_cores(cartridge: Cartridge, cartridges: u64) -> Shares {
    let (mut shares, each_step) = (Shares::default(), 1.0 / (cartridges as f64 * STEPS.len() as f64));
    for seed in 0..cartridges {
        let rom = rom(cartridge, seed);
        let [mut fast, mut stock] = [true, false].map(|fast| Machine::open("montezuma_revenge", &rom, fast));
        for (step, frames) in STEPS.into_iter().enumerate() {
            let foreseen = (step % 3 == 1).then(|| fast.foresee(frames));
            let before = (fast.unusual_frames(), fast.fallbacks());
            let [ours, ales] = [&mut fast, &mut stock].map(|machine| {
                machine.play(frames);
                let (state, screen) = (machine.save(), machine.previous_screen().to_vec());
                // Whatever play can leave must be within the ranges that a stored state is held to.
                assert_eq!(machine.restore(&state), Ok(()));
                [state, screen].concat()
            });
            let difference = ours.iter().zip(&ales).position(|(ours, ales)| ours != ales);
            assert_eq!(difference, None, "cartridge {seed}, step {step}");
            assert!(foreseen.is_none_or(|ram| ram == stock.ram()), "cartridge {seed}, step {step}");
            shares.video_chip += each_step * f64::from(fast.unusual_frames() > before.0);
            shares.stock_core += each_step * f64::from(fast.fallbacks() > before.1);
        }
        if seed % 4 == 0 {
            fast.reset();
            stock.reset();
            assert!(fast.save() == stock.save(), "cartridge {seed}, reset");
        }
    }
    shares
}

pub fn compare(cartridge: Cartridge, cartridges: u64) {
    if !skips_the_fast_core() {
        // The comparison means most where the fast core itself played.
        let shares = play_on_both_cores(cartridge, cartridges);
        assert!(shares.video_chip < 1.0 / 3.0 && shares.stock_core <= shares.video_chip, "{shares:?}");
    }
}

fn compare_long_frames(cartridges: u64) {
    if !skips_the_fast_core() {
        let shares = play_on_both_cores(video::thinking_cartridge, cartridges);
        assert!(shares.video_chip > 0.5 && shares.stock_core == 0.0, "{shares:?}");
    }
}

#[test]
fn both_cores_draw_random_cartridges_alike() {
    compare(video::cartridge, 100 / SLOWDOWN);
}

#[test]
fn both_cores_break_off_long_frames_alike() {
    compare_long_frames(50 / SLOWDOWN);
}

#[test]
fn both_cores_compute_random_cartridges_alike() {
    compare(processor::cartridge, 200 / SLOWDOWN);
}

#[test]
fn both_cores_run_fe_cartridges_alike() {
    compare(processor::fe_cartridge, 50 / SLOWDOWN);
}

#[test]
fn both_cores_read_a_dpc_chip_alike() {
    compare(dpc::cartridge, 50 / SLOWDOWN);
}

#[test]
#[ignore = "takes minutes"]
fn both_cores_run_many_random_cartridges_alike() {
    compare(video::cartridge, 3000);
    compare(processor::cartridge, 10_000);
    compare_long_frames(500);
    compare(processor::fe_cartridge, 1000);
    compare(dpc::cartridge, 500);
}
