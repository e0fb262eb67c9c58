//! The record, which is the first episode with the highest score, and the gains by which others leave the way to it.
//!
//! With discounting, a near reward can be worth more than a larger one far off that it rules out, and the agent would
//! settle for it. So such a *detour* can be left out of learning. An episode has at most one.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The sum of the record's gains, after each.
    record: Vec<i64>,
    /// The points that it lost.
    #[serde(default)]
    lost: i64,
    /// Each emulator's episode under way.
    episodes: Vec<Episode>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Episode {
    /// The sum of its gains, after each.
    scores: Vec<i64>,
    #[serde(default)]
    lost: i64,
    has_left: bool,
}

impl Record {
    /// Follows an emulator's step, and says whether its points are a detour: the first gain in which the episode differs
    /// from the record, unless it beats the record at once.
    pub(crate) fn follow(&mut self, env: usize, points: i64) -> bool {
        self.episodes.resize_with(self.episodes.len().max(env + 1), Episode::default);
        let Episode { scores, lost, has_left } = &mut self.episodes[env];
        if points <= 0 {
            *lost = lost.saturating_sub(points);
            return false;
        }
        let score = points.saturating_add(*scores.last().unwrap_or(&0));
        let leaves = !*has_left && self.record.get(scores.len()) != Some(&score);
        *has_left |= leaves;
        scores.push(score);
        leaves && Some(&score) < self.record.last()
    }

    /// Ends an emulator's episode, and says whether it is the new record.
    pub(crate) fn end_episode(&mut self, env: usize) -> bool {
        let Episode { scores, lost, .. } = std::mem::take(&mut self.episodes[env]);
        let score = |gains: &[i64], lost| gains.last().map(|gained| gained.saturating_sub(lost));
        let is_record = score(&scores, lost) > score(&self.record, self.lost);
        if is_record {
            (self.record, self.lost) = (scores, lost);
        }
        is_record
    }

    /// Forgets the episodes under way, and keeps the record.
    pub(crate) fn abandon_episodes(&mut self) {
        self.episodes.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_gain_off_the_way_to_the_record_is_a_detour() {
        let mut record = Record::default();
        // Gives the points that were detours.
        let mut play = |points: &[i64]| {
            let detours = Vec::from_iter(points.iter().copied().filter(|&it| record.follow(1, it)));
            record.end_episode(1);
            detours
        };
        // A key, a sword and a skull make the first record. The spider beats it at once.
        assert_eq!([play(&[100, 0, 100, 2000]), play(&[100, 100, -50, 3000, 0])], [[0; 0]; 2]);
        // Now the skull is a detour, and what follows it is not. Falling short or going on is none either.
        assert_eq!(play(&[100, 100, 2000, 100, 100]), [2000]);
        assert_eq!([play(&[100]), play(&[100, 100, 3000, 100])], [[0; 0]; 2]);
        // More gains are no record if the losses outweigh them.
        assert_eq!([play(&[50, 9000, -8000]), play(&[50])], [[50], [50]]);
        // A detour that ends in a record is the way from then on.
        assert_eq!([play(&[100, 100, 2000, 5000]), play(&[100, 100, 3000])], [[2000], [3000]]);
        assert_eq!(play(&[100, 100, 2000]), [0; 0]);
    }
}
