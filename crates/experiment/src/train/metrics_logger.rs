//! What goes into `episodes.csv` and TensorBoard, and under which names.

use std::time::Instant;

use anyhow::Result;
use srex_actor::{Episode, Tick, Trainer};
use srex_config::{Config, Frames};
use srex_learner::GRADIENT_NORM;
use srex_runs::{Recorder, TensorBoardWriter};

use super::pictures::log_play;
use crate::python_link::LOGGED_BY_PYTHON;
use crate::{LogPoint, log_predictions};

pub struct MetricsLogger {
    /// The latest point of the log, until it is taken.
    pub point: Option<LogPoint>,
    earlier_seconds: f64,
    started: Instant,
    /// When, and at how many frames played, the speed was last logged or training began.
    lap: (Instant, Frames),
}

impl MetricsLogger {
    pub fn new(earlier_seconds: f64, frames: Frames) -> MetricsLogger {
        MetricsLogger { point: None, earlier_seconds, started: Instant::now(), lap: (Instant::now(), frames) }
    }

    /// The time trained, over all starts.
    pub fn seconds(&self) -> f64 {
        self.earlier_seconds + self.started.elapsed().as_secs_f64()
    }

    /// Logs a tick that began at `before` frames.
    pub fn write(
        &mut self,
        recorder: &mut Recorder,
        config: &Config,
        trainer: &Trainer,
        before: Frames,
        tick: &Tick,
    ) -> Result<()> {
        let frames = trainer.stats().frames;
        if frames == before {
            self.lap.0 = Instant::now();
        }
        tick.episodes.iter().try_for_each(|episode| self.episode(recorder, episode))?;
        let mean_score = tick.episodes.last().and_then(|_| trainer.stats().score());
        scalars(&mut recorder.tensorboard, frames, [("episode/mean_score", mean_score)])?;
        if let Some(metrics) = &tick.metrics {
            let played = trainer.stats().played_frames();
            let (time, then) = std::mem::replace(&mut self.lap, (Instant::now(), played));
            let speed = (played.0 - then.0) as f64 / time.elapsed().as_secs_f64();
            let always = [("actor/epsilon", Some(trainer.epsilon())), ("speed/frames_per_second", Some(speed))];
            // What a bonus in Python has logged keeps its prefix only where srex has the same tag.
            let is_free = |tag: &&str| {
                let is_occasional = tag.starts_with("episode/") || *tag == GRADIENT_NORM;
                metrics.mean(tag).is_none() && !is_occasional && always.iter().all(|(own, _)| own != tag)
            };
            let shown = |tag| str::strip_prefix(tag, LOGGED_BY_PYTHON).filter(is_free).unwrap_or(tag);
            let means = metrics.means().map(|(tag, mean)| (shown(tag), Some(mean)));
            let point = self.point.insert(LogPoint::new(trainer.stats(), means.chain(always)));
            point.metrics.iter().try_for_each(|(tag, value)| recorder.tensorboard.scalar(tag, frames.0, *value))?;
        }
        if config.log.image_every_frames.times_between(before, frames) > 0
            && let Some([predicted, real]) = trainer.preview()?
        {
            log_predictions(&mut recorder.tensorboard, frames.0, [[&predicted[..], &real]])?;
        }
        tick.clip.iter().try_for_each(|clip| log_play(&mut recorder.tensorboard, config, trainer.stats(), clip))
    }

    fn episode(&self, recorder: &mut Recorder, episode: &Episode) -> Result<()> {
        let (rooms, rooms_found) = episode.rooms.unzip();
        let optional = |count: Option<usize>| count.map(|count| count.to_string()).unwrap_or_default();
        recorder.episodes.append([
            episode.number.to_string(),
            episode.frames.0.to_string(),
            episode.score.to_string(),
            episode.length.0.to_string(),
            episode.steps.0.to_string(),
            u8::from(episode.truncated).to_string(),
            episode.clipped_return.to_string(),
            format!("{:.6}", episode.bonus_return),
            optional(rooms),
            optional(rooms_found),
            format!("{:.1}", self.seconds()),
            optional(episode.distinct_frames.map(|count| count as usize)),
        ])?;
        let values = [
            ("episode/score", Some(episode.score as f64)),
            ("episode/length", Some(episode.length.0 as f64)),
            ("episode/clipped_return", Some(episode.clipped_return as f64)),
            ("episode/bonus_return", Some(episode.bonus_return)),
            ("episode/rooms", rooms.map(|count| count as f64)),
            ("episode/rooms_found", rooms_found.map(|count| count as f64)),
            ("episode/distinct_frames", episode.distinct_frames.map(|count| count as f64)),
        ];
        scalars(&mut recorder.tensorboard, episode.frames, values)
    }
}

fn scalars<'a>(
    tensorboard: &mut TensorBoardWriter,
    at: Frames,
    values: impl IntoIterator<Item = (&'a str, Option<f64>)>,
) -> Result<()> {
    values.into_iter().try_for_each(|(tag, value)| value.map_or(Ok(()), |value| tensorboard.scalar(tag, at.0, value)))
}
