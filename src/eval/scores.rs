//! The episodes that were played with one set of weights: as text, as JSON, and as rows of `evaluations.csv`.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use srex_actor::Played;
use srex_config::Config;
use srex_runs::EvaluatedEpisode;
use srex_stats::Summary;

use crate::playing::kind;

pub struct Scores {
    pub config: Config,
    /// How that differs from the run's own, each as `KEY=VALUE`.
    pub changes: Vec<String>,
    /// The frames that the weights were trained for.
    pub frames: u64,
    pub seed: u64,
    pub epsilon: f64,
    pub played: Vec<Played>,
}

impl Scores {
    pub fn is_of_another_game(&self) -> bool {
        self.changes.iter().any(|change| change.starts_with("game="))
    }

    /// As in `ε = 0.05, env.sticky=0.0`.
    fn conditions(&self) -> String {
        let mark = self.config.is_trained_with_restores().then_some("trained with restores");
        let others = self.changes.iter().map(String::as_str).chain(mark);
        others.fold(format!("ε = {}", self.epsilon), |text, other| format!("{text}, {other}"))
    }

    fn each<T>(&self, value: impl Fn(&Played) -> T) -> Vec<T> {
        self.played.iter().map(value).collect()
    }

    fn summary(&self) -> Summary {
        Summary::of(&self.each(|episode| episode.score as f64))
    }

    /// The rooms of all episodes together. `None` in a game whose rooms are not known.
    fn rooms_visited(&self) -> Option<BTreeSet<u8>> {
        let rooms: BTreeSet<u8> = self.played.iter().flat_map(|episode| episode.rooms.iter().copied()).collect();
        (!rooms.is_empty()).then_some(rooms)
    }

    /// As in `3 (0 1 4)`.
    fn rooms_text(&self) -> Option<String> {
        let numbers = |rooms: &BTreeSet<u8>| rooms.iter().map(u8::to_string).collect::<Vec<_>>().join(" ");
        self.rooms_visited().map(|rooms| format!("{} ({})", rooms.len(), numbers(&rooms)))
    }

    pub fn text(&self) -> String {
        let interval = interval_text(&self.summary()).map(|text| format!(" (95% interval {text})")).unwrap_or_default();
        let rooms = self.rooms_text().map(|text| format!("rooms visited: {text}\n")).unwrap_or_default();
        format!(
            "{}: mean score {:.1}{interval}, with {}\nscores: {}\n{rooms}",
            self.config.game,
            self.summary().mean,
            self.conditions(),
            self.each(|episode| episode.score.to_string()).join(" ")
        )
    }

    pub fn json(&self) -> Value {
        let (summary, visited) = (self.summary(), self.rooms_visited());
        json!({
            "game": self.config.game, "trained_frames": self.frames, "seed": self.seed, "epsilon": self.epsilon,
            "scores": self.each(|episode| episode.score), "lengths": self.each(|episode| episode.frames),
            "cut_off": self.each(|episode| episode.truncated), "mean": summary.mean, "interval": summary.interval(),
            "rooms": visited.is_some().then(|| self.each(|episode| episode.rooms.len())), "rooms_visited": visited,
            "settings": self.changes.join(" "),
            "kind": kind(&self.config),
        })
    }

    pub fn rows(&self) -> Vec<EvaluatedEpisode> {
        let &Scores { frames, epsilon, seed, .. } = self;
        let (episodes, settings) = (self.played.len() as u64, self.changes.join(" "));
        let row = |(episode, played): (u64, &Played)| {
            let rooms = Some(played.rooms.len() as u64).filter(|&rooms| rooms > 0);
            let (score, length, settings) = (played.score, played.frames, settings.clone());
            EvaluatedEpisode { frames, episode, score, length, rooms, epsilon, seed, episodes, settings }
        };
        (1..).zip(&self.played).map(row).collect()
    }
}

pub fn interval_text(summary: &Summary) -> Option<String> {
    summary.interval().map(|[low, high]| format!("{low:.1} to {high:.1}"))
}

/// The results of one run's weights, of which there is at least one, as one object.
pub fn json(results: &[Scores]) -> Value {
    let Scores { config, seed, epsilon, .. } = &results[0];
    let results: Vec<Value> = results.iter().map(Scores::json).collect();
    json!({ "game": config.game, "seed": seed, "epsilon": epsilon, "results": results })
}

/// The same as a table.
pub fn table(results: &[Scores]) -> String {
    let line = |frames: &str, mean: &str, interval: &str, rooms: &str| {
        format!("{frames:>12}  {mean:>10}  {interval:>22}  {rooms}").trim_end().to_owned() + "\n"
    };
    let first @ Scores { config, played, .. } = &results[0];
    let mut text = format!("{}, with {}; episodes in each row: {}\n", config.game, first.conditions(), played.len());
    text += &line("frames", "mean score", "95% interval", first.rooms_visited().map_or("", |_| "rooms visited"));
    for result in results {
        let [interval, rooms] = [interval_text(&result.summary()), result.rooms_text()].map(Option::unwrap_or_default);
        text += &line(&result.frames.to_string(), &format!("{:.1}", result.summary().mean), &interval, &rooms);
    }
    text
}
