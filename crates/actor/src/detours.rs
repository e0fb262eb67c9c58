//! Telling the reward by which an episode leaves the way to the record, the highest score so far.
//!
//! With discounting, a near reward can be worth more than a larger one far off that it rules out, and the agent would
//! settle for it. So such a *detour* is not learned from. An episode has at most one.

use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Detours {
    /// The record episode's score after each of its gains.
    record: Vec<i64>,
    /// Each emulator's episode under way.
    episodes: Vec<Episode>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Episode {
    /// The sum of its gains, after each.
    scores: Vec<i64>,
    has_left: bool,
}

impl Detours {
    /// Follows an emulator's step, and says whether its points are a detour: the first gain in which the episode differs
    /// from the record one, unless it beats the record at once. Lost points are passed over.
    pub fn follow(&mut self, env: usize, points: i32, ends_episode: bool) -> bool {
        self.episodes.resize_with(self.episodes.len().max(env + 1), Episode::default);
        let (Episode { scores, has_left }, mut is_detour) = (&mut self.episodes[env], false);
        if points > 0 {
            let score = scores.last().unwrap_or(&0) + i64::from(points);
            let leaves = !*has_left && self.record.get(scores.len()) != Some(&score);
            (is_detour, *has_left) = (leaves && Some(&score) < self.record.last(), *has_left || leaves);
            scores.push(score);
        }
        if ends_episode {
            let Episode { scores, .. } = std::mem::take(&mut self.episodes[env]);
            if scores.last() > self.record.last() {
                self.record = scores;
            }
        }
        is_detour
    }

    /// Forgets the episodes under way, and keeps the record.
    pub fn abandon_episodes(&mut self) {
        self.episodes.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_gain_off_the_way_to_the_record_is_a_detour() {
        let mut detours = Detours::default();
        // Gives the points that were detours.
        let mut play = |points: &[i32]| {
            let steps = (1..).zip(points).filter(|&(step, &it)| detours.follow(1, it, step == points.len()));
            Vec::from_iter(steps.map(|(_, &points)| points))
        };
        // A key, a sword and a skull make the first record. The spider beats it at once.
        assert_eq!([play(&[100, 0, 100, 2000]), play(&[100, 100, -50, 3000, 0])], [[0; 0]; 2]);
        // Now the skull is a detour, and what follows it is not. Falling short or going on is none either.
        assert_eq!(play(&[100, 100, 2000, 100, 100]), [2000]);
        assert_eq!([play(&[100]), play(&[100, 100, 3000, 100])], [[0; 0]; 2]);
        // A detour that ends in a record is the way from then on.
        assert_eq!([play(&[100, 100, 2000, 5000]), play(&[100, 100, 3000])], [[2000], [3000]]);
        assert_eq!(play(&[100, 100, 2000]), [0; 0]);
    }
}
