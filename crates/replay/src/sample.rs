//! What goes into the replay, and what comes out.

use srex_spaces::STACK;

/// A place in the ring. The row equal to the capacity is the black frame that precedes every episode.
pub type Row = u32;

/// The rows of a state's frames, oldest first.
pub type StateRows = [Row; STACK];

/// An action and what came of it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Step {
    pub action: u8,
    /// The change in the game's score, unclipped.
    pub game_reward: f32,
    /// The measure of novelty, before β.
    pub bonus: f32,
    /// The game is over, or a lost life has ended the return.
    pub terminated: bool,
    /// The episode reached its cap, or an attempt from a restored state ran out of time.
    pub truncated: bool,
    /// Its episode began at a restored state.
    pub is_restored: bool,
    /// With this gain, its episode left the way to the record. The replay sets it.
    pub is_detour: bool,
}

impl Step {
    pub fn ends_episode(&self) -> bool {
        self.terminated || self.truncated
    }

    /// Whether no reward is taken to follow it. The time limit of an attempt is no part of the game.
    pub fn is_final(&self, bootstrap_at_cap: bool) -> bool {
        self.terminated || self.truncated && !(bootstrap_at_cap || self.is_restored)
    }
}

/// The n steps from a state on, or fewer where the episode ends.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct NStep {
    /// The state that they lead to.
    pub state: StateRows,
    pub steps: u8,
    /// The discounted sum of their learning rewards.
    pub reward: f64,
    pub last: Step,
}

/// The same steps' intrinsic rewards, where these have a value of their own. That value outlives the episode, so
/// that they give no reason to fear its end (Burda et al. 2019).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct IntrinsicReturn {
    /// The state that the steps lead to or, if nothing is taken to follow them, the first of the next episode.
    pub state: StateRows,
    pub reward: f64,
    /// That of the state's value.
    pub discount: f64,
}

/// A step with its frames and returns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// The first four rows are s and the last four are s′.
    pub rows: [Row; STACK + 1],
    pub step: Step,
    pub n_step: NStep,
    /// The discounted sum of the learning rewards from this step on; 0 in a replay that does not wait for that.
    pub mc_return: f64,
    /// The discount of the first reward that `mc_return` lacks, or 0 if it has them all.
    pub mc_discount: f64,
    /// The λ-return, with the values that it bootstraps from already in it; 0 in a replay that has no λ.
    pub lambda_return: f64,
    /// With this, the returns above are of the game's rewards alone.
    pub intrinsic: Option<IntrinsicReturn>,
    /// What its TD loss is multiplied by. A sampler lowers this for a step that it draws more often than others.
    pub importance: f64,
}

impl Sample {
    /// A sample whose n and β are 1, with its reward clipped.
    pub fn of_one_step(rows: [Row; STACK + 1], step: Step, mc_return: f64) -> Sample {
        let [_, state @ ..] = rows;
        let reward = (step.game_reward.clamp(-1.0, 1.0) + step.bonus).clamp(-1.0, 1.0).into();
        let n_step = NStep { state, steps: 1, reward, last: step };
        Sample { rows, step, n_step, mc_return, mc_discount: 0.0, lambda_return: 0.0, intrinsic: None, importance: 1.0 }
    }

    /// The row of the frame that the step was taken from, which names the step.
    pub fn row(&self) -> Row {
        self.rows[STACK - 1]
    }
}
