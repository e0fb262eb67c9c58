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

/// A coarse frame's symbols, with zeros above it and on both sides for the contexts at its edges.
type Symbols = [[u8; SIDE + 2]; SIDE + 1];

/// What has followed one context. The root's is empty, and each level down adds a neighbour.
#[derive(Clone, Serialize, Deserialize)]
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
    trees: Vec<Tree>,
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

fn symbols(frame: &Observation) -> Symbols {
    let mut symbols = [[0; SIDE + 2]; SIDE + 1];
    for (row, lines) in symbols[1..].iter_mut().zip(frame.chunks_exact(4 * SIDE)) {
        let (upper, lower) = lines.as_chunks::<2>().0.split_at(SIDE);
        for (symbol, (upper, lower)) in row[1..].iter_mut().zip(upper.iter().zip(lower)) {
            let sum: u16 = upper.iter().chain(lower).map(|&grey| u16::from(grey)).sum();
            *symbol = (sum / (4 * 256 / SYMBOLS as u16)) as u8;
        }
    }
    symbols
}

impl Node {
    const NEW: Node = Node { counts: [0; SYMBOLS], total: 0, weight: 0.5, children: [0; SYMBOLS] };

    /// Counts a symbol, and returns the node's own estimate of it before and after.
    fn count(&mut self, symbol: usize) -> [f64; 2] {
        let (seen, all) = (f64::from(self.counts[symbol]) + 1.0 / SYMBOLS as f64, f64::from(self.total) + 1.0);
        self.counts[symbol] = self.counts[symbol].saturating_add(1);
        self.total = self.total.saturating_add(1);
        [seen / all, (seen + 1.0) / (all + 1.0)]
    }
}

impl Tree {
    /// Learns a symbol, and returns its probability before and after. `alpha` is the rate of switching.
    fn learn(&mut self, context: [u8; DEPTH], symbol: usize, alpha: f64) -> [f64; 2] {
        let (nodes, mut path) = (&mut self.0, [0; DEPTH + 1]);
        for (level, neighbour) in context.into_iter().map(usize::from).enumerate() {
            if nodes[path[level]].children[neighbour] == 0 {
                nodes[path[level]].children[neighbour] = nodes.len() as u16;
                nodes.push(Node::NEW);
            }
            path[level + 1] = nodes[path[level]].children[neighbour].into();
        }
        let of_leaf = nodes[path[DEPTH]].count(symbol);
        path[..DEPTH].iter().rev().fold(of_leaf, |[child, child_after], &place| {
            let node = &mut nodes[place];
            let ([own, own_after], weight) = (node.count(symbol), node.weight);
            let (stay, split) = (weight * own, (1.0 - weight) * child);
            let new_stay = (1.0 - alpha) * stay + alpha * split;
            // The author's code has the new `stay` here, where a symmetric rule would have the old weight.
            let new_split = (1.0 - alpha) * split + alpha * new_stay * own;
            node.weight = new_stay / (new_stay + new_split);
            [stay + split, node.weight * own_after + (1.0 - node.weight) * child_after]
        })
    }
}

impl Cts {
    fn new() -> Cts {
        Cts { trees: vec![Tree(vec![Node::NEW]); SIDE * SIDE], frames_learned: 0 }
    }

    /// Learns frames one after another. The pixels' models are independent, so each row of them is a job for a thread.
    fn learn(&mut self, frames: &[&Observation]) -> Vec<LogProbability> {
        let frames: Vec<Symbols> = frames.par_iter().map(|frame| symbols(frame)).collect();
        let alphas: Vec<f64> = (self.frames_learned + 2..).take(frames.len()).map(|t| 1.0 / t as f64).collect();
        self.frames_learned += frames.len() as u64;
        let learn_row = |(y, trees): (usize, &mut [Tree])| {
            let mut sums = vec![LogProbability::default(); frames.len()];
            // Half a row's probabilities can be multiplied without underflow, which saves most of the logarithms.
            for (start, trees) in (0..).step_by(SIDE / 2).zip(trees.chunks_mut(SIDE / 2)) {
                for ((frame, &alpha), sum) in frames.iter().zip(&alphas).zip(&mut sums) {
                    let (above, row, mut product) = (&frame[y], &frame[y + 1], [1.0; 2]);
                    for (x, tree) in (start..).zip(trees.iter_mut()) {
                        let context = [row[x], above[x + 1], above[x], above[x + 2]];
                        let [before, after] = tree.learn(context, row[x + 1].into(), alpha);
                        product = [product[0] * before, product[1] * after];
                    }
                    sum.add(LogProbability { before: product[0].ln(), after: product[1].ln() });
                }
            }
            sums
        };
        let rows: Vec<_> = self.trees.par_chunks_mut(SIDE).enumerate().map(learn_row).collect();
        let mut totals = vec![LogProbability::default(); frames.len()];
        rows.into_iter().for_each(|row| totals.iter_mut().zip(row).for_each(|(total, part)| total.add(part)));
        totals
    }
}

impl LogProbability {
    fn add(&mut self, other: LogProbability) {
        self.before += other.before;
        self.after += other.after;
    }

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
