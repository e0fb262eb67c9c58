//! Learning φ and ψ in shuffled passes over a fixed set of random transitions.

use anyhow::{Result, ensure};
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_actor::Collector;
use srex_config::{Config, Steps};
use srex_learner::{Device, Learner, Model};
use srex_replay::{Replay, Returns, Row, Sample, Step};
use srex_spaces::STACK;

use super::play::RandomPolicy;
use crate::{ProgressCallback, RandomStream, World, rng};

/// Losses are fetched from the device once in so many updates, since that makes the host wait.
const REPORT_UPDATES: usize = 100;

/// The mean weighted losses of the updates since the last report.
#[derive(Clone, Copy, Debug)]
pub struct Losses {
    /// All the updates so far.
    pub updates: u64,
    pub sr: f32,
    pub recons: f32,
}

/// A learner with the transitions that it learns from.
pub struct SrPretrainer {
    learner: Learner,
    config: Config,
    samples: Vec<Sample>,
    rng: Xoshiro256PlusPlus,
    updates: u64,
    /// The frames played to collect the transitions.
    pub frames: u64,
}

impl SrPretrainer {
    /// Makes a new network, and stores about `transitions` steps of random play on its device.
    pub fn collect(
        world: &World,
        config: &Config,
        device: &Device,
        transitions: u32,
        progress: ProgressCallback,
    ) -> Result<Self> {
        let (envs, wanted) = (config.actor.envs, transitions as usize);
        ensure!(wanted >= config.learner.batch, "{wanted} transitions do not fill a batch of {}", config.learner.batch);
        // An episode takes one frame more than it has steps. Where episodes are very short, the store fills first.
        let capacity = (wanted + wanted / 16 + 3 * envs) as u32;
        let mut config = config.clone();
        config.replay.capacity = capacity.into();
        let mut learner = Learner::new(&config, device)?;
        let (mut policy, pool) = RandomPolicy::with_pool(world, &config, RandomStream::Episodes)?;
        let returns = Returns { monte_carlo: None, ..Returns::of_one_step(config.learner.gamma) };
        let mut collector = Collector::new(pool, Replay::new(capacity, envs, returns), &learner, &())?;
        collector.begin(&mut learner, &(), |_, _| Vec::new())?;

        let (mut samples, mut frames) = (Vec::new(), 0);
        while samples.len() < wanted && collector.replay().arrived() + 2 * envs as u64 <= capacity.into() {
            progress("Collecting transitions", samples.len() as u64, wanted as u64);
            let acted_on: Vec<u64> = (0..envs).map(|env| collector.replay().newest_frame(env)).collect();
            collector.send(policy.actions())?;
            collector.wait()?;
            let steps = collector.store(&mut learner, &mut Vec::new(), &(), |_, _| Ok(vec![0.0; envs]))?;
            frames += steps.iter().map(|(transition, _)| u64::from(transition.outcome.frames)).sum::<u64>();
            for frame in acted_on {
                let Sample { rows, step, .. } = collector.replay().get(frame).expect("a step that was taken is ready");
                // The SR has no reward, and goes on past the cap: only a terminal state stops its bootstrapping.
                samples.push(Sample::of_one_step(rows, Step { game_reward: 0.0, truncated: false, ..step }, 0.0));
            }
        }
        samples.truncate(wanted);
        Ok(Self { learner, rng: rng(config.seed, RandomStream::Rows, 0), config, samples, updates: 0, frames })
    }

    pub fn model(&self) -> &Model {
        self.learner.model()
    }

    pub fn updates_per_pass(&self) -> u64 {
        (self.samples.len() / self.config.learner.batch) as u64
    }

    /// Learns from each transition once, in a new order. Those that do not fill a last batch sit this pass out.
    pub fn pass(&mut self, report: &mut dyn FnMut(Losses) -> Result<()>) -> Result<()> {
        let Self { learner, config, samples, updates, rng, .. } = self;
        samples.shuffle(rng);
        let batches: Vec<&[Sample]> = samples.chunks_exact(config.learner.batch).collect();
        // The learner hands its losses over with a decision, so it is asked about black screens.
        let black = vec![[config.replay.capacity as Row; STACK]; config.actor.envs];
        for stretch in batches.chunks(REPORT_UPDATES) {
            for batch in stretch {
                learner.update(batch)?;
                *updates += 1;
                if config.learner.target_every_steps.times_between(Steps(*updates - 1), Steps(*updates)) > 0 {
                    learner.copy_target()?;
                }
            }
            let pending = learner.decide(&black)?;
            let (_, metrics) = learner.receive(pending)?;
            let [sr, recons] = ["loss/sr", "loss/recons"].map(|name| metrics.mean(name).unwrap_or(0.0) as f32);
            ensure!(
                (sr + recons).is_finite(),
                "the loss is not finite after {updates} updates\nLower the step size with --set learner.learning_rate=..."
            );
            report(Losses { updates: *updates, sr, recons })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use srex_atari::{Action, End, Env, Game, Rom};
    use srex_spaces::PIXELS;

    use super::*;
    use crate::pixels::learning_config;

    #[test]
    fn transitions_are_the_games_own_and_only_game_over_stops_bootstrapping() {
        let game = Game::parse("breakout").unwrap();
        let world = World::new(Rom::find(game, &[]).unwrap(), 5, 1).unwrap();
        let sets = ["network.channels=8", "network.features=8", "actor.envs=2", "env.max_episode_frames=700"];
        let config = learning_config(game, 0, &sets.map(String::from)).unwrap();
        let pretrainer = SrPretrainer::collect(&world, &config, &Device::Cpu, 1500, &mut |_, _, _| ()).unwrap();
        assert_eq!(pretrainer.samples.len(), 1500);

        // The second emulator's steps, played again by themselves.
        let mut env = Env::new(world.rom(), &srex_actor::protocol(&config.env), 0).unwrap();
        let (mut seen, mut ends) = ([&[0; 3 * PIXELS][..], env.observation()].concat(), Vec::new());
        for sample in pretrainer.samples.iter().skip(1).step_by(2) {
            let end = env.step(Action::new(sample.step.action).unwrap()).unwrap().end;
            seen.extend(env.observation());
            assert!(pretrainer.learner.pixels(&sample.rows).unwrap() == seen[seen.len() - 5 * PIXELS..]);
            assert_eq!(sample.step.ends_episode(), end == Some(End::Terminated));
            if let Some(end) = end {
                ends.push(end);
                env.reset().unwrap();
                seen = [&[0; 3 * PIXELS][..], env.observation()].concat();
            }
        }
        assert!(ends.contains(&End::Terminated) && ends.contains(&End::Truncated), "{ends:?}");
    }
}
