//! The backward algorithm (Salimans and Chen 2018), for all of a trajectory's rewards side by side.
//!
//! A *stage* is the way from one reward to the next. Attempts at it begin just before its reward, and earlier each time
//! that enough of them have won it.

use std::ops::RangeInclusive;

use rand::Rng;
use rand::seq::IteratorRandom;
use serde::{Deserialize, Serialize};
use srex_atari::Outcome;
use srex_search::FRAME_SKIP;

/// Attempts begin at every so many steps of the trajectory.
pub const STATE_EVERY: usize = 10;
/// The frames that an attempt may take for a stage, beyond those that the trajectory took.
const SPARE_FRAMES: u64 = 250;
/// The attempts by which a starting state is judged.
const JUDGED_TOGETHER: u32 = 10;
/// The chance that an attempt is at any stage, and not one still to master. The rest would be forgotten otherwise.
const REVISE: f64 = 0.25;

pub struct Curriculum {
    stages: Vec<TrajectoryStage>,
    /// The trajectory's score after each number of steps.
    scores: Vec<i64>,
    /// The share of successes at which a stage's attempts begin earlier.
    mastery: f64,
}

/// The part of the trajectory that one stage covers.
struct TrajectoryStage {
    /// The numbers of the states that lie in it.
    states: RangeInclusive<usize>,
    /// The steps after which the trajectory has its reward.
    end: usize,
}

/// How far back a stage has come.
#[derive(Clone, Serialize, Deserialize)]
pub struct Frontier {
    /// The number of the state that attempts begin at.
    state: usize,
    attempts: u32,
    successes: u32,
    /// Whether enough have succeeded from the stage's first state.
    is_mastered: bool,
}

/// An episode under way.
#[derive(Clone, Serialize, Deserialize)]
pub struct Attempt {
    stage: usize,
    /// The state that it began at, while it is in its first stage.
    from: Option<usize>,
    /// With the trajectory's points from before it began.
    score: i64,
    frames_left: u64,
}

impl Curriculum {
    /// `rewards` are those of the trajectory's steps.
    pub fn new(rewards: &[i32], mastery: f64) -> Curriculum {
        let (mut stages, mut scores) = (Vec::<TrajectoryStage>::new(), vec![0]);
        for (step, &reward) in rewards.iter().enumerate() {
            scores.push(scores[step] + i64::from(reward));
            let first = stages.last().map_or(0, |before| before.states.end() + 1);
            match stages.last_mut() {
                _ if reward <= 0 => {}
                // No state lies between this reward and the one before, so they are won together.
                Some(before) if first > step / STATE_EVERY => before.end = step + 1,
                _ => stages.push(TrajectoryStage { states: first..=step / STATE_EVERY, end: step + 1 }),
            }
        }
        Curriculum { stages, scores, mastery }
    }

    pub fn first_progress(&self) -> Vec<Frontier> {
        let at_end = |stage: &TrajectoryStage| Frontier {
            state: *stage.states.end(),
            attempts: 0,
            successes: 0,
            is_mastered: false,
        };
        self.stages.iter().map(at_end).collect()
    }

    pub fn fits(&self, progress: &[Frontier]) -> bool {
        let is_within = |(stage, at): (&TrajectoryStage, &Frontier)| {
            stage.states.contains(&at.state) && at.successes <= at.attempts && at.attempts < JUDGED_TOGETHER
        };
        progress.len() == self.stages.len() && self.stages.iter().zip(progress).all(is_within)
    }

    /// The share of the states from which the agent has learned to win the next reward.
    pub fn mastered(&self, progress: &[Frontier]) -> f64 {
        let behind =
            |(stage, at): (&TrajectoryStage, &Frontier)| stage.states.end() - at.state + usize::from(at.is_mastered);
        let states = self.stages.last().map_or(1, |last| last.states.end() + 1);
        self.stages.iter().zip(progress).map(behind).sum::<usize>() as f64 / states as f64
    }

    /// A new attempt, and the number of the state that it begins at.
    pub fn choose(&self, progress: &[Frontier], rng: &mut impl Rng) -> (usize, Attempt) {
        let (revises, any) = (rng.random_bool(REVISE), rng.random_range(0..progress.len()));
        let unmastered = (0..progress.len()).filter(|&stage| !revises && !progress[stage].is_mastered);
        let stage = unmastered.choose(rng).unwrap_or(any);
        let (state, step) = (progress[stage].state, progress[stage].state * STATE_EVERY);
        (
            state,
            Attempt { stage, from: Some(state), score: self.scores[step], frames_left: self.frames_for(stage, step) },
        )
    }

    fn frames_for(&self, stage: usize, from_step: usize) -> u64 {
        (self.stages[stage].end - from_step) as u64 * u64::from(FRAME_SKIP) + SPARE_FRAMES
    }

    /// Follows an attempt's step. The result says whether it won its first stage, if this step decides that; and whether
    /// it goes on. It does so from stage to stage, until it loses a life or falls behind the trajectory.
    pub fn follow(
        &self,
        progress: &mut [Frontier],
        attempt: &mut Attempt,
        outcome: Outcome,
        lost_life: bool,
    ) -> (Option<bool>, bool) {
        let Some(stage) = self.stages.get(attempt.stage) else { return (None, false) };
        attempt.score = attempt.score.saturating_add(outcome.reward.into());
        attempt.frames_left = attempt.frames_left.saturating_sub(outcome.frames.into());
        let (has_won, is_alive) = (attempt.score >= self.scores[stage.end], !lost_life && outcome.end.is_none());
        if !has_won && is_alive && attempt.frames_left > 0 {
            return (None, true);
        }
        let (from, frontier) = (attempt.from.take(), &mut progress[attempt.stage]);
        if from == Some(frontier.state) {
            self.judge(stage, frontier, has_won);
        }
        attempt.stage += 1;
        let goes_on = has_won && is_alive && attempt.stage < self.stages.len();
        if goes_on {
            attempt.frames_left = self.frames_for(attempt.stage, stage.end);
        }
        (from.map(|_| has_won), goes_on)
    }

    fn judge(&self, stage: &TrajectoryStage, frontier: &mut Frontier, has_won: bool) {
        (frontier.attempts, frontier.successes) = (frontier.attempts + 1, frontier.successes + u32::from(has_won));
        let is_enough = f64::from(frontier.successes) / f64::from(JUDGED_TOGETHER) >= self.mastery;
        if is_enough || frontier.attempts == JUDGED_TOGETHER {
            let is_at_first = frontier.state == *stage.states.start();
            let state = frontier.state - usize::from(is_enough && !is_at_first);
            *frontier = Frontier { state, attempts: 0, successes: 0, is_mastered: is_enough && is_at_first };
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    /// 100 points at the 25th step and 50 at the 28th, with the states 0 to 2 before them; and 300 at the 45th.
    fn curriculum() -> Curriculum {
        let mut rewards = [0; 45];
        (rewards[24], rewards[27], rewards[44]) = (100, 50, 300);
        Curriculum::new(&rewards, 0.2)
    }

    /// Plays the first attempt that is at this stage. Returns its state, its steps and whether it won that stage.
    fn play(progress: &mut [Frontier], stage: usize, rewards: &[i32], dies_at: usize) -> (usize, usize, bool) {
        let (curriculum, rng) = (curriculum(), &mut Xoshiro256PlusPlus::seed_from_u64(0));
        let mut attempts = std::iter::repeat_with(|| curriculum.choose(progress, rng));
        let ((state, mut attempt), mut won) = (attempts.find(|(_, it)| it.stage == stage).unwrap(), Vec::new());
        let steps = (1..).find(|&step: &usize| {
            let outcome = Outcome { reward: rewards.get(step - 1).copied().unwrap_or(0), frames: 5, end: None };
            let (judged, goes_on) = curriculum.follow(progress, &mut attempt, outcome, step == dies_at);
            won.extend(judged);
            !goes_on
        });
        assert_eq!(won.len(), 1);
        (state, steps.unwrap(), won[0])
    }

    #[test]
    fn an_attempt_goes_on_until_it_dies_falls_behind_or_has_every_reward() {
        let progress = || curriculum().first_progress();
        // From the 20th step it has the trajectory's 8 steps and 50 more, and needs both rewards.
        assert_eq!(play(&mut progress(), 0, &[100], 0), (2, 58, false));
        assert_eq!(play(&mut progress(), 0, &[], 7), (2, 7, false));
        // The next stage then has 17 and 50.
        assert_eq!(play(&mut progress(), 0, &[100, 50], 0), (2, 2 + 67, true));
        assert_eq!(play(&mut progress(), 0, &[150, 0, 300], 0), (2, 3, true));
        assert_eq!(play(&mut progress(), 1, &[0, 300], 0), (4, 2, true));
    }

    #[test]
    fn a_stage_begins_earlier_after_two_successes_in_ten_and_never_before_the_reward_before_it() {
        let progress = &mut curriculum().first_progress();
        let mut starts = |wins: &[bool]| {
            let states = Vec::from_iter(wins.iter().map(|&wins| play(progress, 1, &[300 * i32::from(wins)], 2).0));
            (states, curriculum().mastered(progress))
        };
        let one_in_ten: [bool; 10] = std::array::from_fn(|k| k == 9);
        assert_eq!(starts(&one_in_ten), (vec![4; 10], 0.0));
        assert_eq!(starts(&[true, false, true]), (vec![4; 3], 0.2));
        assert_eq!(starts(&[true; 4]), (vec![3; 4], 0.4));
    }
}
