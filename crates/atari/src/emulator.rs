//! The safe handle to one emulated console. All of this crate's `unsafe` is here.
//!
//! Every call is sound for the same reasons: the handle owns a live machine, an [`Action`] is in range, an
//! [`EmulatorState`] is passed only if it has the right size, and what the shim lends stays put until the next
//! `&mut self` call.

use std::ffi::{CStr, CString};
use std::ptr::NonNull;
use std::slice;

use ale_sys::{AleMachine, AlePlayed};
use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use crate::score::reward_at_the_counters_end;
use crate::{Action, CoreInUse, EmulatorState, End, Game, Observation, Outcome, Ram, Rom};

/// The width of every screen.
pub const WIDTH: usize = 160;

/// Which implementation of the console runs. Both give the same results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Core {
    /// This project's processor loop and video chip.
    #[default]
    Fast,
    /// ALE's own.
    Stock,
}

/// A picture of the screen: `height` rows of `width` pixels, three bytes each. The height depends on the game.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Screen {
    pub width: usize,
    pub height: usize,
    #[serde(with = "serde_bytes")]
    pub pixels: Vec<u8>,
}

impl Screen {
    /// How many the console draws.
    pub const FRAMES_PER_SECOND: f64 = 60.0;

    /// The steps in a second of the game's time, if each takes this many frames.
    pub fn steps_per_second(frame_skip: u32) -> f64 {
        Screen::FRAMES_PER_SECOND / f64::from(frame_skip)
    }
}

/// One of the ways in which a cartridge can be played, numbered as in ALE. `None` is the game's default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variant {
    pub mode: Option<u32>,
    pub difficulty: Option<u32>,
}

impl Variant {
    /// Refuses a mode or a difficulty that the game lacks, with the list of those that it has.
    pub fn check(self, game: Game) -> Result<()> {
        self.check_with_fix(game, |what| format!("Set env.{what} to default"))
    }

    /// The same, where `use_default` says how to go back to the default `mode` or `difficulty`.
    pub(crate) fn check_with_fix(self, game: Game, use_default: fn(&str) -> String) -> Result<()> {
        let id = CString::new(game.id())?;
        for (what, asked, is_difficulty) in [("mode", self.mode, 0), ("difficulty", self.difficulty, 1)] {
            let Some(asked) = asked else { continue };
            let mut numbers = [0; 256];
            let count = unsafe { ale_sys::ale_variants(id.as_ptr(), is_difficulty, numbers.as_mut_ptr(), 256) };
            let numbers = numbers.get(..count as usize).filter(|numbers| !numbers.is_empty()).ok_or_else(failure)?;
            let listed: Vec<String> = numbers.iter().map(u32::to_string).collect();
            ensure!(
                numbers.contains(&asked),
                "{game} has no {what} {asked}\n{}, or to one of: {}.",
                use_default(what),
                listed.join(", ")
            );
        }
        Ok(())
    }
}

/// A console with a game in it, played frame by frame, with no preprocessing and no cap on an episode.
pub struct Emulator {
    machine: NonNull<AleMachine>,
    game: Game,
    asked_core: Core,
    /// Whether rewards stay as ALE gives them where the game's score wraps around.
    has_ales_rewards: bool,
}

// A machine belongs to no thread, and the `&self` methods only read it.
unsafe impl Send for Emulator {}
unsafe impl Sync for Emulator {}

impl Emulator {
    /// Loads and resets the game. On each frame the previous action is kept with probability `sticky`. A seed below
    /// 2³¹ draws as ALE's `random_seed` does.
    pub fn new(rom: &Rom, sticky: f32, core: Core, seed: u64) -> Result<Emulator> {
        ensure!((0.0..=1.0).contains(&sticky), "the probability of a sticky action is {sticky}: it must be 0 to 1");
        let seed = i32::try_from(seed).unwrap_or_else(|_| (scramble(seed) >> 33) as i32);
        let (id, bytes, fast) = (CString::new(rom.game().id())?, rom.bytes(), (core == Core::Fast).into());
        let machine = unsafe { ale_sys::ale_open(id.as_ptr(), bytes.as_ptr(), bytes.len() as u32, seed, sticky, fast) };
        let machine = NonNull::new(machine).ok_or_else(failure)?;
        Ok(Emulator { machine, game: rom.game(), asked_core: core, has_ales_rewards: false })
    }

    /// The same emulator, whose rewards are ale-py's even where the game's score wraps around.
    pub(crate) fn with_ales_rewards(mut self) -> Emulator {
        self.has_ales_rewards = true;
        self
    }

    pub fn game(&self) -> Game {
        self.game
    }

    /// What plays this game on this machine. It finds out by playing a frame, and is then as it was.
    pub fn core_in_use(&mut self) -> Result<CoreInUse> {
        if unsafe { ale_sys::ale_is_fast(self.raw()) } == 0 {
            return Ok(if self.asked_core == Core::Stock { CoreInUse::StockAsAsked } else { CoreInUse::NoAvx2 });
        }
        self.foresee(Action::NOOP, 1)?;
        Ok(match unsafe { ale_sys::ale_lacks_executable_memory(self.raw()) } {
            _ if !cfg!(target_arch = "x86_64") => CoreInUse::NoTranslator,
            0 => CoreInUse::Fast,
            _ => CoreInUse::NoExecutableMemory,
        })
    }

    /// How many calls the fast core has handed to the stock core, because they ran code that is no program.
    pub fn fallbacks(&self) -> u64 {
        unsafe { ale_sys::ale_fallbacks(self.raw()) }
    }

    /// How many frames the fast core has played with ALE's video chip, which is slower than its own.
    pub fn unusual_frames(&self) -> u64 {
        unsafe { ale_sys::ale_unusual_frames(self.raw()) }
    }

    /// Chooses a mode and a difficulty and, unless both are the default, starts a new episode in them.
    pub(crate) fn choose(&mut self, variant: Variant) -> Result<()> {
        variant.check(self.game)?;
        variant.mode.inspect(|&mode| unsafe { ale_sys::ale_set_mode(self.raw(), mode) });
        variant.difficulty.inspect(|&difficulty| unsafe { ale_sys::ale_set_difficulty(self.raw(), difficulty) });
        if variant == Variant::default() { Ok(()) } else { self.reset() }
    }

    /// Starts a new episode.
    pub fn reset(&mut self) -> Result<()> {
        check(unsafe { ale_sys::ale_reset(self.raw()) })
    }

    /// Straight after a reset, how many of its frames ALE counts as the episode's.
    pub(crate) fn frames_of_reset(&self) -> u32 {
        unsafe { ale_sys::ale_frames_of_reset(self.raw()) }
    }

    /// Plays one frame.
    pub fn step(&mut self, action: Action) -> Result<Outcome> {
        self.play(action, 1)
    }

    /// Plays `frames` frames, or fewer if the game ends. Once it is over, the console stands still until a reset.
    pub fn play(&mut self, action: Action, frames: u32) -> Result<Outcome> {
        let mut played = NOTHING_PLAYED;
        check(unsafe { ale_sys::ale_play(self.raw(), action.index(), frames, &mut played) })?;
        Ok(self.outcome(played))
    }

    /// As [`Emulator::play`], but it also stops on the frame that loses a life other than the last.
    pub(crate) fn play_life(&mut self, action: Action, frames: u32) -> Result<Outcome> {
        let mut played = NOTHING_PLAYED;
        check(unsafe { ale_sys::ale_play_life(self.raw(), action.index(), frames, &mut played) })?;
        Ok(self.outcome(played))
    }

    /// Plays `frames` frames before the agent's first step, and resets whenever the game ends in them. `count` hears
    /// of each stretch of frames, and sees the emulator if that ended in a reset.
    pub(crate) fn play_opening(
        &mut self,
        action: Action,
        mut frames: u32,
        mut count: impl FnMut(u32, Option<&Emulator>),
    ) -> Result<()> {
        while frames > 0 {
            let played = self.play(action, frames)?;
            frames -= played.frames;
            played.end.map(|_| self.reset()).transpose()?;
            count(played.frames, played.end.map(|_| &*self));
        }
        Ok(())
    }

    /// What [`Emulator::play`] would give, and the RAM after it. The emulator stays as it was, and nothing is drawn.
    pub fn foresee(&mut self, action: Action, frames: u32) -> Result<(Outcome, Ram)> {
        let (mut played, mut ram) = (NOTHING_PLAYED, [0; 128]);
        check(unsafe { ale_sys::ale_foresee(self.raw(), action.index(), frames, &mut played, ram.as_mut_ptr()) })?;
        Ok((self.outcome(played), ram))
    }

    pub fn ram(&self) -> &Ram {
        unsafe { &*ale_sys::ale_ram(self.raw()).cast() }
    }

    pub fn game_over(&self) -> bool {
        unsafe { ale_sys::ale_game_over(self.raw()) != 0 }
    }

    /// The lives left, as ALE counts them: 0 in a game that has none.
    pub fn lives(&self) -> i32 {
        unsafe { ale_sys::ale_lives(self.raw()) }
    }

    /// The actions that ALE deems to have an effect in this game.
    pub fn minimal_actions(&self) -> Vec<Action> {
        actions_of(unsafe { ale_sys::ale_minimal_actions(self.raw()) })
    }

    /// All 18 actions, but for those that ALE turns into no-ops in this game.
    pub(crate) fn legal_actions(&self) -> Vec<Action> {
        actions_of(unsafe { ale_sys::ale_legal_actions(self.raw()) })
    }

    pub fn screen_rgb(&self) -> Screen {
        let colours = self.colours();
        let rgb = |&index: &u8| colours[usize::from(index)];
        Screen { width: WIDTH, height: self.height(), pixels: self.screen().iter().flat_map(rgb).collect() }
    }

    /// Everything that decides the emulator's future, in a few microseconds.
    pub fn save(&self) -> EmulatorState {
        let mut bytes = vec![0; self.state_size()];
        unsafe { ale_sys::ale_save(self.raw(), bytes.as_mut_ptr()) };
        EmulatorState { game: self.game, bytes }
    }

    /// A state that is refused leaves the emulator as it was.
    pub fn restore(&mut self, state: &EmulatorState) -> Result<()> {
        ensure!(state.game == self.game, "the saved emulator plays {}, not {}", state.game, self.game);
        ensure!(state.bytes.len() == self.state_size(), "the saved emulator is damaged: it has the wrong size");
        let restored = unsafe { ale_sys::ale_restore(self.raw(), state.bytes.as_ptr()) };
        ensure!(restored != 0, "the saved emulator is damaged: {}", last_error());
        Ok(())
    }

    /// Starts another random stream for the sticky actions.
    pub(crate) fn reseed_sticky_actions(&mut self, seed: u32) {
        unsafe { ale_sys::ale_reseed_sticky_actions(self.raw(), seed) }
    }

    pub(crate) fn height(&self) -> usize {
        unsafe { ale_sys::ale_height(self.raw()) as usize }
    }

    /// The last frame, as palette indices.
    pub(crate) fn screen(&self) -> &[u8] {
        unsafe { slice::from_raw_parts(ale_sys::ale_screen(self.raw()), WIDTH * self.height()) }
    }

    /// The frame before the last, straight after [`Emulator::play`].
    pub(crate) fn previous_screen(&self) -> &[u8] {
        unsafe { slice::from_raw_parts(ale_sys::ale_previous_screen(self.raw()), WIDTH * self.height()) }
    }

    /// Makes the observation with the fast core's vector code, which gives the same pixels as `Observer`.
    /// Under the stock core, and on other processors than x86-64, it does nothing, and returns false.
    pub(crate) fn observe(&self, greys: &[u8; 256], two_frames: bool, observation: &mut Observation) -> bool {
        unsafe { ale_sys::ale_observe(self.raw(), greys.as_ptr(), two_frames.into(), observation.as_mut_ptr()) != 0 }
    }

    /// The grey level of each palette index. ALE reads past its palette for the last one, and finds black.
    pub(crate) fn greys(&self) -> [u8; 256] {
        std::array::from_fn(|index| self.palette().get(index + 1).map_or(0, |&entry| entry as u8))
    }

    /// The red, green and blue of each palette index.
    pub(crate) fn colours(&self) -> [[u8; 3]; 256] {
        self.palette().map(|entry| [16, 8, 0].map(|shift| (entry >> shift) as u8))
    }

    fn outcome(&self, AlePlayed { reward, counter, frames, game_over }: AlePlayed) -> Outcome {
        let mended = reward_at_the_counters_end(self.game, counter).filter(|_| !self.has_ales_rewards);
        Outcome { reward: mended.unwrap_or(reward), frames, end: (game_over != 0).then_some(End::Terminated) }
    }

    fn palette(&self) -> &[u32; 256] {
        unsafe { &*ale_sys::ale_palette(self.raw()).cast() }
    }

    fn state_size(&self) -> usize {
        unsafe { ale_sys::ale_state_size(self.raw()) as usize }
    }

    fn raw(&self) -> *mut AleMachine {
        self.machine.as_ptr()
    }
}

impl Drop for Emulator {
    fn drop(&mut self) {
        unsafe { ale_sys::ale_close(self.raw()) }
    }
}

/// SplitMix64's output from the state `seed`: nearby seeds become unrelated.
pub(crate) fn scramble(seed: u64) -> u64 {
    let z = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

fn actions_of(bits: u32) -> Vec<Action> {
    Action::all().filter(|action| bits >> action.index() & 1 == 1).collect()
}

const NOTHING_PLAYED: AlePlayed = AlePlayed { reward: 0, counter: [0; 2], frames: 0, game_over: 0 };

fn check(succeeded: i32) -> Result<()> {
    if succeeded != 0 { Ok(()) } else { Err(failure()) }
}

fn failure() -> anyhow::Error {
    anyhow!("the emulator failed: {}", last_error())
}

fn last_error() -> String {
    unsafe { CStr::from_ptr(ale_sys::ale_error()) }.to_string_lossy().into_owned()
}
