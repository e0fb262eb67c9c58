//! The choice of agent: its recommended settings, their ranges, and the size of MDP that it can take.

use std::ops::RangeInclusive;

use anyhow::{Result, bail, ensure};

use super::essr::{Essr, EssrVariant};
use super::known::{E3, RMax};
use super::mbie::Mbie;
use super::sarsa::{Norm, Sarsa, SrBonus, Update};
use crate::mdp::Mdp;
use crate::trials::Rng;

const GAMMA: f64 = 0.95;
/// RiverSwim's large reward, which the default β suits.
const RIVERSWIM_REWARD: f64 = 10_000.0;
const MAX_SR_STATES: usize = 2000;
const MAX_PLANNING_STATES: usize = 200;
/// A bound on states² × (states + actions) × plans, which keeps a planning agent's run to seconds.
const MAX_PLANNING_WORK: f64 = 1e10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agent {
    Sarsa(Sarsa),
    Essr(Essr),
    RMax(RMax),
    E3(E3),
    Mbie(Mbie),
}

/// One of an agent's hyperparameters, which `--set` changes.
pub struct Setting<'a> {
    pub key: &'static str,
    pub value: &'a mut f64,
    range: RangeInclusive<f64>,
}

/// The setting tuned for SixArms if that is the MDP, and otherwise the one tuned for RiverSwim.
fn tuned<T>(mdp: &Mdp, riverswim: T, sixarms: T) -> T {
    if *mdp == Mdp::sixarms() { sixarms } else { riverswim }
}

impl Sarsa {
    /// Plain Sarsa, with the thesis's settings.
    pub fn plain(mdp: &Mdp) -> Self {
        let (alpha, epsilon) = tuned(mdp, (0.37, 0.12), (0.43, 0.01));
        Self { alpha, epsilon, gamma: GAMMA, bonus: None, update: Update::Correct, resample: false }
    }

    /// Sarsa+SR, with settings that suit the correct update.
    pub fn with_sr(mdp: &Mdp, norm: Norm) -> Self {
        let (alpha, epsilon, gamma) = tuned(mdp, (0.25, 0.1, 0.95), (0.1, 0.01, 0.99));
        Self { alpha, epsilon, bonus: Some(SrBonus { beta: 100.0, eta: 0.01, gamma, norm }), ..Self::plain(mdp) }
    }

    /// What gave the published tables: the legacy update, resampled actions and the settings tuned for them.
    /// Without a norm it is plain Sarsa.
    pub fn legacy(mdp: &Mdp, norm: Option<Norm>) -> Self {
        let plain = Self { update: Update::Legacy, resample: true, ..Self::plain(mdp) };
        let Some(norm) = norm else { return plain };
        let (alpha, epsilon, eta) = match norm {
            // On SixArms this α is from the author's README. The thesis prints 0.1, which misses its own table.
            Norm::L1 => tuned(mdp, (0.1, 0.01, 0.5), (0.5, 0.01, 0.25)),
            Norm::L2 => tuned(mdp, (0.1, 0.05, 0.5), (0.1, 0.01, 0.5)),
        };
        Self { alpha, epsilon, bonus: Some(SrBonus { beta: 10_000.0, eta, gamma: 0.5, norm }), ..plain }
    }
}

impl Essr {
    pub fn recommended(mdp: &Mdp) -> Self {
        Self { beta: tuned(mdp, 100.0, 1000.0), gamma: GAMMA, variant: EssrVariant::Arrival }
    }
}

impl RMax {
    pub fn recommended(mdp: &Mdp) -> Self {
        Self { visits: tuned(mdp, 16.0, 6.0), gamma: GAMMA }
    }
}

impl E3 {
    pub fn recommended(mdp: &Mdp) -> Self {
        let (visits, threshold) = tuned(mdp, (16.0, 0.01), (4.0, 0.09));
        Self { visits, threshold, gamma: GAMMA }
    }
}

impl Mbie {
    pub fn recommended(mdp: &Mdp) -> Self {
        Self { reward_width: 0.3, transition_width: tuned(mdp, 0.0, 0.08), gamma: GAMMA }
    }
}

impl Agent {
    /// The score of one run by a fresh agent. [`Agent::check`] must have passed.
    pub fn score(&self, mdp: &Mdp, rng: &mut Rng) -> f64 {
        *self.run(mdp, rng).last().expect("a run has a step")
    }

    /// The score so far at each point of a learning curve.
    pub(super) fn run(&self, mdp: &Mdp, rng: &mut Rng) -> Vec<f64> {
        match self {
            Self::Sarsa(agent) => agent.run(mdp, rng),
            Self::Essr(agent) => agent.run(mdp, rng),
            Self::RMax(agent) => agent.run(mdp, rng),
            Self::E3(agent) => agent.run(mdp, rng),
            Self::Mbie(agent) => agent.run(mdp, rng),
        }
    }

    /// The agent with settings for DeepSea and for maps, where moves are certain and the goal pays 1.
    pub fn for_unit_rewards(mut self) -> Self {
        match &mut self {
            Self::Sarsa(Sarsa { bonus: Some(SrBonus { beta, .. }), .. }) | Self::Essr(Essr { beta, .. }) => {
                *beta /= RIVERSWIM_REWARD;
            }
            Self::RMax(RMax { visits, .. }) | Self::E3(E3 { visits, .. }) => *visits = 1.0,
            Self::Sarsa(_) | Self::Mbie(_) => {}
        }
        self
    }

    /// Refuses an MDP that is too large for this agent.
    pub fn check(&self, mdp: &Mdp) -> Result<()> {
        let states = mdp.states();
        if let Self::Sarsa(sarsa) = self {
            ensure!(
                sarsa.bonus.is_none() || states <= MAX_SR_STATES,
                "the MDP has {states} states, and the limit for Sarsa+SR is {MAX_SR_STATES}. Plain Sarsa takes more"
            );
            return Ok(());
        }
        ensure!(
            states <= MAX_PLANNING_STATES,
            "the MDP has {states} states, and the limit for agents that plan is {MAX_PLANNING_STATES}. Sarsa takes more"
        );
        // R-MAX and E³ plan only when a pair becomes known, and the others at every step.
        let most_plans = if matches!(self, Self::RMax(_) | Self::E3(_)) { mdp.pair_count() } else { usize::MAX };
        let plans = mdp.time_limit().min(most_plans);
        let work = (states * states * (states + mdp.actions())) as f64 * plans as f64;
        ensure!(
            work <= MAX_PLANNING_WORK,
            "states² × (states + actions) × the {plans} plans of a run is {work:.1e}, and the limit for agents that \
             plan is {MAX_PLANNING_WORK:e}. Lower the MDP's time_limit or --steps, or use Sarsa"
        );
        Ok(())
    }

    pub fn settings(&mut self) -> Vec<Setting<'_>> {
        let setting = |key, value, range| Setting { key, value, range };
        let (unit, discount, size) = (|| 0.0..=1.0, || 0.0..=0.9999, || 0.0..=1e12);
        let (gamma, mut settings) = match self {
            Self::Sarsa(Sarsa { alpha, epsilon, gamma, bonus, .. }) => {
                let mut settings = vec![setting("alpha", alpha, unit()), setting("epsilon", epsilon, unit())];
                if let Some(SrBonus { beta, eta, gamma, .. }) = bonus {
                    settings.push(setting("beta", beta, size()));
                    settings.extend([setting("eta", eta, 1e-9..=1.0), setting("gamma_sr", gamma, discount())]);
                }
                (gamma, settings)
            }
            Self::Essr(Essr { beta, gamma, .. }) => (gamma, vec![setting("beta", beta, size())]),
            Self::RMax(RMax { visits, gamma }) => (gamma, vec![setting("visits", visits, 1.0..=1e6)]),
            Self::E3(E3 { visits, threshold, gamma }) => {
                (gamma, vec![setting("visits", visits, 1.0..=1e6), setting("threshold", threshold, unit())])
            }
            Self::Mbie(Mbie { reward_width, transition_width, gamma }) => {
                let rewards = setting("reward_width", reward_width, size());
                (gamma, vec![rewards, setting("transition_width", transition_width, size())])
            }
        };
        settings.push(setting("gamma", gamma, discount()));
        settings
    }

    pub fn set(&mut self, key: &str, value: f64) -> Result<()> {
        let settings = self.settings();
        let keys = settings.iter().map(|setting| setting.key).collect::<Vec<_>>().join(", ");
        let Some(setting) = settings.into_iter().find(|setting| setting.key == key) else {
            bail!("this agent has no setting {key:?}. It has {keys}")
        };
        let (low, high) = (setting.range.start(), setting.range.end());
        ensure!(setting.range.contains(&value), "{key} is {value}, but must be from {low} to {high}");
        *setting.value = value;
        Ok(())
    }
}
