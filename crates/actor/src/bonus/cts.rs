//! Pseudo-counts from a context-tree switching (CTS) density model, after Bellemare et al. 2016.
//!
//! The model predicts each pixel of a coarse frame from four of its neighbours. How much more probable a frame becomes
//! by being learned says how often it has in effect been seen.

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use srex_atari::Observation;
use srex_config::Config;

use super::interface::{HostBonus, HostBonusInput};

/// The side of a coarse frame.
const SIDE: usize = srex_spaces::SIDE / 2;
/// The grey levels that are told apart.
const SYMBOLS: usize = 8;
/// The neighbours in a pixel's context.
const DEPTH: usize = 4;
/// The pixels that are learned side by side. So many probabilities can be multiplied without underflow.
const STRIP: usize = 28;
const _: () = assert!((SIDE * SIDE).is_multiple_of(STRIP));

/// A pixel's symbol and then its context, three bits each from the lowest up.
type Pattern = u16;

/// What has followed one context. The root's is empty, and each level down adds a neighbour.
#[derive(Clone, Serialize, Deserialize)]
#[repr(align(64))]
struct Node {
    counts: [u32; SYMBOLS],
    total: u32,
    /// The share of its own estimate in its prediction. The rest is its child's.
    weight: f64,
    /// Their places in the tree; 0 for one not yet made.
    children: [u16; SYMBOLS],
}

/// One pixel's model. The root comes first.
#[derive(Clone, Serialize, Deserialize)]
struct Tree(Vec<Node>);

#[derive(Serialize, Deserialize)]
struct Cts {
    /// Row by row.
    strips: Vec<Strip>,
    frames_learned: u64,
}

/// The logarithms of a frame's probability before and after it was learned.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct LogProbability {
    before: f64,
    after: f64,
}

pub fn build(_: &Config) -> Result<Box<dyn HostBonus>> {
    Ok(Box::new(Cts::new()))
}

/// The pattern of each pixel of the coarse frame, row by row. The context is the symbols to the left, above, above left
/// and above right, which are 0 off the screen.
fn patterns(frame: &Observation) -> [Pattern; SIDE * SIDE] {
    let (mut patterns, mut above) = ([0; SIDE * SIDE], [0; SIDE + 2]);
    for (patterns, lines) in patterns.as_chunks_mut::<SIDE>().0.iter_mut().zip(frame.as_chunks::<{ 4 * SIDE }>().0) {
        let (pairs, mut row) = (lines.as_chunks::<2>().0, [0; SIDE + 2]);
        let sum = |x: usize| (u16::from_le_bytes(pairs[x]) & 0xff) + (u16::from_le_bytes(pairs[x]) >> 8);
        (0..SIDE).for_each(|x| row[x + 1] = (sum(x) + sum(SIDE + x)) / (4 * 256 / SYMBOLS as u16));
        *patterns =
            std::array::from_fn(|x| row[x + 1] | row[x] << 3 | above[x + 1] << 6 | above[x] << 9 | above[x + 2] << 12);
        above = row;
    }
    patterns
}

impl Node {
    const NEW: Node = Node { counts: [0; SYMBOLS], total: 0, weight: 0.5, children: [0; SYMBOLS] };
}

/// The models of some pixels, with the nodes that each is using, from the root to a leaf, taken out of its tree. Most
/// pixels have the same pattern in frame after frame, so they seldom go back to their trees, and are learned as vectors.
#[derive(Clone, Serialize, Deserialize)]
#[repr(C, align(32))]
struct Strip {
    /// By level: the symbol's count with its prior, all counts with theirs, the quotient of those two, and the weight.
    seen: [[f64; STRIP]; DEPTH + 1],
    all: [[f64; STRIP]; DEPTH + 1],
    estimate: [[f64; STRIP]; DEPTH + 1],
    weight: [[f64; STRIP]; DEPTH + 1],
    patterns: [Pattern; STRIP],
    places: [[u16; DEPTH + 1]; STRIP],
    trees: [Tree; STRIP],
}

impl Strip {
    fn new() -> Strip {
        let (zeros, trees) = ([[0.0; STRIP]; DEPTH + 1], std::array::from_fn(|_| Tree(vec![Node::NEW])));
        let (patterns, places) = ([0; STRIP], [[0; DEPTH + 1]; STRIP]);
        let mut strip = Strip { seen: zeros, all: zeros, estimate: zeros, weight: zeros, patterns, places, trees };
        (0..STRIP).for_each(|pixel| strip.load(pixel, 0));
        strip
    }

    #[inline(always)]
    fn load(&mut self, pixel: usize, pattern: Pattern) {
        let (mut place, part) = (0, |index: usize| usize::from(pattern) >> (3 * index) & (SYMBOLS - 1));
        let Tree(nodes) = &mut self.trees[pixel];
        self.patterns[pixel] = pattern;
        for level in 0..=DEPTH {
            if level > 0 {
                if nodes[place].children[part(level)] == 0 {
                    nodes[place].children[part(level)] = nodes.len() as u16;
                    nodes.push(Node::NEW);
                }
                place = nodes[place].children[part(level)].into();
            }
            let node = &nodes[place];
            let (seen, all) = (f64::from(node.counts[part(0)]) + 1.0 / SYMBOLS as f64, f64::from(node.total) + 1.0);
            (self.seen[level][pixel], self.all[level][pixel], self.estimate[level][pixel]) = (seen, all, seen / all);
            (self.weight[level][pixel], self.places[pixel][level]) = (node.weight, place as u16);
        }
    }

    #[inline(always)]
    fn store(&mut self, pixel: usize) {
        for level in 0..=DEPTH {
            let node = &mut self.trees[pixel].0[usize::from(self.places[pixel][level])];
            node.counts[usize::from(self.patterns[pixel]) % SYMBOLS] = self.seen[level][pixel] as i64 as u32;
            (node.total, node.weight) = ((self.all[level][pixel] as i64 - 1) as u32, self.weight[level][pixel]);
        }
    }

    /// Moves each pixel whose pattern has changed to its new path.
    #[inline(always)]
    fn follow(&mut self, patterns: &[Pattern; STRIP]) {
        let mut changed = 0u32;
        for (pixel, (new, old)) in patterns.iter().zip(&self.patterns).enumerate() {
            changed |= u32::from(new != old) << pixel;
        }
        while changed != 0 {
            let pixel = changed.trailing_zeros() as usize;
            self.store(pixel);
            self.load(pixel, patterns[pixel]);
            changed &= changed - 1;
        }
    }

    /// Counts a symbol at one node, and returns the node's new counts.
    #[inline(always)]
    fn count(&mut self, level: usize, pixel: usize) -> (f64, f64) {
        self.seen[level][pixel] += 1.0;
        self.all[level][pixel] += 1.0;
        (self.seen[level][pixel], self.all[level][pixel])
    }

    /// Learns each pixel's symbol, and returns the strip's probability before and after. `alpha` is the rate of
    /// switching.
    #[inline(always)]
    fn learn(&mut self, alpha: f64) -> [f64; 2] {
        let (mut befores, mut afters) = ([0.0; STRIP], [0.0; STRIP]);
        for pixel in 0..STRIP {
            let (seen, all) = self.count(DEPTH, pixel);
            let mut after = seen / all;
            let mut before = std::mem::replace(&mut self.estimate[DEPTH][pixel], after);
            for level in (0..DEPTH).rev() {
                let (own, weight) = (self.estimate[level][pixel], self.weight[level][pixel]);
                let (stay, split) = (weight * own, (1.0 - weight) * before);
                let new_stay = (1.0 - alpha) * stay + alpha * split;
                // The author's code has the new `stay` here, where a symmetric rule would have the old weight.
                let total = new_stay + (1.0 - alpha) * split + alpha * new_stay * own;
                // Division is the slowest step, so two quotients share one.
                let (seen, all) = self.count(level, pixel);
                let inverse = 1.0 / (all * total);
                let (own, weight) = (seen * total * inverse, new_stay * all * inverse);
                (self.estimate[level][pixel], self.weight[level][pixel]) = (own, weight);
                (before, after) = (stay + split, weight * own + (1.0 - weight) * after);
            }
            (befores[pixel], afters[pixel]) = (before, after);
        }
        [product(&befores), product(&afters)]
    }
}

#[inline(always)]
fn product(factors: &[f64; STRIP]) -> f64 {
    let fours = factors.as_chunks::<4>().0.iter();
    let [a, b, c, d] = fours.fold([1.0; 4], |[a, b, c, d], four| [a * four[0], b * four[1], c * four[2], d * four[3]]);
    (a * c) * (b * d)
}

/// The logarithm of a product that may be too small for a float. It takes few logarithms, since they are slow.
fn log_of_product(factors: impl Iterator<Item = f64>) -> f64 {
    let (log, product) = factors.fold((0.0, 1.0), |(log, product): (f64, f64), factor| {
        if product * factor < 1e-250 { (log + product.ln(), factor) } else { (log, product * factor) }
    });
    log + product.ln()
}

/// One strip's work on some frames, each of which comes with its rate of switching.
struct StripJob<'a> {
    strip: &'a mut Strip,
    index: usize,
    frames: &'a [([Pattern; SIDE * SIDE], f64)],
}

impl pulp::WithSimd for StripJob<'_> {
    type Output = Vec<[f64; 2]>;

    /// The compiler may use this CPU's wider vectors in here, which changes no bit.
    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) -> Vec<[f64; 2]> {
        let mut learned = Vec::with_capacity(self.frames.len());
        for (patterns, alpha) in self.frames {
            self.strip.follow(&patterns.as_chunks().0[self.index]);
            learned.push(self.strip.learn(*alpha));
        }
        learned
    }
}

impl Cts {
    fn new() -> Cts {
        Cts { strips: vec![Strip::new(); SIDE * SIDE / STRIP], frames_learned: 0 }
    }

    /// Learns frames one after another. The pixels' models are independent, so each strip is a job for a thread.
    fn learn(&mut self, frames: &[&Observation]) -> Vec<LogProbability> {
        let alpha = |k: usize| 1.0 / (self.frames_learned + 2 + k as u64) as f64;
        let frames: &Vec<_> = &frames.par_iter().enumerate().map(|(k, frame)| (patterns(frame), alpha(k))).collect();
        self.frames_learned += frames.len() as u64;
        let learn_strip = |(index, strip)| pulp::Arch::new().dispatch(StripJob { strip, index, frames });
        let strips: Vec<_> = self.strips.par_iter_mut().enumerate().map(learn_strip).collect();
        let log = |frame: usize, which: usize| log_of_product(strips.iter().map(|strip| strip[frame][which]));
        (0..frames.len()).map(|frame| LogProbability { before: log(frame, 0), after: log(frame, 1) }).collect()
    }
}

impl LogProbability {
    /// 1 / √(N + 0.01), where N is the count that would make the probability rise as it did; 0 if it did not rise.
    fn bonus(self) -> f64 {
        let gain = self.after - self.before;
        if gain > 0.0 { 1.0 / (-self.after.exp_m1() / gain.exp_m1() + 0.01).sqrt() } else { 0.0 }
    }
}

impl HostBonus for Cts {
    fn rewards(&mut self, input: HostBonusInput) -> Result<Vec<f32>> {
        let frames: Vec<&Observation> = input.transitions.iter().map(|transition| transition.frame).collect();
        let learned = input.threads.install(|| self.learn(&frames));
        learned.iter().for_each(|frame| input.metrics.record("bonus/log_probability", frame.before));
        Ok(learned.into_iter().map(|frame| frame.bonus() as f32).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Diagonal bands, with a bright spot that goes round five places and is somewhere new in frame 100.
    fn frame(k: usize) -> Observation {
        std::array::from_fn(|pixel| {
            let (row, column) = (pixel / (4 * SIDE), pixel % (2 * SIDE) / 2);
            let spot = if k == 100 { 30 } else { 3 * (k % 5) };
            let in_spot = (20..23).contains(&row) && (spot..spot + 2).contains(&column);
            32 * if in_spot { 7 } else { (row / 6 + column / 7) % 7 } as u8 + (pixel % 32) as u8
        })
    }

    fn learn(together: usize, threads: usize) -> Vec<LogProbability> {
        let (frames, mut model) = (Vec::from_iter((0..=100).map(frame)), Cts::new());
        let threads = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        frames.chunks(together).flat_map(|some| threads.install(|| model.learn(&Vec::from_iter(some)))).collect()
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
