//! Reports of small folders whose right answers are worked by hand.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use super::Report;
use crate::logs::{LoggedRun, Naming, find_logs};

const M: u64 = 1_000_000;

fn lookup(name: &str) -> anyhow::Result<String> {
    anyhow::ensure!(["freeway", "venture", "montezuma_revenge"].contains(&name), "no such game");
    Ok(name.to_owned())
}

/// Writes a run with an episode every 50,000 frames until `frames`. Its score is `base` plus the millions of frames
/// played, rounded up, so that at N million the last 100 episodes have the mean `base` + N − 2.
fn write_run(root: &TempDir, name: &str, config: &str, frames: u64, base: u64) {
    let folder = root.path().join(name);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("config.toml"), config.replace("; ", "\n")).unwrap();
    let row = |n: u64| format!("{n},{},{},50000\n", n * 50_000 - 7, base + n.div_ceil(20));
    let rows: String = (1..=frames / 50_000).map(row).collect();
    fs::write(folder.join("episodes.csv"), format!("episode,frames,score,length\n{rows}")).unwrap();
}

fn report(root: &Path) -> Report {
    let logs = find_logs(&[root.to_owned(), root.join(".")]).unwrap();
    Report::new(logs.iter().map(|log| LoggedRun::read(log, &Naming { lookup, game: None }).unwrap()).collect())
}

/// The values of `keys` in each row.
fn rows(root: &TempDir, keys: &[&str]) -> Value {
    let report = json!(report(root.path()));
    let pick =
        |row: &Value| keys.iter().map(|key| row.pointer(&format!("/{key}")).cloned().unwrap_or_default()).collect();
    report["rows"].as_array().unwrap().iter().map::<Value, _>(pick).collect()
}

#[test]
fn milestones_and_the_end_stand_beside_the_published_scores() {
    let root = tempdir().unwrap();
    for (seed, base) in [(0, 10), (1, 30), (2, 50)] {
        write_run(
            &root,
            &format!("deep/{seed}"),
            &format!("game = 'venture'; seed = {seed}; frames = 60M"),
            60 * M,
            base,
        );
    }
    assert_eq!(
        rows(&root, &["frames", "seeds", "mean", "sd", "published/mean", "marks"]),
        json!([
            [10 * M, 3, 38.0, 20.0, 26.2, []],
            [50 * M, 3, 78.0, 20.0, 942.0, []],
            [60 * M, 3, 88.0, 20.0, null, []]
        ])
    );
}

#[test]
fn an_unfinished_run_counts_only_as_far_as_it_got() {
    let root = tempdir().unwrap();
    write_run(&root, "a", "game = 'venture'; seed = 0; frames = 50M", 50 * M, 0);
    write_run(&root, "b", "game = 'venture'; seed = 1; frames = 50M", 49 * M, 100);
    assert_eq!(
        rows(&root, &["frames", "mean", "marks"]),
        json!([[10 * M, 58.0, ["1 unfinished"]], [50 * M, 48.0, ["only 1 of 2 runs", "1 unfinished"]]])
    );
    assert!(report(root.path()).to_text().contains("b is unfinished, at 48999993 of 50M frames"));
}

#[test]
fn the_status_file_outranks_a_guess_from_the_log() {
    let root = tempdir().unwrap();
    write_run(&root, "a", "game = 'venture'; frames = 8M", 8 * M, 0);
    let status = root.path().join("a/status.json");
    fs::write(&status, r#"{"format":1,"frames":7999999,"budget":8000000,"finished":false}"#).unwrap();
    assert_eq!(rows(&root, &["frames", "finished"]), json!([[8 * M - 1, false]]));
    // The run finished a smaller budget, and has since been extended.
    fs::write(&status, r#"{"format":1,"frames":5000000,"budget":5000000,"finished":true}"#).unwrap();
    assert_eq!(rows(&root, &["frames", "finished"]), json!([[8 * M - 7, false]]));
    fs::write(&status, r#"{"format":2}"#).unwrap();
    let error = LoggedRun::read(&root.path().join("a/episodes.csv"), &Naming { lookup, game: None }).unwrap_err();
    assert!(format!("{error:#}").contains("Upgrade srex"));
}

#[test]
fn unequal_budgets_are_compared_at_equal_frames() {
    let root = tempdir().unwrap();
    write_run(&root, "a", "game = 'venture'; seed = 0; frames = 6M", 6 * M, 0);
    write_run(&root, "b", "game = 'venture'; seed = 1; frames = 8M", 8 * M, 10);
    let unequal = "unequal budgets (6M, 8M)";
    assert_eq!(
        rows(&root, &["frames", "mean", "marks"]),
        json!([[6 * M, 9.0, [unequal]], [8 * M, 16.0, ["only 1 of 2 runs", unequal]]])
    );
}

#[test]
fn only_settings_that_affect_learning_split_a_name() {
    let root = tempdir().unwrap();
    let start = "game = 'venture'; frames = 10M";
    write_run(&root, "a", &format!("{start}; seed = 0"), 10 * M, 0);
    write_run(&root, "b", &format!("{start}; seed = 1; actor.threads = 3"), 10 * M, 0);
    write_run(&root, "c", &format!("{start}; seed = 2; bonus.beta = 0.5"), 10 * M, 0);
    write_run(&root, "d", &format!("{start}; name = 'slippery'; env.sticky = 0"), 10 * M, 0);
    assert_eq!(
        rows(&root, &["config", "seeds", "published/agent"]),
        json!([["fast bonus.beta=0.025", 2, "sr"], ["fast bonus.beta=0.5", 1, null], ["slippery", 1, null]])
    );
}

#[test]
fn original_logs_take_their_game_and_family_from_their_path() {
    let root = tempdir().unwrap();
    let lines: String = (0..1999).map(|n| format!("{n},{},5001\n", if n < 1899 { 0 } else { 7 })).collect();
    for folder in ["one/venture/1", "one/venture/2", "one/freeway_1", "two/venture/1"] {
        let folder = root.path().join(folder);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("episodeResults.csv"), format!("episode,reward,steps\n{lines}")).unwrap();
    }
    assert_eq!(
        rows(&root, &["game", "frames", "seeds", "mean", "published/mean"]),
        json!([
            ["freeway", 10 * M, 1, 7.0, 24.9],
            ["venture", 10 * M, 2, 7.0, 26.2],
            ["venture", 10 * M, 1, 7.0, 26.2]
        ])
    );
}

#[test]
fn games_are_pooled_on_the_human_scale() {
    let root = tempdir().unwrap();
    for (game, seed, base) in [("freeway", 0, 0), ("freeway", 1, 500), ("venture", 0, 0), ("venture", 1, 467)] {
        write_run(
            &root,
            &format!("{game}{seed}"),
            &format!("game = '{game}'; seed = {seed}; frames = 10M"),
            10 * M,
            base,
        );
    }
    // The scores are 8/29.6, 508/29.6, 8/1187.5 and 475/1187.5, of which the first and the last are the middle two.
    let aggregates = report(root.path()).aggregates;
    assert_eq!((aggregates.len(), aggregates[0].runs), (1, 4));
    assert!((aggregates[0].iqm - (8.0 / 29.6 + 0.4) / 2.0).abs() < 1e-12);
}

#[test]
fn a_name_stays_text_in_every_format() {
    let root = tempdir().unwrap();
    write_run(&root, "a", r#"name = "=1|<b>%\n\\x"; frames = 1M"#, M, 0);
    fs::write(root.path().join("a/positions.csv"), "room,x,y,visits\n1,77,235,9\n").unwrap();
    let outputs = report(root.path()).outputs().unwrap();
    for (name, expected) in [
        ("report.html", r"<td>=1|&lt;b&gt;% \x</td>"),
        ("report.md", r"| =1\|\<b\>% \\x |"),
        ("report.tex", r"=1\textbar{}\textless{}b\textgreater{}\% \textbackslash{}x &"),
        ("report.csv", "\nmontezuma_revenge,'=1|<b>% \\x,1000000,1,1.0,,1.0,,,,,,under 100 episodes\n"),
        ("montezuma_revenge-scores.svg", r"=1|&lt;b&gt;% \x (1 run)"),
        ("montezuma_revenge-map-1.svg", r"Positions: =1|&lt;b&gt;% \x<"),
    ] {
        let text = &outputs.iter().find(|output| output.name == name).unwrap().text;
        assert!(text.contains(expected), "{name}: {text}");
    }
}
