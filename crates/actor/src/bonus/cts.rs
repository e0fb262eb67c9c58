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
const STRIP: usize = 32;
/// The last one is filled up with pixels that count for nothing.
const STRIPS: usize = (SIDE * SIDE).div_ceil(STRIP);

/// A pixel's symbol and then its context, three bits each from the lowest up.
type Pattern = u16;
type Patterns = [Pattern; STRIPS * STRIP];
/// The places in a tree of a context's nodes, from the root to a leaf.
type Path = [u16; DEPTH + 1];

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
fn patterns(frame: &Observation) -> Patterns {
    let (mut patterns, mut above) = ([0; STRIPS * STRIP], [0; SIDE + 2]);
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

/// The pixel's symbol if `index` is 0, and otherwise the neighbour that leads to that level.
fn part(pattern: Pattern, index: usize) -> usize {
    usize::from(pattern) >> (3 * index) & (SYMBOLS - 1)
}

impl Node {
    const NEW: Node = Node { counts: [0; SYMBOLS], total: 0, weight: 0.5, children: [0; SYMBOLS] };
}

impl Tree {
    /// The place of a node's child, which is made if need be.
    #[inline(always)]
    fn child(&mut self, parent: u16, branch: usize) -> u16 {
        let (Tree(nodes), parent) = (self, usize::from(parent));
        if nodes[parent].children[branch] == 0 {
            nodes[parent].children[branch] = nodes.len() as u16;
            nodes.push(Node::NEW);
        }
        nodes[parent].children[branch]
    }
}

/// A pixel's move to another pattern.
#[derive(Clone, Copy)]
struct Change {
    frame: u16,
    pixel: u16,
    pattern: Pattern,
    path: Path,
}

/// The models of some pixels, with the nodes that each is using, from the root to a leaf, taken out of its tree. Most
/// pixels have the same pattern in frame after frame, so they seldom go back to their trees, and are learned as vectors.
#[derive(Clone, Serialize, Deserialize)]
#[repr(C, align(64))]
struct Strip {
    /// By level: the symbol's count with its prior, all counts with theirs, the quotient of those two, and the weight.
    seen: [[f64; STRIP]; DEPTH + 1],
    all: [[f64; STRIP]; DEPTH + 1],
    estimate: [[f64; STRIP]; DEPTH + 1],
    weight: [[f64; STRIP]; DEPTH + 1],
    patterns: [Pattern; STRIP],
    paths: [Path; STRIP],
    trees: [Tree; STRIP],
}

impl Strip {
    fn new() -> Strip {
        let (zeros, trees) = ([[0.0; STRIP]; DEPTH + 1], std::array::from_fn(|_| Tree(vec![Node::NEW])));
        let (patterns, paths) = ([0; STRIP], [[0; DEPTH + 1]; STRIP]);
        let mut strip = Strip { seen: zeros, all: zeros, estimate: zeros, weight: zeros, patterns, paths, trees };
        let mut first =
            Vec::from_iter((0..STRIP as u16).map(|pixel| Change { frame: 0, pixel, pattern: 0, path: paths[0] }));
        strip.find_paths(&mut first);
        first.iter().for_each(|change| strip.load(change));
        strip
    }

    /// Each change of a pixel's pattern in these frames, in order.
    #[inline(always)]
    fn changes<'a>(&mut self, frames: impl Iterator<Item = &'a [Pattern; STRIP]>) -> Vec<Change> {
        let (mut changes, mut before) = (Vec::with_capacity(256), self.patterns);
        for (frame, patterns) in (0..).zip(frames) {
            let mut changed = differences(patterns, &before);
            while changed != 0 {
                let pixel = changed.trailing_zeros() as usize;
                changes.push(Change { frame, pixel: pixel as u16, pattern: patterns[pixel], path: [0; DEPTH + 1] });
                changed &= changed - 1;
            }
            before = *patterns;
        }
        self.find_paths(&mut changes);
        changes
    }

    /// Most nodes are not in the cache. Going down one level of every path at a time lets the misses overlap.
    #[inline(always)]
    fn find_paths(&mut self, changes: &mut [Change]) {
        for level in 1..=DEPTH {
            for Change { pixel, pattern, path, .. } in changes.iter_mut() {
                path[level] = self.trees[usize::from(*pixel) % STRIP].child(path[level - 1], part(*pattern, level));
            }
        }
        let leaf =
            |change: &Change| self.trees[usize::from(change.pixel) % STRIP].0[usize::from(change.path[DEPTH])].total;
        std::hint::black_box(changes.iter().map(leaf).fold(0, u32::wrapping_add));
    }

    #[inline(always)]
    fn load(&mut self, &Change { pixel, pattern, path, .. }: &Change) {
        let pixel = usize::from(pixel) % STRIP;
        (self.patterns[pixel], self.paths[pixel]) = (pattern, path);
        for (level, place) in path.into_iter().enumerate() {
            let node = &self.trees[pixel].0[usize::from(place)];
            let seen = f64::from(node.counts[part(pattern, 0)]) + 1.0 / SYMBOLS as f64;
            let all = f64::from(node.total) + 1.0;
            (self.seen[level][pixel], self.all[level][pixel]) = (seen, all);
            (self.estimate[level][pixel], self.weight[level][pixel]) = (seen / all, node.weight);
        }
    }

    #[inline(always)]
    fn store(&mut self, pixel: usize) {
        for (level, place) in self.paths[pixel].into_iter().enumerate() {
            let node = &mut self.trees[pixel].0[usize::from(place)];
            node.counts[part(self.patterns[pixel], 0)] = whole_part(self.seen[level][pixel]);
            (node.total, node.weight) = (whole_part(self.all[level][pixel]) - 1, self.weight[level][pixel]);
        }
    }

    /// Learns each pixel's symbol, and returns each one's probability before and after. `alpha` is the rate of switching.
    #[inline(always)]
    fn learn(&mut self, alpha: f64) -> [[f64; STRIP]; 2] {
        // Each loop is over all the pixels, so that the CPU has independent work while it waits for a result.
        let (mut before, mut after, mut divisors) = (self.estimate[DEPTH], [0.0; STRIP], [[0.0; STRIP]; DEPTH]);
        for (pixel, after) in after.iter_mut().enumerate() {
            let (seen, all) = self.count(DEPTH, pixel);
            *after = seen / all;
        }
        self.estimate[DEPTH] = after;
        for level in (0..DEPTH).rev() {
            for pixel in 0..STRIP {
                let (own, weight) = (self.estimate[level][pixel], self.weight[level][pixel]);
                let (stay, split) = (weight * own, (1.0 - weight) * before[pixel]);
                let new_stay = (1.0 - alpha) * stay + alpha * split;
                // The author's code has the new `stay` here, where a symmetric rule would have the old weight.
                let total = new_stay + (1.0 - alpha) * split + alpha * new_stay * own;
                // Division is the slowest step. These numerators wait for one that two levels share.
                let (seen, all) = self.count(level, pixel);
                (self.estimate[level][pixel], self.weight[level][pixel]) = (seen * total, new_stay * all);
                (divisors[level][pixel], before[pixel]) = (all * total, stay + split);
            }
        }
        for upper in [2, 0] {
            for pixel in 0..STRIP {
                let shared = 1.0 / (divisors[upper][pixel] * divisors[upper + 1][pixel]);
                for (level, other) in [(upper + 1, upper), (upper, upper + 1)] {
                    let inverse = shared * divisors[other][pixel];
                    let (own, weight) = (self.estimate[level][pixel] * inverse, self.weight[level][pixel] * inverse);
                    (self.estimate[level][pixel], self.weight[level][pixel]) = (own, weight);
                    after[pixel] = weight * own + (1.0 - weight) * after[pixel];
                }
            }
        }
        [before, after]
    }

    /// Counts a symbol at one node, and returns the node's new counts.
    #[inline(always)]
    fn count(&mut self, level: usize, pixel: usize) -> (f64, f64) {
        self.seen[level][pixel] += 1.0;
        self.all[level][pixel] += 1.0;
        (self.seen[level][pixel], self.all[level][pixel])
    }
}

/// The count in a number that is less than a half above it. Adding 2⁵² leaves that in a float's lowest bits, which is
/// faster than a conversion that saturates.
#[inline(always)]
fn whole_part(count: f64) -> u32 {
    (count + (1u64 << 52) as f64).to_bits() as u32
}

/// Eight numbers that have the product of all.
#[inline(always)]
fn partial_products(factors: &[f64; STRIP]) -> [f64; 8] {
    let mut products = [0.0; 8];
    for (k, product) in products.iter_mut().enumerate() {
        *product = (factors[k] * factors[k + 8]) * (factors[k + 16] * factors[k + 24]);
    }
    products
}

/// A bit for each pixel whose pattern differs.
#[inline(always)]
fn differences(new: &[Pattern; STRIP], old: &[Pattern; STRIP]) -> u32 {
    let mut differs = [0u8; STRIP];
    for pixel in 0..STRIP {
        differs[pixel] = u8::from(new[pixel] != old[pixel]);
    }
    // The product gathers the lowest bits of eight bytes in its highest byte.
    let bits =
        |k: usize| (u64::from_le_bytes(differs.as_chunks().0[k]).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    u32::from_le_bytes([bits(0), bits(1), bits(2), bits(3)])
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
    frames: &'a [(Patterns, f64)],
}

impl pulp::WithSimd for StripJob<'_> {
    type Output = Vec<[f64; 2]>;

    /// The compiler may use this CPU's wider vectors in here, which changes no bit.
    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) -> Vec<[f64; 2]> {
        let StripJob { strip, index, frames } = self;
        let changes = strip.changes(frames.iter().map(|(patterns, _)| &patterns.as_chunks().0[index]));
        let (mut changes, mut learned) = (changes.iter().peekable(), Vec::with_capacity(frames.len()));
        for (frame, (_, alpha)) in (0..).zip(frames) {
            while let Some(change) = changes.next_if(|change| change.frame == frame) {
                strip.store(usize::from(change.pixel) % STRIP);
                strip.load(change);
            }
            let [mut before, mut after] = strip.learn(*alpha);
            if index == STRIPS - 1 {
                before[SIDE * SIDE % STRIP..].fill(1.0);
                after[SIDE * SIDE % STRIP..].fill(1.0);
            }
            learned.push([partial_products(&before), partial_products(&after)]);
        }
        let product = |[a, b, c, d, e, f, g, h]: [f64; 8]| ((a * e) * (c * g)) * ((b * f) * (d * h));
        learned.into_iter().map(|[before, after]| [product(before), product(after)]).collect()
    }
}

impl Cts {
    fn new() -> Cts {
        Cts { strips: vec![Strip::new(); STRIPS], frames_learned: 0 }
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
