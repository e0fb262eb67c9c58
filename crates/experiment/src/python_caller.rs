//! The link to `srex.train`, which runs the command as a child of the Python process and computes the bonus there.
//!
//! The two processes so share no setting of libtorch. Standard input is a socket, over which the command sends
//! requests and waits for each answer. A request is a byte that says its kind, and a message. An answer is a message.
//! A message is its length, as 8 little-endian bytes, and its content. `python/srex/_link.py` is the other end.

use std::io::{self, BufWriter, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use srex_actor::{Checkpointed, HostBonus, HostBonusInput};

/// Set by `srex.train`: to `bonus` if it has one, and otherwise to `plain`.
const VARIABLE: &str = "SREX_PYTHON_CALLER";

#[derive(Clone, Copy)]
#[repr(u8)]
enum Request {
    /// Holds the path of the run's folder.
    Announce = b'A',
    /// Holds every emulator's frame, then their RAM, their actions, and whether their episodes ended. The answer is a
    /// float32 for each.
    Step = b'T',
    /// The answer is the bonus's state.
    Save = b'S',
    /// Holds such a state.
    Restore = b'R',
}

/// The Python process that started this one.
#[derive(Clone)]
pub struct PythonCaller {
    socket: Rc<UnixStream>,
    has_bonus: bool,
}

impl PythonCaller {
    /// `None` unless `srex.train` started this process.
    pub fn find() -> Result<Option<PythonCaller>> {
        let Some(mode) = std::env::var_os(VARIABLE) else { return Ok(None) };
        let socket = Rc::new(io::stdin().as_fd().try_clone_to_owned()?.into());
        Ok(Some(PythonCaller { socket, has_bonus: mode == "bonus" }))
    }

    pub fn bonus(&self) -> Option<Box<dyn HostBonus>> {
        self.has_bonus.then(|| Box::new(self.clone()) as _)
    }

    /// Tells it where the run is.
    pub fn announce(&self, folder: &Path) -> Result<()> {
        self.ask(Request::Announce, &[folder.as_os_str().as_bytes()]).map(drop)
    }

    /// Sends `parts` as one message, and returns the answer.
    fn ask(&self, request: Request, parts: &[&[u8]]) -> Result<Vec<u8>> {
        let exchange = || {
            let (mut socket, length) = (&*self.socket, parts.iter().map(|part| part.len()).sum::<usize>());
            let mut out = BufWriter::with_capacity(1 << 16, socket);
            [&[request as u8][..], &length.to_le_bytes()]
                .iter()
                .chain(parts)
                .try_for_each(|part| out.write_all(part))?;
            out.flush()?;
            let mut length = [0; 8];
            socket.read_exact(&mut length)?;
            let mut answer = vec![0; usize::from_le_bytes(length)];
            socket.read_exact(&mut answer).map(|()| answer)
        };
        exchange().context("the Python process stopped answering")
    }
}

impl HostBonus for PythonCaller {
    fn rewards(&mut self, HostBonusInput { transitions, .. }: HostBonusInput) -> Result<Vec<f32>> {
        let actions: Vec<u8> = transitions.iter().map(|step| step.action.index()).collect();
        let done: Vec<u8> = transitions.iter().map(|step| step.outcome.end.is_some().into()).collect();
        let frames = transitions.iter().map(|step| &step.frame[..]);
        let parts = frames.chain(transitions.iter().map(|step| &step.ram[..])).chain([&actions[..], &done]);
        let rewards: Vec<f32> = bytemuck::pod_collect_to_vec(&self.ask(Request::Step, &Vec::from_iter(parts))?);
        ensure!(rewards.len() == transitions.len(), "the bonus gave {} rewards", rewards.len());
        Ok(rewards)
    }
}

impl Checkpointed for PythonCaller {
    fn save(&self) -> Result<Vec<u8>> {
        self.ask(Request::Save, &[])
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        self.ask(Request::Restore, &[bytes]).map(drop)
    }
}
