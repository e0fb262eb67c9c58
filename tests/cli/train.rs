//! `train`, `eval` and the commands around them, when all goes well; and what `eval` refuses.

use std::fs;
use std::path::Path;

use srex_runs::WeightsFile;

use crate::harness::{json, refuse, run, srex, succeed};
use crate::training::*;

fn eval(weights: &Path) -> std::process::Command {
    let mut command = srex();
    command.arg("eval").arg(weights).args(["--device", "cpu"]);
    command
}

#[test]
fn smoke_trains_the_full_network_for_tensorboard_and_safetensors() {
    let home = tempfile::tempdir().unwrap();
    let arguments = ["train", "--config", "smoke", "--set", "checkpoint.milestones=[2400]", "--set", "name=<b>*a*</b>"];
    succeed(srex().current_dir(&home).args(arguments));
    let folder = home.path().join("checkpoints/montezuma_revenge-_b__a___b_-seed0");
    let rows = episodes(&folder);
    assert_eq!(
        rows[0],
        "episode,frames,score,length,steps,cut_off,clipped_return,bonus_return,rooms,rooms_found,distinct_frames"
    );
    assert!(rows.len() == 9 && rows[8].starts_with("8,2000,0,250,50,1,0,") && rows[8].contains(",1,1,"), "{rows:?}");
    let distinct = |row: &String| row.rsplit(',').next().unwrap().parse::<u64>().unwrap();
    assert!(10 < distinct(&rows[1]) && distinct(&rows[1]) < distinct(&rows[8]) && distinct(&rows[8]) < 400, "{rows:?}");

    let board = boards(&[&folder]).remove(0);
    let mut tags: Vec<&str> = board["scalars"].as_object().unwrap().keys().map(String::as_str).collect();
    let manual = fs::read_to_string(repository("docs/training.md")).unwrap();
    assert!(tags.iter().all(|tag| manual.contains(&format!("`{tag}`"))), "{tags:?}");
    tags.sort();
    let expected = "actor/epsilon bonus/mean bonus/psi_norm episode/bonus_return episode/clipped_return \
        episode/distinct_frames episode/length episode/mean_score episode/rooms episode/rooms_found episode/score \
        gradient/norm loss/recons loss/sr loss/td speed/frames_per_second value/q";
    assert_eq!(tags.join(" "), expected);
    assert_eq!(board["scalars"]["episode/length"][7], serde_json::json!([2000, 250.0]));
    assert_eq!(board["images"]["frames/predicted_and_true"][0].as_array().unwrap()[..3], [1200, 168, 84]);
    assert_eq!(board["images"]["play/clip"][1].as_array().unwrap()[..3], [2400, 160, 210]);
    assert_eq!(board["images"]["play/visits"][1].as_array().unwrap()[..3], [2400, 160, 150]);
    assert!(board["texts"]["config"].as_str().unwrap().contains("\n    name = \"<b>*a*</b>\"\n"));

    let (weights, trace) = (folder.join("milestones/weights-2400.safetensors"), home.path().join("trace.safetensors"));
    let count: usize = WeightsFile::read(&weights).unwrap().arrays.values().map(|(_, values)| values.len()).sum();
    assert_eq!(count, 2 * 22_020_920);
    succeed(eval(&weights).args(["--episodes", "2", "--epsilon", "0.5", "--trace"]).arg(&trace));
    let shapes = python("tensor_shapes.py", &[&trace]);
    let expected = "{'action': ['int64', 50], 'bonus': ['float32', 50], 'final_lives': ['int32'], \
        'final_observation': ['uint8', 84, 84], 'final_ram': ['uint8', 128], 'lives': ['int32', 50], \
        'observation': ['uint8', 50, 84, 84], 'q': ['float32', 50, 18], 'ram': ['uint8', 50, 128], \
        'reward': ['float32', 50], 'room': ['uint8', 50], 'terminated': ['bool', 50], 'truncated': ['bool', 50], \
        'x': ['uint8', 50], 'y': ['uint8', 50]}\n";
    assert_eq!(shapes, expected);
}

#[test]
fn tensorboard_reads_every_point_up_to_a_signal() {
    let (_guard, folder) = place();
    let sets = ["frames=1M", "actor.envs=1", "log.every_frames=1", "checkpoint.every_frames=2500"];
    let mut running = Running::start(&mut tiny(&folder, &sets));
    running.until(|_| reached(&folder) > 0);
    assert_eq!(running.end_with("TERM"), Some(75));
    let points = boards(&[&folder])[0]["scalars"]["actor/epsilon"].as_array().unwrap().len() as u64;
    assert!(points >= 500 && points == reached(&folder) / 5, "{points}");
}

#[test]
fn files_as_people_save_them_give_the_same_run() {
    let ((guard, clean), (_guard, saved)) = (place(), place());
    let (config, rom) = (guard.path().join("mes réglages.toml"), guard.path().join("Freeway (1981) [!].a26"));
    fs::write(
        &config,
        "\u{feff}name = 'smoke'\r\nseed = 1k\r\n\r\n[bonus]\r\nbeta = 1 # β\r\n[actor]\r\nepsilon_steps = 1e3\r\n",
    )
    .unwrap();
    fs::copy(srex_atari::Rom::find(srex_atari::Game::parse("freeway").unwrap(), &[]).unwrap().path(), &rom).unwrap();
    succeed(tiny(&saved, &["frames=300"]).arg("--config").arg(&config).arg("--rom").arg(&rom));
    let sets = ["frames=300", "seed=1000", "bonus.beta=1.0", "actor.epsilon_steps=1000"];
    succeed(tiny(&clean, &sets).args(["--game", "Freeway"]));
    assert!(WeightsFile::read(&saved).unwrap() == WeightsFile::read(&clean).unwrap());
    assert_eq!(
        succeed(srex().arg("config").arg(clean.join("config.toml"))),
        fs::read_to_string(clean.join("config.toml")).unwrap()
    );
}

#[test]
fn evaluation_repeats_and_draws_a_video() {
    let ((guard, _), weights) = (place(), repository("tests/fixtures/run-1"));
    let play = |more: &[&str]| {
        let random_invaders = ["--epsilon", "1", "--set", "game=space_invaders", "--set", "env.max_episode_frames=1k"];
        json(eval(&weights).current_dir(&guard).args(random_invaders).args(more))
    };
    let (four, two) =
        (play(&["--episodes", "4"]), play(&["--episodes", "2", "--set", "actor.threads=1", "--video", "a b.gif"]));
    let scores: Vec<f64> = four["scores"].as_array().unwrap().iter().map(|score| score.as_f64().unwrap()).collect();
    assert_eq!(two["scores"].as_array().unwrap()[..], four["scores"].as_array().unwrap()[..2]);
    assert_ne!(play(&["--episodes", "4", "--seed", "1"])["scores"], four["scores"]);
    assert_eq!(
        (&four["game"], four["mean"].as_f64()),
        (&"space_invaders".into(), Some(scores.iter().sum::<f64>() / 4.0))
    );
    assert!(
        four["interval"][0].as_f64() < four["mean"].as_f64() && four["mean"].as_f64() < four["interval"][1].as_f64()
    );
    assert!(fs::read(guard.path().join("a b.gif")).unwrap().starts_with(b"GIF89a"));
}

#[test]
fn a_video_of_18000_frames_takes_under_100_mb_more() {
    let (guard, file) = place();
    // A policy that never moves plays Breakout up to the cap.
    let mut weights = WeightsFile::read(&repository("tests/fixtures/run-1")).unwrap();
    weights.arrays.get_mut("q.bias").unwrap().1[0] = 100.0;
    weights.write(&file).unwrap();
    let peak = |more: &[&Path]| -> u64 {
        let mut command = eval(&file);
        command.args(["--episodes", "1", "--epsilon", "0", "--set", "game=breakout"]).args(more);
        let words: Vec<&Path> = [command.get_program()].into_iter().chain(command.get_args()).map(Path::new).collect();
        python("peak_memory.py", &words).trim().parse().unwrap()
    };
    let video = guard.path().join("long.gif");
    let (short, long) =
        (peak(&["--set", "env.max_episode_frames=50"].map(Path::new)), peak(&[Path::new("--video"), &video]));
    assert!(video.exists() && long < short + 100_000_000, "{short} bytes without the video, and {long} with it");
}

#[test]
fn wrong_weights_are_refused_and_right_ones_never_overwritten() {
    let (guard, file) = place();
    let good = fs::read(repository("tests/fixtures/run-1/weights.safetensors")).unwrap();
    refuse(&mut eval(&file), &["cannot read the weights file", "l'été"]);
    refuse(&mut eval(guard.path()), &["has no weights.safetensors"]);
    for bytes in [&[], &b"PK\x03\x04 a checkpoint of PyTorch"[..], &good[..good.len() - 1]] {
        fs::write(&file, bytes).unwrap();
        refuse(&mut eval(&file), &["is not a safetensors file, or is damaged"]);
    }
    fs::write(&file, b"\x02\0\0\0\0\0\0\0{}").unwrap();
    refuse(&mut eval(&file), &["is not a weights file of srex"]);
    fs::write(&file, &good).unwrap();
    refuse(eval(&file).args(["--set", "network.features=64"]), &["features.weight has the shape"]);
    let (log, trace) = (guard.path().join("episodes.csv"), guard.path().join("trace"));
    fs::write(&log, "episode,frames").unwrap();
    for taken in [&file, &log] {
        refuse(eval(&file).arg("--trace").arg(taken), &["is not an earlier trace"]);
    }
    for _ in 0..2 {
        succeed(eval(&file).args(["--episodes", "1", "--trace"]).arg(&trace));
    }
    refuse(eval(&file).args(["--set", "seed=1"]), &["seed has no effect", "--seed"]);
    refuse(eval(&file).arg("--trace").arg(guard.path().join("no/trace")), &["there is no folder"]);
    refuse(eval(&file).args(["--epsilon", "1.5"]), &["between 0 and 1"]);
    assert!(fs::read(&file).unwrap() == good);
}

#[test]
fn a_long_run_on_the_cpu_says_what_to_expect() {
    let said = run(tiny(&place().1, &["frames=100M"]).args(["--time-limit", "0"])).stderr;
    assert!(said.contains("on the CPU") && said.contains("expected to take about"), "{said}");
}

#[test]
fn doctor_reports_what_it_found() {
    let said = succeed(srex().arg("doctor").env("CUDA_VISIBLE_DEVICES", ""));
    let has_avx2 = std::fs::read_to_string("/proc/cpuinfo").unwrap().contains(" avx2");
    for words in [
        "ok       libtorch  2.11.0",
        "104 of 104 games",
        if has_avx2 { "ok       emulator  the fast core\n" } else { "this CPU has no AVX2" },
        "note     GPU       CUDA_VISIBLE_DEVICES",
        "ok       learning",
    ] {
        assert!(said.contains(words), "{words:?} is not in: {said}");
    }
}

#[test]
fn benchmarks_print_their_figures() {
    let bench = |arguments: &[&str]| {
        let small = [
            "--config",
            "smoke",
            "--set",
            "network.channels=8",
            "--set",
            "network.features=8",
            "--set",
            "replay.capacity=300",
        ];
        json(srex().arg("bench").args(arguments).args(small))
    };
    let update = bench(&["update", "--batch", "3"]);
    assert!(update["batch"] == 3 && update["seconds_per_update"].as_f64() > Some(0.0));
    assert_eq!(bench(&["train", "--seconds", "0"])["frames"], 20);
    refuse(
        srex().args([
            "bench",
            "train",
            "--config",
            "smoke+mmc",
            "--set",
            "frames=20",
            "--set",
            "learner.update_every_steps=1G",
        ]),
        &["no update"],
    );
    let save = bench(&["save"]);
    assert!((1..300 * 7056 / 4).contains(&save["replay_bytes"].as_u64().unwrap()), "{save}");
}
