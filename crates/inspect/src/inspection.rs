//! Playing recorded episodes again, to see where each step was and to film some of them.

use anyhow::Result;
use srex_atari::{Action, End, Env, Outcome, Protocol, Rom, Screen};

use crate::places::{Location, Places};

/// What the agent made of a state.
#[derive(Clone, Copy, Debug)]
pub struct Decision {
    pub action: Action,
    /// The highest of the action values.
    pub value: f32,
    /// Before β.
    pub bonus: Option<f32>,
    pub psi_norm: Option<f32>,
}

/// An episode of at least one step.
#[derive(Clone, Debug, Default)]
pub struct RecordedEpisode {
    pub emulator_seed: u64,
    pub decisions: Vec<Decision>,
}

pub(crate) struct Step {
    /// Of the state acted on.
    pub at: Location,
    pub decision: Decision,
    pub outcome: Outcome,
    pub loses_life: bool,
    /// Whether neither it nor any later step of its episode gains points.
    pub is_after_last_reward: bool,
}

pub(crate) struct Episode {
    emulator_seed: u64,
    pub steps: Vec<Step>,
}

/// The numbers of an episode and of a step in it, from 0.
pub(crate) type StepId = (usize, usize);

/// Episodes, with the location of each step.
pub struct Inspection<'a> {
    rom: &'a Rom,
    protocol: Protocol,
    pub(crate) places: Places,
    pub(crate) episodes: Vec<Episode>,
}

impl<'a> Inspection<'a> {
    /// For at least one episode, played under this protocol. `progress` is told how many are done.
    pub fn new(
        rom: &'a Rom,
        protocol: Protocol,
        recorded: Vec<RecordedEpisode>,
        progress: &mut dyn FnMut(usize),
    ) -> Result<Inspection<'a>> {
        let (mut places, mut episodes) = (Places::new(rom, &protocol)?, Vec::new());
        for RecordedEpisode { emulator_seed, decisions } in recorded {
            let (mut env, mut steps) = (Env::new(rom, &protocol, emulator_seed)?, Vec::<Step>::new());
            for decision in decisions {
                let (at, lives) = (places.follow(&env, steps.last().map(|step| step.at)), env.lives());
                let outcome = env.step(decision.action)?;
                // Some games end without counting the last life off.
                let loses_life = env.lives() < lives || lives == 1 && outcome.end == Some(End::Terminated);
                steps.push(Step { at, decision, outcome, loses_life, is_after_last_reward: false });
            }
            let unrewarded = steps.iter_mut().rev().take_while(|step| step.outcome.reward <= 0);
            unrewarded.for_each(|step| step.is_after_last_reward = true);
            episodes.push(Episode { emulator_seed, steps });
            progress(episodes.len());
        }
        Ok(Inspection { rom, protocol, places, episodes })
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = (StepId, &Step)> {
        let episodes = self.episodes.iter().enumerate();
        episodes
            .flat_map(|(episode, it)| it.steps.iter().enumerate().map(move |(index, step)| ((episode, index), step)))
    }

    pub(crate) fn steps_per_second(&self) -> f64 {
        Screen::steps_per_second(self.protocol.frame_skip)
    }

    /// The screens from so many seconds before a step to so many after it.
    pub(crate) fn film(&self, (episode, index): StepId, seconds: [f64; 2]) -> Result<Vec<Screen>> {
        let [before, after] = seconds.map(|seconds| (seconds * self.steps_per_second()) as usize);
        let Episode { emulator_seed, steps } = &self.episodes[episode];
        let (mut env, mut screens) = (Env::new(self.rom, &self.protocol, *emulator_seed)?, Vec::new());
        for (number, step) in steps.iter().enumerate().take(index + after + 1) {
            env.step(step.decision.action)?;
            screens.extend((number + before >= index).then(|| env.screen_rgb()));
        }
        Ok(screens)
    }
}
