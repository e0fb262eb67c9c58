//! Episodes that begin at the states of a search's trajectory, and so teach the agent to follow its route. They are learned
//! from like any other, and count toward no score.

mod attempt;
mod departures;

use anyhow::{Context, Result, ensure};
use rand::Rng;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};
use srex_atari::{Action, End, Pool, Rom};
use srex_bonus::Checkpointed;
use srex_config::{Config, Reset};
use srex_learner::Metrics;
use srex_replay::Step;
use srex_search::{Route, Trajectory};
use srex_spaces::SharedFrame;

use self::attempt::{Attempt, Lesson};
use self::departures::Departures;
use crate::collector::Teacher;
use crate::part::{Changes, Part};

/// The chance that an attempt goes on after a lost life. It then meets what a scored episode does and the trajectory never
/// did: fewer lives, an enemy that is gone, and a trap at another moment of its cycle.
const GO_ON: f64 = 0.75;
/// The share of ε that a guided agent's scored episodes have. It explores in its attempts.
const SCORED_EPSILON: f64 = 0.1;
/// Its least ε while it stalls. A greedy agent on a still screen would never do anything else.
const STALLING_EPSILON: f64 = 0.1;

/// The part that gives each emulator its role: to play from the game's start, or to make attempts from restored states.
pub(crate) struct Starts {
    config: Config,
    rom: Rom,
    /// `None` in a run that restores nothing.
    course: Option<Course>,
    /// For a guided agent, those of each emulator's last step, and its view after that step.
    lessons: Vec<Lesson>,
    views: Vec<SharedFrame>,
}

struct Course {
    route: Route,
    departures: Departures,
    state: StartsState,
}

/// What a checkpoint holds. The rest is made again from the trajectory.
#[derive(Clone, Serialize, Deserialize)]
struct StartsState {
    trajectory: Trajectory,
    /// The furthest waypoint of any scored episode.
    #[serde(default)]
    reached: usize,
    /// Each emulator's attempt or scored episode. A checkpoint of format 3 has none.
    #[serde(default)]
    under_way: Vec<Attempt>,
    rng: Xoshiro256PlusPlus,
}

impl Starts {
    pub fn new(config: &Config, rom: &Rom) -> Starts {
        Starts { config: config.clone(), rom: rom.clone(), course: None, lessons: Vec::new(), views: Vec::new() }
    }

    /// Sets out along a trajectory.
    pub fn begin(&mut self, trajectory: Trajectory, rng: Xoshiro256PlusPlus) -> Result<()> {
        let route = Route::of(&trajectory, &self.rom)?;
        let departures = Departures::of(&route, &trajectory, &self.rom)?;
        ensure!(
            trajectory.score > 0 && !departures.is_empty(),
            "the search has scored no points, so there is nothing to learn\nSearch for longer."
        );
        let under_way = vec![Attempt::default(); self.config.actor.envs];
        self.course = Some(Course { route, departures, state: StartsState { trajectory, reached: 0, under_way, rng } });
        Ok(())
    }

    /// Hears that every emulator is at the game's start.
    pub fn begin_episodes(&mut self, pool: &Pool) {
        if let Some(Course { state, .. }) = &mut self.course {
            state.under_way = (0..pool.envs()).map(|env| Attempt::at_start(pool, env)).collect();
        }
    }

    pub fn is_restored(&self, env: usize) -> bool {
        env + self.config.restarting_envs() >= self.config.actor.envs
    }

    fn guided_course(&self) -> Option<&Course> {
        self.course.as_ref().filter(|_| self.config.starts.guided)
    }

    /// An emulator's ε, where the run's is `epsilon`.
    pub fn epsilon(&self, env: usize, epsilon: f64) -> f64 {
        match self.guided_course() {
            Some(Course { route, state, .. }) if state.under_way[env].is_stalling(route) => {
                epsilon.max(STALLING_EPSILON)
            }
            Some(_) if !self.is_restored(env) => SCORED_EPSILON * epsilon,
            _ => epsilon,
        }
    }

    /// The route that a guided agent is shown.
    pub fn guide(&self) -> Option<&Route> {
        self.guided_course().map(|course| &course.route)
    }

    /// Replaces the actions of the attempts that are still taking the trajectory's.
    pub fn lead(&mut self, mut actions: Vec<Action>) -> Vec<Action> {
        if let Some(Course { state: StartsState { trajectory, under_way, .. }, .. }) = &mut self.course {
            for (action, attempt) in actions.iter_mut().zip(under_way) {
                let led = attempt.led.next().and_then(|step| Action::new(*trajectory.actions.get(step)?));
                *action = led.unwrap_or(*action);
            }
        }
        actions
    }

    /// Follows a step of the pool, and restarts each emulator whose attempt is over.
    pub fn follow(&mut self, pool: &mut Pool, metrics: &mut Metrics) -> Result<()> {
        let Some(Course { route, departures, state }) = &mut self.course else { return Ok(()) };
        let StartsState { reached, under_way, rng, .. } = state;
        let scored = self.config.actor.envs - self.config.restarting_envs();
        self.lessons.clear();
        self.views.clear();
        for (env, attempt) in under_way.iter_mut().enumerate() {
            let lesson = attempt.follow(route, pool, env);
            if self.config.starts.guided {
                self.views.push(SharedFrame::new(route.view(&attempt.progress, pool.final_observation(env))));
                self.lessons.push(lesson);
            }
            let (has_ended, is_finished) = (pool.outcome(env).end.is_some(), route.is_finished(&attempt.progress));
            if env < scored {
                *reached = attempt.furthest.max(*reached);
                if has_ended {
                    metrics.record("starts/mastered", (attempt.furthest + 1) as f64 / route.waypoints().len() as f64);
                    *attempt = Attempt::at_start(pool, env);
                }
            } else if has_ended
                || is_finished
                || attempt.is_stuck(route)
                || lesson.has_failed && !rng.random_bool(GO_ON)
            {
                metrics.record("starts/success", u8::from(attempt.has_won).into());
                let (next, snapshot) = departures.choose((!is_finished).then_some(attempt.furthest), *reached, rng);
                let end = if lesson.has_failed { End::Terminated } else { End::Truncated };
                pool.restart_at(env, snapshot, rng.random(), end)?;
                *attempt = next;
            }
        }
        Ok(())
    }
}

impl Teacher for Starts {
    fn changes_frames(&self) -> bool {
        self.config.starts.guided
    }

    fn frame(&self, pool: &Pool, env: usize) -> SharedFrame {
        let Some(Course { route, state, .. }) = self.guided_course() else { return pool.share_observation(env) };
        SharedFrame::new(route.view(&state.under_way[env].progress, pool.observation(env)))
    }

    fn final_frame(&self, pool: &Pool, env: usize) -> SharedFrame {
        self.views.get(env).cloned().unwrap_or_else(|| pool.share_final_observation(env))
    }

    /// For a guided agent, a failure ends the return.
    fn step(&self, env: usize, step: Step) -> Step {
        let step = Step { is_restored: self.is_restored(env), ..step };
        let Some(&Lesson { reward, has_failed }) = self.lessons.get(env) else { return step };
        let terminated = step.terminated || has_failed;
        Step { game_reward: reward, terminated, truncated: step.truncated && !terminated, ..step }
    }
}

impl Part for Starts {
    fn state(&self) -> Result<Vec<u8>> {
        self.course.as_ref().map(|course| course.state.clone()).save()
    }

    fn take_over(&mut self, state: &[u8], changes: &Changes) -> Result<Vec<&'static str>> {
        if self.config.restarting_envs() == 0 || changes.reset(Reset::Starts) {
            return Ok(Vec::new());
        }
        let saved = rmp_serde::from_slice::<Option<StartsState>>(state)?.context("it has no trajectory")?;
        self.begin(saved.trajectory, saved.rng)?;
        let Course { route, state, .. } = self.course.as_mut().expect("it has just begun");
        state.reached = saved.reached;
        if !changes.reset(Reset::Episodes) && !saved.under_way.is_empty() {
            ensure!(saved.under_way.len() == state.under_way.len(), "it does not have an attempt for each emulator");
            ensure!(saved.under_way.iter().all(|it| route.fits(&it.progress)), "its attempts are not along its route");
            state.under_way = saved.under_way;
        }
        Ok(Vec::new())
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use srex_atari::Game;

    use super::*;

    #[test]
    fn a_checkpoint_of_format_3_goes_on_along_its_trajectory_with_new_attempts() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/search-with-rewards/best.json");
        let found: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let earlier = serde_json::json!({
            "trajectory": { "score": found["score"], "actions": found["actions"] },
            "progress": [{ "state": 2, "attempts": 1, "successes": 0, "is_mastered": false }],
            "attempts": [[{ "stage": 0, "from": 2, "score": 0, "frames_left": 250 }, 6]],
            "rng": Xoshiro256PlusPlus::seed_from_u64(7),
        });
        let config = Config::resolve(&["smoke".to_owned()], &["starts.trajectory=5700-0".to_owned()]).unwrap();
        let mut starts = Starts::new(&config, &Rom::find(Game::parse(&config.game).unwrap(), &[]).unwrap());
        starts.take_over(&earlier.save().unwrap(), &Changes { old: &config, resets: Vec::new() }).unwrap();
        assert!(starts.guide().is_none());
        let state = starts.course.unwrap().state;
        assert_eq!((state.trajectory.score, state.under_way.len()), (5700, 4));
        assert_eq!(state.rng, Xoshiro256PlusPlus::seed_from_u64(7));
    }
}
