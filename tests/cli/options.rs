//! `srex options`.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{self, refuse, srex, succeed};
use crate::training::Running;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/options-1.safetensors");

/// A small search from RAM, run in `folder`.
fn ram(folder: &Path, game: &str) -> Command {
    let mut command = srex();
    command.current_dir(folder).args(["options", "ram", "--game", game, "--transitions", "2k"]);
    command
}

fn replay(options: impl AsRef<Path>, video: &Path) -> Command {
    let mut command = srex();
    command.args(["options", "replay"]).arg(options.as_ref()).arg("--video").arg(video);
    command
}

fn options(found: &Value) -> &[Value] {
    found["options"].as_array().unwrap()
}

fn replaced(bytes: &[u8], from: &[u8], to: &[u8]) -> Vec<u8> {
    let at = bytes.windows(from.len()).position(|window| window == from).unwrap();
    [&bytes[..at], to, &bytes[at + from.len()..]].concat()
}

/// The gallery in `out`, which must have a card or a mention for each option and nothing to fetch.
fn gallery(out: &Path, found: &Value) -> String {
    let page = fs::read_to_string(out.join("gallery.html")).unwrap();
    let twins = page.split("The same actions: ").skip(1).map(|rest| rest.split('<').next().unwrap().split(',').count());
    assert_eq!(page.matches("<article").count() + twins.sum::<usize>(), options(found).len());
    assert_eq!(page.matches("src=\"").count(), page.matches("src=\"data:image/png;base64,").count());
    assert!(!page.contains("http:") && !page.contains("https:") && !page.contains("<script"));
    page
}

#[test]
fn options_from_ram_are_ranked_shown_and_replayed() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("été 1");
    let mut search = ram(folder.path(), "MsPacman");
    let found = harness::json(search.args(["--walks", "2", "--walk-frames", "300", "--out"]).arg(&out));
    assert_eq!(options(&found).len() as u64, 2 * found["rank"].as_u64().unwrap());
    assert!(found["places"].as_u64().unwrap() >= 3, "{}", found["places"]);
    assert_eq!(found["coverage"]["with_options"].as_array().unwrap().len(), 2);

    let best = &options(&found)[0];
    assert!(best["beyond_walk"].as_f64() > Some(10.0) && best["score"].as_i64() > Some(0), "{best}");
    assert!(options(&found).iter().all(|option| option["beyond_walk"].as_f64() <= best["beyond_walk"].as_f64()));
    assert!(gallery(&out, &found).contains("A heat map of positions"));

    let video = folder.path().join("best.gif");
    let played = harness::json(&mut replay(&out, &video));
    assert_eq!(
        ["index", "frames", "score"].map(|key| &played[key]),
        ["index", "frames", "score"].map(|key| &best[key])
    );
    assert!(fs::read(video).unwrap().starts_with(b"GIF89a"));

    let saved = fs::read(out.join("options.safetensors")).unwrap();
    refuse(&mut search, &["options.safetensors is there already", "--out"]);
    assert_eq!(fs::read(out.join("options.safetensors")).unwrap(), saved);
}

#[test]
fn a_game_without_positions_takes_a_users_starts_and_the_legacy_reading() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("mine.starts"), "\u{feff}# Wait, or serve\r\n0 0\r\n\r\n1, 3, 3\r\n").unwrap();
    let mut search = ram(folder.path(), "breakout");
    search.args("--legacy --options 40 --trial-frames 30 --finalists 1 --starts mine.starts --start 1".split(' '));
    let found = harness::json(&mut search);
    assert_eq!((&found["places"], &found["coverage"]), (&Value::Null, &Value::Null));
    let [first, second, ..] = options(&found) else { panic!("{found}") };
    assert!(first["finalist"] == true && first["frames"].as_u64() > Some(30) && first["reach"].as_f64() > Some(0.0));
    assert_eq!([&second["frames"], &second["end"]], [&json!(30), &json!("cut off")]);

    let out = folder.path().join("checkpoints/options-breakout-ram-legacy-1");
    assert!(gallery(&out, &found).contains("in feature space"));
    let played = harness::json(replay(&out, &out.join("2.gif")).args(["--option", &second["index"].to_string()]));
    assert_eq!(played["frames"], 30);
}

#[test]
fn a_few_options_from_ram_are_the_smoothest_and_keep_their_numbers() {
    let folder = tempfile::tempdir().unwrap();
    let search = |count: &str| {
        let small = ["--walks", "0", "--trial-frames", "30", "--options", count, "--out", count];
        harness::json(ram(folder.path(), "freeway").args(small))
    };
    let (few, more) = (search("4"), search("12"));
    let all = 2 * few["rank"].as_u64().unwrap();
    let mut numbers: Vec<u64> = options(&few).iter().map(|option| option["index"].as_u64().unwrap()).collect();
    numbers.sort();
    assert_eq!(numbers, Vec::from_iter(all - 4..all));
    let (out, video) = (folder.path().join("4"), folder.path().join("option.gif"));
    for option in options(&few) {
        let same = options(&more).iter().find(|other| other["index"] == option["index"]).unwrap();
        assert_eq!([&same["frames"], &same["position"]], [&option["frames"], &option["position"]]);
        let played = harness::json(replay(&out, &video).args(["--option", &option["index"].to_string()]));
        assert_eq!(played["frames"], option["frames"]);
    }
    assert!(gallery(&out, &few).contains(&format!("Option {}<", options(&few)[0]["index"])));
    refuse(replay(&out, &video).args(["--option", "0"]), &[&format!("has {} to {}", all - 4, all - 1)]);
}

#[test]
fn a_handful_of_changes_is_enough_for_a_gallery() {
    let folder = tempfile::tempdir().unwrap();
    let search = "options ram --game montezuma_revenge --transitions 20 --walks 0 --trial-frames 10 --out found";
    let found = harness::json(srex().current_dir(&folder).args(search.split(' ')));
    assert_eq!(options(&found).len() as u64, 2 * found["rank"].as_u64().unwrap());
    gallery(&folder.path().join("found"), &found);
}

/// A search from pixels, run in `folder`, with few samples and short trials.
fn pixels(folder: &Path, arguments: &str) -> Command {
    let mut command = srex();
    let small = "options pixels --device cpu --samples 300 --options 6 --trial-frames 30 --walks 1 --walk-frames 50";
    command.current_dir(folder).args(small.split(' ')).args(arguments.split(' '));
    command
}

const NARROW: &str = "--set network.channels=8 --set network.features=16 --set learner.batch=8 --set actor.envs=2";

#[test]
fn options_from_pixels_are_learned_and_found_again_from_the_weights() {
    let folder = tempfile::tempdir().unwrap();
    let search = |arguments: &str| pixels(folder.path(), arguments);
    let learn = format!("--game ms_pacman --transitions 200 --passes 2 {NARROW}");
    refuse(&mut search(&format!("--game ms_pacman --transitions 7 {NARROW} --out learned")), &["a batch of 8"]);
    let found = harness::json(&mut search(&format!("{learn} --out learned")));
    let out = folder.path().join("learned");
    assert!(options(&found).len() == 6 && options(&found).iter().any(|option| option["frames"] != 0), "{found}");
    assert_eq!(gallery(&out, &found).matches("The predicted frame").count(), 6);
    assert_eq!(harness::json(&mut replay(&out, &out.join("best.gif")))["frames"], options(&found)[0]["frames"]);
    let events = fs::read(out.join("events.out.tfevents.0000000001.srex")).unwrap();
    let tags = ["loss/sr", "loss/recons", "frames/predicted_and_true"]
        .map(|tag| String::from_utf8_lossy(&events).matches(tag).count());
    assert_eq!(tags, [2, 2, 1]);

    let again = harness::json(&mut search("--weights learned --set actor.envs=2 --out again"));
    assert_eq!(again["options"], found["options"]);
    refuse(&mut search("--weights learned --game pong"), &["are of ms_pacman, not pong"]);
    refuse(&mut search("--weights learned --set network.features=8"), &["network.features would have no effect"]);

    let weights = fs::read(out.join("weights.safetensors")).unwrap();
    for (bytes, cause) in [
        (weights[..weights.len() / 2].to_vec(), "damaged"),
        (fs::read(FIXTURE).unwrap(), "is not a weights file"),
        (replaced(&weights, b"features = 16", b"features = 24"), "has the shape"),
        (replaced(&weights, b"sr_weight = 16.0", b"sr_weight =  0.0"), "no successor features"),
    ] {
        fs::write(folder.path().join("bad.safetensors"), bytes).unwrap();
        refuse(&mut search("--weights bad.safetensors"), &["bad.safetensors", cause]);
    }
    refuse(&mut search("--weights missing"), &["cannot read", "missing"]);
    assert!(!folder.path().join("checkpoints").exists());

    // A run's folder has weights and events, and learning must replace neither.
    for file in ["options.safetensors", "gallery.html", "weights.safetensors"] {
        fs::remove_file(out.join(file)).unwrap();
    }
    refuse(&mut search(&format!("{learn} --out learned")), &["events.out.tfevents", "is there already"]);
}

#[test]
fn a_signal_saves_what_has_been_learned_from_pixels() {
    let folder = tempfile::tempdir().unwrap();
    let learn = format!("--game ms_pacman --transitions 40 --passes 10k {NARROW} --out learned");
    let mut running = Running::start(&mut pixels(folder.path(), &learn));
    running.until(|_| folder.path().join("learned/events.out.tfevents.0000000001.srex").exists());
    assert_eq!(running.end_with("USR2"), Some(75));
    succeed(&mut pixels(folder.path(), "--weights learned --set actor.envs=2 --out learned"));
}

#[test]
fn options_are_found_in_the_weights_of_a_training_run() {
    let folder = tempfile::tempdir().unwrap();
    let train = format!("train --config smoke --game freeway --device cpu --frames 400 --run-dir run {NARROW}");
    succeed(srex().current_dir(&folder).args(train.split(' ')));
    let found = harness::json(&mut pixels(folder.path(), "--weights run --set actor.envs=2 --out run"));
    assert_eq!((&found["game"], options(&found).len()), (&json!("freeway"), 6));
}

#[test]
fn bad_start_states_are_refused_before_anything_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let search = || ram(folder.path(), "breakout");
    for (text, cause) in [
        ("0 1\n2 18\n".to_owned(), "line 2: \"18\" is not an action"),
        (String::new(), "no start state"),
        ("1 ".repeat(3000), "the game is over after"),
        ("0 ".repeat(1_000_001), "larger than the limit"),
    ] {
        fs::write(folder.path().join("bad.starts"), text).unwrap();
        refuse(search().args(["--starts", "bad.starts"]), &["bad.starts", cause]);
    }
    refuse(search().args(["--starts", "missing.starts"]), &["cannot read", "missing.starts"]);
    assert_eq!(refuse(search().args(["--start", "1"]), &["the last start state is number 0"]).status, Some(2));
    refuse(search().args(["--out", "bad.starts"]), &["cannot write to the folder bad.starts"]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn options_of_format_1_replay() {
    let folder = tempfile::tempdir().unwrap();
    let text = succeed(&mut replay(FIXTURE, &folder.path().join("best.gif")));
    assert_eq!(text, "Option 0 played 300 frames of Ms. Pac-Man and scored 90.\n");
}

#[test]
fn a_bad_options_file_is_refused_and_the_video_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (file, video) = (folder.path().join("bad.safetensors"), folder.path().join("kept.gif"));
    fs::write(&video, "kept").unwrap();
    let good = fs::read(FIXTURE).unwrap();
    let changed = |from: &[u8], to: &[u8]| replaced(&good, from, to);
    for (bytes, cause) in [
        (Vec::new(), "is not an options file"),
        (good[..good.len() - 1].to_vec(), "cut short"),
        (changed(b"srex_options_format", b"some_others__format"), "holds tensors, but no options"),
        (changed(b"format\":\"1", b"format\":\"2"), "Upgrade srex"),
        (changed(b"\"ranking\"", b"\"ranting\""), "no I64 tensor called ranking"),
        (changed(b"decision\":\"5", b"decision\":\"0"), "frames_per_decision"),
        (changed(b"decision\":\"5", b"decision\":\"4"), "do not lead to the RAM saved with them"),
        ([&good[..good.len() - 1], &[18]].concat(), "18 is not an action"),
    ] {
        fs::write(&file, bytes).unwrap();
        refuse(&mut replay(&file, &video), &["bad.safetensors", cause]);
    }
    refuse(&mut replay(folder.path(), &video), &["cannot read", "options.safetensors"]);
    refuse(replay(FIXTURE, &video).args(["--option", "4"]), &["there is no option 4", "0 to 3"]);
    refuse(&mut replay(FIXTURE, &video.with_extension("avi")), &["ends in .gif"]);
    assert_eq!((fs::read(&video).unwrap(), fs::read_dir(&folder).unwrap().count()), (b"kept".to_vec(), 2));
}

#[test]
#[ignore = "needs chromium"]
fn chromium_shows_the_gallery_with_nothing_beside_it() {
    let folder = tempfile::tempdir().unwrap();
    succeed(ram(folder.path(), "freeway").args(["--options", "4", "--walks", "1", "--out", "out"]));
    for page in crate::browser::show(&folder.path().join("out/gallery.html")) {
        assert!(page.figures > 3 && page.text.contains("Options, best first"), "{page:?}");
    }
}

#[test]
fn the_gallery_of_a_run_with_eigenoptions_plays_its_own_options() {
    let folder = tempfile::tempdir().unwrap();
    let in_folder = |words: &str| {
        let mut command = srex();
        command.current_dir(&folder).args(words.split(' '));
        command
    };
    succeed(&mut in_folder("train --config cpu+mmc+eigenoptions+smoke --game freeway --run-dir run"));
    // With no weights into their values, the first option always prefers UP, and the others terminate at once.
    let mut weights = srex_runs::WeightsFile::read(&folder.path().join("run")).unwrap();
    weights.arrays.get_mut("eigenoptions.q.weight").unwrap().1.fill(0.0);
    let biases = &mut weights.arrays.get_mut("eigenoptions.q.bias").unwrap().1;
    biases.fill(-1.0);
    biases[1 + 2] = 5.0;
    weights.write(&folder.path().join("up.safetensors")).unwrap();

    let found =
        harness::json(&mut in_folder("options pixels --weights up.safetensors --samples 500 --walks 0 --out out"));
    let frames: Vec<_> = options(&found).iter().map(|option| option["frames"].as_u64().unwrap()).collect();
    assert_eq!((&found["source"], frames), (&json!("training"), [vec![300], vec![0; 31]].concat()));
    assert!(options(&found)[0]["index"] == 0 && options(&found)[0]["beyond_walk"].as_f64() > Some(20.0), "{found}");
    assert_eq!(gallery(&folder.path().join("out"), &found).matches("An eigenvector by position").count(), 16);
    assert_eq!(harness::json(&mut replay(folder.path().join("out"), &folder.path().join("up.gif")))["frames"], 300);
}
