//! A GPU that works.

use std::fs;
use std::path::Path;

use rayon::prelude::*;
use serde_json::Value;
use srex_config::{ConfigKind, built_in_of_kind};

use super::{counts, srex_on_mock, succeed_on_gpu, train};
use crate::harness::succeed;
use crate::starts::search;
use crate::training::{episodes, place};

#[test]
#[ignore = "tests/on-mock-gpu runs it"]
fn every_built_in_agent_trains_with_graphs_and_continues_as_if_unbroken() {
    use ConfigKind::{Exploration, Protocol, Sampler, Schedule, Values};
    // To save runs, the agents take the other kinds of config in turn, after one that has the default of each.
    let in_turn = |kind| built_in_of_kind(kind).map(Some).chain([None]).collect::<Vec<_>>().into_iter().rev().cycle();
    let mut others = [Schedule, Values, Exploration, Sampler, Protocol].map(in_turn);
    let combine = |agent| Vec::from_iter(others.iter_mut().flat_map(Iterator::next).flatten().chain([agent])).join("+");
    Vec::from_iter(built_in_of_kind(ConfigKind::Agent).map(combine)).par_iter().for_each(|config| {
        let ((_guard, broken), (_other_guard, whole)) = (place(), place());
        succeed_on_gpu(&mut train(config, &broken, 1100));
        succeed_on_gpu(&mut train(config, &broken, 2200));
        let replays = counts(&succeed_on_gpu(&mut train(config, &whole, 2200)), ": launches");
        // Of the 110 decisions and 27 updates, a few come before their graphs are captured.
        let graphs_with = |least| replays.iter().filter(|&&count| count >= least).count();
        assert!(graphs_with(100) >= 1 && graphs_with(20) >= 2, "{config}: {replays:?}");
        let weights = |folder: &Path| fs::read(folder.join("weights.safetensors")).unwrap();
        assert!(weights(&broken) == weights(&whole), "{config}: the weights differ");
        assert!(episodes(&whole).len() > 4);
        assert_eq!(episodes(&broken), episodes(&whole), "{config}");
    });
}

/// Only the widths, the warm-up and the episodes are cut down, so each has its own emulators, batch and optimiser.
#[test]
#[ignore = "tests/on-mock-gpu runs it"]
fn every_recipe_trains_with_each_schedule_of_a_gpu() {
    let list =
        "network.encoder=[{frames=3, side=84}, {channels=8, kernel=7, stride=5}, {channels=8, kernel=3, stride=2}]";
    let narrow = "network.channels=16";
    let changes = [
        ("", [narrow, "frames=3200"]),
        ("+fast", [narrow, "learner.precision=bf16"]),
        ("+full+fast", [list, "seed=0"]),
        ("+smoke", [narrow, "frames=3200"]),
    ];
    let cases =
        built_in_of_kind(ConfigKind::Recipe).flat_map(|it| changes.map(|(more, sets)| (it.to_owned() + more, sets)));
    Vec::from_iter(cases).par_iter().for_each(|(config, sets)| {
        let ((_guard, folder), mut command) = (place(), srex_on_mock());
        command.args(["train", "--config", config, "--set", "frames=6400", "--set", "network.features=16"]);
        // The encoder of `general` is a list, which has its own widths.
        let sets = sets.iter().filter(|&&set| set != narrow || !config.starts_with("general"));
        command.args(sets.flat_map(|set| ["--set", set]));
        command.args(["--set", "actor.warmup_steps=512", "--set", "env.max_episode_frames=20"]);
        command.args(["--set", "replay.placement=host", "--run-dir"]).arg(&folder);
        if config.starts_with("follower") {
            let (found, frames) = search();
            command.arg("--starts").arg(found).args(["--frames", &(frames + 6400).to_string()]);
        }
        let replays = counts(&succeed_on_gpu(&mut command), ": launches");
        assert!(replays.iter().filter(|&&count| count >= 5).count() >= 2, "{config}: {replays:?}");
    });
}

/// The emulators hand their frames to a replay on the GPU before the route is drawn on them.
#[test]
#[ignore = "tests/on-mock-gpu runs it"]
fn a_guided_agent_learns_the_same_wherever_its_replay_is() {
    let [on_device, on_host] = ["device", "host"].map(|placement| {
        let ((_guard, folder), (found, frames)) = (place(), search());
        let mut command = train("fast", &folder, frames + 1100);
        command.arg("--starts").arg(found).args(["--set=starts.guided=true", "--set=starts.share=0.5"]);
        succeed_on_gpu(command.arg(format!("--set=replay.placement={placement}")));
        srex_runs::WeightsFile::read(&folder).unwrap().arrays
    });
    assert!(on_device == on_host);
}

#[test]
#[ignore = "tests/on-mock-gpu runs it"]
fn a_run_moves_between_devices_and_is_evaluated() {
    let (guard, folder) = place();
    succeed_on_gpu(train("fast", &folder, 1100).args(["--set", "replay.placement=host"]));
    succeed(train("fast", &folder, 1300).args(["--device", "cpu"]));
    // A card with no bf16.
    succeed_on_gpu(train("fast", &folder, 1800).env("MOCK_CUDA_CAPABILITY", "75"));
    let video = guard.path().join("play.gif");
    let mut eval = srex_on_mock();
    eval.arg("eval").arg(&folder).args(["--episodes", "2", "--json", "--video"]).arg(&video);
    let result: Value = serde_json::from_str(&succeed_on_gpu(&mut eval).stdout).unwrap();
    assert!(result["mean"].is_number() && fs::read(video).unwrap().starts_with(b"GIF"), "{result}");
}

#[test]
#[ignore = "tests/on-mock-gpu runs it"]
fn the_default_run_fits_ten_gigabytes_in_few_nodes_with_one_wait_to_a_tick() {
    let (guard, folder) = place();
    let trace = guard.path().join("trace");
    // The default's sizes, with episodes that end soon so that updates begin, and no arithmetic.
    let mut command = srex_on_mock();
    command.args(["train", "--frames", "19200", "--set", "actor.warmup_steps=1280"]);
    command.args(["--set", "env.max_episode_frames=40", "--run-dir"]).arg(folder);
    command.envs([("MOCK_CUDA_MIB", "10000"), ("MOCK_CUDA_COMPUTE", "0"), ("MOCK_CUDA_CHECK", "0")]);
    let outcome = succeed_on_gpu(command.env("MOCK_CUDA_TRACE", &trace));
    assert!(!outcome.stderr.contains("in the host's memory"), "{outcome:?}");
    assert!(counts(&outcome, "most MiB allocated on the device")[0] > 7000);
    let nodes = counts(&outcome, ": nodes");
    assert!(nodes.len() == 2 && nodes.iter().all(|&count| count <= 110), "{nodes:?}");

    // A tick replays one graph for its decisions and one for each of its 4 updates.
    let trace = fs::read_to_string(trace).unwrap();
    let is_replay = |line: &&str| line.starts_with("direct") && line.contains("\tgraph ");
    let lines: Vec<&str> = trace.lines().rev().skip_while(|line| !is_replay(line)).collect();
    let start = lines.iter().enumerate().filter(|(_, line)| is_replay(line)).nth(20 * 5).unwrap().0;
    assert_eq!(lines[..start].iter().filter(|line| line.starts_with("wait\t")).count(), 20);
}

#[test]
#[ignore = "tests/on-mock-gpu runs it"]
fn float32_products_stay_float32_whatever_the_environment_says() {
    let (guard, folder) = place();
    let trace = guard.path().join("trace");
    let mut command = train("fast", &folder, 500);
    command.args(["--set", "learner.precision=float32"]).env("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", "1");
    succeed_on_gpu(command.env("MOCK_CUDA_TRACE", &trace).env("MOCK_CUDA_COMPUTE", "0"));
    let trace = fs::read_to_string(trace).unwrap();
    assert!(trace.contains("sgemm") && !trace.contains("TF32"));
}

#[test]
#[ignore = "tests/on-mock-gpu runs it"]
fn the_pinned_cublas_gets_one_stream_on_the_cards_where_several_go_wrong() {
    [("100", None, false), ("100", Some("130101"), true), ("120", None, true)].into_par_iter().for_each(|case| {
        let ((capability, cublas, parallel), (_guard, folder)) = (case, place());
        let mut command = train("fast", &folder, 1100);
        command.args(["--set", "learner.fused=false"]).envs(cublas.map(|version| ("MOCK_CUDA_CUBLAS", version)));
        let outcome = succeed_on_gpu(command.envs([("MOCK_CUDA_CAPABILITY", capability), ("MOCK_CUDA_COMPUTE", "0")]));
        // On one stream, each node of a graph comes after all the others before it.
        let (nodes, chains) = (counts(&outcome, ": nodes"), counts(&outcome, ": longest chain"));
        assert!(nodes.len() == 2 && (chains != nodes) == parallel, "{case:?}: {nodes:?}, {chains:?}");
    });
}
