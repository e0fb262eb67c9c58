//! `srex search`: stopping and continuing, its folder, and its place in a report.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::harness::{json, refuse, run, srex, succeed};
use crate::training::{boards, files, place, repository, tiny};

fn search(out: &Path, flags: &str) -> Command {
    let mut command = srex();
    command.args(["search", "--out"]).arg(out).args(flags.split_whitespace());
    command
}

fn without_clock(mut result: Value) -> Value {
    result["seconds"].take();
    result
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
    let products = |folder: &Path| {
        let is_timed = |name: &str| ["events", "checkpoint", "search.json"].iter().any(|it| name.starts_with(it));
        let named =
            files(folder).into_iter().map(|(path, bytes)| (path.strip_prefix(folder).unwrap().to_owned(), bytes));
        Vec::from_iter(named.filter(|(name, _)| !is_timed(name.to_str().unwrap())))
    };
    assert!(products(&out) == products(&whole));
    for name in ["best.json", "best.gif", "best.safetensors", "map.svg", "states/00000.state"] {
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

    let mut bytes = before[&out.join("checkpoint.zst")].clone();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(out.join("checkpoint.zst"), bytes).unwrap();
    refuse(&mut search(&out, "--frames 20k"), &["checkpoint.zst is damaged"]);
    assert_eq!(fs::read(out.join("best.json")).unwrap(), before[&out.join("best.json")]);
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
