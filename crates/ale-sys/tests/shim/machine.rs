//! The shim's functions, for tests.

use std::ffi::{CStr, CString};
use std::io::{self, Write};
use std::{fs, slice, thread};

use ale_sys::*;

const NOTHING_PLAYED: AlePlayed = AlePlayed { reward: 0, counter: [0; 2], frames: 0, game_over: 0 };

pub struct Machine(*mut AleMachine);

impl Machine {
    pub fn open(game: &str, rom: &[u8], fast: bool) -> Machine {
        let game = CString::new(game).unwrap();
        let machine = unsafe { ale_open(game.as_ptr(), rom.as_ptr(), rom.len() as u32, 0, 0.0, fast.into()) };
        assert!(!machine.is_null());
        Machine(machine)
    }

    pub fn of_game(game: &str, fast: bool) -> Machine {
        Machine::open(game, &fs::read(format!("{BUILD_ROMS}/{game}.bin")).unwrap(), fast)
    }

    /// Holds down fire.
    pub fn play(&mut self, frames: u32) {
        let mut played = NOTHING_PLAYED;
        assert_eq!(unsafe { ale_play(self.0, 1, frames, &mut played) }, 1);
    }

    /// The RAM after that many frames of fire, which are not played.
    pub fn foresee(&mut self, frames: u32) -> [u8; 128] {
        let (mut played, mut ram) = (NOTHING_PLAYED, [0; 128]);
        assert_eq!(unsafe { ale_foresee(self.0, 1, frames, &mut played, ram.as_mut_ptr()) }, 1);
        ram
    }

    pub fn ram(&self) -> [u8; 128] {
        unsafe { *ale_ram(self.0).cast() }
    }

    pub fn reset(&mut self) {
        assert_eq!(unsafe { ale_reset(self.0) }, 1);
    }

    pub fn save(&self) -> Vec<u8> {
        let mut state = vec![0; unsafe { ale_state_size(self.0) } as usize];
        unsafe { ale_save(self.0, state.as_mut_ptr()) };
        state
    }

    pub fn restore(&mut self, state: &[u8]) -> Result<(), String> {
        assert_eq!(state.len(), unsafe { ale_state_size(self.0) } as usize);
        match unsafe { ale_restore(self.0, state.as_ptr()) } {
            0 => Err(unsafe { CStr::from_ptr(ale_error()) }.to_string_lossy().into_owned()),
            _ => Ok(()),
        }
    }

    pub fn previous_screen(&self) -> &[u8] {
        unsafe { slice::from_raw_parts(ale_previous_screen(self.0), 160 * ale_height(self.0) as usize) }
    }

    pub fn fallbacks(&self) -> u64 {
        unsafe { ale_fallbacks(self.0) }
    }

    pub fn unusual_frames(&self) -> u64 {
        unsafe { ale_unusual_frames(self.0) }
    }

    pub fn lacks_executable_memory(&self) -> bool {
        unsafe { ale_lacks_executable_memory(self.0) != 0 }
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        unsafe { ale_close(self.0) }
    }
}

/// Whether this CPU cannot run the fast core. If so it says that the test is skipped, past the capture of its output.
pub fn skips_the_fast_core() -> bool {
    let skips = unsafe { ale_is_fast(Machine::of_game("pong", true).0) } == 0;
    if skips {
        let test = thread::current();
        #[expect(clippy::explicit_write, reason = "the test harness hides what eprintln prints")]
        writeln!(io::stderr(), "SKIPPED {}: this CPU has no AVX2", test.name().unwrap_or("a test")).unwrap();
    }
    skips
}
