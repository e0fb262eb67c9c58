//! The requests to stop: signals and the time limit.

use std::ffi::c_int;
use std::fmt;
use std::os::unix::process::parent_id;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};

/// The exit status of a command that was stopped early and can be continued (`EX_TEMPFAIL`).
pub const EXIT_STOPPED: u8 = 75;

/// The signals that ask to save and stop: Ctrl-C, a closed terminal, `kill`, the two with which schedulers warn that
/// a job's time is running out, and the warning of a limit on CPU time.
pub const STOP_SIGNALS: [c_int; 6] = [SIGINT, SIGHUP, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU];

/// Tells whether the process has been asked to stop.
#[derive(Clone)]
pub struct Stop {
    signal: Arc<AtomicUsize>,
    released: Arc<AtomicBool>,
    deadline: Option<Instant>,
    /// The parent process, if its end is a request to stop.
    parent: Option<u32>,
}

/// The error of [`Stop::check`]. It holds the [reason](Stop::reason).
#[derive(Debug)]
pub struct Interrupted(pub &'static str);

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "stopped by {}", self.0)
    }
}

impl std::error::Error for Interrupted {}

impl Stop {
    /// From now on the signals no longer end the process. A second one does not either, since schedulers repeat theirs.
    pub fn on_signals() -> Result<Stop> {
        let (signal, released, is_nohup) = (Arc::default(), Arc::default(), ignores_hangups());
        for number in STOP_SIGNALS.into_iter().filter(|&number| !(number == SIGHUP && is_nohup)) {
            signal_hook::flag::register_usize(number, Arc::clone(&signal), number as usize)?;
            signal_hook::flag::register_conditional_default(number, Arc::clone(&released))?;
        }
        // Passing a limit on file sizes then fails the write, like a full disk.
        signal_hook::flag::register(SIGXFSZ, Arc::default())?;
        Ok(Stop { signal, released, deadline: None, parent: None })
    }

    /// The same, and it also asks to stop once `time_limit` has passed from now.
    pub fn or_after(&self, time_limit: Option<Duration>) -> Stop {
        Stop { deadline: time_limit.and_then(|limit| Instant::now().checked_add(limit)), ..self.clone() }
    }

    /// The same, and it also asks to stop once this process's parent has ended.
    pub fn or_with_parent(&self) -> Stop {
        Stop { parent: Some(parent_id()), ..self.clone() }
    }

    /// Lets the signals end the process again, for when there is nothing more to save.
    pub fn release(&self) {
        self.released.store(true, Ordering::SeqCst);
    }

    /// Fails with [`Interrupted`] once a stop has been asked for.
    pub fn check(&self) -> Result<()> {
        self.reason().map_or(Ok(()), |reason| Err(Interrupted(reason).into()))
    }

    /// The name of the signal that came, or another cause such as "the time limit".
    pub fn reason(&self) -> Option<&'static str> {
        let late = self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        signal_hook::low_level::signal_name(self.signal.load(Ordering::Relaxed) as i32)
            .or(late.then_some("the time limit"))
            .or(self.parent.filter(|&parent| parent != parent_id()).map(|_| "the end of the calling process"))
    }
}

/// Whether the process was started as `nohup` starts it, to outlast its terminal.
fn ignores_hangups() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_none_or(|signals| signals & (1 << (SIGHUP - 1)) != 0)
}
