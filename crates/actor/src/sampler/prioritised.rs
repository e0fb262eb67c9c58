//! Prioritised replay (Schaul et al. 2016). A step is drawn with a chance P ∝ |δ|^ω, where δ is its last TD error, and a
//! new step has the largest priority so far. Its loss is weighted by P^−w, over the batch's largest such weight.

use anyhow::{Result, ensure};
use rand::Rng;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::Deserialize;
use srex_bonus::Checkpointed;
use srex_config::{Config, within};
use srex_learner::TD_ERROR;
use srex_replay::{Replay, Row, Sample};

use super::interface::Sampler;

/// Added to each |δ|, so that every step keeps some chance.
const SMALLEST_ERROR: f32 = 1e-5;

#[derive(Deserialize)]
struct Keys {
    priority_exponent: f32,
    weight_exponent: f64,
}

struct Prioritised {
    keys: Keys,
    /// A sum tree: node k is the sum of nodes 2k and 2k + 1, and the second half has each row's priority.
    tree: Vec<f32>,
    largest: f32,
}

pub fn build(config: &Config) -> Result<Box<dyn Sampler>> {
    let keys: Keys = config.sampler_keys()?;
    within("sampler.prioritised.priority_exponent", keys.priority_exponent, 0.0..=1.0)?;
    within("sampler.prioritised.weight_exponent", keys.weight_exponent, 0.0..=1.0)?;
    Ok(Box::new(Prioritised { keys, tree: vec![0.0; 2], largest: 1.0 }))
}

impl Prioritised {
    fn priorities(&self) -> &[f32] {
        &self.tree[self.tree.len() / 2..]
    }

    /// Builds the tree on these priorities, and on zeros after them up to `rows`, a power of two.
    fn rebuild(&mut self, priorities: &[f32], rows: usize) {
        self.tree = vec![0.0; 2 * rows];
        self.tree[rows..][..priorities.len()].copy_from_slice(priorities);
        (1..rows).rev().for_each(|node| self.tree[node] = self.tree[2 * node] + self.tree[2 * node + 1]);
    }

    fn set(&mut self, row: Row, priority: f32) {
        if row as usize >= self.priorities().len() {
            let priorities = self.priorities().to_vec();
            self.rebuild(&priorities, (row as usize + 1).next_power_of_two());
        }
        let mut node = self.tree.len() / 2 + row as usize;
        self.tree[node] = priority;
        while node > 1 {
            node /= 2;
            self.tree[node] = self.tree[2 * node] + self.tree[2 * node + 1];
        }
    }

    /// A ready step, with its priority. One that has left the replay loses its priority when it is first drawn.
    fn draw(&mut self, replay: &Replay, rng: &mut Xoshiro256PlusPlus) -> Option<(Sample, f32)> {
        while self.tree[1] > 0.0 {
            let (rows, mut node, mut rest) = (self.tree.len() / 2, 1, rng.random::<f64>() * f64::from(self.tree[1]));
            while node < rows {
                let left = f64::from(self.tree[2 * node]);
                let goes_right = rest >= left && self.tree[2 * node + 1] > 0.0;
                (node, rest) = if goes_right { (2 * node + 1, rest - left) } else { (2 * node, rest) };
            }
            match replay.at((node - rows) as Row) {
                Some(sample) => return Some((sample, self.tree[node])),
                None => self.set((node - rows) as Row, 0.0),
            }
        }
        None
    }
}

impl Sampler for Prioritised {
    fn sample(&mut self, replay: &Replay, rng: &mut Xoshiro256PlusPlus, count: usize) -> Option<Vec<Sample>> {
        let drawn: Vec<(Sample, f32)> = (0..count).map(|_| self.draw(replay, rng)).collect::<Option<_>>()?;
        let lowest = drawn.iter().map(|(_, priority)| *priority).fold(f32::MAX, f32::min);
        let importance = |priority: f32| f64::from(lowest / priority).powf(self.keys.weight_exponent);
        Some(
            drawn.into_iter().map(|(sample, priority)| Sample { importance: importance(priority), ..sample }).collect(),
        )
    }

    fn add(&mut self, rows: &[Row]) {
        rows.iter().for_each(|&row| self.set(row, self.largest));
    }

    fn learns_from(&self) -> Option<&'static str> {
        Some(TD_ERROR)
    }

    fn learn(&mut self, rows: &[Row], errors: &[f32]) {
        // An error that is not finite ends the run in its next tick.
        for (&row, error) in rows.iter().zip(errors).filter(|(_, error)| error.is_finite()) {
            let priority = (error.abs() + SMALLEST_ERROR).powf(self.keys.priority_exponent);
            self.largest = self.largest.max(priority);
            self.set(row, priority);
        }
    }
}

/// The largest priority, and then each row's.
impl Checkpointed for Prioritised {
    fn save(&self) -> Result<Vec<u8>> {
        Ok([&[self.largest], self.priorities()].map(bytemuck::cast_slice::<f32, u8>).concat())
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        let numbers: Vec<f32> = bytemuck::pod_collect_to_vec(bytes);
        let rows = numbers.len().saturating_sub(1);
        ensure!(
            rows.is_power_of_two() && numbers.iter().all(|it| it.is_finite() && *it >= 0.0),
            "these are no priorities"
        );
        self.largest = numbers[0];
        self.rebuild(&numbers[1..], rows);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use srex_replay::{Returns, Step};

    use super::*;

    #[test]
    fn steps_are_drawn_by_the_root_of_their_errors_and_weighted_against_that() {
        let mut replay = Replay::new(8, 1, Returns::of_one_step(0.5));
        replay.begin(0);
        (0..3).for_each(|k| _ = replay.step(0, Step { terminated: k == 2, ..Step::default() }));
        let mut sampler = build(&Config::resolve(&["prioritised".to_owned()], &[]).unwrap()).unwrap();
        // The priorities are 1, 4, and the largest so far. Row 6 holds no step.
        sampler.learn(&[0, 1, 6], &[-1.0, 16.0, 9.0]);
        sampler.add(&[2]);
        let samples = sampler.sample(&replay, &mut Xoshiro256PlusPlus::seed_from_u64(0), 9000).unwrap();
        for (row, count, importance) in [(0, 1000, 1.0), (1, 4000, 0.5), (2, 4000, 0.5)] {
            let drawn = Vec::from_iter(samples.iter().filter(|sample| sample.row() == row));
            // Four standard deviations of a count are at most 190.
            assert!(drawn.len().abs_diff(count) < 190 && (drawn[0].importance - importance).abs() < 1e-4, "row {row}");
        }
    }
}
