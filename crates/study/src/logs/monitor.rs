//! The logs of Stable-Baselines3's `Monitor`: a comment with the start time and the environment's id, and then each
//! episode's return `r`, its steps `l`, and the seconds `t` from the start to its end.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use srex_input::{Sheet, read_text};

use super::episodes::{Episodes, MAX_BYTES};
use super::names::MONITOR;
use super::options::ReadOptions;

/// One run, over all its environments.
pub struct Monitor {
    pub episodes: Episodes,
    /// The id of the game, if the log names its environment.
    pub game: Option<String>,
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
}

struct MonitorRow {
    score: f64,
    steps: u64,
    seconds: f64,
}

pub fn is_monitor(log: &Path) -> bool {
    log.file_name().is_some_and(|name| name.as_encoded_bytes().ends_with(MONITOR.as_bytes()))
}

/// 3 for `3.monitor.csv`, which is how the logs of a run's parallel environments are named.
pub fn environment_number(log: &Path) -> Option<u32> {
    log.file_name()?.to_str()?.strip_suffix(MONITOR)?.strip_suffix('.')?.parse().ok()
}

/// The logs of all the environments of the run that wrote `log`, in order. Any other log is a run by itself.
pub fn files_of_run(log: &Path) -> Result<Vec<PathBuf>> {
    let mut files = vec![log.to_owned()];
    if environment_number(log).is_some() {
        let folder = log.with_file_name(".");
        let entries = fs::read_dir(&folder).with_context(|| format!("cannot read {}", folder.display()))?;
        let beside = entries.flatten().map(|entry| log.with_file_name(entry.file_name()));
        files.extend(beside.filter(|file| file != log && environment_number(file).is_some()));
        files.sort_by_key(|file| environment_number(file));
    }
    Ok(files)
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
        let frame_skip = options.frame_skip.with_context(|| needs_frame_skip(log))?;
        let read = |path: &PathBuf| {
            MonitorFile::parse(&read_text(path, "log", MAX_BYTES)?).with_context(|| format!("in {}", path.display()))
        };
        let files = files_of_run(log)?.iter().map(read).collect::<Result<Vec<_>>>()?;
        let mut environments = files.iter().filter_map(|file| file.environment.as_deref());
        let environment = environments.next();
        if let Some((first, other)) = environment.zip(environments.find(|other| Some(*other) != environment)) {
            bail!("{} is of {first}, but a log beside it is of {other}\nKeep one run to a folder.", log.display());
        }
        let game = environment.map(options.lookup).transpose().with_context(|| format!("in {}", log.display()))?;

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
                 pass --frame-skip 1"
            ));
        }
        Ok(Monitor { episodes: Episodes::from_lengths(lengths), game, remarks })
    }
}

impl MonitorFile {
    fn parse(text: &str) -> Result<MonitorFile> {
        let mut episodes = match Sheet::find(text, &["r", "l", "t"]) {
            Some(sheet) => sheet.lines(|line| {
                Ok(MonitorRow { score: line.number("r")?, steps: line.count("l")?, seconds: line.number("t")? })
            })?,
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
        Ok(MonitorFile { environment: environment.map(str::to_owned), start, episodes, restarts })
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
