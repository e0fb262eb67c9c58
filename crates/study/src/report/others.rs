//! The published results of other agents: single scores that are built in, and whole curves from the user's copies of
//! Dopamine's and DreamerV3's files.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use serde::Deserialize;
use srex_input::{format_count, read_bytes, read_text};
use srex_plot::{Series, Style, Table, one_line};

use super::published::parse;
use crate::logs::GameLookup;

const MAX_BYTES: u64 = 200_000_000;
/// Later scores are in the table alone, since they would squeeze the figure.
const MOST_FRAMES_SHOWN: u64 = 2_000_000_000;
const FRAMES_PER_ITERATION: f64 = 1e6;

#[derive(Deserialize)]
struct OtherScore {
    game: String,
    agent: String,
    frames: u64,
    score: i64,
    protocol: String,
    source: String,
}

static SCORES: LazyLock<Vec<OtherScore>> = LazyLock::new(|| parse(include_str!("../../data/others.csv")));

/// A row of one of the two kinds of file.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a row has neither Agent, Iteration and Value, nor task, xs and ys")]
enum Row {
    /// One iteration of one run. The file's name is the game's.
    #[serde(rename_all = "PascalCase")]
    Dopamine { agent: String, iteration: u32, value: Option<f64> },
    /// A whole run.
    Dreamer { task: String, method: Option<String>, xs: Vec<f64>, ys: Vec<Option<f64>> },
}

/// By game, agent and source: the scores of all runs at each number of frames.
#[derive(Default)]
pub struct PublishedCurves(BTreeMap<(String, String, &'static str), BTreeMap<u64, Vec<f64>>>);

impl PublishedCurves {
    /// Adds the curves of a file. Those of a task that is no Atari game are passed over.
    pub fn read(&mut self, path: &Path, lookup: GameLookup) -> Result<()> {
        let wrong =
            || format!("{} is neither one of Dopamine's baselines nor a file of DreamerV3's scores", path.display());
        let text = if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("gz")) {
            let (packed, mut text) = (read_bytes(path, "file of curves", MAX_BYTES)?, String::new());
            flate2::read::GzDecoder::new(&packed[..]).take(MAX_BYTES).read_to_string(&mut text).with_context(wrong)?;
            text
        } else {
            read_text(path, "file of curves", MAX_BYTES)?
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let stem = name.split('.').next().unwrap_or_default();
        let mut of_name = None;
        for row in serde_json::from_str::<Vec<Row>>(&text).with_context(wrong)? {
            let (key, points) = match row {
                Row::Dopamine { agent, iteration, value } => {
                    let unnamed = || format!("{} must be named after its game", path.display());
                    let game = of_name.clone().map_or_else(|| lookup(stem).with_context(unnamed), Ok)?;
                    let frames = (f64::from(iteration) + 1.0) * FRAMES_PER_ITERATION;
                    ((of_name.insert(game).clone(), agent, "Dopamine's logs"), vec![(frames, value)])
                }
                Row::Dreamer { task, method, xs, ys } => {
                    let Ok(game) = lookup(task.strip_prefix("atari_").unwrap_or(&task)) else { continue };
                    let agent = method.unwrap_or_else(|| stem.trim_start_matches("atari57-").to_owned());
                    ((game, agent, "DreamerV3's logs"), xs.into_iter().zip(ys).collect())
                }
            };
            let curve = self.0.entry(key).or_default();
            points.into_iter().for_each(|(frames, score)| curve.entry(frames as u64).or_default().extend(score));
        }
        Ok(())
    }

    /// A game's curves as means over their runs, and then its single scores as rings, but for agents that have a curve.
    pub fn series(&self, game: &str) -> Vec<Series> {
        let curves = Vec::from_iter(self.0.iter().filter(|((own, ..), _)| own == game));
        let mut all = Vec::new();
        for ((_, agent, source), scores) in &curves {
            let scored = scores.iter().filter(|(_, runs)| !runs.is_empty());
            let points =
                scored.map(|(&frames, runs)| (frames as f64, srex_stats::mean(runs.iter().copied()))).collect();
            let label = one_line(&format!("{agent} (sticky actions; frame skip 4; {source})"));
            all.push(Series { label, points, style: Style::Dashed, ..Series::default() });
        }
        let has_curve = |it: &OtherScore| curves.iter().any(|((_, agent, _), _)| agent.eq_ignore_ascii_case(&it.agent));
        let shown = Vec::from_iter(scores(game).filter(|it| it.frames <= MOST_FRAMES_SHOWN && !has_curve(it)));
        for scores in shown.chunk_by(|a, b| a.agent == b.agent) {
            let OtherScore { agent, protocol, source, .. } = scores[0];
            let points = scores.iter().map(|it| (it.frames as f64, it.score as f64)).collect();
            let label = format!("{agent} ({protocol}; {source})");
            all.push(Series { label, points, style: Style::Points, ..Series::default() });
        }
        all
    }
}

fn scores(game: &str) -> impl Iterator<Item = &'static OtherScore> {
    SCORES.iter().filter(move |score| score.game == game)
}

/// The built-in scores in a game, if it has any.
pub fn table(game: &str) -> Option<Table> {
    let mut table =
        Table { numeric: 1..3, ..Table::new(&["Published agent", "Frames", "Score", "Protocol", "Source"]) };
    for OtherScore { agent, frames, score, protocol, source, .. } in scores(game) {
        table.push(agent, [format_count(*frames), score.to_string(), protocol.clone(), source.clone()]);
    }
    (!table.rows.is_empty()).then_some(table)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;

    use super::*;

    fn lookup(name: &str) -> Result<String> {
        (name.replace('_', "") == "privateeye").then(|| "private_eye".to_owned()).context("no such game")
    }

    #[test]
    fn a_curve_is_the_mean_over_runs_and_takes_the_place_of_its_agents_rings() {
        let (folder, mut curves) = (tempfile::tempdir().unwrap(), PublishedCurves::default());
        let [dopamine, dreamer] = ["privateeye.json", "atari57-dreamerv3.json.gz"].map(|name| folder.path().join(name));
        let row = |(iteration, value)| format!(r#"{{"Iteration": {iteration}, "Value": {value}, "Agent": "IQN"}}"#);
        fs::write(&dopamine, format!("[{}]", [(0, 1), (1, 5), (0, 3), (1, 9)].map(row).join(","))).unwrap();
        let run = |(task, ys)| format!(r#"{{"task": "{task}", "seed": 0, "xs": [400000, 800000], "ys": {ys}}}"#);
        let runs = [("atari_private_eye", "[null, 4]"), ("atari_private_eye", "[null, 8]"), ("dmc_cup", "[1, 1]")];
        let mut packed = flate2::write::GzEncoder::new(fs::File::create(&dreamer).unwrap(), Default::default());
        write!(packed, "[{}]", runs.map(run).join(",")).unwrap();
        packed.finish().unwrap();
        [&dopamine, &dreamer].into_iter().for_each(|file| curves.read(file, lookup).unwrap());

        let series = curves.series("private_eye");
        let agents = Vec::from_iter(series.iter().map(|it| it.label.split(' ').next().unwrap()));
        assert_eq!(agents, ["IQN", "dreamerv3", "DQN", "MEME", "PPO", "PPO+RND", "Rainbow"]);
        assert_eq!((&series[0].points[..], &series[1].points[..]), (&[(1e6, 2.0), (2e6, 7.0)][..], &[(8e5, 6.0)][..]));

        let renamed = folder.path().join("data.json");
        fs::rename(dopamine, &renamed).unwrap();
        assert!(curves.read(&renamed, lookup).unwrap_err().to_string().contains("must be named after its game"));
        fs::write(&renamed, r#"[{"score": 1}]"#).unwrap();
        assert!(curves.read(&renamed, lookup).unwrap_err().to_string().contains("is neither"));
    }
}
