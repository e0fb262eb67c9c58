//! Stopping promptly while a run starts.
//!
//! Some stages of a start cannot be interrupted, such as making a large network or timing an update. Until the first
//! step has ended there is nothing to save, and a run's folder survives a kill at any moment, so the process may exit.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;
use srex_lite::exit::Stopped;
use srex_lite::output::notice;
use srex_runs::{EXIT_STOPPED, Stop};

const POLL: Duration = Duration::from_millis(50);
/// How long the start may go on after a request to stop, so that a short one still ends in a checkpoint.
const GRACE: Duration = Duration::from_secs(1);

pub fn stopped_while_starting(reason: &str) -> Stopped {
    Stopped(format!("Stopped by {reason} while starting, with nothing new to save. Run the same command again."))
}

/// While this lives, a request to stop ends the process.
pub struct Watchdog(Option<(Sender<()>, JoinHandle<()>)>);

impl Watchdog {
    pub fn start(stop: Stop) -> Result<Watchdog> {
        let (sender, receiver) = mpsc::channel();
        let watch = move || {
            let lives_through = |time| receiver.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            while lives_through(POLL) {
                if let Some(reason) = stop.reason()
                    && lives_through(GRACE)
                {
                    notice(stopped_while_starting(reason));
                    // This runs none of libtorch's destructors, which would crash the threads that are still in it.
                    signal_hook::low_level::exit(EXIT_STOPPED.into());
                }
            }
        };
        Ok(Watchdog(Some((sender, thread::Builder::new().name("watchdog".into()).spawn(watch)?))))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}
