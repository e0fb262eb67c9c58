//! One game under the rules of ale-py's vector environment, which differ from a [`Protocol`](crate::Protocol)'s in
//! how no-ops are drawn and counted and in what a lost life does.

use anyhow::{Context, Result, ensure};
use rand_mt::Mt;
use serde::{Deserialize, Serialize};

use crate::emulator::scramble;
use crate::observe::{FrameShape, Observer};
use crate::{Action, Core, Emulator, EmulatorState, Ram, Rom, Screen, Variant};

/// How a stored state begins, with its format's number last. A CRC-32 of the rest follows, which is MessagePack.
/// Format 1 is the MessagePack alone.
const SIGNATURE: &[u8] = b"srex\x02";

/// How a game is played and shown. Each field means what the like-named argument of `AtariVectorEnv` does.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Preprocessing {
    pub repeat_action_probability: f32,
    pub full_action_space: bool,
    pub frameskip: u32,
    /// It counts the agent's frames alone.
    pub max_num_frames_per_episode: u32,
    /// An episode starts with fewer no-ops than this, of which a press of fire counts as one.
    pub noop_max: u32,
    pub use_fire_reset: bool,
    /// A lost life ends the step and the episode, and the next episode is a new game.
    pub episodic_life: bool,
    /// A lost life is reported as a termination, and the game goes on.
    pub life_loss_info: bool,
    pub reward_clipping: bool,
    pub maxpool: bool,
    pub frame: FrameShape,
    /// Whether a frame is the RAM, and not the screen. `frame` must then be one row of 128 grey levels.
    #[serde(default)]
    pub shows_ram: bool,
    pub stack_num: usize,
    pub variant: Variant,
}

/// The numbers of the last step or reset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepReport {
    pub reward: i32,
    pub terminated: bool,
    pub truncated: bool,
    pub lives: i32,
    /// The frames that ALE counts since the game was loaded, and since its last reset.
    pub frame_number: u64,
    pub episode_frame_number: u64,
    /// The game's score so far: unclipped, and over all lives.
    #[serde(default)]
    pub score: i32,
    /// Whether that score is final, because the game is over or has reached the cap on frames.
    #[serde(default)]
    pub game_over: bool,
    /// The reward, unclipped.
    #[serde(default)]
    pub game_reward: i32,
}

impl StepReport {
    /// Counts frames that were played, and then those of the reset that `reset` has just been through, if any.
    fn count(&mut self, played: u32, reset: Option<&Emulator>) {
        let of_reset = reset.map(|emulator| u64::from(emulator.frames_of_reset()));
        self.frame_number = self.frame_number.saturating_add(u64::from(played) + of_reset.unwrap_or(0));
        self.episode_frame_number = of_reset.unwrap_or(self.episode_frame_number.saturating_add(played.into()));
    }
}

/// A game played in steps, which shows a stack of its latest frames. For a seed, it plays as ale-py's does.
pub struct StackedEnv {
    emulator: Emulator,
    preprocessing: Preprocessing,
    observer: Observer,
    noop_rng: Mt,
    progress: EpisodeState,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct EpisodeState {
    /// Oldest frame first. Those from before the episode are black.
    #[serde(with = "serde_bytes")]
    stack: Vec<u8>,
    report: StepReport,
    agent_frames: u32,
    in_episode: bool,
    /// The generator of no-ops began at this seed, and has given one number for each reset.
    noop_seed: u32,
    resets: u32,
}

/// A saved [`StackedEnv`].
#[derive(Clone, Serialize, Deserialize)]
pub struct StackedState {
    emulator: EmulatorState,
    variant: Variant,
    frame: FrameShape,
    progress: EpisodeState,
}

impl StackedState {
    /// The stored form, with a checksum of all of it.
    pub fn to_bytes(&self) -> Vec<u8> {
        let content = rmp_serde::to_vec_named(self).expect("a state is plain data");
        [SIGNATURE, &crc32fast::hash(&content).to_le_bytes(), &content].concat()
    }

    /// Reads the stored form, of any format.
    pub fn from_bytes(bytes: &[u8]) -> Result<StackedState> {
        const WRONG: &str = "a state is damaged, or is not from get_state()";
        let Some((format, rest)) = bytes.strip_prefix(b"srex").and_then(<[u8]>::split_first) else {
            return rmp_serde::from_slice(bytes).context(WRONG);
        };
        ensure!(SIGNATURE.ends_with(&[*format]), "a state is damaged, or is from a newer srex, in format {format}");
        let (checksum, content) = rest.split_first_chunk().context(WRONG)?;
        ensure!(*checksum == crc32fast::hash(content).to_le_bytes(), "{WRONG}: its checksum does not match");
        rmp_serde::from_slice(content).context(WRONG)
    }

    /// Refuses a state that an environment of these settings cannot take over.
    pub(crate) fn check(&self, rom: &Rom, preprocessing: &Preprocessing) -> Result<()> {
        let Preprocessing { variant, frame, stack_num, .. } = *preprocessing;
        ensure!(self.emulator.game == rom.game(), "the state is of {}, not {}", self.emulator.game, rom.game());
        ensure!(self.variant == variant, "the state is of another mode or difficulty");
        let fits = self.frame == frame && self.progress.stack.len() == stack_num * frame.bytes();
        ensure!(fits, "the state's observation has another shape");
        Ok(())
    }
}

/// A seed as the 32 bits that ALE's generators take.
fn narrow(seed: u64) -> u32 {
    u32::try_from(seed).unwrap_or_else(|_| scramble(seed) as u32)
}

impl StackedEnv {
    /// Loads the game. [`StackedEnv::reset`] must follow.
    pub fn new(rom: &Rom, preprocessing: &Preprocessing, seed: u64) -> Result<StackedEnv> {
        let Preprocessing { repeat_action_probability, frame, stack_num, variant, .. } = *preprocessing;
        variant.check_with_fix(rom.game(), |what| format!("Set {what} to None"))?;
        let mut emulator = Emulator::new(rom, repeat_action_probability, Core::Fast, seed)?.with_ales_rewards();
        emulator.choose(variant)?;
        let (height, width) = (emulator.height(), crate::emulator::WIDTH);
        ensure!(
            (1..=height).contains(&frame.height) && (1..=width).contains(&frame.width),
            "the screen of {} cannot be shrunk to {}×{}\nKeep img_height within {height}, and img_width within {width}.",
            rom.game(),
            frame.height,
            frame.width
        );
        let noop_seed = narrow(seed);
        let mut progress =
            EpisodeState { stack: vec![0; stack_num * frame.bytes()], noop_seed, ..EpisodeState::default() };
        progress.report.count(0, Some(&emulator));
        let observer = Observer::new(&emulator, frame);
        Ok(StackedEnv { emulator, preprocessing: *preprocessing, observer, noop_rng: Mt::new(noop_seed), progress })
    }

    /// The agent's actions, in order.
    pub fn actions(&self) -> Vec<Action> {
        if self.preprocessing.full_action_space {
            self.emulator.legal_actions()
        } else {
            self.emulator.minimal_actions()
        }
    }

    /// Starts a new game.
    pub fn reset(&mut self) -> Result<()> {
        let fire = u32::from(self.preprocessing.use_fire_reset && self.actions().contains(&Action::FIRE));
        // This scales a random number as C++'s uniform distribution does.
        let noops = ((u64::from(self.noop_rng.next_u32()) * u64::from(self.preprocessing.noop_max)) >> 32) as u32;
        let (emulator, progress) = (&mut self.emulator, &mut self.progress);
        emulator.reset()?;
        progress.report.count(0, Some(emulator));
        for (action, frames) in [(Action::FIRE, fire), (Action::NOOP, noops.saturating_sub(fire))] {
            emulator.play_opening(action, frames, |played, reset| progress.report.count(played, reset))?;
        }
        let (lives, StepReport { frame_number, episode_frame_number, .. }) = (emulator.lives(), progress.report);
        progress.report = StepReport { lives, frame_number, episode_frame_number, ..StepReport::default() };
        (progress.agent_frames, progress.in_episode, progress.resets) = (0, true, progress.resets.saturating_add(1));
        progress.stack.fill(0);
        self.push_frame(false);
        Ok(())
    }

    /// Plays one step of an episode that [is under way](StackedEnv::in_episode).
    pub fn step(&mut self, action: Action) -> Result<()> {
        let Preprocessing { frameskip, max_num_frames_per_episode: cap, episodic_life, life_loss_info, .. } =
            self.preprocessing;
        let EpisodeState { report, agent_frames, in_episode, .. } = &mut self.progress;
        assert!(*in_episode, "a reset must come first");
        let play = if episodic_life { Emulator::play_life } else { Emulator::play };
        let outcome = play(&mut self.emulator, action, cap.saturating_sub(*agent_frames).clamp(1, frameskip))?;
        *agent_frames = agent_frames.saturating_add(outcome.frames);
        report.count(outcome.frames, None);

        let (lives, game_over, capped) = (self.emulator.lives(), outcome.end.is_some(), *agent_frames >= cap);
        let lost_life = (1..report.lives).contains(&lives);
        report.reward = if self.preprocessing.reward_clipping { outcome.reward.signum() } else { outcome.reward };
        report.terminated = game_over || lost_life && (episodic_life || life_loss_info);
        report.truncated = capped && !report.terminated;
        (report.lives, report.game_over, report.game_reward) = (lives, game_over || capped, outcome.reward);
        report.score = report.score.saturating_add(outcome.reward);
        *in_episode = !(game_over || capped || lost_life && episodic_life);
        self.push_frame(self.preprocessing.maxpool && frameskip > 1);
        Ok(())
    }

    /// Whether it can take a step without a reset.
    pub fn in_episode(&self) -> bool {
        self.progress.in_episode
    }

    pub fn observation(&self) -> &[u8] {
        &self.progress.stack
    }

    pub fn report(&self) -> StepReport {
        self.progress.report
    }

    pub fn ram(&self) -> &Ram {
        self.emulator.ram()
    }

    pub fn screen_rgb(&self) -> Screen {
        self.emulator.screen_rgb()
    }

    pub fn save(&self) -> StackedState {
        let Preprocessing { variant, frame, .. } = self.preprocessing;
        StackedState { emulator: self.emulator.save(), variant, frame, progress: self.progress.clone() }
    }

    /// Takes over a state that has passed [`StackedState::check`].
    pub(crate) fn restore(&mut self, state: StackedState) -> Result<()> {
        self.emulator.restore(&state.emulator)?;
        self.noop_rng.reseed(state.progress.noop_seed);
        (0..state.progress.resets).for_each(|_| _ = self.noop_rng.next_u32());
        self.progress = state.progress;
        Ok(())
    }

    /// Starts other random streams for the sticky actions, and for the no-ops of later episodes.
    pub(crate) fn reseed(&mut self, seed: u64) {
        let seed = narrow(seed);
        self.emulator.reseed_sticky_actions(seed);
        self.noop_rng.reseed(seed);
        (self.progress.noop_seed, self.progress.resets) = (seed, 0);
    }

    fn push_frame(&mut self, two_frames: bool) {
        let (stack, frame) = (&mut self.progress.stack, self.preprocessing.frame.bytes());
        stack.copy_within(frame.., 0);
        let newest = stack.len() - frame;
        if self.preprocessing.shows_ram {
            return stack[newest..].copy_from_slice(self.emulator.ram());
        }
        self.observer.observe(&self.emulator, two_frames, &mut stack[newest..]);
    }
}
