//! What goes into a paper: the opening table, the comparisons across games, evaluations and the map.

use super::*;
use srex_config::{Config, Frames};

/// A finished run of 10M frames with a built-in config, which scores `score`.
fn write_built_in(root: &TempDir, name: &str, game: &str, seed: u64, score: u64) -> String {
    let sets = [format!("game={game}"), format!("seed={seed}"), "frames=10M".to_owned()];
    let (config, folder) = (Config::resolve(&[name.to_owned()], &sets).unwrap(), format!("{game}/{name}/{seed}"));
    write_run(root, &folder, &config.to_toml(), 10 * M, score - 8);
    folder
}

/// `sr` beats `mmc` in every pair of Venture's runs, and in Freeway in one pair of four, with one tie.
fn two_agents() -> TempDir {
    let root = tempdir().unwrap();
    for (name, game, scores) in [
        ("fast", "venture", [500, 700]),
        ("fast+mmc", "venture", [100, 300]),
        ("fast", "freeway", [10, 20]),
        ("fast+mmc", "freeway", [10, 30]),
    ] {
        (0..).zip(scores).for_each(|(seed, score)| drop(write_built_in(&root, name, game, seed, score)));
    }
    root
}

fn file(root: &TempDir, name: &str) -> String {
    report(root.path()).files().into_iter().find(|file| file.name == name).unwrap().text
}

#[test]
fn the_opening_table_has_titles_and_the_best_in_bold() {
    let root = two_agents();
    // A higher score under another protocol is no rival.
    write_built_in(&root, "fast+dqn+mnih", "venture", 0, 900);
    assert_eq!(
        columns(&json!(report(root.path()))["overview"], &["game", "title", "mean", "best"]),
        json!([
            ["freeway", "DQN_e^MMC+SR", 15.0, false],
            ["freeway", "DQN_e^MMC", 20.0, true],
            ["venture", "DQN_e^MMC+SR", 600.0, true],
            ["venture", "DQN (mnih)", 900.0, false],
            ["venture", "DQN_e^MMC", 200.0, false],
        ])
    );
    for (name, bold) in [("report.tex", r"\textbf{"), ("report.html", "<b>"), ("report.md", "**")] {
        let text = file(&root, name);
        let bold: Vec<&str> =
            text.split(bold).skip(1).filter_map(|rest| rest.split_once(".0 (")).map(|it| it.0).collect();
        assert_eq!(Vec::from_iter(bold.into_iter().filter(|it| it.len() < 4)), ["20", "600"], "{name}");
    }
    assert!(file(&root, "report.tex").contains(r"DQN$_e^{\mathrm{MMC}}$+SR"));
}

#[test]
fn agents_are_compared_across_games() {
    let found = json!(report(two_agents().path()));
    assert_eq!(
        columns(&found["improvements"], &["config", "over/config", "probability"]),
        json!([["fast", "fast+mmc", (1.0 + 1.5 / 4.0) / 2.0]])
    );
    // A human scores 29.6 and 1187.5, so the middle two of the four runs are Venture's.
    let last = &found["curves"][0]["points"][19];
    assert!(last["frames"] == 10 * M && (last["iqm"].as_f64().unwrap() - 600.0 / 1187.5).abs() < 1e-12, "{last}");
    for point in found["profiles"][0]["points"].as_array().unwrap() {
        let scores = [10.0 / 29.6, 20.0 / 29.6, 500.0 / 1187.5, 700.0 / 1187.5];
        let above = scores.iter().filter(|&&score| score > point["threshold"].as_f64().unwrap()).count();
        assert_eq!(point["share"], above as f64 / 4.0);
    }
}

#[test]
fn rows_follow_the_runs_milestones_and_those_asked_for() {
    let root = tempdir().unwrap();
    write_run(&root, "a", "game = 'venture'; frames = 20M; checkpoint.milestones = [6_000_000]", 20 * M, 0);
    let options = ReadOptions { at: vec![Frames(7 * M), Frames(30 * M)], ..options(None) };
    let found = json!(Report::read(&[root.path().to_owned()], &options).unwrap());
    assert_eq!(columns(&found["rows"], &["frames", "mean"]), json!([[6 * M, 4.0], [7 * M, 5.0], [20 * M, 18.0]]));
    assert_eq!(found["notes"], json!(["No run has a score at 30M frames."]));
}

#[test]
fn evaluations_are_averaged_over_runs_at_their_milestone() {
    let root = tempdir().unwrap();
    for (seed, rows) in
        [(0, "10000100,1,10,0.05\n10000100,2,30,0.05\n"), (1, "10000200,1,60,0.05\n10000200,2,60,0.05\n")]
    {
        let folder = root.path().join(write_built_in(&root, "fast", "venture", seed, 8));
        fs::write(folder.join("evaluations.csv"), format!("frames,episode,score,epsilon\n{rows}")).unwrap();
    }
    assert_eq!(
        columns(&json!(report(root.path()))["evaluations"], &["frames", "seeds", "episodes", "mean"]),
        json!([[10 * M, 2, 4, 40.0]])
    );
    assert!(file(&root, "venture-evaluations.svg").contains("<svg"));
}

#[test]
fn the_logs_of_a_monitors_environments_are_one_run_in_order_of_time() {
    let root = tempdir().unwrap();
    for (env, start, rows) in [(0, 100, "1,500,1.0\n3,500,9.0\n"), (1, 104, "2,250,1.0\n")] {
        let text = format!("#{{\"t_start\": {start}, \"env_id\": \"pong\"}}\nr,l,t\n{rows}");
        fs::write(root.path().join(format!("{env}.monitor.csv")), text).unwrap();
    }
    let read = |frame_skips| {
        Report::read(&[root.path().to_owned()], &ReadOptions { frame_skips, at: vec![Frames(3000)], ..options(None) })
    };
    assert!(read(vec![]).err().unwrap().to_string().contains("--frame-skip"));
    assert_eq!(
        columns(
            &json!(read(vec![(String::new(), 4)]).unwrap())["rows"],
            &["game", "frames", "seeds", "mean", "published"]
        ),
        json!([["pong", 3000, 1, 1.5, null], ["pong", 5000, 1, 2.0, null]])
    );
}

#[test]
fn the_map_has_every_room_and_when_each_was_first_reached() {
    let root = tempdir().unwrap();
    for (seed, rooms) in [(0, "1,0\n2,2500000\n"), (1, "1,0\n2,1234000\n6,7000000\n")] {
        let folder = root.path().join(write_built_in(&root, "fast", "montezuma_revenge", seed, 8));
        fs::write(folder.join("rooms.csv"), format!("room,frames\n{rooms}")).unwrap();
        fs::write(folder.join("positions.csv"), "room,x,y,visits\n1,77,235,900\n2,20,200,3\n").unwrap();
    }
    let map = file(&root, "montezuma_revenge-map-1.svg");
    assert_eq!(map.matches(">Room ").count(), 24);
    let captions = ["from frame 1.23M", "2 of 2 runs", "from frame 7M", "1 of 2 runs", ">1.8k<"];
    assert!(captions.iter().all(|caption| map.contains(caption)) && !map.contains("2.5M"));
}

#[test]
fn evaluations_under_other_settings_have_rows_of_their_own() {
    let root = tempdir().unwrap();
    let folder = root.path().join(write_built_in(&root, "fast", "venture", 0, 8));
    let text = "frames,score,epsilon,seed,episodes,settings\n10M,10,0.05,0,2,\n10M,30,0.05,0,2,\n10M,1,0.05,0,1,\n\
                10M,2,0.05,7,1,\n10M,3,1,0,1,\n10M,4,0.05,0,1,env.sticky=0.0\n";
    fs::write(folder.join("evaluations.csv"), text).unwrap();
    let keys = ["mean", "epsilon", "episodes_per_run", "seed", "settings"];
    assert_eq!(
        columns(&json!(report(root.path()))["evaluations"], &keys),
        json!([
            [1.0, 0.05, 1, 0, ""],
            [2.0, 0.05, 1, 7, ""],
            [20.0, 0.05, 2, 0, ""],
            [3.0, 1.0, 1, 0, ""],
            [4.0, 0.05, 1, 0, "env.sticky=0.0"]
        ])
    );
    assert!(report(root.path()).to_text().contains("env.sticky=0.0"));
}

#[test]
fn distinct_frames_tell_agents_apart_where_no_one_scores() {
    let root = tempdir().unwrap();
    for (name, seed, count) in [("fast", 0, 700), ("fast", 1, 900), ("fast+mmc", 0, 30)] {
        let folder = root.path().join(write_built_in(&root, name, "venture", seed, 8));
        let log = format!("episode,frames,score,rooms_found,distinct_frames\n1,5M,0,1,\n2,10M,0,2,{count}\n");
        fs::write(folder.join("episodes.csv"), log).unwrap();
    }
    assert_eq!(rows(&root, &["distinct_frames", "rooms_found"]), json!([[800.0, 2.0], [30.0, 2.0]]));
    let text = report(root.path()).to_text();
    assert!(text.contains("0.0 (0.0), 800 distinct frames") && text.contains("Distinct frames"), "{text}");
    assert!(file(&root, "report.csv").contains("frame_skip=5,800.0,0.0,DQN_e^MMC+SR,\n"));
    let figures = report(root.path()).files().into_iter().map(|file| file.name).filter(|name| name.ends_with(".svg"));
    assert_eq!(
        Vec::from_iter(figures),
        ["venture-scores.svg", "venture-rooms.svg", "venture-distinct-frames.svg", "venture-published.svg"]
    );
}

#[test]
fn the_rooms_of_another_game_are_not_laid_out_as_the_pyramid() {
    let root = tempdir().unwrap();
    let folder = root.path().join(write_built_in(&root, "fast", "venture", 0, 8));
    fs::write(folder.join("rooms.csv"), "room,frames\n196,0\n137,2500\n").unwrap();
    let map = file(&root, "venture-map-1.svg");
    assert!(["Room 137", "from frame 2.5k", "Room 196"].iter().all(|caption| map.contains(caption)), "{map}");
    assert_eq!(map.matches(">Room ").count(), 2);
}

#[test]
fn the_table_for_a_paper_is_one_table_with_whole_names_and_its_legend() {
    let root = two_agents();
    for name in ["cpu+first-visits+prioritised", "explorer+prioritised+eigenoptions"] {
        ["venture", "freeway"].into_iter().for_each(|game| drop(write_built_in(&root, name, game, 0, 1234)));
    }
    let table = file(&root, "report-table.tex");
    assert_eq!(table.matches(r"\hline").count(), 3, "{table}");
    for part in ["+first-visits", "explorer+prioritised+eigenoptions", "[a] after an uncounted warm-up of 250k frames."]
    {
        assert!(table.contains(part), "{part} is not in {table}");
    }
}

#[test]
fn published_curves_are_drawn_however_short_and_a_file_of_another_game_gets_a_note() {
    let (root, published) = (two_agents(), tempdir().unwrap());
    let mut report = report(root.path());
    for (name, text) in [
        ("atari100k-dreamerv3.json", r#"[{"task": "atari_venture", "xs": [20000, 40000], "ys": [1, 2]}]"#),
        ("pong.json", r#"[{"Iteration": 0, "Value": 1, "Agent": "IQN"}]"#),
    ] {
        fs::write(published.path().join(name), text).unwrap();
        report.add_published(&published.path().join(name), &options(None)).unwrap();
    }
    assert!(matches!(&report.results.notes[..], [note] if note.contains("pong.json is not drawn")));
    let figure = report.files().into_iter().find(|file| file.name == "venture-published.svg").unwrap().text;
    // Once in the legend, and beside the ends of the curve and of the other protocol's score.
    assert_eq!(figure.matches("DreamerV3").count(), 3);
    assert!(
        figure.contains("+SR (the thesis)<") && figure.matches("published: sticky actions; frame skip 4").count() == 1
    );
}
