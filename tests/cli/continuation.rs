//! A run that is stopped, killed or extended ends as an unbroken one does.

use std::fs;
use std::path::Path;
use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_runs::WeightsFile;

use crate::harness::{json, refuse, run, srex, succeed};
use crate::training::*;

const ENDLESS: &str = "frames=1M";

/// Finishes `broken` a little further on, and compares it with a run that gets there in one go.
pub fn assert_ends_as_if_unbroken(broken: &Path, sets: &[&str]) {
    let ((_guard, whole), budget) = (place(), format!("frames={}", reached(broken) + 1100));
    let sets = [sets, &[&budget]].concat();
    succeed(&mut tiny(broken, &sets));
    succeed(&mut tiny(&whole, &sets));
    for file in ["config.toml", "weights.safetensors", "positions.csv", "rooms.csv", "rooms/1.png"] {
        // Only Montezuma's Revenge has rooms.
        let is_expected =
            !sets.iter().any(|set| set.starts_with("game=")) || ["config.toml", "weights.safetensors"].contains(&file);
        let [found, right] = [broken, &whole].map(|run| fs::read(run.join(file)).ok());
        assert!(found == right && found.is_some() == is_expected, "{file} differs");
    }
    assert!(episodes(&whole).len() > 4);
    assert_eq!(episodes(broken), episodes(&whole));
    let mut boards = boards(&[broken, &whole]);
    for board in &mut boards {
        board["scalars"].as_object_mut().unwrap().remove("speed/frames_per_second").unwrap();
    }
    assert_eq!((&boards[0]["scalars"], &boards[0]["images"]), (&boards[1]["scalars"], &boards[1]["images"]));
}

fn is_saving(run: &Path) -> bool {
    let entries = fs::read_dir(run.join("checkpoints")).into_iter().flatten().flatten();
    entries.into_iter().any(|entry| entry.path().extension().is_some_and(|extension| extension == "partial"))
}

#[test]
fn kills_at_seeded_moments_and_in_the_middle_of_saves_change_nothing() {
    let ((_guard, broken), mut rng) = (place(), Xoshiro256PlusPlus::seed_from_u64(4));
    let start = || Running::start(&mut tiny(&broken, &[ENDLESS]));
    // Before there is any checkpoint.
    start().until(|_| broken.join("episodes.csv").exists());
    for round in 0..6 {
        let (before, mut running) = (reached(&broken), start());
        running.until(|_| reached(&broken) > before);
        if round % 2 == 0 {
            std::thread::sleep(Duration::from_millis(rng.random_range(0..150)));
        } else {
            running.until(|running| {
                let caught = is_saving(&broken) && (running.signal("STOP"), is_saving(&broken)).1;
                if !caught && !is_saving(&broken) {
                    running.signal("CONT");
                }
                caught
            });
        }
        assert_eq!(running.end_with("KILL"), None);
    }
    assert_ends_as_if_unbroken(&broken, &[]);
}

#[test]
fn signals_and_the_time_limit_save_and_change_nothing() {
    let ((_guard, broken), agent) = (place(), ["bonus.kind=rnd"]);
    let command = |more: &[&str]| tiny(&broken, &[&agent, &[ENDLESS, "checkpoint.every_frames=0"][..], more].concat());
    // This stops in the warm-up.
    let outcome = run(command(&[]).args(["--time-limit", "0s"]));
    assert!(outcome.status == Some(75) && outcome.stderr.contains("To continue: srex train --run-dir"), "{outcome:?}");
    for (signal, other_means) in [
        ("INT", "actor.threads=1"),
        ("TERM", "actor.threads=3"),
        ("USR1", "env.core=stock"),
        ("USR2", "replay.placement=host"),
        ("XCPU", "checkpoint.keep=2"),
    ] {
        let (rows, before) = (episodes(&broken).len(), reached(&broken));
        let mut running = Running::start(&mut command(&[other_means]));
        running.until(|_| fs::read_to_string(broken.join("episodes.csv")).unwrap().matches('\n').count() > rows);
        assert_eq!(running.end_with(signal), Some(75));
        assert!(reached(&broken) > before);
    }
    assert_ends_as_if_unbroken(&broken, &agent);
}

#[test]
fn a_closed_terminal_saves_the_run_except_under_nohup() {
    for (wrapper, goes_on) in [(&["env", "--default-signal=HUP"][..], false), (&["nohup"], true)] {
        let (_guard, folder) = place();
        let mut running = Running::start(&mut through(wrapper, &tiny(&folder, &[ENDLESS])));
        running.until(|_| reached(&folder) > 0);
        if goes_on {
            running.signal("HUP");
            let further = reached(&folder) + 1200;
            running.until(|_| reached(&folder) > further);
        }
        assert_eq!(running.end_with(if goes_on { "TERM" } else { "HUP" }), Some(75));
    }
}

#[test]
fn a_finished_run_is_left_alone_until_it_is_extended() {
    let (_guard, folder) = place();
    succeed(&mut tiny(&folder, &["frames=900", "seed=5"]));
    let before = files(&folder);
    assert!(succeed(&mut tiny(&folder, &["frames=900", "seed=5"])).contains("already finished"));
    for (set, words) in
        [("seed=6", "seed = 5, not 6"), ("bonus.beta=0.05", "bonus.beta = 0.025, not 0.05"), ("game=pong", "game")]
    {
        assert_eq!(refuse(&mut tiny(&folder, &["seed=5", set]), &[words]).status, Some(2));
    }
    assert!(files(&folder) == before);

    // The checkpoint says what the run is, whatever becomes of the files beside it.
    let (config, weights) = (folder.join("config.toml"), folder.join("weights.safetensors"));
    let again = || {
        let mut command = srex();
        command.args(["train", "--device", "cpu", "--run-dir"]).arg(&folder);
        command
    };
    fs::write(&config, fs::read_to_string(&config).unwrap().replace("seed = 5", "seed = 7")).unwrap();
    refuse(&mut again(), &["seed = 5, not 7"]);
    fs::write(&config, "seed = ").and_then(|()| fs::remove_file(&weights)).unwrap();
    assert!(succeed(&mut again()).contains("already finished") && fs::read(&weights).unwrap() == before[&weights]);

    let outcome = run(again().args(["--frames", "1M", "--time-limit", "0"]));
    assert!(outcome.status == Some(75) && outcome.stderr.contains("frames changes from 900 to 1000000"), "{outcome:?}");
    assert!(succeed(again().args(["--frames", "900"])).contains("at 920 frames, past the 900 asked for"));
    succeed(again().args(["--frames", "1.2k"]));
    assert_eq!(reached(&folder), 1200);
    assert_ends_as_if_unbroken(&folder, &["seed=5"]);
}

#[test]
fn runs_of_formats_1_and_2_are_evaluated_and_continued() {
    assert_is_evaluated_and_continued("tests/fixtures/run-1", "1,\n");
    assert_is_evaluated_and_continued("tests/fixtures/run-2", "1,0\n");
}

fn copy_of(fixture: &Path) -> (tempfile::TempDir, std::path::PathBuf) {
    let (guard, copy) = place();
    for (path, bytes) in files(fixture) {
        let path = copy.join(path.strip_prefix(fixture).unwrap());
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, bytes)).unwrap();
    }
    (guard, copy)
}

/// Its last episode, which scored 180, has set the record and is the best.
#[test]
fn a_run_of_format_3_keeps_its_best_episodes() {
    let (_guard, copy) = copy_of(&repository("tests/fixtures/run-3-best"));
    succeed(srex().args(["train", "--device", "cpu", "--frames", "4400", "--run-dir"]).arg(&copy));
    let best = boards(&[&copy])[0]["scalars"]["replay/best_score"].take();
    assert_eq!(best.as_array().unwrap().last().unwrap().clone(), serde_json::json!([4400, 180.0]));
}

fn assert_is_evaluated_and_continued(fixture: &str, first_room: &str) {
    let fixture = repository(fixture);
    let ((_guard, copy), (_other_guard, fresh)) = (copy_of(&fixture), place());
    assert_eq!(json(srex().arg("eval").arg(&copy).args(["--episodes", "1"]))["trained_frames"], 1100);

    // The fixture plays at random, so its games do not depend on the rounding of the CPU that made it.
    let train = |run: &Path| {
        let mut command = srex();
        command.args(["train", "--device", "cpu", "--frames", "2200", "--config"]).arg(fixture.join("config.toml"));
        run_and_read(command.arg("--run-dir").arg(run), run)
    };
    let ((continued, said), (whole, _)) = (train(&copy), train(&fresh));
    assert!(said.contains("Continuing from the checkpoint at 1100 frames"), "{said}");
    assert_eq!(fs::read(copy.join("positions.csv")).unwrap(), fs::read(fresh.join("positions.csv")).unwrap());
    let rooms = [&copy, &fresh].map(|run| fs::read_to_string(run.join("rooms.csv")).unwrap());
    assert_eq!(rooms, [format!("room,frames\n{first_room}"), "room,frames\n1,0\n".to_owned()]);
    assert!(copy.join("rooms/1.png").exists());
    assert!(episodes(&copy).len() == 9 && !said.contains("changed by another program"), "{said}");
    for ((name, (_, found)), (_, right)) in continued.arrays.iter().zip(whole.arrays.values()) {
        assert!(found.iter().zip(right).all(|(found, right)| (found - right).abs() < 1e-4), "{name}");
    }
}

fn run_and_read(command: &mut std::process::Command, folder: &Path) -> (WeightsFile, String) {
    let outcome = run(command);
    assert_eq!(outcome.status, Some(0), "{outcome:?}");
    (WeightsFile::read(folder).unwrap(), outcome.stderr)
}
