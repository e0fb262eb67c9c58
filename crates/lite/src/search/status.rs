//! Showing how a search goes: in the terminal, and in TensorBoard.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use srex_input::format_count;
use srex_runs::{SearchSummary, TensorBoardWriter};
use srex_search::SearchState;

use crate::output::notice;
use crate::progress::LINE_EVERY;

const LOG_EVERY_FRAMES: u64 = 100_000;

pub struct Status {
    bar: ProgressBar,
    budget: u64,
    /// When this start began, with the search's frames and seconds by then.
    began: (Instant, u64, f64),
    /// When the last plain line was printed, and the pause before the next.
    line: (Instant, Duration),
    logged_frames: u64,
}

impl Status {
    pub fn begin(summary: &SearchSummary, progress: &SearchState, folder: &Path) -> Status {
        let &SearchSummary { ref game, budget, seconds, .. } = summary;
        if progress.frames < budget {
            let (goal, folder) = (format_count(budget), folder.display());
            notice(format_args!(
                "Searching {game} from {} to {goal} frames, in {folder}",
                format_count(progress.frames)
            ));
        }
        let style = ProgressStyle::with_template("{msg} {wide_bar} {eta:>4}").expect("a valid template");
        let bar = ProgressBar::new(budget).with_style(style).with_position(progress.frames);
        Status {
            bar: bar.with_finish(ProgressFinish::AndClear),
            budget,
            began: (Instant::now(), progress.frames, seconds),
            line: (Instant::now(), LINE_EVERY[0]),
            logged_frames: progress.frames,
        }
    }

    /// The time searched, over all starts.
    pub fn seconds(&self) -> f64 {
        self.began.2 + self.began.0.elapsed().as_secs_f64()
    }

    fn speed(&self, progress: &SearchState) -> f64 {
        (progress.frames - self.began.1) as f64 / self.began.0.elapsed().as_secs_f64()
    }

    /// Follows a round.
    pub fn show(&mut self, progress: &SearchState, tensorboard: &mut TensorBoardWriter) -> Result<()> {
        let rooms = if progress.rooms.is_empty() { String::new() } else { format!(", rooms {}", progress.rooms.len()) };
        let line = format!(
            "{} of {} frames, {} frames/s, best score {}{rooms}",
            HumanCount(progress.frames),
            format_count(self.budget),
            HumanCount(self.speed(progress) as u64),
            progress.best.score
        );
        if self.bar.is_hidden() && self.line.0.elapsed() >= self.line.1 {
            notice(&line);
            self.line = (Instant::now(), LINE_EVERY[1].min(2 * self.line.1));
        }
        self.bar.set_position(progress.frames);
        self.bar.set_message(line);
        let is_due = progress.frames / LOG_EVERY_FRAMES > self.logged_frames / LOG_EVERY_FRAMES;
        if is_due { self.log(progress, tensorboard) } else { Ok(()) }
    }

    /// Logs the last round, and gives the time searched.
    pub fn finish(mut self, progress: &SearchState, tensorboard: &mut TensorBoardWriter) -> Result<f64> {
        if progress.frames == self.began.1 {
            return Ok(self.began.2);
        }
        if progress.frames > self.logged_frames {
            self.log(progress, tensorboard)?;
        }
        Ok(self.seconds())
    }

    fn log(&mut self, progress: &SearchState, tensorboard: &mut TensorBoardWriter) -> Result<()> {
        self.logged_frames = progress.frames;
        let scalars = [
            ("search/best_trajectory_score", progress.best.score as f64),
            ("search/dive_score", progress.dive_score() as f64),
            ("search/cells", progress.cells as f64),
            ("search/scenes", progress.scenes() as f64),
            ("search/states", progress.states() as f64),
            ("search/restarts", progress.restarts as f64),
            ("speed/frames_per_second", self.speed(progress)),
        ];
        let rooms = (!progress.rooms.is_empty()).then_some(("search/rooms", progress.rooms.len() as f64));
        scalars
            .into_iter()
            .chain(rooms)
            .try_for_each(|(tag, value)| tensorboard.scalar(tag, progress.frames, value))?;
        tensorboard.flush()
    }
}
