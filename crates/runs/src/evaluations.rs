//! `evaluations.csv`: a row for each episode that was played with a run's milestones and latest weights.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use srex_input::{Line, Sheet, read_text};

use crate::disk::{back_up, replace_file};

const COLUMNS: [&str; 7] = ["frames", "episode", "score", "length", "rooms", "epsilon", "seed"];
const MAX_BYTES: u64 = 1_000_000_000;

/// One row.
#[derive(Clone, Debug, PartialEq)]
pub struct EvaluatedEpisode {
    /// The frames that the weights had trained for.
    pub frames: u64,
    /// From 1.
    pub episode: u64,
    pub score: i64,
    pub length: u64,
    pub rooms: Option<u64>,
    pub epsilon: f64,
    pub seed: u64,
}

/// The file of one run.
pub struct EvaluationLog {
    path: PathBuf,
}

impl EvaluationLog {
    /// Refuses a file that cannot be understood, so that no episode is played in vain.
    pub fn open(run: &Path) -> Result<EvaluationLog> {
        let log = EvaluationLog { path: run.join("evaluations.csv") };
        log.read().map(|_| log)
    }

    /// Adds rows, in place of any with the same frames. A file that another program saved is kept as a backup.
    pub fn replace(&self, new: Vec<EvaluatedEpisode>, notify: &mut dyn FnMut(&str)) -> Result<()> {
        let (mut rows, was_edited) = self.read()?;
        if was_edited {
            let backup = back_up(&self.path)?;
            notify(&format!(
                "evaluations.csv was changed by another program. That version is kept as {}",
                backup.display()
            ));
        }
        let replaced: std::collections::BTreeSet<u64> = new.iter().map(|row| row.frames).collect();
        rows.retain(|row| !replaced.contains(&row.frames));
        rows.extend(new);
        rows.sort_by_key(|row| (row.frames, row.episode));
        replace_file(&self.path, |out| out.write_all(to_text(&rows).as_bytes()))
    }

    /// The rows, and whether the file holds more than those or holds them in another form.
    fn read(&self) -> Result<(Vec<EvaluatedEpisode>, bool)> {
        let text = if self.path.exists() { read_text(&self.path, "evaluation log", MAX_BYTES)? } else { String::new() };
        if text.trim().is_empty() {
            return Ok((Vec::new(), false));
        }
        let sheet = Sheet::find(&text, &COLUMNS)
            .with_context(|| format!("no line near its top names the columns {}", COLUMNS.join(", ")));
        let rows = sheet.and_then(|sheet| sheet.lines(parse_row)).map_err(|error| {
            anyhow!("cannot add to {}: {error:#}\nCorrect the file, or move it away.", self.path.display())
        })?;
        let was_edited = to_text(&rows) != text;
        Ok((rows, was_edited))
    }
}

fn parse_row(line: &Line) -> Result<EvaluatedEpisode> {
    // ε is at most 1, so a comma in it can only be a decimal one.
    let epsilon = line.text("epsilon").replace(',', ".").parse().or_else(|_| line.number("epsilon"))?;
    Ok(EvaluatedEpisode {
        frames: line.count("frames")?,
        episode: line.count("episode")?,
        score: line.integer("score")?,
        length: line.count("length")?,
        rooms: (!line.text("rooms").is_empty()).then(|| line.count("rooms")).transpose()?,
        epsilon,
        seed: line.count("seed")?,
    })
}

fn to_text(rows: &[EvaluatedEpisode]) -> String {
    let line = |EvaluatedEpisode { frames, episode, score, length, rooms, epsilon, seed }: &EvaluatedEpisode| {
        let rooms = rooms.map(|rooms| rooms.to_string()).unwrap_or_default();
        format!("{frames},{episode},{score},{length},{rooms},{epsilon},{seed}\n")
    };
    std::iter::once(COLUMNS.join(",") + "\n").chain(rows.iter().map(line)).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn rows_of_the_same_frames_are_replaced_and_a_spreadsheets_version_is_kept() {
        let run = tempfile::tempdir().unwrap();
        let path = run.path().join("evaluations.csv");
        let saved = "\u{feff}Frames;Episode;Score;Length;Rooms;Epsilon;Seed;Note\r\n\
                     2000;1;-5;40;;0,05;0;mine\r\n1000;1;7;40;2;0,05;0;\r\n1000;2;8;40;2;0,05;0;\r\n";
        fs::write(&path, saved).unwrap();
        let row =
            EvaluatedEpisode { frames: 1000, episode: 1, score: 9, length: 50, rooms: Some(3), epsilon: 0.0, seed: 4 };
        let mut notices = 0;
        for _ in 0..2 {
            EvaluationLog::open(run.path()).unwrap().replace(vec![row.clone()], &mut |_| notices += 1).unwrap();
        }
        let expected = "frames,episode,score,length,rooms,epsilon,seed\n1000,1,9,50,3,0,4\n2000,1,-5,40,,0.05,0\n";
        assert_eq!((fs::read_to_string(&path).unwrap().as_str(), notices), (expected, 1));
        assert_eq!(fs::read_to_string(run.path().join("evaluations.backup-1.csv")).unwrap(), saved);

        fs::write(&path, expected.replace("2000", "\"2,000\"")).unwrap();
        let error = EvaluationLog::open(run.path()).err().unwrap().to_string();
        assert!(error.contains("line 3") && error.contains("move it away"), "{error}");
    }
}
