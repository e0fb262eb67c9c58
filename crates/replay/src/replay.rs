//! The ring of slots, and the links along each episode in it.

use std::ops::Range;

use rand::Rng;
use srex_spaces::STACK;

use crate::record::Record;
use crate::returns::{MonteCarlo, Returns};
use crate::sample::{IntrinsicReturn, NStep, Row, Sample, StateRows, Step};
use crate::slot::Slot;

/// The bookkeeping of a replay that several emulators feed at once.
///
/// Frames are numbered in order of arrival, and frame n takes row n mod capacity.
#[derive(Clone, Debug, PartialEq)]
pub struct Replay {
    pub(crate) capacity: u32,
    pub(crate) returns: Returns,
    /// The smallest positive reward that the game has given.
    pub(crate) smallest_reward: Option<f32>,
    pub(crate) record: Record,
    pub(crate) slots: Vec<Slot>,
    /// For λ-returns, the latest value of the state that ends in each row. It is empty until one is given.
    pub(crate) values: Vec<Option<f32>>,
    pub(crate) arrived: u64,
    /// The newest frame of each emulator's episode, if one is under way.
    pub(crate) newest: Vec<Option<u64>>,
    /// How many steps each emulator has taken.
    pub(crate) steps: Vec<u64>,
    /// The frames whose pixels could not be restored.
    pub(crate) lost: Vec<Range<u64>>,
    pub(crate) ready: u64,
    newly_ready: Vec<Row>,
}

impl Replay {
    /// The bytes of bookkeeping for each frame.
    pub const SLOT_BYTES: u64 = size_of::<Slot>() as u64;

    /// A replay of the last `capacity` frames. An episode takes one frame more than it has steps.
    pub fn new(capacity: u32, envs: usize, returns: Returns) -> Replay {
        assert!(returns.n_step > 0, "a return has at least one step");
        let (slots, newest, steps) = (Vec::with_capacity(capacity as usize), vec![None; envs], vec![0; envs]);
        Replay {
            capacity,
            returns,
            smallest_reward: None,
            record: Record::default(),
            slots,
            values: Vec::new(),
            arrived: 0,
            newest,
            steps,
            lost: Vec::new(),
            ready: 0,
            newly_ready: Vec::new(),
        }
    }

    pub fn returns(&self) -> Returns {
        self.returns
    }

    /// Whether `set_returns` with these would change nothing.
    pub fn has_returns(&self, returns: Returns) -> bool {
        self.returns == returns.with_unit(self.smallest_reward)
    }

    /// Changes the returns, and computes those of every step held afresh.
    pub fn set_returns(&mut self, returns: Returns) {
        self.returns = returns.with_unit(self.smallest_reward);
        self.slots.iter_mut().for_each(|slot| (slot.ready, slot.mc_return, slot.mc_discount) = (false, 0.0, 0.0));
        (self.ready, self.newly_ready) = (0, Vec::new());
        for frame in self.oldest()..self.arrived {
            let ahead = self.slot(frame).ahead;
            if ahead != 0 && self.slot(frame + u64::from(ahead)).ahead == 0 {
                self.complete_returns(frame);
            }
        }
    }

    /// Sets the bonus of every step held to 0.
    pub fn clear_bonuses(&mut self) {
        self.slots.iter_mut().for_each(|slot| slot.step.bonus = 0.0);
        self.set_returns(self.returns);
    }

    /// Withdraws, for good, every step that needs one of these frames.
    pub fn lose(&mut self, frames: Range<u64>) {
        if !self.lost.contains(&frames) {
            self.lost.push(frames);
            self.set_returns(self.returns);
        }
    }

    /// Gives up the episodes under way. Their steps that are waiting for a return are never sampled.
    pub fn abandon_episodes(&mut self) {
        self.newest.fill(None);
        self.record.abandon_episodes();
    }

    /// For a game whose rules have changed: no step held is a detour, and the next episode that gains is the record.
    pub fn forget_record(&mut self) {
        self.record = Record::default();
        let detours =
            self.slots.iter_mut().map(|slot| usize::from(std::mem::take(&mut slot.step.is_detour))).sum::<usize>();
        if detours > 0 && self.returns.withholds_detours {
            self.set_returns(self.returns);
        }
    }

    /// Gives the state that each emulator is in its value, for λ-returns.
    pub fn value_present_states(&mut self, values: &[f32]) {
        for (env, &value) in values.iter().enumerate() {
            self.set_value(self.row(self.newest_frame(env)), value);
        }
    }

    /// Gives newer values to the states of the steps that were sampled from these rows, unless they have since gone.
    pub fn revalue(&mut self, rows: &[Row], values: &[f32]) {
        for (&row, &value) in rows.iter().zip(values) {
            if self.slots[row as usize].ready {
                self.set_value(row, value);
            }
        }
    }

    fn set_value(&mut self, row: Row, value: f32) {
        self.values.resize(self.slots.len(), None);
        self.values[row as usize] = Some(value);
    }

    fn value(&self, row: Row) -> Option<f32> {
        *self.values.get(row as usize)?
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
    /// frame added must begin an episode. Returns the step as it is stored.
    pub fn step(&mut self, env: usize, mut step: Step) -> Step {
        step.is_detour = !step.is_restored && self.record.follow(env, step.game_reward as i64);
        let from = self.newest_frame(env);
        let to = self.push_step(from, step);
        if step.ends_episode() && !step.is_restored && self.record.end_episode(env) {
            self.clear_detour(from);
        }
        self.newest[env] = (!step.ends_episode()).then_some(to);
        self.steps[env] += 1;
        let is_due = match self.returns.monte_carlo {
            Some(MonteCarlo::Horizon(steps)) => self.steps[env].is_multiple_of(steps.into()),
            _ => true,
        };
        if is_due || step.ends_episode() {
            self.complete_returns(from);
        }
        if step.game_reward > 0.0 && self.smallest_reward.is_none_or(|smallest| step.game_reward < smallest) {
            self.smallest_reward = Some(step.game_reward);
            if !self.has_returns(self.returns) {
                self.set_returns(self.returns);
            }
        }
        step
    }

    /// For the new record, whose last step was taken from the frame `last`: its way is no detour any more.
    fn clear_detour(&mut self, last: u64) {
        let Some(frame) = self.backwards(last).find(|&frame| self.slot(frame).step.is_detour) else { return };
        self.slot_mut(frame).step.is_detour = false;
        if self.returns.withholds_detours && self.backwards(last).any(|frame| self.slot(frame).ready) {
            self.set_returns(self.returns);
        }
    }

    /// Adds the steps of an episode that has ended, all at once, and returns the frame that the last was taken from.
    /// They bring a frame each and two more: the first, and after them one that stands for the next episode's first.
    pub(crate) fn add_episode(&mut self, steps: &[Step]) -> u64 {
        let first = self.push(0);
        let last = steps.iter().fold(first, |from, &step| self.push_step(from, step)) - 1;
        self.push(0);
        self.complete_returns(last);
        last
    }

    /// Records a step that was taken from a frame, and returns the frame that it led to.
    fn push_step(&mut self, from: u64, step: Step) -> u64 {
        let gap = (self.arrived - from) as u32;
        assert!(gap < self.capacity, "the replay is too small for its emulators");
        let to = self.push(gap);
        *self.slot_mut(from) = Slot::new(self.slot(from).back, gap, step);
        to
    }

    /// Walks back from an episode's newest step, and makes ready the steps that have waited long enough.
    fn complete_returns(&mut self, last: u64) {
        let (returns, step) = (self.returns, self.slot(last).step);
        let too_recent = match returns.monte_carlo {
            _ if step.ends_episode() => 0,
            // A state gets its value when it is acted on, so a λ-return waits for the step after.
            None => (u32::from(returns.n_step) - 1).max(returns.lambda.is_some().into()),
            Some(MonteCarlo::Horizon(steps)) => steps.max(returns.n_step.into()),
            Some(MonteCarlo::WholeEpisode) => return,
        };
        let has_all = step.is_final(returns.bootstrap_at_cap);
        let (mut next, mut walked, mut sum, mut discount) = (Some(last), 0, 0.0, f64::from(!has_all));
        while let Some(frame) = next.filter(|&frame| frame >= self.oldest() && !self.slot(frame).ready) {
            let slot = self.slot_mut(frame);
            if returns.monte_carlo.is_some() {
                (sum, discount) = (returns.reward(slot.step) + returns.gamma * sum, returns.gamma * discount);
                (slot.mc_return, slot.mc_discount) = (sum as f32, discount as f32);
            }
            if walked >= too_recent && self.holds_state(frame) && !self.needs_lost_frame(frame) {
                self.slot_mut(frame).ready = true;
                self.ready += 1;
                self.newly_ready.push(self.row(frame));
            }
            (next, walked) = (self.frame_before(frame), walked + 1);
        }
    }

    fn needs_lost_frame(&self, frame: u64) -> bool {
        if self.lost.iter().all(|lost| lost.end <= self.oldest()) {
            return false;
        }
        let Sample { rows, n_step, intrinsic, .. } = self.sample_from(self.stack(self.row(frame)));
        let rows = rows.into_iter().chain(n_step.state).chain(intrinsic.iter().flat_map(|it| it.state));
        let first_row = self.row(self.oldest());
        let held = |row: Row| self.oldest() + u64::from(self.after(row, self.capacity - first_row));
        rows.filter(|&row| row < self.capacity)
            .map(held)
            .any(|frame| self.lost.iter().any(|lost| lost.contains(&frame)))
    }

    /// The rows of the steps that can be sampled.
    pub fn ready_rows(&self) -> impl Iterator<Item = Row> {
        (0..).zip(&self.slots).filter_map(|(row, slot)| slot.ready.then_some(row))
    }

    /// The rows of the steps that have become ready since this was last called.
    pub fn take_newly_ready(&mut self) -> Vec<Row> {
        std::mem::take(&mut self.newly_ready)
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
        self.sample_newest(self.arrived, rng, count)
    }

    /// The same among the newest `frames`. All of those may be waiting for their returns, so a draw that is not ready is
    /// made again among all the frames held.
    pub fn sample_newest(&self, frames: u64, rng: &mut impl Rng, count: usize) -> Option<Vec<Sample>> {
        if self.ready == 0 {
            return None;
        }
        // Each draw and each link is a cache miss. Taking one step for every sample at a time, with no branch on what
        // it finds, lets the misses overlap.
        let (mut states, mut found) = (vec![[0; STACK]; count], 0);
        let (oldest, first_row) = (self.oldest(), self.row(self.oldest()));
        let mut first = oldest.max(self.arrived.saturating_sub(frames));
        while found < count {
            let draw = |_| self.after(first_row, (rng.random_range(first..self.arrived) - oldest) as u32);
            for row in Vec::from_iter((found..count).map(draw)) {
                states[found] = [row; STACK];
                found += usize::from(self.slots[row as usize].ready);
            }
            first = oldest;
        }
        for k in (1..STACK).rev() {
            states.iter_mut().for_each(|state| state[k - 1] = self.previous(state[k]));
        }
        Some(states.into_iter().map(|state| self.sample_from(state)).collect())
    }

    /// The step taken from a frame still held, if it is ready.
    pub fn get(&self, frame: u64) -> Option<Sample> {
        self.at(self.row(frame))
    }

    /// The step taken from the frame in a row, if it is ready.
    pub fn at(&self, row: Row) -> Option<Sample> {
        self.slots.get(row as usize)?.ready.then(|| self.sample_from(self.stack(row)))
    }

    /// The steps taken so far from a row on, to its episode's end, each with the row of the frame that it led to.
    pub fn sequence(&self, from: Row) -> impl Iterator<Item = (Step, Row)> {
        let rows = std::iter::successors(Some(from), |&row| Some(self.next(row)));
        let taken = rows.take_while(|&row| self.slots[row as usize].ahead != 0);
        taken.map(|row| (self.slots[row as usize].step, self.next(row)))
    }

    fn sample_from(&self, state: StateRows) -> Sample {
        let [a, b, c, newest] = state;
        let (slot, mut n_step, mut discount) = (&self.slots[newest as usize], NStep { state, ..NStep::default() }, 1.0);
        for (step, next) in self.sequence(newest).take(self.returns.n_step.into()) {
            let [_, b, c, d] = n_step.state;
            let reward = n_step.reward + discount * self.returns.reward(step);
            n_step = NStep { state: [b, c, d, next], steps: n_step.steps + 1, reward, last: step };
            discount *= self.returns.gamma;
        }
        let valued = self.sequence(newest).map(|(step, next)| (step, self.value(next)));
        let lambda_return = |lambda| self.returns.lambda_return(lambda, self.value(newest), valued);
        Sample {
            rows: [a, b, c, newest, self.next(newest)],
            step: slot.step,
            n_step,
            mc_return: slot.mc_return.into(),
            mc_discount: slot.mc_discount.into(),
            lambda_return: self.returns.lambda.map_or(0.0, lambda_return),
            intrinsic: self.returns.intrinsic_gamma.map(|gamma| self.intrinsic_return(newest, &n_step, gamma)),
            importance: 1.0,
        }
    }

    fn intrinsic_return(&self, from: Row, n_step: &NStep, gamma: f64) -> IntrinsicReturn {
        let (mut reward, mut discount) = (0.0, 1.0);
        for (step, _) in self.sequence(from).take(n_step.steps.into()) {
            reward += discount * self.returns.intrinsic_share(step);
            discount *= gamma;
        }
        let ended = n_step.last.is_final(self.returns.bootstrap_at_cap);
        let state = if ended { self.stack(self.after(n_step.state[STACK - 1], 1)) } else { n_step.state };
        IntrinsicReturn { state, reward, discount }
    }

    pub(crate) fn row(&self, frame: u64) -> Row {
        (frame % u64::from(self.capacity)) as Row
    }

    pub(crate) fn slot(&self, frame: u64) -> &Slot {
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
    pub(crate) fn backwards(&self, from: u64) -> impl Iterator<Item = u64> {
        std::iter::successors(Some(from), |&frame| self.frame_before(frame).filter(|&frame| frame >= self.oldest()))
    }

    pub(crate) fn frame_before(&self, frame: u64) -> Option<u64> {
        Some(self.slot(frame).back).filter(|&back| back > 0).map(|back| frame - u64::from(back))
    }

    /// Whether no frame of the state that ends in `frame` has been overwritten.
    pub(crate) fn holds_state(&self, frame: u64) -> bool {
        let held = || self.backwards(frame).take(STACK).enumerate().last();
        frame >= self.oldest() && held().is_some_and(|(k, first)| k + 1 == STACK || self.slot(first).back == 0)
    }

    fn push(&mut self, back: u32) -> u64 {
        let frame = self.arrived;
        if self.slots.len() < self.capacity as usize {
            self.slots.push(Slot::new(back, 0, Step::default()));
        } else {
            let row = self.row(frame);
            self.retire(row);
            self.values.get_mut(row as usize).map(Option::take);
            *self.slot_mut(frame) = Slot::new(back, 0, Step::default());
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
}
