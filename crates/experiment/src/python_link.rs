//! The link to the Python process that has a bonus or a callback: the one whose `srex.train` runs this command as a
//! child, or one that the command starts for `--bonus`.
//!
//! The two processes so share no libtorch. The child's standard input is a socket, over which the command sends
//! requests and waits for each answer. A request is a byte that says its kind, and a message. An answer is a message.
//! A message is its length, as 8 little-endian bytes, and its content. `python/srex/_link.py` is the other end.

use std::env;
use std::io::{self, BufWriter, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use srex_actor::{Checkpointed, HostBonus, HostBonusInput, Transition};
use srex_config::{Config, python_json};

use crate::LogPoint;

/// Set by `srex.train`.
const CALLER: &str = "SREX_PYTHON_CALLER";
/// The Python that has the package. The wheel's launcher sets it.
const INTERPRETER: &str = "SREX_PYTHON";
/// Keeps what the bonus logs apart from the metrics of srex, until it is written.
pub(crate) const LOGGED_BY_PYTHON: &str = "python/";
const LIBRARIES: &str = "LD_LIBRARY_PATH";

#[derive(Clone, Copy)]
#[repr(u8)]
enum Request {
    /// Holds the path of the run's folder.
    Announce = b'A',
    /// Holds the JSON of the run's seed and the bonus's settings.
    Build = b'B',
    /// Holds the run's frames as an int64, and then for all the emulators in turn: the rewards and the lives as int32,
    /// the frames, the previous frames, the RAM, the actions, and whether each step is first, terminated and truncated.
    /// The answer is a float32 for each, and then the JSON of what the bonus has logged. An empty one asks for `Features`.
    Step = b'T',
    /// Holds φ as float32. The answer is that of the step.
    Features = b'F',
    /// Holds the JSON of a `LogPoint`. An answer that is not empty asks to save and stop.
    Progress = b'P',
    /// The answer is the bonus's state.
    Save = b'S',
    /// Holds such a state.
    Restore = b'R',
}

#[derive(Clone)]
pub struct PythonLink {
    socket: Arc<UnixStream>,
}

impl PythonLink {
    /// `None` unless `srex.train` started this process.
    pub fn to_caller() -> Result<Option<PythonLink>> {
        let socket = env::var_os(CALLER).map(|_| io::stdin().as_fd().try_clone_to_owned()).transpose()?;
        Ok(socket.map(|socket| PythonLink { socket: Arc::new(socket.into()) }))
    }

    /// Starts a Python that serves the bonus `module:Class`, which is also looked for in `folder`. It ends with the link.
    pub fn start(code: &str, folder: Option<&Path>) -> Result<PythonLink> {
        let (ours, theirs) = UnixStream::pair()?;
        let python = env::var_os(INTERPRETER).unwrap_or("python3".into());
        // The bonus's own torch must not find this libtorch.
        let is_ours = |path: &PathBuf| path.canonicalize().is_ok_and(|it| it == srex_compute::libtorch::folder());
        let libraries = env::var_os(LIBRARIES).unwrap_or_default();
        let mut command = Command::new(&python);
        command.env(LIBRARIES, env::join_paths(env::split_paths(&libraries).filter(|path| !is_ours(path)))?);
        command.args(["-m", "srex._serve", code]).args(folder).stdin(OwnedFd::from(theirs)).stdout(io::stderr());
        command.spawn().with_context(|| format!("cannot run {}, for the bonus {code}", python.display()))?;
        Ok(PythonLink { socket: Arc::new(ours) })
    }

    /// Has Python make the bonus of this config.
    pub fn bonus(&self, config: &Config) -> Result<Box<dyn HostBonus>> {
        let args = config.python_bonus().map(|it| it.args).unwrap_or_default();
        let settings = format!(r#"{{"seed": {}, "args": {}}}"#, config.seed, python_json(&args));
        self.ask(Request::Build, &[settings.as_bytes()]).context("the bonus cannot be made")?;
        Ok(Box::new(self.clone()))
    }

    /// Tells it where the run is.
    pub fn announce(&self, folder: &Path) -> Result<()> {
        self.ask(Request::Announce, &[folder.as_os_str().as_bytes()]).map(drop)
    }

    /// Shows a point of the log to the caller's callback. Gives a reason to save and stop, if there then is one.
    pub fn report(&self, point: &LogPoint) -> Option<&'static str> {
        match self.ask(Request::Progress, &[&serde_json::to_vec(point).expect("a point is plain data")]) {
            Ok(answer) => (!answer.is_empty()).then_some("the callback"),
            Err(_) => Some("the end of the calling process"),
        }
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
        exchange().ok().context("the Python process has ended\nIf it gave a reason, that is above.")
    }
}

impl HostBonus for PythonLink {
    fn rewards(&mut self, input: HostBonusInput) -> Result<Vec<f32>> {
        let steps = input.transitions;
        let numbers = Vec::from_iter(steps.iter().map(|it| it.outcome.reward).chain(steps.iter().map(|it| it.lives)));
        let ended = |end| steps.iter().map(move |it: &Transition| u8::from(it.outcome.end == Some(end)));
        let mut bytes = Vec::from_iter(steps.iter().map(|it| it.action.index()));
        bytes.extend(steps.iter().map(|it| u8::from(it.is_first)));
        bytes.extend(ended(srex_atari::End::Terminated).chain(ended(srex_atari::End::Truncated)));
        let frame_count = input.frame_count.0.to_le_bytes();
        let mut parts = vec![&frame_count[..], bytemuck::cast_slice(&numbers)];
        parts.extend(steps.iter().map(|it| &it.frame[..]).chain(steps.iter().map(|it| &it.previous_frame[..])));
        parts.extend(steps.iter().map(|it| &it.ram[..]).chain([&bytes[..]]));

        let mut answer = self.ask(Request::Step, &parts)?;
        if answer.is_empty() {
            answer = self.ask(Request::Features, &[bytemuck::cast_slice(&(input.features)()?)])?;
        }
        ensure!(answer.len() > 4 * steps.len(), "the bonus gave too few rewards");
        let (rewards, logged) = answer.split_at(4 * steps.len());
        for (tag, value) in serde_json::from_slice::<Vec<(String, Option<f64>)>>(logged)? {
            input.metrics.record(&format!("{LOGGED_BY_PYTHON}{tag}"), value.unwrap_or(f64::NAN));
        }
        Ok(bytemuck::pod_collect_to_vec(rewards))
    }
}

impl Checkpointed for PythonLink {
    fn save(&self) -> Result<Vec<u8>> {
        self.ask(Request::Save, &[])
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        self.ask(Request::Restore, &[bytes]).map(drop)
    }
}
