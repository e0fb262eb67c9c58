//! Reports of small folders whose right answers are worked by hand.

mod benchmark;
mod foreign;
mod lineage;
mod marks;
mod paper;

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use super::Report;
use crate::logs::{LoggedRun, ReadOptions};

const M: u64 = 1_000_000;

fn lookup(name: &str) -> anyhow::Result<String> {
    anyhow::ensure!(["freeway", "venture", "montezuma_revenge", "pong"].contains(&name), "no such game");
    Ok(name.to_owned())
}

fn options(game: Option<&str>) -> ReadOptions {
    ReadOptions { lookup, game: game.map(str::to_owned), ..ReadOptions::default() }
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
    Report::read(&[root.to_owned(), root.join(".")], &options(None)).unwrap()
}

/// The values of `keys` in each row.
fn rows(root: &TempDir, keys: &[&str]) -> Value {
    columns(&json!(report(root.path()))["rows"], keys)
}

/// The values of `keys` in each object of a list.
fn columns(list: &Value, keys: &[&str]) -> Value {
    let pick =
        |row: &Value| keys.iter().map(|key| row.pointer(&format!("/{key}")).cloned().unwrap_or_default()).collect();
    list.as_array().unwrap().iter().map::<Value, _>(pick).collect()
}

/// The notes, without the root of their paths.
fn notes(root: &TempDir) -> Vec<String> {
    let prefix = format!("{}/", root.path().display());
    report(root.path()).results.notes.iter().map(|note| note.replace(&prefix, "")).collect()
}

fn write_status(root: &TempDir, name: &str, frames: u64, budget: u64, diverged: bool) {
    let status =
        json!({"format": 1, "frames": frames, "budget": budget, "finished": frames >= budget, "diverged": diverged});
    fs::write(root.path().join(name).join("status.json"), status.to_string()).unwrap();
}

fn edit(root: &TempDir, file: &str, change: impl Fn(&str) -> String) {
    let path = root.path().join(file);
    fs::write(&path, change(&fs::read_to_string(&path).unwrap())).unwrap();
}

#[test]
fn a_log_that_ends_before_its_status_gives_no_later_score() {
    let root = tempdir().unwrap();
    write_run(&root, "a", "game = 'venture'", 10 * M, 0);
    write_status(&root, "a", 100 * M, 100 * M, false);
    assert_eq!(rows(&root, &["frames", "mean", "marks"]), json!([[10 * M, 8.0, ["1 with episodes missing"]]]));
    assert_eq!(notes(&root), ["a played 100M frames, but its log ends at 9999993, so it has no later score."]);

    // What is missing here would fit in the episodes under way, but no wait for an episode was ever so long.
    write_run(&root, "a", "game = 'venture'", 99 * M, 0);
    assert_eq!(rows(&root, &["frames"]), json!([[10 * M], [50 * M], [99 * M - 7]]));
    write_run(&root, "a", "game = 'venture'", 100 * M - 1, 0);
    assert_eq!((rows(&root, &["frames"]), notes(&root)), (json!([[10 * M], [50 * M], [100 * M]]), vec![]));
}

#[test]
fn a_run_that_lacks_rows_counts_only_where_it_has_them_all() {
    let root = tempdir().unwrap();
    write_run(&root, "a", "game = 'venture'; frames = 50M; seed = 0", 50 * M, 0);
    write_run(&root, "b", "game = 'venture'; frames = 50M; seed = 1", 50 * M, 100);
    edit(&root, "b/episodes.csv", |text| {
        let kept = text.split_inclusive('\n').enumerate().filter(|(episode, _)| !(501..=990).contains(episode));
        kept.map(|(_, line)| line).collect()
    });
    assert_eq!(rows(&root, &["frames", "scores"]), json!([[10 * M, [8.0, 108.0]], [50 * M, [48.0]]]));
    assert_eq!(notes(&root), ["b lacks episodes 501 to 990 in its log, so it has no score that would need them."]);
}

#[test]
fn logs_are_pooled_only_as_plain_seeds_and_the_report_says_which() {
    let root = tempdir().unwrap();
    let logs = [("dqn/1.csv", 0), ("sr/1.csv", 2000), ("sr/2.csv", 1000), ("sr/tuned.csv", 7)].map(|(name, score)| {
        let log = root.path().join(name);
        fs::create_dir_all(log.parent().unwrap()).unwrap();
        fs::write(&log, format!("episode,reward,steps\n0,{score},500\n")).unwrap();
        log
    });
    let report = Report::read(&logs, &options(Some("venture"))).unwrap();
    assert_eq!(
        json!(report.results.rows.iter().map(|row| &row.scores).collect::<Vec<_>>()),
        json!([[0.0], [2000.0, 1000.0], [7.0]])
    );
    assert!(report.results.rows.iter().all(|row| row.published.is_none()));
    let pooled = format!("{}, {} are pooled as seeds", logs[1].display(), logs[2].display());
    assert_eq!(
        report
            .results
            .notes
            .iter()
            .filter(|note| note.contains("pooled"))
            .map(|note| note.starts_with(&pooled))
            .collect::<Vec<_>>(),
        [true]
    );
}

#[test]
fn runs_without_names_are_not_pooled_across_folders() {
    let root = tempdir().unwrap();
    for (folder, seed) in [("dqn/a", "seed = 0"), ("dqn/b", "seed = 1"), ("sr/a", "seed = 2"), ("x", ""), ("y", "")] {
        write_run(&root, folder, &format!("game = 'venture'; frames = 1M; {seed}"), M, 0);
    }
    assert_eq!(rows(&root, &["seeds"]), json!([[2], [1], [1], [1]]));
}

#[test]
fn a_published_score_needs_a_run_that_is_known_to_be_its_agent() {
    let root = tempdir().unwrap();
    write_run(&root, "a", "name = 'foreign'; game = 'venture'; seed = 0", 10 * M, 0);
    write_run(&root, "b", "name = 'no game'; bonus.kind = 'sr'", 10 * M, 0);
    write_run(&root, "c", &srex_config::Config { game: "venture".into(), ..Default::default() }.to_toml(), 10 * M, 0);
    assert_eq!(
        rows(&root, &["game", "config", "published/agent"]),
        json!([["unknown", "no game", null], ["venture", "fast", "sr"], ["venture", "foreign", null]])
    );
    assert!(report(root.path()).to_text().contains("26.2 ("));
    assert_eq!(notes(&root)[0], "b does not say which game it played: name it with --game.");

    let given = Report::read(&[root.path().to_owned()], &options(Some("pong"))).unwrap();
    assert_eq!(
        given.results.rows.iter().map(|row| row.game.as_str()).collect::<Vec<_>>(),
        ["pong", "venture", "venture"]
    );
    assert!(!given.to_text().contains("--game"));
}

#[test]
fn protocols_are_named_where_they_differ() {
    let root = tempdir().unwrap();
    write_run(&root, "a", "name = 'a'; game = 'pong'; frames = 5M; env.sticky = 0; env.frame_skip = 4", 5 * M, 0);
    assert_eq!(rows(&root, &["protocol", "marks"]), json!([["sticky=0.0 frame_skip=4", []]]));
    write_run(&root, "b", "name = 'b'; game = 'pong'; frames = 5M", 5 * M, 0);
    write_run(&root, "c", "name = 'c'; game = 'pong'; frames = 5M; env.max_episode_frames = 900", 5 * M, 0);
    assert_eq!(
        rows(&root, &["marks/0"]),
        json!([
            ["protocol sticky=0.0 frame_skip=4"],
            ["protocol sticky=0.25 frame_skip=5"],
            ["protocol sticky=0.25 frame_skip=5 max_episode_frames=900"]
        ])
    );
}

#[test]
fn a_run_that_diverged_is_not_called_unfinished() {
    let root = tempdir().unwrap();
    write_run(&root, "a", "game = 'venture'; seed = 0", 5 * M, 0);
    write_status(&root, "a", 5 * M, 100 * M, true);
    write_run(&root, "b", "game = 'venture'; seed = 1", 6 * M, 0);
    write_status(&root, "b", 6 * M, 100 * M, false);
    fs::write(root.path().join("b.log"), "error: training diverged: a loss is NaN\nLower the step size.\n").unwrap();
    assert_eq!(rows(&root, &["marks"]), json!([[["2 diverged"]]]));
    assert_eq!(notes(&root), ["a diverged, after 5M of 100M frames.", "b diverged, after 6M of 100M frames."]);
}

#[test]
fn a_score_that_wraps_is_left_out_and_an_ordinary_loss_is_not() {
    let root = tempdir().unwrap();
    for (game, score) in [("pong", -21), ("venture", -919_890)] {
        write_run(&root, game, &format!("game = '{game}'; frames = 50M"), 50 * M, 999_000);
        edit(&root, &format!("{game}/episodes.csv"), |text| {
            text.replace("49999993,999050", &format!("49999993,{score}"))
        });
    }
    assert_eq!(rows(&root, &["marks"]), json!([[[]], [[]], [[]], [["1 with a wrapped score"]]]));
    // The last 100 episodes score 999,046 to 999,050, twenty of each, but for the one that wrapped.
    let mean = rows(&root, &["mean"])[3][0].as_f64().unwrap();
    assert!((mean - (100.0 * 999_048.0 - 999_050.0) / 99.0).abs() < 1e-6, "{mean}");
    assert!(matches!(&notes(&root)[..], [note] if note.starts_with("venture scored -919890 in episode 1000,")));
}

#[test]
fn milestones_and_the_end_stand_beside_the_published_scores() {
    let root = tempdir().unwrap();
    for (seed, base) in [(0, 10), (1, 30), (2, 50)] {
        write_run(
            &root,
            &format!("deep/{seed}"),
            &format!("game = 'venture'; seed = {seed}; frames = 60M; bonus.kind = 'sr'"),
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
    let error = LoggedRun::read(&root.path().join("a/episodes.csv"), &options(None)).unwrap_err();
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
    let start = "game = 'venture'; frames = 10M; bonus.kind = 'sr'";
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
    for (first, folder) in (1..).zip(["one/venture/1", "one/venture/2", "one/freeway_1", "two/venture/1"]) {
        let lines = lines.replacen("0,0,", &format!("0,{first},"), 1);
        let folder = root.path().join(folder);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("episodeResults.csv"), format!("episode,reward,steps\n{lines}")).unwrap();
    }
    assert_eq!(
        rows(&root, &["game", "frames", "seeds", "mean", "published/mean"]),
        json!([
            ["freeway", 10 * M, 1, 7.0, null],
            ["venture", 10 * M, 2, 7.0, null],
            ["venture", 10 * M, 1, 7.0, null]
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
    let aggregates = &json!(report(root.path()))["aggregates"];
    assert_eq!(columns(aggregates, &["runs"]), json!([[4]]));
    assert!((aggregates[0]["iqm"].as_f64().unwrap() - (8.0 / 29.6 + 0.4) / 2.0).abs() < 1e-12);
}

#[test]
fn compressed_logs_give_the_same_report_and_a_damaged_one_is_named() {
    let root = tempdir().unwrap();
    write_run(&root, "a", "game = 'montezuma_revenge'; frames = 6M", 5 * M, 0);
    let path = |name: &str| root.path().join("a").join(name);
    fs::write(path("positions.csv"), "\u{feff}room,x,y,visits\n1,77,235,9\n").unwrap();
    let files = || Vec::from_iter(report(root.path()).files().into_iter().map(|file| (file.name, file.text)));
    let plain = files();
    assert!(plain.iter().any(|(name, _)| name == "montezuma_revenge-map-1.svg"));
    for name in ["episodes.csv", "positions.csv"] {
        let compressed = zstd::encode_all(&fs::read(path(name)).unwrap()[..], 3).unwrap();
        fs::write(path(&format!("{name}.zst")), compressed).unwrap();
        assert!(files() == plain, "beside the plain {name}");
        fs::remove_file(path(name)).unwrap();
        assert!(files() == plain, "without the plain {name}");
    }

    let log = path("episodes.csv.zst");
    let error = crate::logs::read_decompressed(&log, "log", 1000).unwrap_err().to_string();
    assert!(error.contains("larger than the limit of 1.0 kB once decompressed"), "{error}");
    let whole = fs::read(&log).unwrap();
    fs::write(&log, &whole[..whole.len() - 9]).unwrap();
    let error = Report::read(&[root.path().to_owned()], &options(None)).err().unwrap().to_string();
    assert!(error.contains("cannot decompress") && error.contains("episodes.csv.zst"), "{error}");
}

#[test]
fn a_name_stays_text_in_every_format() {
    let root = tempdir().unwrap();
    write_run(&root, "a", r#"name = "=1|<b>%\n\\x"; game = "montezuma_revenge"; frames = 1M"#, M, 0);
    fs::write(root.path().join("a/positions.csv"), "room,x,y,visits\n1,77,235,9\n").unwrap();
    let outputs = report(root.path()).files();
    for (name, expected) in [
        ("report.html", r"<td>=1|&lt;b&gt;% \x</td>"),
        ("report.md", r"| =1\|\<b\>% \\x |"),
        ("report.tex", r"=1\textbar{}\textless{}b\textgreater{}\% \textbackslash{}x &"),
        (
            "report.csv",
            "\nmontezuma_revenge,'=1|<b>% \\x,1000000,1,1.0,,1.0,,,,,,under 100 episodes,,sticky=0.25 frame_skip=5,,\
             0.00021038015694359706,'=1|<b>% \\x,\n",
        ),
        ("montezuma_revenge-scores.svg", r"=1|&lt;b&gt;% \x (1 run)"),
        ("montezuma_revenge-map-1.svg", r"Positions: =1|&lt;b&gt;% \x<"),
    ] {
        let text = &outputs.iter().find(|output| output.name == name).unwrap().text;
        assert!(text.contains(expected), "{name}: {text}");
    }
}
