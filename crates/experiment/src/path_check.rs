//! Choosing a path that works on this GPU: the tuned one, or one without its CUDA graphs, its fused kernels or both.
//!
//! A fault such as an illegal address ends all use of the GPU by its process. So each path is tried in a child process,
//! which is this program started again. The child reads a config, and prints a line as each of the two paths, the plain
//! one and then the config's, passes or fails. It ends before the run takes the GPU, which may allow only one process.

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result};
use srex_config::Config;
use srex_learner::{Device, DeviceChoice, PlainResults};

use srex_runs::{EXIT_STOPPED, Stop};

/// Set for the child, to its device.
const VARIABLE: &str = "SREX_PATH_CHECK";
/// The line for a path that passed. Any other is the cause of a failure.
const PASSED: &str = "passed";
const POLL: Duration = Duration::from_millis(50);

/// Whether this program calls [`serve_path_check`], and so can be its own child.
static IS_SERVED: AtomicBool = AtomicBool::new(false);

enum Verdict {
    Agrees,
    Fails(String),
    /// The plain path failed, so there was nothing to compare with.
    Unknown(String),
}

/// Call this first in `main`, to have a run on a GPU check its path in a child process and not in its own. In that
/// child it makes the check and returns `Some`, and `main` must then end.
pub fn serve_path_check() -> Option<Result<()>> {
    IS_SERVED.store(true, Ordering::Relaxed);
    env::var(VARIABLE).ok().map(|device| serve(&device))
}

fn serve(device: &str) -> Result<()> {
    // A signal to the whole job must not pass for a fault of the path. The child ends with its parent instead.
    let (_signals, parent) = (Stop::on_signals()?, std::os::unix::process::parent_id());
    thread::spawn(move || {
        while std::os::unix::process::parent_id() == parent {
            thread::sleep(POLL);
        }
        signal_hook::low_level::exit(EXIT_STOPPED.into())
    });
    let config = Config::from_toml(&io::read_to_string(io::stdin())?)?;
    try_paths(&config, device.parse::<DeviceChoice>()?.find(), &mut io::stdout())
}

/// Writes a line for the plain path, and if that passes one for the config's.
fn try_paths(config: &Config, device: Result<Device>, out: &mut dyn Write) -> Result<()> {
    let cause = |error: anyhow::Error| format!("{error:#}").lines().next().unwrap_or_default().to_owned();
    let (plain, device) = match device.and_then(|device| Ok((PlainResults::of(config, &device)?, device))) {
        Ok(found) => found,
        Err(error) => return Ok(writeln!(out, "{}", cause(error))?),
    };
    writeln!(out, "{PASSED}")?;
    Ok(writeln!(out, "{}", plain.compare(config, &device).map_or_else(cause, |_| PASSED.to_owned()))?)
}

/// The lines of [`try_paths`]. If the child process crashes, the next line says how.
fn report(config: &Config, device: &Device) -> Result<String> {
    let (Device::Gpu(gpu), true) = (device, IS_SERVED.load(Ordering::Relaxed)) else {
        let mut lines = Vec::new();
        try_paths(config, Ok(device.clone()), &mut lines)?;
        return Ok(String::from_utf8(lines)?);
    };
    // This name still leads to the running program after a build or an upgrade has replaced its file.
    let mut command = Command::new("/proc/self/exe");
    command.env(VARIABLE, format!("cuda:{}", gpu.index));
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.context("its process cannot be started")?;
    child.stdin.take().expect("it is piped").write_all(config.to_toml().as_bytes())?;
    let output = child.wait_with_output()?;
    let [lines, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let first_words = Vec::from_iter(errors.lines().filter(|line| !line.is_empty()).take(2)).join(" ");
    Ok(format!("{lines}its process ended with {}. {first_words}", output.status))
}

fn check(config: &Config, device: &Device) -> Verdict {
    let report = report(config, device).unwrap_or_else(|error| format!("{error:#}"));
    let mut lines = report.lines().map(str::trim);
    match [(); 2].map(|()| lines.next().unwrap_or_default()) {
        [PASSED, PASSED] => Verdict::Agrees,
        [PASSED, cause] => Verdict::Fails(cause.to_owned()),
        [cause, _] => Verdict::Unknown(cause.to_owned()),
    }
}

/// The config to train with on a device: this one if its tuned path agrees there with the plain one, and otherwise one
/// without CUDA graphs, fused kernels or both. `warn` hears what was given up, and why. The CPU is not checked.
pub(crate) fn checked_path(config: &Config, device: &Device, warn: &mut dyn FnMut(String)) -> Config {
    let (graph, fused) = (config.learner.graph, config.learner.fused);
    if *device == Device::Cpu || !(graph || fused) {
        return config.clone();
    }
    let fault = match check(config, device) {
        Verdict::Agrees => return config.clone(),
        Verdict::Fails(fault) => fault,
        // The plain path takes more memory than the tuned one. Any other cause of its failure will stop the run too.
        Verdict::Unknown(cause) => {
            warn(format!("the tuned path is not checked, since the plain one failed: {cause}"));
            return config.clone();
        }
    };
    let with_path = |graph, fused| {
        let mut config = config.clone();
        (config.learner.graph, config.learner.fused) = (graph, fused);
        config
    };
    let mut halves = [with_path(false, true), with_path(true, false)].into_iter().filter(|_| graph && fused);
    let half = halves.find(|half| matches!(check(half, device), Verdict::Agrees));
    let chosen = half.unwrap_or_else(|| with_path(false, false));
    let given_up = match (graph && !chosen.learner.graph, fused && !chosen.learner.fused) {
        (true, true) => "CUDA graphs and fused kernels",
        (true, false) => "CUDA graphs",
        (false, _) => "fused kernels",
    };
    warn(format!(
        "on {device} the tuned path failed its check against the plain one: {fault}\n\
         Training goes on without {given_up}, which is slower."
    ));
    chosen
}
