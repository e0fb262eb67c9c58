//! The logs of Stable-Baselines3's `Monitor`: a comment with the start time and the environment's id, and then each
//! episode's return `r`, its steps `l`, and the seconds `t` from the start to its end. The columns `score` and
//! `game_over`, from the `info` of srex's environments, give whole games where `r` is clipped or of one life.
//!
//! The id of a `srex.sb3.VecEnv` holds its protocol, as in `qbert?sticky=0.0&frame_skip=4&episodic_life=true`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use srex_input::{Line, Sheet, read_start, read_text};

use super::episodes::{Episodes, MAX_BYTES};
use super::monitor_files::{COLUMNS, HEADER_BYTES, files_of_run, is_monitor};
use super::options::ReadOptions;

/// One run, over all its environments.
pub struct Monitor {
    pub episodes: Episodes,
    /// The id of the game, if the log names its environment.
    pub game: Option<String>,
    /// The rest of that environment's id, such as `ALE-v5` or `NoFrameskip-v4`, which stands for a protocol.
    pub protocol: Option<String>,
    /// Whether it has only the returns of an unknown environment, or of one that can clip them or end them early.
    pub may_be_clipped: bool,
    /// When its first environment was made, in seconds since 1970.
    pub start: Option<f64>,
    /// What a reader must know, each to follow the run's path in a sentence.
    pub remarks: Vec<String>,
}

/// The log of one environment.
struct MonitorFile {
    environment: Option<String>,
    /// In seconds since 1970.
    start: Option<f64>,
    episodes: Vec<MonitorRow>,
    /// How often `t` starts again, as it does where a continued run appends to the file.
    restarts: usize,
    /// Whether its rows are whole games with their own scores.
    has_scores: bool,
}

struct MonitorRow {
    score: f64,
    steps: u64,
    seconds: f64,
    /// False for a life that the game outlasted.
    game_over: bool,
}

/// A setting in the id of a `srex.sb3.VecEnv`, or in the protocol that is made of it.
fn setting<'a>(id: Option<&'a str>, key: &str) -> Option<&'a str> {
    id?.split(['?', '&', ' ']).find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
}

/// Whether each episode under this id or protocol is the first life of a game.
pub fn is_of_one_life(id: Option<&str>) -> bool {
    setting(id, "episodic_life").is_some()
}

/// Whether a file is a monitor's log that does not say how many frames a step has.
pub fn lacks_frame_skip(log: &Path) -> bool {
    let states_it = |start: String| setting(comment_value(&start, "env_id"), "frame_skip").is_some();
    is_monitor(log) && !(log.is_file() && read_start(log, HEADER_BYTES).is_ok_and(states_it))
}

/// Why a monitor's log cannot be read without a frame skip, and what to do.
pub fn needs_frame_skip(log: &Path) -> String {
    format!(
        "{} counts steps, not frames\nGive the frames in a step with --frame-skip: 1 if Monitor wraps a NoFrameskip \
         game directly, as in make_atari_env, and otherwise usually 4.",
        log.display()
    )
}

impl Monitor {
    /// Reads the run that wrote `log`. Its environments' episodes are merged by the time at which they ended.
    pub fn read(log: &Path, options: &ReadOptions) -> Result<Monitor> {
        let read = |path: &PathBuf| {
            MonitorFile::parse(&read_text(path, "log", MAX_BYTES)?).with_context(|| format!("in {}", path.display()))
        };
        let files = files_of_run(log)?.iter().map(read).collect::<Result<Vec<_>>>()?;
        let mut environments = files.iter().filter_map(|file| file.environment.as_deref());
        let environment = environments.next();
        if let Some((first, other)) = environment.zip(environments.find(|other| Some(*other) != environment)) {
            bail!("{} is of {first}, but a log beside it is of {other}\nKeep one run to a folder.", log.display());
        }
        let stated = setting(environment, "frame_skip").and_then(|frames| frames.parse().ok());
        let frame_skip = stated.or(options.frame_skip(environment)).with_context(|| needs_frame_skip(log))?;
        let name = environment.and_then(|id| id.split('?').next());
        let game = name.map(options.lookup).transpose().with_context(|| format!("in {}", log.display()))?;

        let has_starts = files.iter().all(|file| file.start.is_some() || file.episodes.is_empty());
        let mut ended = Vec::new();
        for file in &files {
            let start = file.start.filter(|_| has_starts).unwrap_or(0.0);
            ended.extend(file.episodes.iter().map(|row| (start + row.seconds, row)));
        }
        ended.sort_by(|a, b| a.0.total_cmp(&b.0));
        let lengths = ended.iter().map(|(_, row)| (row.steps.saturating_mul(frame_skip.into()), row.score));

        let mut remarks = Vec::new();
        if files.iter().any(|file| file.restarts > 0) {
            remarks.push("has a log whose t starts again, so it counts as one run that was continued".to_owned());
        }
        if let Some(id) = environment.filter(|id| id.contains("NoFrameskip") && frame_skip > 1) {
            remarks.push(format!(
                "counts {frame_skip} frames to a step of {id}. If make_atari_env made it, its steps are single frames: \
                 pass --frame-skip NoFrameskip=1"
            ));
        }
        let protocol = environment.and_then(protocol_of);
        let may_be_clipped = (environment.is_none() || protocol.as_ref().is_some_and(|it| it.starts_with("srex")))
            && files.iter().any(|file| !file.has_scores && !file.episodes.is_empty());
        if may_be_clipped {
            remarks.push(
                "has only returns, which may be clipped or of one life. For the game's scores from srex's \
                 environments, give the monitor info_keywords=(\"score\", \"game_over\")"
                    .to_owned(),
            );
        }
        if is_of_one_life(environment) {
            remarks.push("has the scores of one life, and not of whole games".to_owned());
        }
        let (episodes, start) = (Episodes::from_lengths(lengths), files[0].start);
        Ok(Monitor { episodes, game, protocol, may_be_clipped, start, remarks })
    }
}

/// An id without its game: `ALE-v5` for `ALE/Pong-v5`, and `NoFrameskip-v4` for `PongNoFrameskip-v4`.
fn protocol_of(id: &str) -> Option<String> {
    if let Some((_, settings)) = id.split_once('?') {
        return Some(format!("srex {}", settings.replace('&', " ")));
    }
    let (name, version) = id.rsplit(':').next()?.rsplit_once("-v")?;
    let namespace = name.rsplit_once('/').map(|(namespace, _)| namespace);
    let variants = ["-ram", "NoFrameskip", "Deterministic"].into_iter().filter(|variant| name.contains(variant));
    let words = namespace.into_iter().chain(variants.map(|variant| variant.trim_start_matches('-')));
    Some(words.fold(String::new(), |all, word| all + word + "-") + "v" + version)
}

impl MonitorRow {
    fn parse(line: &Line, has_scores: bool) -> Result<MonitorRow> {
        let score = line.number(if has_scores { "score" } else { "r" })?;
        let game_over = match line.text("game_over").to_lowercase().as_str() {
            _ if !has_scores => true,
            word @ ("true" | "false") => word == "true",
            _ => line.count("game_over")? > 0,
        };
        Ok(MonitorRow { score, steps: line.count("l")?, seconds: line.number("t")?, game_over })
    }
}

/// The rows that end a game, each with the steps of all its lives.
fn whole_games(rows: Vec<MonitorRow>) -> Vec<MonitorRow> {
    let mut steps = 0u64;
    let whole = |row: MonitorRow| {
        steps = steps.saturating_add(row.steps);
        row.game_over.then(|| MonitorRow { steps: std::mem::take(&mut steps), ..row })
    };
    rows.into_iter().filter_map(whole).collect()
}

impl MonitorFile {
    fn parse(text: &str) -> Result<MonitorFile> {
        let has_scores = Sheet::find(text, &["score", "game_over"]).is_some();
        let mut episodes = match Sheet::find(text, &COLUMNS) {
            Some(sheet) => sheet.lines(|line| MonitorRow::parse(line, has_scores))?,
            None if text.trim().is_empty() => Vec::new(),
            None => bail!("no header names the columns r, l and t"),
        };
        let (mut restarts, mut earlier, mut last) = (0, 0.0, 0.0);
        for row in &mut episodes {
            if row.seconds < last {
                (restarts, earlier) = (restarts + 1, earlier + last);
            }
            last = row.seconds;
            row.seconds += earlier;
        }
        ensure!(
            restarts * 10 <= episodes.len(),
            "its episodes are not in the order in which they ended\nSort the rows by t."
        );
        let environment = comment_value(text, "env_id").filter(|id| !["None", "null"].contains(id));
        let start = comment_value(text, "t_start").and_then(|start| start.parse().ok());
        let episodes = if is_of_one_life(environment) { episodes } else { whole_games(episodes) };
        Ok(MonitorFile { environment: environment.map(str::to_owned), start, episodes, restarts, has_scores })
    }
}

/// A value in the comment. That is JSON, but a spreadsheet splits it into cells and doubles its quotes.
fn comment_value<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let rest = text.split_once(key)?.1.split(['\n', '\r']).next()?;
    rest.split(['"', ',', ';', '}', ' ', '\t']).map(|word| word.trim_matches(':')).find(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_comment_is_read_as_written_and_as_a_spreadsheet_saves_it() {
        for comment in [
            r#"#{"t_start": 17.5, "env_id": "ALE/Pong-v5"}"#,
            r##""#{""t_start"": 17.5";" ""env_id"": ""ALE/Pong-v5""}";"##,
        ] {
            let file = MonitorFile::parse(&format!("{comment}\nr,l,t\r\n-21.0,800,1.5\r\n")).unwrap();
            assert_eq!((file.environment.as_deref(), file.start), (Some("ALE/Pong-v5"), Some(17.5)));
        }
        assert_eq!(MonitorFile::parse("#{\"env_id\": \"None\"}\nr,l,t\n").unwrap().environment, None);
    }

    #[test]
    fn a_continued_run_keeps_its_order_and_a_shuffled_log_is_refused() {
        let rows: String = (1..=9).chain([2]).map(|t| format!("0,1,{t}\n")).collect();
        let file = MonitorFile::parse(&format!("r,l,t\n{rows}")).unwrap();
        assert_eq!((file.restarts, file.episodes[9].seconds), (1, 11.0));
        let error = MonitorFile::parse("r,l,t\n0,1,3\n1,1,2\n2,1,5\n").err().unwrap();
        assert!(error.to_string().contains("Sort the rows by t"));
    }
}
