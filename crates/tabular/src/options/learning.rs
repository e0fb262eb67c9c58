//! Q-learning of the way from S to G, while a random walk with options does the exploring (the thesis's 4.2.3).

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use rand::Rng as _;
use srex_stats::Summary;

use super::policy::Policy;
use crate::grid::{ACTIONS, Grid};
use crate::trials::{Rng, epsilon_greedy, largest, repeat};

const ALPHA: f64 = 0.1;
const GAMMA: f64 = 0.9;
const TEST_EPSILON: f64 = 0.01;

#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    pub runs: usize,
    pub episodes: usize,
    /// The primitive steps after which an episode is truncated.
    pub steps: usize,
}

/// The results of the test episode that follows each training episode: 1 if it reaches the goal, and otherwise 0.
#[derive(Clone, Debug, PartialEq)]
pub struct LearningCurve {
    /// The mean over the runs, after each episode.
    pub by_episode: Vec<f64>,
    /// The sample of the runs' scores. A run's score is the mean over its test episodes.
    pub score: Summary,
}

/// Runs the schedule, calling `on_run` after each run.
pub fn learning_curve(
    grid: &Grid,
    options: &[Policy],
    schedule: Schedule,
    seed: u64,
    on_run: &(dyn Fn() + Sync),
) -> Result<LearningCurve> {
    let can_start = |state| options.iter().filter(|option| option.action(state).is_some()).collect();
    let available = (0..grid.states()).map(can_start).collect();
    let task = Task { grid, start: grid.start()?, goal: grid.goal()?, steps: schedule.steps, available };
    let successes: Vec<_> = (0..schedule.episodes).map(|_| AtomicUsize::new(0)).collect();
    let scores = repeat(schedule.runs, seed, &|rng| {
        let (mut q, mut passed) = (vec![[0.0; ACTIONS]; grid.states()], 0);
        for total in &successes {
            task.train(&mut q, rng);
            if task.test(&q, rng) {
                passed += 1;
                total.fetch_add(1, Ordering::Relaxed);
            }
        }
        on_run();
        f64::from(passed) / schedule.episodes as f64
    });
    let by_episode = successes.into_iter().map(|total| total.into_inner() as f64 / schedule.runs as f64).collect();
    Ok(LearningCurve { by_episode, score: Summary::of(&scores) })
}

struct Task<'a> {
    grid: &'a Grid,
    start: usize,
    goal: usize,
    steps: usize,
    /// The options that can start in each state.
    available: Vec<Vec<&'a Policy>>,
}

impl Task<'_> {
    /// One episode of the random walk, which updates Q after every primitive step, inside options too.
    fn train(&self, q: &mut [[f64; ACTIONS]], rng: &mut Rng) {
        let (mut state, mut running) = (self.start, None::<&Policy>);
        for _ in 0..self.steps {
            let action = running.and_then(|option| option.action(state)).unwrap_or_else(|| {
                let choice = rng.random_range(0..ACTIONS + self.available[state].len());
                running = choice.checked_sub(ACTIONS).map(|index| self.available[state][index]);
                running.and_then(|option| option.action(state)).unwrap_or(choice)
            });
            let next = self.grid.moves()[state][action];
            let target = if next == self.goal { 1.0 } else { GAMMA * largest(&q[next]) };
            q[state][action] += ALPHA * (target - q[state][action]);
            if next == self.goal {
                return;
            }
            state = next;
        }
    }

    /// Whether an almost greedy episode, without options or learning, reaches the goal.
    fn test(&self, q: &[[f64; ACTIONS]], rng: &mut Rng) -> bool {
        let mut state = self.start;
        (0..self.steps).any(|_| {
            state = self.grid.moves()[state][epsilon_greedy(&q[state], TEST_EPSILON, rng)];
            state == self.goal
        })
    }
}
