//! The progress of a command's stages: a bar on a terminal, and plain lines elsewhere.

use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use srex_runs::Stop;

use crate::output::notice;

/// The pause between plain lines starts at the first, and doubles up to the second.
pub const LINE_EVERY: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(60)];

/// Shows the name of each stage, how much of it is done, and its total.
pub fn reporter() -> impl FnMut(&'static str, u64, u64) {
    let style = ProgressStyle::with_template("{msg:28} {wide_bar} {percent:>3}% {eta:>4}").expect("a valid template");
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    let (mut current, mut last_line, mut pause) = ("", Instant::now(), LINE_EVERY[0]);
    move |stage, done, total| {
        let begun = std::mem::replace(&mut current, stage) != stage;
        if begun {
            bar.reset();
            bar.set_message(stage);
            bar.set_length(total);
        }
        bar.set_position(done);
        if bar.is_hidden() && (begun || last_line.elapsed() >= pause) {
            notice(if begun { stage.to_owned() } else { format!("{stage}: {}%", 100 * done / total.max(1)) });
            (last_line, pause) = (Instant::now(), if begun { LINE_EVERY[0] } else { LINE_EVERY[1].min(2 * pause) });
        }
    }
}

/// The same for the start of a run, which it cancels once `stop` asks.
pub fn until(stop: &Stop) -> impl FnMut(&'static str, u64, u64) -> Result<()> {
    let mut report = reporter();
    move |stage, done, total| {
        report(stage, done, total);
        stop.check()
    }
}
