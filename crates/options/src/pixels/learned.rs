//! The eigenvectors and options that a training run has learned with its `eigenoptions` head.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use rand::Rng;
use srex_atari::Action;
use srex_config::Config;
use srex_learner::{LearnedOptions, Model};
use srex_spaces::FrameStack;

use super::play::RandomPolicy;
use crate::{AvatarPosition, FeatureEncoder, ProgressCallback, RandomStream, World, rng};

/// The side of the squares in which positions are pooled, in pixels.
pub const CELL: u8 = 4;
/// The chance, at each step of the sampled play, of changing to another option.
const SWITCH_PROBABILITY: f64 = 0.1;

/// Each learned eigenvector's mean value by position.
pub struct EigenvectorMaps {
    pub eigenvectors: usize,
    /// By room and by the cell's top left pixel: its steps, and the sum of each eigenvector over those.
    cells: BTreeMap<[u8; 3], (f32, Vec<f32>)>,
}

impl EigenvectorMaps {
    /// Follows options chosen at random for `steps`. Where an option terminates, the action is random.
    pub fn sample(
        world: &World,
        config: &Config,
        model: &Model,
        steps: usize,
        progress: ProgressCallback,
    ) -> Result<Self> {
        let (mut policy, mut pool) = RandomPolicy::with_pool(world, config, RandomStream::Successors)?;
        let (envs, mut rng) = (config.actor.envs, rng(config.seed, RandomStream::Successors, 1));
        let mut stacks: Vec<_> = (0..envs).map(|env| FrameStack::starting_with(pool.observation(env))).collect();
        let (mut running, mut maps) = (vec![0; envs], EigenvectorMaps { eigenvectors: 0, cells: BTreeMap::new() });
        for done in (0..steps).step_by(envs) {
            let decisions = model.infer(&Vec::from_iter(stacks.iter().map(FrameStack::bytes)).concat())?;
            let mut actions = policy.actions();
            for env in 0..envs {
                let options = LearnedOptions::in_state(&decisions, env);
                let position = AvatarPosition::read(world.rom().game(), pool.ram(env));
                // After an episode's end, the RAM is still that episode's.
                maps.add(position.filter(|_| pool.outcome(env).end.is_none()), options.eigenvectors);
                if rng.random_bool(SWITCH_PROBABILITY) {
                    running[env] = rng.random_range(0..options.count());
                }
                actions[env] = options.action(running[env]).and_then(Action::new).unwrap_or(actions[env]);
            }
            if maps.cells.is_empty() {
                break;
            }
            pool.send(&actions);
            pool.recv()?;
            for (env, stack) in stacks.iter_mut().enumerate() {
                match pool.outcome(env).end {
                    Some(_) => *stack = FrameStack::starting_with(pool.observation(env)),
                    None => stack.push(pool.observation(env)),
                }
            }
            progress("Sampling the eigenvectors", steps.min(done + envs) as u64, steps as u64);
        }
        Ok(maps)
    }

    fn add(&mut self, position: Option<AvatarPosition>, values: &[f32]) {
        self.eigenvectors = values.len();
        let Some(at) = position else { return };
        let cell = [at.room, at.x / CELL * CELL, at.y / CELL * CELL];
        let (steps, sums) = self.cells.entry(cell).or_insert_with(|| (0.0, vec![0.0; values.len()]));
        *steps += 1.0;
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
    }

    /// One eigenvector's mean in each cell of a room that was visited, with the cell's top left pixel.
    pub fn in_room(&self, room: u8, eigenvector: usize) -> Vec<(u8, u8, f32)> {
        let cells = self.cells.iter().filter(|(cell, _)| cell[0] == room);
        cells.map(|(&[_, x, y], (steps, sums))| (x, y, sums[eigenvector] / steps)).collect()
    }
}

/// The world in which options act by the model's values for them. Its features are each eigenvector and its negative.
pub fn with_learned_options(world: World, model: Model) -> World {
    let model = Rc::new(model);
    let each_state = |row: fn(LearnedOptions) -> Vec<f32>| -> FeatureEncoder {
        let model = model.clone();
        Box::new(move |states| {
            let decisions = model.infer(states)?;
            Ok((0..decisions.q.len()).flat_map(|state| row(LearnedOptions::in_state(&decisions, state))).collect())
        })
    };
    world
        .with_encoder(each_state(|options| options.eigenvectors.iter().flat_map(|&value| [value, -value]).collect()))
        .with_option_values(each_state(|options| options.q.as_flattened().to_vec()))
}
