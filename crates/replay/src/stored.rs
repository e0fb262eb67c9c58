//! A replay's bookkeeping as a checkpoint holds it. What is read back is checked, since its numbers become rows.

use std::ops::Range;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use srex_spaces::ACTIONS;

use crate::record::Record;
use crate::replay::Replay;
use crate::slot::Slot;

#[derive(Default, Serialize, Deserialize)]
pub struct StoredReplay {
    #[serde(with = "serde_bytes")]
    slots: Vec<u8>,
    arrived: u64,
    newest: Vec<Option<u64>>,
    steps: Vec<u64>,
    lost: Vec<Range<u64>>,
    #[serde(default)]
    smallest_reward: Option<f32>,
    #[serde(default)]
    pub record: Record,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    values: Vec<Option<f32>>,
}

impl StoredReplay {
    /// `slots` are in the order of their rows, and `newest` has the frame that each emulator is at.
    pub fn new(slots: &[Slot], arrived: u64, newest: Vec<Option<u64>>) -> StoredReplay {
        let slots = Vec::from_iter(slots.iter().map(|slot| slot.to_words())).into_flattened().into_flattened();
        StoredReplay { slots, arrived, steps: vec![0; newest.len()], newest, ..StoredReplay::default() }
    }
}

impl Replay {
    pub fn store(&self) -> StoredReplay {
        let lost = self.lost.iter().filter(|lost| lost.end > self.oldest()).cloned().collect();
        StoredReplay {
            steps: self.steps.clone(),
            lost,
            smallest_reward: self.smallest_reward,
            record: self.record.clone(),
            values: self.values.clone(),
            ..StoredReplay::new(&self.slots, self.arrived, self.newest.clone())
        }
    }

    /// Takes over the steps of a replay with the same capacity and emulators. If that had other returns, `set_returns`
    /// must follow.
    pub fn restore(&mut self, stored: StoredReplay) -> Result<()> {
        let StoredReplay { slots, arrived, newest, steps, lost, smallest_reward, record, values } = stored;
        let (held, envs) = (arrived.min(self.capacity.into()) as usize, self.newest.len());
        let fits = slots.len() == held * Slot::BYTES && newest.len() == envs && steps.len() == envs;
        ensure!(fits && arrived < 1 << 62, "it does not have the size that its config gives");
        self.slots.clear();
        self.slots.extend(slots.as_chunks().0.as_chunks().0.iter().copied().map(Slot::from_words));
        (self.arrived, self.newest, self.steps, self.lost, self.record) = (arrived, newest, steps, lost, record);
        // With no λ they would only grow stale.
        self.values = if self.returns.lambda.is_some() { values } else { Vec::new() };
        // Where that was not stored, the steps held are all that is known of it.
        let rewards = self.slots.iter().map(|slot| slot.step.game_reward).chain(smallest_reward);
        self.smallest_reward = rewards.filter(|&reward| reward > 0.0).reduce(f32::min);
        self.returns = self.returns.with_unit(self.smallest_reward);
        self.ready = self.slots.iter().filter(|slot| slot.ready).count() as u64;
        ensure!((self.oldest()..arrived).all(|frame| self.is_sound(frame)), "its steps do not form episodes");
        let is_open = |&frame: &u64| frame < arrived && self.holds_state(frame) && self.slot(frame).ahead == 0;
        let is_recent = |&frame: &u64| arrived - frame <= 2 * envs as u64;
        let under_way = self.newest.iter().all(|frame| frame.is_some_and(|it| is_open(&it) && is_recent(&it)));
        ensure!(under_way || self.is_between_episodes(), "its episodes under way are not among its steps");
        Ok(())
    }

    /// Whether a slot's links are answered by the slots that they lead to, and its step is one that can be taken.
    fn is_sound(&self, frame: u64) -> bool {
        let slot = self.slot(frame);
        let (step, later) = (slot.step, frame + u64::from(slot.ahead));
        let answers = |earlier: u64| earlier < self.oldest() || self.slot(earlier).ahead == slot.back;
        let back =
            slot.back == 0 || slot.back < self.capacity && frame.checked_sub(slot.back.into()).is_some_and(answers);
        let ahead =
            if slot.ahead == 0 { !slot.ready } else { later < self.arrived && self.slot(later).back == slot.ahead };
        back && ahead && usize::from(step.action) < ACTIONS
    }
}
