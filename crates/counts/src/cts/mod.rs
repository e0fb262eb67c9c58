//! Pseudo-counts from a context-tree switching (CTS) density model, after Bellemare et al. 2016.
//!
//! The model predicts each pixel of a coarse frame from four of its neighbours. How much more probable a frame becomes
//! by being learned says how often it has in effect been seen.

mod patterns;
mod strip;
mod tree;

use rayon::ThreadPool;
use rayon::prelude::*;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use srex_spaces::Frame;

use self::patterns::{PatternsOf, STRIPS};
use self::strip::{Strip, StripJob};

/// A context tree for each pixel.
#[derive(Serialize, Deserialize)]
pub struct Cts {
    /// Row by row.
    #[serde(deserialize_with = "sound_strips")]
    strips: Vec<Strip>,
    frames_learned: u64,
}

fn sound_strips<'de, D: Deserializer<'de>>(stored: D) -> Result<Vec<Strip>, D::Error> {
    let is_sound = |strips: &Vec<Strip>| strips.len() == STRIPS && strips.iter().all(Strip::is_sound);
    Some(Vec::deserialize(stored)?).filter(is_sound).ok_or_else(|| D::Error::custom("its context trees are not whole"))
}

/// The logarithms of a frame's probability before and after it was learned.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LogProbability {
    pub before: f64,
    pub after: f64,
}

/// Does `work` on each item, in order. One thread does it here, since handing it over would cost a tenth as much again.
fn map<T: Send, R: Send>(threads: Option<&ThreadPool>, items: Vec<T>, work: impl Fn(T) -> R + Send + Sync) -> Vec<R> {
    match threads.filter(|threads| threads.current_num_threads() > 1) {
        Some(threads) => threads.install(|| items.into_par_iter().map(work).collect()),
        None => items.into_iter().map(work).collect(),
    }
}

/// The logarithm of a product that may be too small for a float. It takes few logarithms, since they are slow.
fn log_of_product(factors: impl Iterator<Item = f64>) -> f64 {
    let (log, product) = factors.fold((0.0, 1.0), |(log, product): (f64, f64), factor| {
        if product * factor < 1e-250 { (log + product.ln(), factor) } else { (log, product * factor) }
    });
    log + product.ln()
}

impl Default for Cts {
    fn default() -> Cts {
        Cts { strips: vec![Strip::new(); STRIPS], frames_learned: 0 }
    }
}

impl Cts {
    /// Learns up to 65,536 frames, one after another. The pixels' models are independent, so each strip is a job for a
    /// thread, and the number of threads changes no bit.
    pub fn learn(&mut self, frames: &[&Frame], threads: Option<&ThreadPool>) -> Vec<LogProbability> {
        assert!(frames.len() <= 1 << 16);
        let alpha = |k: usize| 1.0 / (self.frames_learned + 2 + k as u64) as f64;
        let read = |(k, frame): (usize, &&Frame)| (pulp::Arch::new().dispatch(PatternsOf(frame)), alpha(k));
        let frames = &map(threads, frames.iter().enumerate().collect(), read);
        self.frames_learned += frames.len() as u64;
        let learn_strip = |(index, strip)| pulp::Arch::new().dispatch(StripJob { strip, index, frames });
        let strips = map(threads, self.strips.iter_mut().enumerate().collect(), learn_strip);
        let log = |frame: usize, which: usize| log_of_product(strips.iter().map(|strip| strip[frame][which]));
        (0..frames.len()).map(|frame| LogProbability { before: log(frame, 0), after: log(frame, 1) }).collect()
    }
}

impl LogProbability {
    /// 1 / √(N + 0.01), where N is the count that would make the probability rise as it did; 0 if it did not rise.
    pub fn bonus(self) -> f64 {
        let gain = self.after - self.before;
        if gain > 0.0 { 1.0 / (-self.after.exp_m1() / gain.exp_m1() + 0.01).sqrt() } else { 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::coarse::SIDE;

    /// Diagonal bands, with a bright spot that goes round five places and is somewhere new in frame 100.
    fn frame(k: usize) -> Frame {
        std::array::from_fn(|pixel| {
            let (row, column) = (pixel / (4 * SIDE), pixel % (2 * SIDE) / 2);
            let spot = if k == 100 { 30 } else { 3 * (k % 5) };
            let in_spot = (20..23).contains(&row) && (spot..spot + 2).contains(&column);
            32 * if in_spot { 7 } else { (row / 6 + column / 7) % 7 } as u8 + (pixel % 32) as u8
        })
    }

    fn learn(together: usize, threads: usize) -> Vec<LogProbability> {
        let (frames, mut model) = (Vec::from_iter((0..=100).map(frame)), Cts::default());
        let threads = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        frames.chunks(together).flat_map(|some| model.learn(&Vec::from_iter(some), Some(&threads))).collect()
    }

    /// The values are those of the author's model, SkipCTS at commit ff142fa, with β = 0.05.
    #[test]
    fn probabilities_and_bonuses_are_those_of_skipcts() {
        let learned = learn(1, 1);
        for (k, golden) in [
            (0, [-3668.134880, -1014.942352, 0.500000]),
            (1, [-1041.446633, -614.849118, 0.500000]),
            (10, [-153.939865, -139.257842, 0.499989]),
            (99, [-18.704525, -18.393308, 0.030156]),
            (100, [-41.042547, -24.289531, 0.499999]),
        ] {
            let found = [learned[k].before, learned[k].after, 0.05 * learned[k].bonus()];
            assert!(found.iter().zip(golden).all(|(found, golden)| (found - golden).abs() < 1e-6), "{k}: {found:?}");
        }
    }

    #[test]
    fn neither_threads_nor_emulators_change_a_bit() {
        assert_eq!(learn(16, 3), learn(1, 1));
    }
}
