//! What `train` makes of its arguments, and stopping it before it has begun.

use std::fs::{self, File};
use std::process::Stdio;

use srex_atari::{Game, Rom};
use srex_config::Config;

use crate::harness::{refuse, run, srex, succeed};
use crate::training::*;

#[test]
fn a_rom_chooses_the_game_only_if_none_is_named() {
    let ((guard, folder), pong) = (place(), Rom::find(Game::parse("pong").unwrap(), &[]).unwrap());
    fs::write(guard.path().join("mine.toml"), "game = 'montezuma_revenge'").unwrap();
    let train = |arguments: &[&str]| {
        let mut command = tiny(&folder, &["frames=20"]);
        command.current_dir(&guard).arg("--rom").arg(pong.path()).args(arguments);
        command
    };
    for named in [["--game", "montezuma_revenge"], ["--set", "game=montezuma_revenge"], ["--config", "mine.toml"]] {
        refuse(&mut train(&named), &["is not the ROM of Montezuma's Revenge", "It is Pong"]);
        assert!(!folder.exists());
    }
    succeed(&mut train(&[]));
    assert!(fs::read_to_string(folder.join("config.toml")).unwrap().contains("game = \"pong\""));
    assert!(run(&mut train(&["--frames", "1M", "--time-limit", "0"])).stderr.contains("pong.bin"));
}

#[test]
fn a_gymnasium_id_brings_its_protocol() {
    let played = |sets: &[&str], arguments: &[&str]| {
        let (_guard, folder) = place();
        succeed(tiny(&folder, &[sets, &["frames=20", "replay.capacity=20k"]].concat()).args(arguments));
        let config = Config::from_toml(&fs::read_to_string(folder.join("config.toml")).unwrap()).unwrap();
        (config.name, config.env.frame_skip)
    };
    for played in [played(&[], &["--game", "ALE/Breakout-v5"]), played(&["game=ALE/Breakout-v5"], &[])] {
        assert_eq!(played, ("smoke+ale-v5".to_owned(), 4));
    }
    assert_eq!(played(&[], &["--game", "breakout"]), ("smoke".to_owned(), 5));
    let bench = run(srex().args(["bench", "env", "--game", "Pong-v4", "--envs", "1", "--seconds", "0"]));
    assert_eq!(bench.stderr.matches("Pong-v4 chooses the game only").count(), 1, "{bench:?}");
}

#[test]
fn without_a_run_dir_each_command_starts_a_new_run_and_says_so() {
    let home = tempfile::tempdir().unwrap();
    let arguments =
        "train --config smoke --device cpu --set network.channels=8 --set network.features=8 --time-limit 0";
    let [first, second] = [(); 2].map(|()| run(srex().current_dir(&home).args(arguments.split(' '))).stderr);
    let folder = "--run-dir checkpoints/montezuma_revenge-smoke-seed0";
    assert!(first.ends_with(&format!("To continue: srex train {folder}\n")) && !first.contains("new run"), "{first}");
    assert!(second.contains(&format!("This is a new run. To continue an earlier one, pass {folder}\n")), "{second}");
    assert!(succeed(srex().args(["train", "--help"])).contains("Without --run-dir, each command starts a new run"));
}

#[test]
fn a_stop_does_not_wait_for_thousands_of_emulators_to_load() {
    let (guard, folder) = place();
    let (log, many) = (guard.path().join("log"), ["actor.envs=4096", "replay.capacity=230k", "actor.threads=1"]);
    let child = tiny(&folder, &many).stdout(Stdio::null()).stderr(File::create(&log).unwrap()).spawn();
    let mut running = Running(child.unwrap());
    running.until(|_| fs::read_to_string(&log).unwrap().contains("Loading the emulators"));
    assert_eq!(running.end_with("TERM"), Some(75));
    assert!(fs::read_to_string(&log).unwrap().contains("Stopped by SIGTERM while starting"));
    for limit in ["0", "0.1"] {
        let outcome = run(tiny(&folder, &many).args(["--time-limit", limit]));
        assert!(outcome.status == Some(75) && outcome.stderr.contains("the time limit while starting"), "{outcome:?}");
    }
    assert!(!folder.exists());
}

#[test]
fn a_stop_does_not_wait_for_a_stage_that_cannot_be_interrupted() {
    // Nobody writes to this pipe, so reading the config from it never ends.
    let (guard, folder) = place();
    succeed(std::process::Command::new("mkfifo").arg(guard.path().join("pipe.toml")));
    let outcome = run(tiny(&folder, &[]).current_dir(&guard).args(["--config", "pipe.toml", "--time-limit", "0.1"]));
    assert!(outcome.status == Some(75) && outcome.stderr.contains("the time limit while starting"), "{outcome:?}");
}

#[test]
fn the_largest_integers_run_or_are_refused() {
    let (home, largest) = (tempfile::tempdir().unwrap(), [i64::MAX as u64, i64::MAX as u64 + 1, u64::MAX]);
    let entries = Config::default().entries().into_iter();
    let keys: Vec<String> = entries.filter(|(_, value)| value.is_integer()).map(|(key, _)| key).collect();
    let sets = |number| keys.iter().map(move |key| format!("{key}={number}"));
    let is_accepted = |set: &String| Config::default().with(std::slice::from_ref(set)).is_ok();
    assert_eq!(sets(largest[1]).chain(sets(largest[2])).find(is_accepted), None);
    let accepted: Vec<String> = sets(largest[0]).filter(is_accepted).collect();
    assert!(accepted.iter().any(|set| set.starts_with("seed=")));
    succeed(tiny(&place().1, &accepted.iter().map(String::as_str).collect::<Vec<_>>()).args(["--frames", "1100"]));

    let srex_with = |arguments: &str, number: u64| {
        let mut command = srex();
        command.current_dir(&home).args(arguments.split(' ')).arg(number.to_string());
        command
    };
    std::os::unix::fs::symlink(repository("tests/fixtures/run-1"), home.path().join("run")).unwrap();
    for arguments in ["train --seed", "options pixels --game pong --seed", "options pixels --weights run --seed"] {
        for number in &largest[1..] {
            assert_eq!(refuse(&mut srex_with(arguments, *number), &["seed", "9223372036854775807"]).status, Some(2));
        }
    }
    succeed(&mut srex_with("eval run --episodes 1 --seed", u64::MAX));
    succeed(&mut srex_with("options ram --game freeway --transitions 200 --options 2 --walks 0 --seed", u64::MAX));
}

#[test]
fn with_no_gpu_and_no_config_the_small_agent_trains_and_a_named_config_is_never_swapped() {
    let home = tempfile::tempdir().unwrap();
    let narrow = "--set network.channels=16 --set network.features=16 --set replay.capacity=20k --set actor.envs=2";
    for (arguments, name, is_chosen) in [
        ("--run-dir a", "cpu+sr-cells", true),
        ("--run-dir a", "cpu+sr-cells", false),
        ("--config sr", "fast+sr", false),
    ] {
        let mut command = srex();
        command.current_dir(&home).env("CUDA_VISIBLE_DEVICES", "").args(["train", "--time-limit", "0"]);
        let said = run(command.args(arguments.split(' ').chain(narrow.split(' ')))).stderr;
        assert!(said.contains(&format!("Training {name} on")) && said.contains("The emulators run on the"), "{said}");
        assert_eq!(said.contains("The full one, for a GPU, is --config fast"), is_chosen, "{said}");
    }
}
