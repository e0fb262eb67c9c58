//! Runs that begin from another's weights or whole state, and what a run records about its starts.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use srex_runs::WeightsFile;

use crate::continuation::assert_ends_as_if_unbroken;
use crate::harness::{refuse, run, srex, succeed};
use crate::training::*;

/// `srex train` in `folder`, with `--fork` or `--init`.
fn begin(flag: &str, source: &Path, folder: &Path, sets: &[&str]) -> Command {
    let mut command = srex();
    command.args(["train", "--device", "cpu", flag]).arg(source).arg("--run-dir").arg(folder);
    sets.iter().for_each(|set| _ = command.args(["--set", set]));
    command
}

fn weights(run: &Path) -> WeightsFile {
    WeightsFile::read(run).unwrap()
}

fn read_json(run: &Path, file: &str) -> Vec<Value> {
    let text = fs::read_to_string(run.join(file)).unwrap();
    serde_json::Deserializer::from_str(&text).into_iter().map(Result::unwrap).collect()
}

#[test]
fn a_fork_with_nothing_changed_is_the_continued_original_even_if_it_is_killed() {
    let ((_guard, source), (_other_guard, fork)) = (place(), place());
    let milestones = "checkpoint.milestones=[500]";
    succeed(&mut tiny(&source, &["frames=900", milestones]));
    let (before, endless) = (files(&source), || begin("--fork", &source, &fork, &["frames=1M"]));
    Running::start(&mut endless()).until(|_| fork.join("origin.json").exists());
    Running::start(&mut endless()).until(|_| reached(&fork) > 900);
    assert!(files(&source) == before);

    let budget = format!("frames={}", reached(&fork) + 900);
    succeed(&mut tiny(&source, &[&budget, milestones]));
    succeed(&mut begin("--fork", &source, &fork, &[&budget]));
    for file in ["weights.safetensors", "milestones/weights-500.safetensors", "positions.csv", "rooms.csv"] {
        assert!(fs::read(fork.join(file)).unwrap() == fs::read(source.join(file)).unwrap(), "{file} differs");
    }
    assert_eq!(episodes(&fork), episodes(&source));
    let origin = &read_json(&fork, "origin.json")[0];
    let path = source.canonicalize().unwrap();
    assert!(
        origin["kind"] == "fork" && origin["frames"] == 900 && origin["path"].as_str() == path.to_str(),
        "{origin}"
    );

    fs::remove_dir_all(&source).unwrap();
    assert!(succeed(&mut begin("--fork", &source, &fork, &[&budget])).contains("already finished"));
    assert_ends_as_if_unbroken(&fork, &[milestones]);
}

#[test]
fn a_fork_takes_each_change_that_fits_and_refuses_the_others_by_name() {
    let (guard, source) = place();
    succeed(&mut tiny(&source, &["frames=400"]));
    let fork = |name: &str, sets: &[&str]| {
        begin("--fork", &source, &guard.path().join(name), &[&["frames=1200"], sets].concat())
    };
    let mut seen = Vec::new();
    for (sets, afresh) in [
        (&[][..], None),
        (&["learner.gamma=0.5", "learner.n_step=3"], None),
        (&["learner.optimiser=adam"], Some("the optimiser")),
        (&["bonus.kind=cts"], Some("the bonuses in the replay, the bonus")),
        (&["bonus.episodic=true"], Some("the bonuses in the replay")),
        (&["bonus.beta=0.001"], None),
        (&["bonus.kind=rnd"], Some("the bonuses in the replay")),
        (&["learner.intrinsic_gamma=0.9"], None),
        (&["sampler.kind=prioritised"], Some("the sampler")),
        (&["seed=1"], Some("the random streams, the episodes under way")),
        (&["env.noop_max=30", "env.life_loss=terminal"], Some("the episodes under way")),
    ] {
        let name = seen.len().to_string();
        let said = run(&mut fork(&name, sets));
        let listed = said.stderr.lines().find_map(|line| line.split_once("start afresh: ")?.1.strip_suffix('.'));
        assert_eq!((said.status, listed), (Some(0), afresh), "{said:?}");
        let arrays = weights(&guard.path().join(name)).arrays;
        assert!(!seen.contains(&arrays), "{sets:?} changed nothing");
        seen.push(arrays);
    }
    // A checkpoint that is made between the old episodes and the new ones continues like any other.
    let (sets, stopped) = (["env.noop_max=30", "env.life_loss=terminal"], guard.path().join("stopped"));
    let kept = [&sets[..], &["checkpoint.keep=9"]].concat();
    assert_eq!(run(fork("stopped", &kept).args(["--time-limit", "0"])).status, Some(75));
    fs::remove_dir_all(stopped.join("checkpoints/000002")).unwrap();
    succeed(&mut fork("stopped", &sets));
    assert!(Some(&weights(&stopped).arrays) == seen.last());

    for (set, words) in [
        ("network.features=32", "network.features = 16, not 32"),
        ("network.norm=layer", "network.norm = \"l2\", not \"layer\""),
        ("actor.envs=2", "actor.envs = 4, not 2"),
        ("replay.capacity=500", "replay.capacity = 400, not 500"),
        ("game=pong", "--init"),
        ("frames=400", "pass a larger --frames"),
    ] {
        assert_eq!(refuse(&mut fork("refused", &[set]), &[words]).status, Some(2));
    }
    let refused = guard.path().join("refused");
    refuse(&mut begin("--fork", &source.join("weights.safetensors"), &refused, &[]), &["not a run's folder", "--init"]);
    refuse(&mut begin("--fork", guard.path(), &refused, &[]), &["has no checkpoint"]);
    assert!(!refused.exists());
    refuse(&mut begin("--fork", &source, &source, &["frames=800"]), &["already holds a run, which began from nothing"]);
    refuse(&mut begin("--init", &source, &stopped, &[]), &["which began with --fork"]);
}

#[test]
fn init_takes_the_weights_alone_to_another_game_and_each_start_is_recorded() {
    let (guard, first) = place();
    let (source, second) = (repository("tests/fixtures/run-1"), guard.path().join("second"));
    let init = |folder: &Path| begin("--init", &source, folder, &["game=freeway", "env.mode=1", "frames=400"]);
    refuse(init(&first).args(["--set", "network.channels=16"]), &["has the shape", "network.channels = 8, not 16"]);
    assert!(!first.exists());
    for folder in [&first, &second] {
        assert_eq!(run(init(folder).args(["--time-limit", "0"])).status, Some(75));
        assert!(weights(folder).arrays == weights(&source).arrays && weights(folder).frames == 0);
    }
    succeed(&mut init(&first));
    // As after a kill before the first checkpoint. The folder alone says where the run is to begin.
    fs::remove_dir_all(second.join("checkpoints")).unwrap();
    succeed(srex().args(["train", "--device", "cpu", "--run-dir"]).arg(&second));
    assert!(weights(&first) == weights(&second) && weights(&first).arrays != weights(&source).arrays);
    assert_eq!(read_json(&first, "origin.json")[0]["frames"], 1100);

    let starts = read_json(&first, "starts.jsonl");
    let last_words: Vec<_> = starts.iter().map(|start| start["command"].as_array().unwrap().last().unwrap()).collect();
    assert_eq!(last_words, ["0", "frames=400"]);
    assert!(starts[1]["version"] == env!("CARGO_PKG_VERSION") && starts[1]["device"] == "the CPU", "{starts:?}");
    let commit = starts[1]["commit"].as_str().map(|commit| commit.trim_end_matches("-dirty").len());
    assert_eq!(commit, repository(".git").exists().then_some(40));
}
