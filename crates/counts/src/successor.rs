//! A successor representation (SR) over the codes of [`TileCounts`]. A frame's state is its rarest tile.
//!
//! Learned by TD from zero, ‖ψ(c)‖₁ rises to H = 1 / (1 − γ). The *shortfall* u(c) = 1 − ‖ψ(c)‖₁ / H is the share still
//! missing. A step from c to c′, as the n-th visit to c, moves it by H / (n + H) of the way to γ u(c′). So it falls like
//! a count's 1 / n, but more slowly where c leads to unfamiliar states.

use serde::{Deserialize, Serialize};
use srex_spaces::Frame;

use crate::tiles::{TABLE, TileCounts, Tiles, bonus, whole_table};

/// It takes 14.5 MB, however many frames it learns.
#[derive(Clone, Serialize, Deserialize)]
pub struct SuccessorCounts {
    gamma: f32,
    tiles: TileCounts,
    /// u (n + H) / H for each code at each place. With γ = 0 it stays exactly 1, where u itself would gather rounding.
    #[serde(deserialize_with = "whole_table")]
    ratios: Vec<f32>,
    /// The state that each emulator was last in. It is kept past an episode's end, or u would follow the lives left.
    last: Vec<Option<u32>>,
}

impl SuccessorCounts {
    /// With a `gamma` of 0, it gives the bonuses of [`TileCounts`].
    pub fn new(gamma: f32) -> SuccessorCounts {
        assert!((0.0..1.0).contains(&gamma));
        SuccessorCounts { gamma, tiles: TileCounts::default(), ratios: vec![1.0; TABLE], last: Vec::new() }
    }

    fn horizon(&self) -> f32 {
        1.0 / (1.0 - self.gamma)
    }

    fn visits(&self, state: usize) -> f32 {
        self.tiles.counts[state] as f32
    }

    /// u / H, which stands for the state's 1 / (n + 1) in the prediction gain.
    fn gain(&self, state: usize) -> f32 {
        self.ratios[state] / (self.visits(state) + self.horizon())
    }

    /// Learns a step from a state whose visit has been counted.
    fn learn_step(&mut self, from: usize, to: usize) {
        let (visits, horizon) = (self.visits(from).max(1.0), self.horizon());
        let kept = self.ratios[from] * visits / (visits + (horizon - 1.0));
        self.ratios[from] = kept + self.gamma * horizon * self.gain(to);
    }

    /// Learns the step that led each of these emulators to its frame, and gives each frame's bonus. All are read before any
    /// is counted.
    pub fn learn(&mut self, frames: &[(usize, &Frame)]) -> Vec<f32> {
        let tiles = Vec::from_iter(frames.iter().map(|(_, frame)| Tiles::of(frame)));
        let states = Vec::from_iter(tiles.iter().map(|tiles| self.tiles.rarest(tiles)));
        for (&(env, _), &to) in frames.iter().zip(&states) {
            self.last.resize(self.last.len().max(env + 1), None);
            if let Some(from) = self.last[env].replace(to) {
                // Only a damaged state is outside the table.
                self.learn_step(from as usize % TABLE, to as usize);
            }
        }
        let of_frame = |(tiles, state): (&Tiles, u32)| {
            let beyond_count = self.gain(state as usize) - 1.0 / (self.visits(state as usize) + 1.0);
            bonus(self.tiles.prediction_gain(tiles) + beyond_count)
        };
        let bonuses = tiles.iter().zip(states).map(of_frame).collect();
        tiles.iter().for_each(|tiles| self.tiles.add(tiles));
        bonuses
    }
}

#[cfg(test)]
mod tests {
    use srex_spaces::PIXELS;

    use super::*;

    #[test]
    fn the_shortfall_follows_the_states_that_a_state_leads_to() {
        let shortfalls = |gamma| {
            let (mut model, [a, b, c]) = (SuccessorCounts::new(gamma), [0, 1, 2]);
            [[a, b], [b, a], [a, b], [b, a], [a, c], [c, a]].map(|[from, to]| {
                model.tiles.counts[from] += 1;
                model.learn_step(from, to);
                (model.gain(from) * model.horizon() * 1e6).round() as u32
            })
        };
        // With γ = 0 it is 1 / (n + 1). With γ = ½ the first is 1 + ⅔ (½ · 1 − 1), and the second 1 + ⅔ (½ · ⅔ − 1).
        assert_eq!(shortfalls(0.0), [500_000, 500_000, 333_333, 333_333, 250_000, 500_000]);
        assert_eq!(shortfalls(0.5), [666_667, 555_556, 472_222, 395_833, 483_333, 494_444]);
    }

    /// Black, but for one tile at this place along the top.
    fn marked(place: usize) -> Frame {
        let mut frame = [0; PIXELS];
        frame[4 * place] = 255;
        frame
    }

    #[test]
    fn a_step_is_learned_from_its_own_emulators_last_frame_when_another_has_none() {
        let mut model = SuccessorCounts::new(0.5);
        let [a, b, c] = [0, 1, 2].map(marked);
        (0..3).for_each(|_| drop(model.learn(&[(0, &a), (1, &b)])));
        let ([of_a, of_b], before) = ([0, 1].map(|env| model.last[env].unwrap() as usize), model.ratios.clone());
        model.learn(&[(1, &c)]);
        assert!(of_a != of_b && model.ratios[of_a] == before[of_a] && model.ratios[of_b] != before[of_b]);
    }

    #[test]
    fn with_no_discount_it_is_the_count_and_with_one_a_door_to_the_new_pays_more_than_a_dead_end() {
        // Two emulators go back and forth. The frame 0 always leads to 2, and the frame 1 to each of 3 to 20 in turn.
        let steps = (0..2000).flat_map(|turn| [[0, 1], [2, 3 + turn % 18]]).chain([[0, 1]]).map(|it| it.map(marked));
        let (mut counts, mut models) = (TileCounts::default(), [0.0, 0.5].map(SuccessorCounts::new));
        let mut last = [vec![], vec![]];
        for frames in steps {
            last = models.each_mut().map(|model| model.learn(&[(0, &frames[0]), (1, &frames[1])]));
            assert_eq!(last[0], counts.learn(&frames.each_ref()));
        }
        let [plain, discounted] = last;
        assert!((plain[1] / plain[0] - 1.0).abs() < 1e-4 && discounted[1] > 1.02 * discounted[0], "{discounted:?}");
    }
}
