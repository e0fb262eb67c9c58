//! The ring of slots, and the links along each episode in it.

use rand::Rng;
use serde::{Deserialize, Serialize};
use srex_spaces::STACK;

use crate::slot::Slot;
use crate::{IntrinsicReturn, NStep, Row, Sample, StateRows, Step};

/// The returns that samples come with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Returns {
    pub gamma: f64,
    /// With this, the intrinsic rewards are left out of the other returns, and have an [`IntrinsicReturn`].
    pub intrinsic_gamma: Option<f64>,
    pub n_step: u8,
    /// Whether a step waits for its episode's end, and so has a Monte-Carlo return. Otherwise it waits for n steps.
    pub wait_for_episodes: bool,
    pub clip_rewards: bool,
}

impl Returns {
    /// The thesis's: one step and a Monte-Carlo return, of clipped rewards.
    pub fn of_one_step(gamma: f64) -> Returns {
        Returns { gamma, intrinsic_gamma: None, n_step: 1, wait_for_episodes: true, clip_rewards: true }
    }
}

/// The bookkeeping of a replay that several emulators feed at once.
///
/// Frames are numbered in order of arrival, and frame n takes row n mod capacity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replay {
    capacity: u32,
    gamma: f64,
    /// These four are absent from checkpoints of format 1.
    #[serde(default)]
    intrinsic_gamma: Option<f64>,
    #[serde(default)]
    n_step: u8,
    #[serde(default)]
    wait_for_episodes: bool,
    #[serde(default)]
    unclipped: bool,
    slots: Vec<Slot>,
    arrived: u64,
    /// The newest frame of each emulator's episode, if one is under way.
    newest: Vec<Option<u64>>,
    ready: u64,
}

impl Replay {
    /// The bytes of bookkeeping for each frame.
    pub const SLOT_BYTES: u64 = size_of::<Slot>() as u64;

    /// A replay of the last `capacity` frames. An episode takes one frame more than it has steps.
    pub fn new(capacity: u32, envs: usize, returns: Returns) -> Replay {
        let Returns { gamma, intrinsic_gamma, n_step, wait_for_episodes, clip_rewards } = returns;
        assert!(n_step > 0, "a return has at least one step");
        let (slots, newest) = (Vec::with_capacity(capacity as usize), vec![None; envs]);
        Replay {
            capacity,
            gamma,
            intrinsic_gamma,
            n_step,
            wait_for_episodes,
            unclipped: !clip_rewards,
            slots,
            arrived: 0,
            newest,
            ready: 0,
        }
    }

    /// Completes a replay that was read from a checkpoint of format 1, and leaves any other as it is. That format does
    /// not say how an episode ended, so each counts as terminated.
    pub fn upgrade(&mut self) {
        if self.n_step > 0 {
            return;
        }
        (self.n_step, self.wait_for_episodes) = (1, true);
        for row in 0..self.slots.len() as Row {
            let is_last = self.slots[row as usize].ready && self.slots[self.next(row) as usize].ahead == 0;
            self.slots[row as usize].terminated = is_last;
        }
    }

    /// Changes the returns, and computes those of every step held afresh.
    pub fn set_returns(
        &mut self,
        Returns { gamma, intrinsic_gamma, n_step, wait_for_episodes, clip_rewards }: Returns,
    ) {
        let new = (gamma, intrinsic_gamma, n_step, wait_for_episodes, !clip_rewards);
        if new == (self.gamma, self.intrinsic_gamma, self.n_step, self.wait_for_episodes, self.unclipped) {
            return;
        }
        (self.gamma, self.intrinsic_gamma, self.n_step, self.wait_for_episodes, self.unclipped) = new;
        self.slots.iter_mut().for_each(|slot| (slot.ready, slot.mc_return) = (false, 0.0));
        self.ready = 0;
        for frame in self.oldest()..self.arrived {
            if self.slot(frame).ahead != 0 {
                self.complete_returns(frame);
            }
        }
    }

    /// Gives up the episodes under way. Their steps that are waiting for a return are never sampled.
    pub fn abandon_episodes(&mut self) {
        self.newest.fill(None);
    }

    /// Whether no emulator has an episode under way.
    pub fn is_between_episodes(&self) -> bool {
        self.newest.iter().all(Option::is_none)
    }

    /// How many frames have ever arrived.
    pub fn arrived(&self) -> u64 {
        self.arrived
    }

    /// The number of the oldest frame still held.
    pub fn oldest(&self) -> u64 {
        self.arrived.saturating_sub(self.capacity.into())
    }

    /// How many steps can be sampled.
    pub fn ready(&self) -> u64 {
        self.ready
    }

    /// Adds the first frame of an episode.
    pub fn begin(&mut self, env: usize) {
        self.newest[env] = Some(self.push(0));
    }

    /// Adds a step and the frame that it led to. For an [`IntrinsicReturn`] to go on past an episode's end, the next
    /// frame added must begin an episode.
    pub fn step(&mut self, env: usize, step: Step) {
        let from = self.newest_frame(env);
        let gap = (self.arrived - from) as u32;
        assert!(gap < self.capacity, "the replay is too small for its emulators");
        let to = self.push(gap);
        let slot = self.slot_mut(from);
        slot.ahead = gap;
        slot.set_step(step);
        self.newest[env] = (!step.ends_episode()).then_some(to);
        self.complete_returns(from);
    }

    /// Makes ready the steps whose returns the step from a frame completes.
    fn complete_returns(&mut self, from: u64) {
        if self.slot(from).step().ends_episode() {
            self.finish(from);
        } else if !self.wait_for_episodes {
            let complete = self.backwards(from).nth(usize::from(self.n_step) - 1);
            complete.into_iter().for_each(|frame| _ = self.make_ready(frame));
        }
    }

    /// The number of the frame that an emulator is at.
    pub fn newest_frame(&self, env: usize) -> u64 {
        self.newest[env].expect("an episode has begun")
    }

    /// The state that an emulator is in.
    pub fn state(&self, env: usize) -> StateRows {
        assert!(self.holds_state(self.newest_frame(env)), "the replay holds the present states");
        self.stack(self.row(self.newest_frame(env)))
    }

    /// Draws `count` of the ready steps, each with the same chance and with replacement. `None` if there is none.
    pub fn sample(&self, rng: &mut impl Rng, count: usize) -> Option<Vec<Sample>> {
        if self.ready == 0 {
            return None;
        }
        // Each draw and each link is a cache miss. Taking one step for every sample at a time, with no branch on what
        // it finds, lets the misses overlap.
        let (mut states, mut found) = (vec![[0; STACK]; count], 0);
        let (oldest, first_row) = (self.oldest(), self.row(self.oldest()));
        while found < count {
            let draw = |_| self.after(first_row, (rng.random_range(oldest..self.arrived) - oldest) as u32);
            for row in Vec::from_iter((found..count).map(draw)) {
                states[found] = [row; STACK];
                found += usize::from(self.slots[row as usize].ready);
            }
        }
        for k in (1..STACK).rev() {
            states.iter_mut().for_each(|state| state[k - 1] = self.previous(state[k]));
        }
        Some(states.into_iter().map(|state| self.sample_from(state)).collect())
    }

    /// The step taken from a frame still held, if it is ready.
    pub fn get(&self, frame: u64) -> Option<Sample> {
        self.slot(frame).ready.then(|| self.sample_from(self.stack(self.row(frame))))
    }

    /// The steps taken so far from a row on, to its episode's end, each with the row of the frame that it led to.
    pub fn sequence(&self, from: Row) -> impl Iterator<Item = (Step, Row)> {
        let rows = std::iter::successors(Some(from), |&row| Some(self.next(row)));
        let taken = rows.take_while(|&row| self.slots[row as usize].ahead != 0);
        taken.map(|row| (self.slots[row as usize].step(), self.next(row)))
    }

    fn sample_from(&self, state: StateRows) -> Sample {
        let [a, b, c, newest] = state;
        let (slot, mut n_step, mut discount) = (&self.slots[newest as usize], NStep { state, ..NStep::default() }, 1.0);
        for (step, next) in self.sequence(newest).take(self.n_step.into()) {
            let ([_, b, c, d], Step { terminated, truncated, .. }) = (n_step.state, step);
            let reward = n_step.reward + discount * self.reward(step);
            n_step = NStep { state: [b, c, d, next], steps: n_step.steps + 1, reward, terminated, truncated };
            discount *= self.gamma;
        }
        Sample {
            rows: [a, b, c, newest, self.next(newest)],
            step: slot.step(),
            n_step,
            mc_return: slot.mc_return.into(),
            intrinsic: self.intrinsic_gamma.map(|gamma| self.intrinsic_return(newest, &n_step, gamma)),
        }
    }

    /// What a step adds to the n-step and Monte-Carlo returns.
    fn reward(&self, step: Step) -> f64 {
        let step = if self.intrinsic_gamma.is_some() { step.without_bonus() } else { step };
        step.learning_reward(!self.unclipped).into()
    }

    fn intrinsic_return(&self, from: Row, n_step: &NStep, gamma: f64) -> IntrinsicReturn {
        let (mut reward, mut discount) = (0.0, 1.0);
        for (step, _) in self.sequence(from).take(n_step.steps.into()) {
            reward += discount * step.bonus(!self.unclipped);
            discount *= gamma;
        }
        let ended = n_step.terminated || n_step.truncated;
        let state = if ended { self.stack(self.after(n_step.state[STACK - 1], 1)) } else { n_step.state };
        IntrinsicReturn { state, reward, discount }
    }

    fn row(&self, frame: u64) -> Row {
        (frame % u64::from(self.capacity)) as Row
    }

    fn slot(&self, frame: u64) -> &Slot {
        &self.slots[self.row(frame) as usize]
    }

    fn slot_mut(&mut self, frame: u64) -> &mut Slot {
        let row = self.row(frame);
        &mut self.slots[row as usize]
    }

    /// The row of the episode's next frame, or this one if there is none.
    fn next(&self, row: Row) -> Row {
        self.after(row, self.slots[row as usize].ahead)
    }

    /// The row of the frame that arrived `ahead` frames after a row's.
    fn after(&self, row: Row, ahead: u32) -> Row {
        let to_end = self.capacity - row;
        if ahead < to_end { row + ahead } else { ahead - to_end }
    }

    /// The row of the episode's previous frame, which must still be held, or the black one.
    fn previous(&self, row: Row) -> Row {
        match self.slots.get(row as usize).map_or(0, |slot| slot.back) {
            0 => self.capacity,
            back if back <= row => row - back,
            back => self.capacity - (back - row),
        }
    }

    /// The state that ends in a row.
    fn stack(&self, newest: Row) -> StateRows {
        let mut state = [newest; STACK];
        (1..STACK).rev().for_each(|k| state[k - 1] = self.previous(state[k]));
        state
    }

    /// A frame and those before it in its episode, as far as they are held.
    fn backwards(&self, from: u64) -> impl Iterator<Item = u64> {
        std::iter::successors(Some(from), |&frame| self.frame_before(frame).filter(|&frame| frame >= self.oldest()))
    }

    fn frame_before(&self, frame: u64) -> Option<u64> {
        Some(self.slot(frame).back).filter(|&back| back > 0).map(|back| frame - u64::from(back))
    }

    /// Whether no frame of the state that ends in `frame` has been overwritten.
    fn holds_state(&self, frame: u64) -> bool {
        let held = || self.backwards(frame).take(STACK).enumerate().last();
        frame >= self.oldest() && held().is_some_and(|(k, first)| k + 1 == STACK || self.slot(first).back == 0)
    }

    fn push(&mut self, back: u32) -> u64 {
        let frame = self.arrived;
        if self.slots.len() < self.capacity as usize {
            self.slots.push(Slot::following(back));
        } else {
            self.retire(self.row(frame));
            *self.slot_mut(frame) = Slot::following(back);
        }
        self.arrived += 1;
        frame
    }

    /// Withdraws every step whose state includes a row that is about to be overwritten.
    fn retire(&mut self, mut row: Row) {
        for _ in 0..STACK {
            self.ready -= u64::from(std::mem::take(&mut self.slots[row as usize].ready));
            row = self.next(row);
        }
    }

    /// Lets the step from a frame be sampled. False if it already could be, or if its state is no longer held.
    fn make_ready(&mut self, frame: u64) -> bool {
        let is_new = self.holds_state(frame) && !std::mem::replace(&mut self.slot_mut(frame).ready, true);
        self.ready += u64::from(is_new);
        is_new
    }

    /// Walks back from an episode's last step, over the steps that have been waiting for it.
    fn finish(&mut self, last: u64) {
        let (mut next, mut mc_return) = (Some(last), 0.0);
        while let Some(frame) = next.filter(|&frame| self.make_ready(frame)) {
            if self.wait_for_episodes {
                mc_return = self.reward(self.slot(frame).step()) + self.gamma * mc_return;
                self.slot_mut(frame).mc_return = mc_return as f32;
            }
            next = self.frame_before(frame);
        }
    }
}
