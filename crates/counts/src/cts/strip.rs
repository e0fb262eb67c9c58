//! Learning some pixels of each frame side by side.

use serde::{Deserialize, Serialize};

use super::patterns::{DEPTH, Pattern, Patterns, STRIP, STRIPS, differences, part};
use super::tree::{Node, Path, Tree};
use crate::coarse::{SIDE, SYMBOLS};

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
pub struct Strip {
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
    pub fn new() -> Strip {
        let (zeros, trees) = ([[0.0; STRIP]; DEPTH + 1], std::array::from_fn(|_| Tree(vec![Node::NEW])));
        let (patterns, paths) = ([0; STRIP], [[0; DEPTH + 1]; STRIP]);
        let mut strip = Strip { seen: zeros, all: zeros, estimate: zeros, weight: zeros, patterns, paths, trees };
        let mut first =
            Vec::from_iter((0..STRIP as u16).map(|pixel| Change { frame: 0, pixel, pattern: 0, path: paths[0] }));
        strip.find_paths(&mut first);
        first.iter().for_each(|change| strip.load(change));
        strip
    }

    /// Whether every place in a tree that it names is there.
    pub fn is_sound(&self) -> bool {
        self.trees.iter().zip(&self.paths).all(|(tree, path)| tree.holds(path))
    }

    /// Each change of a pixel's pattern in these frames, in order.
    #[inline(always)]
    fn changes<'a>(&mut self, frames: impl Iterator<Item = &'a [Pattern; STRIP]>) -> Vec<Change> {
        let (mut changes, mut before) = (Vec::with_capacity(256), self.patterns);
        for (frame, patterns) in (0..=u16::MAX).zip(frames) {
            for pixel in differences(patterns, &before) {
                changes.push(Change { frame, pixel: pixel as u16, pattern: patterns[pixel], path: [0; DEPTH + 1] });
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
        // The walk has read every node but the leaves. Reading those brings them into the cache too.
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
                let (stay, split) = (weight * own, rest(weight, before[pixel]));
                let new_stay = (1.0 - alpha).mul_add(stay, alpha * split);
                // The author's code has the new `stay` here, where a symmetric rule would have the old weight.
                let total = new_stay.mul_add(alpha.mul_add(own, 1.0), (1.0 - alpha) * split);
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
                    after[pixel] = weight.mul_add(own, rest(weight, after[pixel]));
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

/// (1 − weight) × probability.
#[inline(always)]
fn rest(weight: f64, probability: f64) -> f64 {
    (-weight).mul_add(probability, probability)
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

/// One strip's work on some frames, each of which comes with its rate of switching.
pub struct StripJob<'a> {
    pub strip: &'a mut Strip,
    pub index: usize,
    pub frames: &'a [(Patterns, f64)],
}

impl pulp::WithSimd for StripJob<'_> {
    type Output = Vec<[f64; 2]>;

    /// The compiler may use this CPU's wider vectors in here, which changes no bit.
    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) -> Vec<[f64; 2]> {
        let StripJob { strip, index, frames } = self;
        let changes = strip.changes(frames.iter().map(|(patterns, _)| &patterns.as_chunks().0[index]));
        let (mut changes, mut learned) = (changes.iter().peekable(), Vec::with_capacity(frames.len()));
        for (frame, (_, alpha)) in (0..=u16::MAX).zip(frames) {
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
