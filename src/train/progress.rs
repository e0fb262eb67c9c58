//! What the user sees of a run: a bar on a terminal, and plain lines elsewhere.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressStyle};
use srex_compute::{Gpu, NoGpu};
use srex_config::{Frames, Steps};
use srex_experiment::Session;
use srex_input::format_count;
use srex_learner::SyntheticLearner;
use srex_learner::{Device, DeviceChoice};
use srex_lite::output::notice;
use srex_lite::progress::LINE_EVERY;

use super::progress_line::ProgressLine;

const BAR_EVERY: Duration = Duration::from_millis(200);
/// A run with fewer updates to go ends too soon for an estimate to be worth its time.
const UPDATES_WORTH_ESTIMATING: u64 = 1000;
/// The most numbers that the convolutions of a small network give for one state.
const SMALL_NETWORK_OUTPUTS: i64 = 10_000;
const LONG_RUN: Duration = Duration::from_secs(6 * 3600);
/// The largest batch, and the most emulators, that the estimate times. The time of more is taken to be in proportion.
const LARGEST_TIMED: usize = 256;

pub struct RunProgress {
    bar: Option<ProgressBar>,
    shown: Instant,
    pause: Duration,
    /// Speed is measured from this time and these frames: the first update, or until then the warm-up's end.
    origin: (Instant, Frames),
    updates_at_start: Option<u64>,
}

impl RunProgress {
    /// Says what is being trained and where, and starts showing progress.
    pub fn announce(session: &Session, device: &Device, asked: DeviceChoice) -> Result<RunProgress> {
        let (config, stats) = (&session.config, session.trainer.stats());
        let (budget, path) = (format_count(config.frames.0), session.path().display());
        notice(format_args!(
            "Training {} on {} for {budget} frames, on {device}, in {path}",
            config.name.escape_debug(),
            config.game
        ));
        if stats.warmup_steps.0 + stats.steps.0 > 0 {
            notice(format_args!("Continuing from the checkpoint at {} frames.", stats.frames.0));
        }
        if config.restarting_envs() > 0 {
            notice(format_args!(
                "{} of the {} emulators begin at a search's states. Its {} frames count toward the budget.",
                config.restarting_envs(),
                config.actor.envs,
                HumanCount(config.starts.search_frames.0)
            ));
        }
        notice(format_args!("The emulators run on {}.", session.trainer.pool().core_in_use()?));
        match device {
            Device::Cpu => announce_cpu(session, asked)?,
            Device::Gpu(_) if session.trainer.learner().stores_on_host() => {
                notice("The replay's frames are in the host's memory.")
            }
            Device::Gpu(_) => {}
        }
        let style = ProgressStyle::with_template("{wide_msg}\n{wide_bar}").expect("the template is valid");
        let bar = std::io::stderr().is_terminal().then(|| ProgressBar::new(config.frames.0).with_style(style));
        let (pause, now) = (if bar.is_some() { BAR_EVERY } else { LINE_EVERY[0] }, Instant::now());
        Ok(RunProgress {
            bar,
            shown: now,
            pause,
            origin: (now, stats.played_frames()),
            updates_at_start: Some(stats.updates),
        })
    }

    pub fn show(&mut self, session: &Session) {
        let stats = session.trainer.stats();
        if self.updates_at_start.take_if(|start| stats.updates > *start).is_some() || session.trainer.is_warming_up() {
            self.origin = (Instant::now(), stats.played_frames());
        }
        if self.shown.elapsed() < self.pause {
            return;
        }
        self.shown = Instant::now();
        let line = self.line(session);
        if let Some(bar) = &self.bar {
            bar.set_position(stats.frames.0);
            bar.set_message(line);
        } else {
            notice(line);
            self.pause = LINE_EVERY[1].min(2 * self.pause);
        }
    }

    fn line(&self, Session { config, trainer, .. }: &Session) -> String {
        let stats = trainer.stats();
        if trainer.is_warming_up() {
            return format!(
                "warm-up: {} of {} steps",
                HumanCount(stats.warmup_steps.0),
                HumanCount(config.actor.warmup_steps.0)
            );
        }
        ProgressLine {
            frames: stats.frames.0,
            budget: config.frames.0,
            speed: (stats.played_frames().0 - self.origin.1.0) as f64 / self.origin.0.elapsed().as_secs_f64(),
            epsilon: trainer.epsilon(),
            score: stats.score(),
            rooms: stats.rooms().count(),
            distinct_frames: stats.distinct_frames(),
        }
        .text()
    }
}

impl Drop for RunProgress {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

fn announce_cpu(Session { config, trainer, .. }: &Session, asked: DeviceChoice) -> Result<()> {
    if asked == DeviceChoice::Auto
        && let Err(NoGpu::Absent(why)) = Gpu::all()
    {
        notice(format_args!("No GPU can be used: {why}"));
    }
    let steps = (config.frames.0 - trainer.stats().frames.0) / u64::from(config.env.frame_skip);
    let updates = config.learner.updates_between(Steps(0), Steps(steps));
    // A small network learns so fast that emulation counts too, and its progress soon shows the time left.
    if updates >= UPDATES_WORTH_ESTIMATING && config.encoder().outputs().sum::<i64>() > SMALL_NETWORK_OUTPUTS {
        notice("Timing an update, to estimate how long this will take.");
        let mut timed = config.clone();
        timed.learner.batch = config.learner.batch.min(LARGEST_TIMED);
        timed.actor.envs = config.actor.envs.min(LARGEST_TIMED);
        let mut synthetic = SyntheticLearner::new(&timed, &Device::Cpu)?;
        synthetic.time(1)?;
        let (update, decision) = synthetic.time(1)?;
        let batches = updates as f64 * config.learner.batch as f64 / timed.learner.batch as f64;
        let seconds = update * batches + decision * steps as f64 / timed.actor.envs as f64;
        let expected = HumanDuration(Duration::from_secs_f64(seconds.min(1e12)));
        notice(format_args!("On the CPU this is expected to take about {expected}."));
        if seconds > LONG_RUN.as_secs_f64() {
            notice("For a small agent that learns on a CPU within an hour, leave --config out.");
        }
    }
    Ok(())
}
