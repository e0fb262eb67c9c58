//! The episodes of an evaluation that are recorded: the first as a video, and the first or all as traces.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use srex_actor::Moment;
use srex_atari::Screen;
use srex_config::Config;
use srex_media::{Dashboard, Reading, Video};
use srex_runs::{Trace, TraceMetadata};

use crate::playing::kind;

pub struct EpisodeRecording {
    /// The video begins with the first screen, which gives its size.
    video_path: Option<PathBuf>,
    video: Option<(Video, Dashboard)>,
    /// The file of each episode that is traced, from the first on.
    trace_paths: Vec<PathBuf>,
    /// Those of the episodes under way.
    traces: BTreeMap<usize, Trace>,
    /// The evaluation's, which a trace records.
    seed: u64,
    epsilon: f64,
    /// The first failure to write one, which must not lose the scores.
    written: Result<()>,
}

/// One file, or in a folder one for each episode.
fn trace_paths(path: PathBuf, episodes: usize) -> Result<Vec<PathBuf>> {
    if !(path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/")) {
        return Ok(vec![path]);
    }
    fs::create_dir_all(&path).with_context(|| format!("cannot make the folder {}", path.display()))?;
    Ok((1..=episodes).map(|number| path.join(format!("episode-{number:04}.safetensors"))).collect())
}

impl EpisodeRecording {
    /// Refuses, before any episode is played, a path that cannot be written or that holds something else.
    pub fn new(
        video_path: Option<PathBuf>,
        trace_path: Option<PathBuf>,
        episodes: usize,
        seed: u64,
        epsilon: f64,
    ) -> Result<EpisodeRecording> {
        video_path.as_deref().map(Video::check).transpose()?;
        let trace_paths = trace_path.map_or(Ok(Vec::new()), |path| trace_paths(path, episodes))?;
        trace_paths.iter().map(Path::new).try_for_each(Trace::check_path)?;
        Ok(EpisodeRecording {
            video_path,
            video: None,
            trace_paths,
            traces: BTreeMap::new(),
            seed,
            epsilon,
            written: Ok(()),
        })
    }

    /// How many episodes, from the first on, it must be shown.
    pub fn episodes(&self) -> usize {
        self.trace_paths.len().max(self.video_path.is_some().into())
    }

    pub fn add(&mut self, moment: &Moment, bonus: Option<f32>, config: &Config) -> Result<()> {
        if moment.episode == 0 {
            self.film(moment, bonus, config.env.frame_skip)?;
        }
        let Some(path) = self.trace_paths.get(moment.episode) else { return Ok(()) };
        let trace = self.traces.entry(moment.episode).or_default();
        let (env, played) = moment.after;
        let position = |ram| env.game().position(ram).map(|at| [at.room, at.x, at.y]);
        trace.push_state(moment.observation, &moment.ram, moment.lives, position(&moment.ram));
        trace.action.push(moment.action.index().into());
        trace.reward.push(moment.reward as f32);
        trace.q.extend(moment.q);
        trace.bonus.extend(bonus);
        if moment.is_last {
            trace.push_state(moment.next_observation, env.ram(), env.lives(), position(env.ram()));
            let (protocol, seed, epsilon) = (serde_json::to_value(&config.env)?, self.seed, Some(self.epsilon));
            let metadata = TraceMetadata { game: &config.game, kind: kind(config), protocol, seed, epsilon };
            let written = trace.write(path, !played.truncated, metadata);
            self.written = std::mem::replace(&mut self.written, Ok(())).and(written);
            self.traces.remove(&moment.episode);
        }
        Ok(())
    }

    fn film(&mut self, moment: &Moment, bonus: Option<f32>, frame_skip: u32) -> Result<()> {
        let &Moment { ref screen, score, q, legal_actions, action, .. } = moment;
        if let Some(path) = self.video_path.take() {
            let dashboard = Dashboard::new(screen.width, screen.height);
            let (width, height) = dashboard.size();
            self.video = Some((Video::create(path, width, height, Screen::steps_per_second(frame_skip))?, dashboard));
        }
        let Some((video, dashboard)) = &mut self.video else { return Ok(()) };
        let shown = |(action, &value)| if legal_actions.contains(&action) { value } else { f32::NAN };
        let q = &(0..).zip(q).map(shown).collect::<Vec<_>>();
        video.push(dashboard.draw(&screen.pixels, &Reading { score, q, action: action.index().into(), bonus }))
    }

    pub fn finish(self) -> Result<()> {
        self.video.map_or(Ok(()), |(video, _)| video.finish()).and(self.written)
    }
}
