//! The published results of other agents: single scores that are built in, and whole curves from the user's copies of
//! Dopamine's and DreamerV3's files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use serde::Deserialize;
use srex_input::format_count;
use srex_plot::{Series, Style, Table, one_line};

use super::published::{PublishedScore, THESIS, THESIS_AGENT};
use super::titles::published_title;
use crate::games::built_in_table;
use crate::logs::{GameLookup, read_decompressed};

const MAX_BYTES: u64 = 200_000_000;
/// Later scores are in the table alone, since they would squeeze the figure.
const MOST_FRAMES_SHOWN: u64 = 2_000_000_000;
const FRAMES_PER_ITERATION: f64 = 1e6;
const STICKY: &str = "sticky actions; frame skip 4";
/// What DreamerV3's files call some agents, and their names.
const NAMES: [(&str, &str); 3] = [("dreamerv3", "DreamerV3"), ("ppo_fixhp", "PPO"), ("muzero", "MuZero")];

#[derive(Deserialize)]
struct OtherScore {
    game: String,
    agent: String,
    frames: u64,
    score: i64,
    protocol: String,
    source: String,
}

/// The thesis's agent, and then the others.
static SCORES: LazyLock<Vec<OtherScore>> = LazyLock::new(|| {
    let of_thesis = |it: &PublishedScore| {
        let [protocol, source] = ["sticky actions; frame skip 5", "Machado 2019"].map(String::from);
        let agent = format!("{} (the thesis)", published_title(&it.agent));
        let (game, score) = (it.game.clone(), it.mean.round() as i64);
        OtherScore { game, agent, frames: it.frames.0, score, protocol, source }
    };
    let mut all = Vec::from_iter(THESIS.iter().filter(|score| score.agent == THESIS_AGENT).map(of_thesis));
    all.sort_by_key(|score| score.frames);
    all.into_iter().chain(built_in_table(include_str!("../../data/others.csv"))).collect()
});

/// A row of one of the two kinds of file.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a row has neither Agent, Iteration and Value, nor task, xs and ys")]
enum CurveRow {
    /// One iteration of one run. The file's name is the game's.
    #[serde(rename_all = "PascalCase")]
    Dopamine { agent: String, iteration: u32, value: Option<f64> },
    /// A whole run.
    Dreamer { task: String, method: Option<String>, xs: Vec<f64>, ys: Vec<Option<f64>> },
}

/// By game, agent, protocol and file name: the scores of all runs at each number of frames.
#[derive(Default)]
pub struct PublishedCurves(BTreeMap<[String; 4], BTreeMap<u64, Vec<f64>>>);

impl PublishedCurves {
    /// Adds the curves of a file, and returns their games. Those of a task that is no Atari game are passed over.
    pub fn read(&mut self, path: &Path, lookup: GameLookup) -> Result<BTreeSet<String>> {
        let wrong =
            || format!("{} is neither one of Dopamine's baselines nor a file of DreamerV3's scores", path.display());
        let text = read_decompressed(path, "file of curves", MAX_BYTES)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let (stem, mut games) = (name.split('.').next().unwrap_or_default(), BTreeSet::new());
        // Dopamine's files are `GAME`, `GAME_CNN` or `GAME_Impala`, and DreamerV3's are `BENCHMARK-AGENT`.
        let network = stem.rsplit_once('_').filter(|(_, last)| ["cnn", "impala"].contains(&&*last.to_lowercase()));
        let (benchmark, of_name) = stem.split_once(['-', '_']).unwrap_or(("", stem));
        for row in serde_json::from_str::<Vec<CurveRow>>(&text).with_context(wrong)? {
            let (game, agent, protocol, points) = match row {
                CurveRow::Dopamine { agent, iteration, value } => {
                    let unnamed = || format!("{} must be named after its game", path.display());
                    let game = games.first().cloned().map_or_else(|| lookup(network.map_or(stem, |it| it.0)), Ok);
                    let agent = network.map_or(agent.clone(), |(_, network)| format!("{agent}, {network}"));
                    let frames = (f64::from(iteration) + 1.0) * FRAMES_PER_ITERATION;
                    (game.with_context(unnamed)?, agent, STICKY, vec![(frames, value)])
                }
                CurveRow::Dreamer { task, method, xs, ys } => {
                    let (suite, game) =
                        task.split_once('_').filter(|it| it.0.starts_with("atari")).unwrap_or(("", &task));
                    let (Ok(game), method) = (lookup(game), method.as_deref().unwrap_or(of_name)) else { continue };
                    let protocol = match (benchmark, suite, method) {
                        ("atari100k", ..) | (_, "atari100k", _) | (.., "muzero") => "no sticky actions; frame skip 4",
                        ("atari57" | "atari200m", ..) => STICKY,
                        _ => "unknown protocol",
                    };
                    let agent = NAMES.iter().find(|it| it.0 == method).map_or(method, |it| it.1);
                    (game, agent.to_owned(), protocol, xs.into_iter().zip(ys).collect())
                }
            };
            games.insert(game.clone());
            let curve = self.0.entry([game, agent, protocol.to_owned(), name.to_string()]).or_default();
            points.into_iter().for_each(|(frames, score)| curve.entry(frames as u64).or_default().extend(score));
        }
        Ok(games)
    }

    /// A game's curves as means over their runs, and then its single scores as rings that are labelled by protocol, but
    /// for agents that have a curve under the same one.
    pub fn series(&self, game: &str) -> Vec<Series> {
        let (curves, mut all) = (Vec::from_iter(self.0.iter().filter(|([own, ..], _)| own == game)), Vec::new());
        for ([_, agent, protocol, file], scores) in &curves {
            let scored = scores.iter().filter(|(_, runs)| !runs.is_empty());
            let means = scored.map(|(&frames, runs)| (frames as f64, srex_stats::mean(runs.iter().copied()), None));
            let (label, annotation) = (one_line(&format!("{agent} ({protocol}; {file})")), one_line(agent));
            all.push(Series { label, annotation, style: Style::Dashed, ..Series::through(means) });
        }
        let drawn = Vec::from_iter(curves.iter().map(|([_, agent, protocol, _], _)| (agent.to_lowercase(), protocol)));
        let has_curve = |it: &OtherScore| drawn.contains(&(it.agent.to_lowercase(), &it.protocol));
        let shown = Vec::from_iter(scores(game).filter(|it| it.frames <= MOST_FRAMES_SHOWN && !has_curve(it)));
        for scores in shown.chunk_by(|a, b| a.agent == b.agent) {
            let (label, annotation) = (format!("published: {}", scores[0].protocol), scores[0].agent.clone());
            let points = scores.iter().map(|it| (it.frames as f64, it.score as f64, None));
            all.push(Series { label, annotation, style: Style::Trail, ..Series::through(points) });
        }
        all
    }
}

fn scores(game: &str) -> impl Iterator<Item = &'static OtherScore> {
    SCORES.iter().filter(move |score| score.game == game)
}

/// The built-in scores in a game.
pub fn table(game: &str) -> Table {
    let cells = |OtherScore { agent, frames, score, protocol, source, .. }: &OtherScore| {
        [agent.clone(), format_count(*frames), score.to_string(), protocol.clone(), source.clone()]
    };
    let header = ["Published agent", "Frames", "Score", "Protocol", "Source"];
    Table::compact(header, 1..3, scores(game).map(cells).collect())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;

    use super::*;

    fn lookup(name: &str) -> Result<String> {
        (name.replace('_', "") == "privateeye").then(|| "private_eye".to_owned()).context("no such game")
    }

    /// Reads a file in which two runs of Private Eye have no score at `frames / 2`, and 4 and 8 at `frames`.
    fn read_dreamer(curves: &mut PublishedCurves, path: &Path, frames: u64) -> BTreeSet<String> {
        let xs = format!("[{}, {frames}]", frames / 2);
        let run = |(task, ys)| format!(r#"{{"task": "{task}", "seed": 0, "xs": {xs}, "ys": {ys}}}"#);
        let runs = [("atari_private_eye", "[null, 4]"), ("atari_private_eye", "[null, 8]"), ("dmc_cup", "[1, 1]")];
        let mut packed = flate2::write::GzEncoder::new(fs::File::create(path).unwrap(), Default::default());
        write!(packed, "[{}]", runs.map(run).join(",")).unwrap();
        packed.finish().unwrap();
        curves.read(path, lookup).unwrap()
    }

    fn names(series: &[Series]) -> Vec<&str> {
        series.iter().map(|it| it.annotation.as_str()).collect()
    }

    #[test]
    fn a_curve_is_the_mean_over_runs_and_takes_the_place_of_its_agents_rings() {
        let (folder, mut curves) = (tempfile::tempdir().unwrap(), PublishedCurves::default());
        let row = |(iteration, value)| format!(r#"{{"Iteration": {iteration}, "Value": {value}, "Agent": "IQN"}}"#);
        let text = format!("[{}]", [(0, 1), (1, 5), (0, 3), (1, 9)].map(row).join(","));
        for name in ["privateeye.json", "privateeye_CNN.json", "private_eye_Impala.json"] {
            fs::write(folder.path().join(name), &text).unwrap();
            curves.read(&folder.path().join(name), lookup).unwrap();
        }
        for name in ["atari57-dreamerv3.json.gz", "atari57-ppo_fixhp.json.gz"] {
            assert_eq!(Vec::from_iter(read_dreamer(&mut curves, &folder.path().join(name), 800_000)), ["private_eye"]);
        }

        let series = curves.series("private_eye");
        assert_eq!(names(&series[..5]), ["DreamerV3", "IQN", "IQN, CNN", "IQN, Impala", "PPO"]);
        assert_eq!(names(&series[5..]), ["DQN_e^MMC+SR (the thesis)", "DQN", "MEME", "PPO+RND", "Rainbow"]);
        assert_eq!((&series[3].points[..], &series[0].points[..]), (&[(1e6, 2.0), (2e6, 7.0)][..], &[(8e5, 6.0)][..]));
        assert_eq!(series[5].points, [(1e7, 99.0), (5e7, 99.0), (1e8, 99.0)]);

        let renamed = folder.path().join("data.json");
        fs::write(&renamed, text).unwrap();
        assert!(curves.read(&renamed, lookup).unwrap_err().to_string().contains("must be named after its game"));
        fs::write(&renamed, r#"[{"score": 1}]"#).unwrap();
        assert!(curves.read(&renamed, lookup).unwrap_err().to_string().contains("is neither"));
    }

    #[test]
    fn each_file_is_a_curve_of_its_own_under_its_own_protocol() {
        let (folder, mut curves) = (tempfile::tempdir().unwrap(), PublishedCurves::default());
        read_dreamer(&mut curves, &folder.path().join("atari100k-dreamerv3.json.gz"), 400_000);
        // The ring is of the other protocol.
        assert_eq!(names(&curves.series("private_eye")).iter().filter(|name| **name == "DreamerV3").count(), 2);
        for name in ["atari57-dreamerv3.json.gz", "atari57-muzero.json.gz", "my-copy.json.gz"] {
            read_dreamer(&mut curves, &folder.path().join(name), 200_000_000);
        }
        let series = curves.series("private_eye");
        assert_eq!(
            Vec::from_iter(series[..4].iter().map(|it| (it.label.as_str(), &it.points[..]))),
            [
                ("DreamerV3 (no sticky actions; frame skip 4; atari100k-dreamerv3.json.gz)", &[(4e5, 6.0)][..]),
                ("DreamerV3 (sticky actions; frame skip 4; atari57-dreamerv3.json.gz)", &[(2e8, 6.0)]),
                ("MuZero (no sticky actions; frame skip 4; atari57-muzero.json.gz)", &[(2e8, 6.0)]),
                ("copy (unknown protocol; my-copy.json.gz)", &[(2e8, 6.0)]),
            ]
        );
    }
}
