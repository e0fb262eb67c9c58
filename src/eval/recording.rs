//! The first episode of an evaluation, as a video and as a trace.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use srex_actor::Moment;
use srex_config::Config;
use srex_media::{Dashboard, Reading, Video};
use srex_runs::{Column, FORMAT, read_notes, replace_file, write_columns};
use srex_spaces::{ACTIONS, SIDE};

const FRAMES_PER_SECOND: f64 = 60.0;
/// The metadata of a trace.
const NOTES: [&str; 2] = ["format_version", "game"];

pub struct Recording {
    /// The video begins with the first screen, which gives its size.
    video_path: Option<PathBuf>,
    video: Option<(Video, Dashboard)>,
    frame_skip: u32,
    trace: Option<(PathBuf, Trace)>,
}

#[derive(Default)]
struct Trace {
    observation: Vec<u8>,
    action: Vec<i64>,
    reward: Vec<f32>,
    q: Vec<f32>,
    bonus: Vec<f32>,
    ram: Vec<u8>,
}

/// Refuses, before any episode is played, a path that cannot take the trace or that holds something else.
fn check_trace_path(path: &Path) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    ensure!(folder.is_dir(), "cannot write {}: there is no folder {}", path.display(), folder.display());
    ensure!(path.is_file() || !path.exists(), "cannot write {}: it is not a file", path.display());
    let is_empty = !path.metadata().is_ok_and(|file| file.len() > 0);
    let is_trace = || read_notes(path, "trace").is_ok_and(|notes| notes.keys().eq(NOTES));
    ensure!(
        is_empty || is_trace(),
        "{} is not an earlier trace, so it is not replaced\nChoose another name.",
        path.display()
    );
    Ok(())
}

impl Recording {
    pub fn new(video_path: Option<PathBuf>, trace_path: Option<PathBuf>, frame_skip: u32) -> Result<Recording> {
        trace_path.as_deref().map(check_trace_path).transpose()?;
        Ok(Recording { video_path, video: None, frame_skip, trace: trace_path.map(|path| (path, Trace::default())) })
    }

    pub fn add(&mut self, moment: Moment) -> Result<()> {
        let Moment { observation, screen, ram, score, q, bonus, action, reward } = moment;
        if let Some(path) = self.video_path.take() {
            let dashboard = Dashboard::new(screen.width, screen.height);
            let (width, height) = dashboard.size();
            self.video =
                Some((Video::create(path, width, height, FRAMES_PER_SECOND / f64::from(self.frame_skip))?, dashboard));
        }
        if let Some((video, dashboard)) = &mut self.video {
            video.push(dashboard.draw(&screen.pixels, &Reading { score, q, action: action.index().into(), bonus }))?;
        }
        if let Some((_, trace)) = &mut self.trace {
            trace.observation.extend(observation);
            trace.action.push(action.index().into());
            trace.reward.push(reward as f32);
            trace.q.extend(q);
            trace.bonus.push(bonus);
            trace.ram.extend(ram);
        }
        Ok(())
    }

    pub fn finish(self, config: &Config) -> Result<()> {
        self.video.map(|(video, _)| video.finish()).transpose()?;
        let Some((path, trace)) = self.trace else { return Ok(()) };
        let steps = trace.action.len();
        let columns: [(&str, &[usize], Column); 6] = [
            ("observation", &[steps, SIDE, SIDE], Column::U8(&trace.observation)),
            ("action", &[steps], Column::I64(&trace.action)),
            ("reward", &[steps], Column::F32(&trace.reward)),
            ("q", &[steps, ACTIONS], Column::F32(&trace.q)),
            ("bonus", &[steps], Column::F32(&trace.bonus)),
            ("ram", &[steps, trace.ram.len() / steps], Column::U8(&trace.ram)),
        ];
        let notes = NOTES.map(str::to_owned).into_iter().zip([FORMAT.to_string(), config.game.clone()]).collect();
        replace_file(&path, |out| write_columns(out, &columns, &notes))
    }
}
