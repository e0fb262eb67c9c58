//! One episode step by step, as a safetensors file.

use std::path::Path;

use anyhow::Result;
use srex_spaces::{ACTIONS, SIDE};

use crate::tensors::check_replaceable;
use crate::{FORMAT, TensorData, replace_file, write_tensors};

const RAM_BYTES: usize = 128;

/// An episode's T steps, and the T + 1 states before and after them.
#[derive(Default)]
pub struct Trace {
    observation: Vec<u8>,
    ram: Vec<u8>,
    lives: Vec<i32>,
    /// The rooms, the xs and the ys. Empty in a game without rooms.
    positions: [Vec<u8>; 3],
    pub action: Vec<i64>,
    pub reward: Vec<f32>,
    /// Empty if no agent played.
    pub q: Vec<f32>,
    /// Empty if the agent has no bonus to show.
    pub bonus: Vec<f32>,
}

/// What played a trace's episode, and under which rules.
pub struct TraceMetadata<'a> {
    pub game: &'a str,
    /// Which kind of score it has, such as `policy`.
    pub kind: &'a str,
    /// The keys of a config's `[env]`.
    pub protocol: serde_json::Value,
    pub seed: u64,
    /// `None` if no agent played.
    pub epsilon: Option<f64>,
}

impl Trace {
    /// Refuses a path that cannot take a trace, or that holds something else.
    pub fn check_path(path: &Path) -> Result<()> {
        check_replaceable(path, "trace", &["format_version", "game"], &["kind", "protocol", "seed", "epsilon"])
    }

    /// Adds a state, with its room, x and y if those are known.
    pub fn push_state(&mut self, observation: &[u8], ram: &[u8], lives: i32, position: Option<[u8; 3]>) {
        self.observation.extend(observation);
        self.ram.extend(ram);
        self.lives.push(lives);
        self.positions.iter_mut().zip(position.into_iter().flatten()).for_each(|(column, value)| column.push(value));
    }

    /// Writes an episode that is whole. Unless its game is over, it was truncated.
    pub fn write(&self, path: &Path, is_game_over: bool, metadata: TraceMetadata) -> Result<()> {
        let steps = self.action.len();
        assert_eq!(self.lives.len(), steps + 1, "a trace ends with the state after its last step");
        let (observation, final_observation) = self.observation.split_at(steps * SIDE * SIDE);
        let ((ram, final_ram), (lives, final_lives)) =
            (self.ram.split_at(steps * RAM_BYTES), self.lives.split_at(steps));
        let at_end = |holds| Vec::from_iter((1..=steps).map(|step| holds && step == steps));
        let (terminated, truncated) = (at_end(is_game_over), at_end(!is_game_over));
        let (pixels, values, bytes, one) = ([steps, SIDE, SIDE], [steps, ACTIONS], [steps, RAM_BYTES], [steps]);
        let mut tensors: Vec<(&str, &[usize], TensorData)> = vec![
            ("observation", &pixels, TensorData::U8(observation)),
            ("ram", &bytes, TensorData::U8(ram)),
            ("lives", &one, TensorData::I32(lives)),
            ("action", &one, TensorData::I64(&self.action)),
            ("reward", &one, TensorData::F32(&self.reward)),
            ("terminated", &one, TensorData::Bool(&terminated)),
            ("truncated", &one, TensorData::Bool(&truncated)),
            ("final_observation", &pixels[1..], TensorData::U8(final_observation)),
            ("final_ram", &bytes[1..], TensorData::U8(final_ram)),
            ("final_lives", &[], TensorData::I32(final_lives)),
        ];
        for (name, shape, column) in [("q", &values[..], &self.q), ("bonus", &one, &self.bonus)] {
            tensors.extend((!column.is_empty()).then_some((name, shape, TensorData::F32(column))));
        }
        for (name, column) in ["room", "x", "y"].into_iter().zip(&self.positions) {
            tensors.extend(column.split_last().map(|(_, acted_on)| (name, &one[..], TensorData::U8(acted_on))));
        }
        let TraceMetadata { game, kind, protocol, seed, epsilon } = metadata;
        let entries = [
            ("format_version", FORMAT.to_string()),
            ("game", game.to_owned()),
            ("kind", kind.to_owned()),
            ("protocol", protocol.to_string()),
            ("seed", seed.to_string()),
        ];
        let entries = entries.into_iter().chain(epsilon.map(|epsilon| ("epsilon", epsilon.to_string())));
        let metadata = entries.map(|(key, text)| (key.to_owned(), text)).collect();
        replace_file(path, |out| write_tensors(out, &tensors, &metadata))
    }
}
