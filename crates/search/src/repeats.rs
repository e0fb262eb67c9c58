//! Telling when a trajectory only repeats one reward, through a flaw in the game.
//!
//! In Montezuma's Revenge the player can stay in a treasure room for ever, and collect its jewels. Many games pay one
//! reward again and again by design, so this holds only where rewards have been rarer than new screens.

use serde::{Deserialize, Serialize};

/// The equal rewards in a row that one screen may pay.
const MOST_REPEATS: u32 = 8;
/// The screens that a trajectory must have crossed to show that rewards are rare.
const LEAST_SCREENS: u32 = 10;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Repeats {
    screens: u32,
    rewards: u32,
    /// The last reward on this screen, and how many in a row have been equal to it.
    points: i32,
    in_a_row: u32,
}

impl Repeats {
    pub fn follow(&mut self, is_new_screen: bool, points: i32) {
        if is_new_screen {
            (self.screens, self.in_a_row) = (self.screens + 1, 0);
        }
        if points > 0 {
            self.in_a_row = if points == self.points { self.in_a_row + 1 } else { 1 };
            (self.points, self.rewards) = (points, self.rewards + 1);
        }
    }

    pub fn is_flaw(&self) -> bool {
        self.in_a_row > MOST_REPEATS && self.screens >= LEAST_SCREENS.max(self.rewards - self.in_a_row)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many jewels count, after so many screens of which each pays so many rewards.
    fn jewels(screens: u32, rewards: u32) -> usize {
        let mut repeats = Repeats::default();
        for _ in 0..screens {
            (0..rewards).for_each(|_| repeats.follow(false, 1000));
            repeats.follow(true, 0);
        }
        let counts = |_: &usize| {
            repeats.follow(false, 1000);
            !repeats.is_flaw()
        };
        (0..100).take_while(counts).count()
    }

    #[test]
    fn a_ninth_equal_reward_on_one_screen_is_a_flaw_only_where_rewards_were_rare() {
        assert_eq!([jewels(10, 0), jewels(30, 1), jewels(9, 0), jewels(30, 2)], [8, 8, 100, 100]);
    }
}
