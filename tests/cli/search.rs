//! `srex search`: stopping and continuing, its folder, and its place in a report.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::harness::{json, refuse, run, srex, succeed};
use crate::training::{boards, files, place, repository, through, tiny};

fn search(out: &Path, flags: &str) -> Command {
    let mut command = srex();
    command.args(["search", "--out"]).arg(out).args(flags.split_whitespace());
    command
}

fn without_clock(mut result: Value) -> Value {
    result["seconds"].take();
    result
}

/// The files that do not depend on the clock, by their names in the folder.
fn products(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let is_timed = |name: &str| ["events", "checkpoint", "search.json"].iter().any(|it| name.starts_with(it));
    let named = files(folder).into_iter().map(|(path, bytes)| (path.strip_prefix(folder).unwrap().to_owned(), bytes));
    named.filter(|(name, _)| !is_timed(name.to_str().unwrap())).collect()
}

/// The command, in which writing a file of more than so many blocks of 512 bytes fails as on a full disk.
fn with_file_limit(blocks: u32, command: &Command) -> Command {
    through(&["sh", "-c", &format!(r#"ulimit -f {blocks}; exec "$0" "$@""#)], command)
}

#[test]
fn a_search_that_is_stopped_and_extended_is_the_unbroken_one() {
    let (home, out) = place();
    let (whole, flags) = (home.path().join("whole"), "--game PrivateEye --seed 3 --frames 40k");
    let unbroken = without_clock(json(&mut search(&whole, &format!("{flags} --threads 1"))));
    assert!(unbroken["score"].as_i64() > Some(0) && unbroken["rooms"].as_u64() > Some(1), "{unbroken}");

    assert_eq!(run(search(&out, flags).args(["--time-limit", "0"])).status, Some(75));
    succeed(&mut search(&out, "--frames 20k --threads 2"));
    assert_eq!(without_clock(json(&mut search(&out, flags))), unbroken);
    assert!(products(&out) == products(&whole));
    for name in ["best.json", "route.csv", "best.gif", "best.safetensors", "map.svg", "states/00000.state"] {
        assert!(out.join(name).exists(), "{name}");
    }
    let scores = boards(&[&out])[0]["scalars"]["search/best_trajectory_score"].take();
    let last = scores.as_array().unwrap().last().unwrap();
    assert_eq!((&last[0], last[1].as_f64()), (&unbroken["frames"], unbroken["score"].as_f64()));
    assert_eq!(without_clock(json(&mut search(&out, ""))), unbroken);
}

#[test]
fn what_is_not_this_search_is_refused_and_left_alone() {
    let (home, out) = place();
    assert!(json(&mut search(&out, "--game pong --frames 1 --memory 500MB"))["rooms"].is_null());
    let before = files(&out);
    for flags in ["--game venture", "--seed 1", "--memory 1G"] {
        refuse(&mut search(&out, flags), &["started with --game pong --seed 0 --memory 500000000"]);
    }
    refuse(&mut search(&out, "--memory 100M"), &["--memory"]);
    refuse(&mut search(home.path(), ""), &["is not a search's folder"]);
    refuse(&mut tiny(&out, &[]), &["is not a run's folder"]);
    assert!(files(&out) == before);

    let other = home.path().join("other");
    succeed(&mut search(&other, "--game pong --frames 1 --memory 500MB --seed 1"));
    fs::copy(out.join("checkpoint.zst"), other.join("checkpoint.zst")).unwrap();
    let mixed = files(&other);
    for flags in ["", "--frames 20k"] {
        refuse(&mut search(&other, flags), &["checkpoint.zst is of a search with another game, seed or memory"]);
    }
    assert!(files(&other) == mixed);

    refuse(&mut with_file_limit(2, &search(&out, "--frames 20k")), &["checkpoint.zst", "disk or its quota is full"]);
    assert!(before.iter().all(|(path, bytes)| fs::read(path).unwrap() == *bytes));

    let mut bytes = before[&out.join("checkpoint.zst")].clone();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(out.join("checkpoint.zst"), bytes).unwrap();
    refuse(&mut search(&out, "--frames 20k"), &["checkpoint.zst is damaged"]);
    assert_eq!(fs::read(out.join("best.json")).unwrap(), before[&out.join("best.json")]);
}

#[test]
fn a_stopped_extension_leaves_one_trajectory_and_the_users_own_files() {
    let ((home, out), flags) = (place(), "--game alien --threads 1");
    let first = json(&mut search(&out, &format!("{flags} --frames 1")));
    let mine = ["states/7.state", "states/00007.state", "states/50000.state", "notes.tmp"];
    mine.iter().for_each(|name| fs::write(out.join(name), "mine").unwrap());
    succeed(&mut search(&out, ""));
    // What a start leaves that is killed while it writes the video.
    fs::create_dir(out.join("best.gif.partial")).unwrap();
    fs::write(out.join("best.gif.partial/.tmp123456"), "GIF").unwrap();
    for _ in 0..2 {
        assert_eq!(run(&mut search(&out, "--frames 1M --time-limit 0")).status, Some(75));
    }

    let stopped: Value = serde_json::from_slice(&fs::read(out.join("search.json")).unwrap()).unwrap();
    assert!(stopped["score"].as_i64() > first["score"].as_i64(), "{stopped} after {first}");
    let whole = home.path().join("whole");
    succeed(&mut search(&whole, &format!("{flags} --frames {}", stopped["frames"])));
    let mut expected = products(&whole);
    expected.extend(mine.map(|name| (name.into(), b"mine".to_vec())));
    assert!(products(&out) == expected, "{:?}", products(&out).keys());
}

#[test]
fn only_the_pictures_of_its_own_rooms_are_replaced() {
    let (_home, out) = place();
    succeed(&mut search(&out, "--frames 5k"));
    ["rooms/7.png", "rooms/9.png"].iter().for_each(|name| fs::write(out.join(name), "picture").unwrap());
    // A start that was killed had reached room 9.
    fs::write(out.join("rooms.csv"), "room,frames\n1,0\n9,100\n").unwrap();
    succeed(&mut search(&out, ""));
    assert_eq!([1, 7, 9].map(|room| out.join(format!("rooms/{room}.png")).exists()), [true, true, false]);
}

#[test]
fn a_read_only_search_gives_its_result_and_cannot_be_extended() {
    let (home, out) = place();
    let result = json(&mut search(&out, "--game pong --frames 1"));
    // Root writes whatever the permissions, until it gives that up.
    let is_root = fs::metadata(&home).unwrap().uid() == 0;
    let wrapper: &[&str] = if is_root { &["setpriv", "--bounding-set=-dac_override"] } else { &["env"] };
    let before = files(&out);
    for forbid in [&["a-w"][..], &["-R", "a-w"]] {
        succeed(Command::new("chmod").args(forbid).arg(&out));
        assert_eq!(json(&mut through(wrapper, &search(&out, ""))), result);
        refuse(&mut through(wrapper, &search(&out, "--frames 20k")), &["cannot write", "Permission denied"]);
        succeed(Command::new("chmod").args(["-R", "u+w"]).arg(&out));
        assert!(files(&out) == before);
    }
}

#[test]
fn a_search_names_its_core() {
    let (_home, out) = place();
    let outcome = run(&mut search(&out, "--game journey_escape --frames 1"));
    assert!(outcome.status == Some(0) && outcome.stderr.contains("The emulators run on the fast core"), "{outcome:?}");
}

#[test]
fn a_search_of_format_1_goes_on() {
    let home = tempfile::tempdir().unwrap();
    for (path, bytes) in files(&repository("tests/fixtures/search-1")) {
        fs::write(home.path().join(path.file_name().unwrap()), bytes).unwrap();
    }
    let stored: Value = serde_json::from_slice(&fs::read(home.path().join("search.json")).unwrap()).unwrap();
    let later = json(&mut search(home.path(), "--frames 30k"));
    for key in ["frames", "score", "cells"] {
        assert!(later[key].as_u64() > stored[key].as_u64(), "{key}: {later} after {stored}");
    }
}

#[test]
fn a_report_keeps_a_search_apart_from_the_agents() {
    let (home, out) = place();
    let score = json(&mut search(&out, "--game private_eye --frames 20k"))["score"].take();
    succeed(&mut tiny(&home.path().join("agent"), &["game=private_eye", "frames=1100"]));
    let report = json(srex().arg("report").arg(home.path()).arg("--out").arg(home.path().join("report")));
    assert_eq!((&report["searches"][0]["score"], &report["searches"][0]["kind"]), (&score, &"trajectory".into()));
    assert!(report["rows"].as_array().unwrap().iter().all(|row| row["config"] == "smoke"));
    assert!(home.path().join("report/private_eye-search-map.pdf").exists());
    assert!(succeed(srex().arg("report").arg(&out)).contains("It does not compare with an agent's."));
}
