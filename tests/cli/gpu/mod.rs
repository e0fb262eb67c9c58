//! The binary on the mock GPU of `tests/mock-cuda`, which fails a command that breaks one of CUDA's rules.

mod faults;
mod healthy;
mod unusable;

use std::path::Path;
use std::process::Command;

use crate::harness::{Outcome, run};
use crate::training::repository;

const NARROW: [&str; 4] = ["--set", "network.channels=16", "--set", "network.features=16"];

fn on_mock(program: &str) -> Command {
    let mut command = Command::new(repository("tests/mock-cuda/run"));
    command.arg(program).env_remove("CUDA_VISIBLE_DEVICES");
    command
}

fn srex_on_mock() -> Command {
    on_mock(env!("CARGO_BIN_EXE_srex"))
}

/// Trains a narrow network with a built-in config, on the schedule of `smoke`.
fn train(config: &str, folder: &Path, frames: u64) -> Command {
    let mut command = srex_on_mock();
    command.args(["train", "--config", config, "--config", "smoke", "--frames", &frames.to_string()]).args(NARROW);
    // These are smoke's, which a protocol may have changed.
    command.args(["--set", "env.max_episode_frames=250", "--set", "actor.envs=4", "--set", "actor.warmup_steps=200"]);
    command.args(["--set", "actor.count_warmup=false", "--set", "learner.update_every_steps=16"]);
    command.args(["--set", "learner.deterministic=true", "--set", "replay.capacity=400", "--run-dir"]).arg(folder);
    command
}

/// Runs a command that must succeed on the GPU, with nothing to warn of.
#[track_caller]
fn succeed_on_gpu(command: &mut Command) -> Outcome {
    let outcome = run(command);
    let used_gpu = outcome.stderr.contains("contexts on GPU 0");
    assert!(outcome.status == Some(0) && used_gpu && !outcome.stderr.contains("warning"), "{command:?}: {outcome:?}");
    outcome
}

/// The mock's closing counts whose names end so, such as one for each CUDA graph.
fn counts(outcome: &Outcome, ending: &str) -> Vec<u64> {
    let lines = outcome.stderr.lines().filter(|line| line.ends_with(ending));
    lines.map(|line| line.split_whitespace().nth(1).unwrap().parse().unwrap()).collect()
}
