//! What a reader of logs is told, since the logs themselves do not say it.

use srex_config::Frames;

/// Turns a game's name as people type it into its id, or says that there is no such game.
pub type GameLookup = fn(&str) -> anyhow::Result<String>;

pub struct ReadOptions {
    pub lookup: GameLookup,
    /// The title of the game with this id.
    pub title: fn(&str) -> String,
    /// The id of the game of runs that name none.
    pub game: Option<String>,
    /// The frames in each step that a `monitor.csv` counts, each after a part of the ids that it is for. An empty part
    /// stands for all other logs.
    pub frame_skips: Vec<(String, u32)>,
    /// The frames at which scores are wanted, beside each run's milestones.
    pub at: Vec<Frames>,
    pub scores: ScoreSource,
    /// The agents that come first, each as `NAME` or, to give it another title, as `NAME=TITLE`.
    pub agents: Vec<String>,
}

/// The episodes that a run's score is the mean of.
#[derive(Default)]
pub enum ScoreSource {
    #[default]
    Training,
    /// Those of an evaluation that has all these settings, each as `KEY=VALUE`.
    Evaluation(Vec<String>),
}

impl Default for ReadOptions {
    /// Takes any name for a game's id and for its title.
    fn default() -> Self {
        let lookup = |name: &str| Ok(name.to_owned());
        let (frame_skips, at, scores, agents) = Default::default();
        Self { lookup, title: str::to_owned, game: None, frame_skips, at, scores, agents }
    }
}

impl ReadOptions {
    /// The frame skip whose part of an id matches the most of this one.
    pub(super) fn frame_skip(&self, id: Option<&str>) -> Option<u32> {
        let id = id.unwrap_or_default().to_lowercase();
        let matching = self.frame_skips.iter().filter(|(part, _)| id.contains(&part.to_lowercase()));
        matching.max_by_key(|(part, _)| part.len()).map(|(_, skip)| *skip)
    }
}
