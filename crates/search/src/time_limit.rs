//! Telling when a dive has used up the time of a game that ends by the clock, as Private Eye does.
//!
//! A dive takes the nearest rewards first, and may leave no time for larger ones. Only an earlier choice can mend that.

use serde::{Deserialize, Serialize};

/// The frames for which a dive goes on after its highest score has run out of time. It may have got there sooner too.
const GRACE: u64 = 500_000;

#[derive(Default, Serialize, Deserialize)]
pub struct TimeLimit {
    /// The fewest and the most steps after which the game has ended. They are equal if its clock ends it.
    endings: Option<[usize; 2]>,
    /// The dive's highest score that has met the game's end, with the search's frames when it first did.
    ended: Option<(i64, u64)>,
}

impl TimeLimit {
    /// Hears that the game has ended after so many steps with this score, at these frames of the search.
    pub fn hear_of_end(&mut self, steps: usize, score: i64, frames: u64) {
        self.endings = Some(self.endings.map_or([steps; 2], |[fewest, most]| [fewest.min(steps), most.max(steps)]));
        self.ended = self.ended.filter(|&(highest, _)| highest >= score).or(Some((score, frames)));
    }

    pub fn begin_dive(&mut self) {
        self.ended = None;
    }

    /// Whether it has stopped the dive, which has this score, by these frames of the search.
    pub fn has_stopped(&self, score: i64, frames: u64) -> bool {
        self.endings.is_some_and(|[fewest, most]| fewest == most)
            && self.ended.is_some_and(|(highest, since)| highest >= score && frames - since > GRACE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dive_is_stopped_a_while_after_its_highest_score_has_met_an_end_that_always_comes_at_one_step() {
        let mut limit = TimeLimit::default();
        limit.hear_of_end(2000, 100, 0);
        limit.hear_of_end(2000, 100, GRACE);
        let cases = [(100, GRACE), (100, GRACE + 1), (200, GRACE + 1)];
        assert_eq!(cases.map(|(score, frames)| limit.has_stopped(score, frames)), [false, true, false]);
        limit.begin_dive();
        assert!(!limit.has_stopped(100, 9 * GRACE));
        // An end at another step is the player's doing.
        limit.hear_of_end(1999, 100, 0);
        assert!(!limit.has_stopped(100, 9 * GRACE));
    }
}
