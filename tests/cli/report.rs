//! `srex report` on folders written by hand.

use std::fs;
use std::process::Command;

use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::browser;
use crate::harness::{json, refuse, run, srex, succeed};

const RESULTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/results");
const NAME: &str = "<img src=x> é";

/// Two seeds of Montezuma's Revenge for 10M frames, which score 100 and 300, in a folder with a space in its name.
fn runs() -> TempDir {
    let root = tempdir().unwrap();
    for seed in 0..2 {
        let folder = root.path().join(format!("my runs/{seed}"));
        fs::create_dir_all(&folder).unwrap();
        let config = format!(
            "\u{feff}name = {NAME:?}\r\ngame = \"ALE/MontezumaRevenge-v5\"\r\nseed = {seed}\r\nframes = 10M\r\nbonus.kind = 'sr'"
        );
        let row = |n: u32| format!("{n},{},{},10000,{}\n", n * 10_000, 100 + 200 * seed, 1 + n / 500);
        let rows: String = (1..=1000).map(row).collect();
        fs::write(folder.join("config.toml"), config).unwrap();
        fs::write(folder.join("episodes.csv"), format!("episode,frames,score,length,rooms_found\n{rows}")).unwrap();
        fs::write(folder.join("positions.csv"), "room,x,y,visits\n1,77,235,900\n0,20,200,3\n4,80,240,1\n").unwrap();
    }
    root
}

fn report(root: &TempDir) -> Command {
    let mut command = srex();
    command.current_dir(root).args(["report", "my runs"]);
    command
}

#[test]
fn the_same_scores_reach_every_output() {
    let root = runs();
    let row = &json(&mut report(&root))["rows"][0];
    let found = json!([row["game"], row["config"], row["frames"], row["seeds"], row["mean"], row["rooms_found"]]);
    assert_eq!(found, json!(["montezuma_revenge", NAME, 10_000_000, 2, 200.0, 3.0]));
    assert!((row["sd"].as_f64().unwrap() - 20_000f64.sqrt()).abs() < 1e-9);

    let terminal = succeed(report(&root).args(["--out", "out"]));
    let read = |name: &str| fs::read_to_string(root.path().join("out").join(name)).unwrap();
    for text in [terminal, read("report.md"), read("report.tex"), read("report.html")] {
        assert!(text.contains("200.0 (141.4)") && text.contains("2.6 (7.2)"), "{text}");
    }
    assert!(read("report.csv").contains(",10000000,2,200.0,141.42"));
    for figure in ["scores", "rooms", "map-1"].map(|kind| format!("montezuma_revenge-{kind}.svg")) {
        assert!(read("report.md").contains(&format!("]({figure})")) && read(&figure).contains("<svg"));
    }
}

#[test]
fn it_replaces_its_own_files_and_no_others() {
    let root = runs();
    succeed(report(&root).args(["--out", "."]));
    succeed(report(&root).args(["--out", "."]));
    fs::write(root.path().join("report.tex"), "My paper").unwrap();
    refuse(report(&root).args(["--out", "."]), &["report.tex", "no report wrote it"]);
    assert_eq!(fs::read_to_string(root.path().join("report.tex")).unwrap(), "My paper");
}

#[test]
fn what_cannot_be_read_is_named() {
    let root = runs();
    let run = root.path().join("my runs/1");
    fs::create_dir(root.path().join("empty")).unwrap();
    refuse(report(&root).arg("empty"), &["empty holds no run"]);
    refuse(report(&root).arg("absent"), &["cannot read absent"]);
    fs::write(run.join("config.toml"), "game = 'montezuma_revange'").unwrap();
    refuse(&mut report(&root), &["1/config.toml", "Did you mean montezuma_revenge?"]);
    fs::remove_file(run.join("config.toml")).unwrap();
    refuse(&mut report(&root), &["1/episodes.csv has no config.toml"]);
    fs::File::create(run.join("episodes.csv")).unwrap().set_len(600_000_000).unwrap();
    refuse(&mut report(&root), &["larger than the limit"]);
}

#[test]
fn one_damaged_run_leaves_the_others_their_report() {
    let root = runs();
    let log = root.path().join("my runs/1/episodes.csv");
    fs::write(&log, fs::read_to_string(&log).unwrap().replacen("\n8,", "8,", 1)).unwrap();
    fs::write(root.path().join("my runs/0/positions.csv"), "room,x,y,visits\n1,77,oops,900\n").unwrap();
    let outcome =
        refuse(report(&root).args(["--json", "--out", "out"]), &["1/episodes.csv: line 8", "0/positions.csv"]);
    let found: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!((outcome.status, &found["rows"][0]["scores"]), (Some(1), &json!([100.0])));
    assert_eq!(found["unreadable"][0]["path"], "my runs/1/episodes.csv");
    assert!(fs::read_to_string(root.path().join("out/report.md")).unwrap().contains("1/episodes.csv is left out"));
}

#[test]
fn a_stored_run_counts_with_what_its_checkpoint_says() {
    let root = tempdir().unwrap();
    let folder = root.path().join("my runs");
    succeed(
        Command::new("cp").arg("-r").arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/run-1")).arg(&folder),
    );
    let edit = |file: &str, change: &dyn Fn(String) -> String| {
        fs::write(folder.join(file), change(fs::read_to_string(folder.join(file)).unwrap())).unwrap();
    };
    let clean = json(&mut report(&root));
    assert_eq!(json!([clean["rows"][0]["frames"], clean["notes"]]), json!([1100, []]));

    edit("config.toml", &|text| text.replace("montezuma_revenge", "pong").replace("\nframes = 1100", "\nframes = 990"));
    let log = fs::read_to_string(folder.join("episodes.csv")).unwrap();
    edit("episodes.csv", &|text| text.split_inclusive('\n').take(4).collect());
    assert!(succeed(&mut report(&root)).contains("played 1100 frames, but its log ends at 995"));
    edit("episodes.csv", &|_| log.clone());
    // The weights file has the config too.
    for removed in ["replay", "checkpoints"] {
        fs::remove_dir_all(folder.join(removed)).unwrap();
        let found = json(&mut report(&root));
        assert_eq!(found["rows"], clean["rows"]);
        assert!(found["notes"][0].as_str().unwrap().contains(r#"game = "montezuma_revenge", not "pong""#), "{found}");
    }
}

#[test]
#[ignore = "needs pdflatex"]
fn pdflatex_takes_any_name() {
    let root = tempdir().unwrap();
    let blocks = ['\u{1}'..='\u{4ff}', '\u{2000}'..='\u{22ff}', '中'..='丰', '😀'..='😃', '\u{feff}'..='\u{feff}'];
    let characters: Vec<char> = blocks.into_iter().flatten().collect();
    for (index, name) in characters.chunks(200).enumerate() {
        let folder = root.path().join(format!("my runs/β₂ ж {index}"));
        let name: String = name.iter().map(|&character| format!("\\U{:08X}", u32::from(character))).collect();
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("config.toml"), format!("name = \"{name}\"")).unwrap();
        fs::write(folder.join("episodes.csv"), "episode,frames,score\n1,100,0\n").unwrap();
    }
    succeed(report(&root).args(["--out", "."]));
    let paper = r"\documentclass{article}\begin{document}\input{report.tex}\end{document}";
    fs::write(root.path().join("paper.tex"), paper).unwrap();
    let outcome = run(Command::new("pdflatex").current_dir(&root).args(["-interaction=nonstopmode", "paper.tex"]));
    assert!(outcome.status == Some(0) && root.path().join("paper.pdf").is_file(), "{}", outcome.stdout);
}

#[test]
#[ignore = "needs pdflatex"]
fn pdflatex_fits_the_table_of_all_results_in_the_line() {
    let root = tempdir().unwrap();
    succeed(srex().current_dir(&root).args(["report", RESULTS, "--out", "."]));
    let paper = r"\documentclass{article}\begin{document}\input{report-table.tex}\end{document}";
    fs::write(root.path().join("paper.tex"), paper).unwrap();
    let outcome = run(Command::new("pdflatex").current_dir(&root).args(["-interaction=nonstopmode", "paper.tex"]));
    assert!(outcome.status == Some(0) && !outcome.stdout.contains("Overfull \\hbox"), "{}", outcome.stdout);
}

/// The games of a set.
fn games(set: &str) -> Vec<String> {
    let listed = json(srex().args(["games", set]));
    listed["games"].as_array().unwrap().iter().map(|game| game["game"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn each_set_has_its_games() {
    let sets = ["atari-3", "atari-5", "Atari10", "atari-57", "atari-100k", "thesis"];
    assert_eq!(sets.map(|set| games(set).len()), [3, 5, 10, 57, 26, 6]);
    assert_eq!(games("atari-5"), ["battle_zone", "double_dunk", "name_this_game", "phoenix", "qbert"]);
    assert_eq!(refuse(srex().args(["games", "atari-7"]), &["no set of games", "atari-57"]).status, Some(2));
}

/// Two seeds of an agent in a set's games, for 10M frames under Dopamine's protocol.
fn benchmark(set: &str, agent: &str) -> TempDir {
    let root = tempdir().unwrap();
    for (game, seed) in games(set).iter().flat_map(|game| [(game, 0), (game, 1)]) {
        let folder = root.path().join(format!("my runs/{game}/{agent}/{seed}"));
        fs::create_dir_all(&folder).unwrap();
        let protocol = "[env]\nframe_skip = 4\nmax_episode_frames = 108000\nactions = 'minimal'";
        let config = format!("name = '{agent}'\ngame = '{game}'\nseed = {seed}\nframes = 10M\n{protocol}");
        fs::write(folder.join("config.toml"), config).unwrap();
        fs::write(folder.join("episodes.csv"), format!("episode,frames,score,seconds\n1,5M,3,60\n2,10M,{seed},120\n"))
            .unwrap();
    }
    root
}

#[test]
#[ignore = "needs pdflatex"]
fn pdflatex_keeps_the_tables_of_57_games_on_their_pages() {
    let root = benchmark("atari-57", "general+ale-v5");
    // The files of the report alone, since its figures take long to become PDF.
    let mut report = srex_study::report::Report::read(&[root.path().to_owned()], &Default::default()).unwrap();
    report.files().iter().for_each(|file| fs::write(root.path().join(&file.name), &file.text).unwrap());
    let floats = ["table", "normalised"]
        .map(|name| format!(r"\begin{{table}}\input{{report-{name}.tex}}\caption{{A}}\end{{table}}"));
    let paper =
        format!(r"\documentclass{{article}}\begin{{document}}\input{{report.tex}}{}\end{{document}}", floats.concat());
    fs::write(root.path().join("paper.tex"), paper).unwrap();
    let outcome = run(Command::new("pdflatex").current_dir(&root).args(["-interaction=nonstopmode", "paper.tex"]));
    let spills = ["Overfull", "Float too large"].iter().any(|warning| outcome.stdout.contains(warning));
    assert!(outcome.status == Some(0) && !spills, "{}", outcome.stdout);
}

#[test]
#[ignore = "needs chromium"]
fn chromium_shows_a_benchmarks_page() {
    let root = benchmark("atari-5", "mine");
    succeed(report(&root).args(["--out", "out", "--agent", "mine=Ours"]));
    for page in browser::show(&root.path().join("out/report.html")) {
        // Five figures across the games, and the learning curves of each.
        assert!(
            page.figures == 10 && ["Ours", "Rainbow†", "Atari-5"].iter().all(|it| page.text.contains(it)),
            "{page:?}"
        );
    }
}

#[test]
fn every_run_among_the_results_is_read() {
    let folders =
        fs::read_dir(RESULTS).unwrap().filter(|entry| entry.as_ref().unwrap().path().join("config.toml").exists());
    let found = json(srex().args(["report", RESULTS]));
    // Each game and config has a row that all of its runs have reached. A run with a search has no score before that ends.
    let rows = found["rows"].as_array().unwrap().chunk_by(|a, b| a["game"] == b["game"] && a["config"] == b["config"]);
    let runs: u64 = rows.filter_map(|rows| rows.iter().filter_map(|row| row["seeds"].as_u64()).max()).sum();
    assert_eq!((runs, &found["unreadable"]), (folders.count() as u64, &json!([])));
}

#[test]
fn a_log_of_the_original_code_needs_no_config() {
    let root = tempdir().unwrap();
    fs::write(root.path().join("episodeResults.csv"), "episode,reward,steps\n0,0,600\n1,100,400\n").unwrap();
    let report = || {
        let mut command = srex();
        command.current_dir(&root).args(["report", "."]);
        command
    };
    assert!(succeed(&mut report()).contains("name it with --game"));
    let row = &json(report().args(["--game", "Private Eye"]))["rows"][0];
    assert_eq!(
        json!([row["game"], row["frames"], row["mean"], row["finished"]]),
        json!(["private_eye", 1000, 50.0, false])
    );
}

#[test]
fn a_monitors_log_needs_its_frame_skip() {
    let root = tempdir().unwrap();
    fs::create_dir(root.path().join("my runs")).unwrap();
    let log = "#{\"t_start\": 1.5, \"env_id\": \"ALE/MsPacman-v5\"}\nr,l,t\r\n200.0,500,1.0\r\n400.0,250,2.5\r\n";
    fs::write(root.path().join("my runs/monitor.csv"), log).unwrap();
    refuse(&mut report(&root), &["monitor.csv counts steps", "--frame-skip"]);
    let rows = &json(report(&root).args(["--frame-skip", "4", "--at", "2k"]))["rows"];
    let found = [0, 1].map(|k| json!([rows[k]["game_title"], rows[k]["frames"], rows[k]["mean"]]));
    assert_eq!(found, [json!(["Ms. Pac-Man", 2000, 200.0]), json!(["Ms. Pac-Man", 3000, 300.0])]);
}

#[test]
#[ignore = "needs chromium"]
fn chromium_shows_the_page_with_nothing_beside_it() {
    let root = runs();
    succeed(report(&root).args(["--out", "out"]));
    for page in browser::show(&root.path().join("out/report.html")) {
        assert!(page.figures == 4 && page.text.contains(NAME) && page.text.contains("200.0 (141.4)"), "{page:?}");
    }
}
