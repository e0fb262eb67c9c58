//! The logs of Stable-Baselines3 and OpenAI Baselines.

use super::*;

fn write_monitor(root: &TempDir, name: &str, id: &str, start: u32, table: &str) {
    let path = root.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#{{\"t_start\": {start}, \"env_id\": \"{id}\"}}\n{table}")).unwrap();
}

/// The report, with 4 frames to a step but for the ids that have no frame skip.
fn read(root: &TempDir) -> Value {
    let lookup = |id: &str| {
        let game = ["pong", "venture", "freeway"].into_iter().find(|game| id.to_lowercase().contains(game));
        game.map(str::to_owned).ok_or_else(|| anyhow::anyhow!("no such game"))
    };
    let frame_skips = vec![("noframeskip".to_owned(), 1), (String::new(), 4)];
    json!(Report::read(&[root.path().to_owned()], &ReadOptions { lookup, frame_skips, ..options(None) }).unwrap())
}

#[test]
fn two_ids_of_a_game_are_two_protocols() {
    let root = tempdir().unwrap();
    write_monitor(&root, "ppo/1/0.monitor.csv", "PongNoFrameskip-v4", 1, "r,l,t\n3,1000,1\n");
    write_monitor(&root, "ppo/2/0.monitor.csv", "ALE/Pong-v5", 2, "r,l,t\n5,250,1\n");
    assert_eq!(
        columns(&read(&root)["overview"], &["protocol", "frames", "scores", "best"]),
        json!([["ALE-v5", 1000, [5.0], false], ["NoFrameskip-v4", 1000, [3.0], false]])
    );
}

#[test]
fn the_logs_of_parallel_environments_are_one_run_however_they_are_numbered() {
    for names in [["0.0.monitor.csv", "0.1.monitor.csv"], ["env0.monitor.csv", "env1.Monitor.CSV"]] {
        let root = tempdir().unwrap();
        write_monitor(&root, names[0], "ALE/Pong-v5", 1, "r,l,t\n3,100,1\n");
        write_monitor(&root, names[1], "ALE/Pong-v5", 1, "r,l,t\n5,150,2\n");
        assert_eq!(columns(&read(&root)["rows"], &["frames", "scores"]), json!([[1000, [4.0]]]), "{names:?}");
    }
}

#[test]
fn a_log_is_known_by_its_header() {
    for name in ["monitor.CSV", "ppo_pong.csv"] {
        let root = tempdir().unwrap();
        write_monitor(&root, name, "ALE/Pong-v5", 1, "r;l;t\n-20,0;100;1,25\n1,5;150;2,125\n");
        fs::write(root.path().join("progress.csv"), "time,loss\n1,2\n").unwrap();
        assert_eq!(columns(&read(&root)["rows"], &["frames", "scores"]), json!([[1000, [-9.25]]]), "{name}");
    }
}

#[test]
fn a_copy_is_known_by_its_start_and_equal_scores_alone_prove_nothing() {
    let root = tempdir().unwrap();
    for (seed, start) in [(1, 7), (2, 7), (3, 8)] {
        write_monitor(&root, &format!("ppo/{seed}/monitor.csv"), "ALE/Freeway-v5", start, "r,l,t\n0,2048,1\n");
    }
    assert_eq!(columns(&read(&root)["rows"], &["seeds"]), json!([[2]]));
}

#[test]
fn the_scores_of_whole_games_take_the_place_of_clipped_lives() {
    let root = tempdir().unwrap();
    let lives =
        "r,l,t,score,game_over\n1,100,1,100,0\n2,150,2,400,1\n1,50,3,200,False\n0,200,4,200,True\n1,9,5,100,0\n";
    write_monitor(&root, "ppo/1/monitor.csv", "srex/Venture-v5", 1, lives);
    write_monitor(&root, "ppo/2/monitor.csv", "srex/Venture-v5", 2, "r,l,t\n1,500,1\n");
    assert_eq!(
        columns(&read(&root)["rows"], &["frames", "scores", "marks/0"]),
        json!([
            [2000, [300.0], "under 100 episodes"],
            [2000, [1.0], "returns that may be clipped or of one life, not scores"]
        ])
    );
}

#[test]
fn a_header_with_the_protocol_needs_no_frame_skip_and_keeps_one_life_apart() {
    let root = tempdir().unwrap();
    let lives = "r,l,t,score,game_over\n25,100,1,25,False\n75,150,2,75,False\n";
    write_monitor(&root, "b/seed0/monitor.csv", "venture?sticky=0.0&frame_skip=4&episodic_life=true", 1, lives);
    let game = "r,l,t,score,game_over\n300,400,1,300,True\n";
    write_monitor(&root, "b/seed1/monitor.csv", "venture?sticky=0.25&frame_skip=5", 2, game);
    write_monitor(&root, "b/seed2/monitor.csv", "None", 3, "r,l,t\n2,100,1\n");
    let rows = |frame_skips| {
        let report = Report::read(&[root.path().to_owned()], &ReadOptions { frame_skips, ..options(None) });
        columns(&json!(report.unwrap())["rows"], &["protocol", "frames", "scores", "marks/0"])
    };
    let mut expected = vec![
        json!([
            "srex sticky=0.0 frame_skip=4 episodic_life=true",
            1000,
            [50.0],
            "scores of one life, not of whole games"
        ]),
        json!(["srex sticky=0.25 frame_skip=5", 2000, [300.0], "under 100 episodes"]),
    ];
    assert_eq!(rows(vec![]), json!(expected));
    expected.insert(0, json!(["unknown", 300, [2.0], "returns that may be clipped or of one life, not scores"]));
    assert_eq!(rows(vec![(String::new(), 3)]), json!(expected));
    let options = ReadOptions { frame_skips: vec![(String::new(), 3)], ..options(None) };
    let marks = columns(&json!(Report::read(&[root.path().to_owned()], &options).unwrap())["rows"], &["marks"]);
    assert_eq!([0, 1, 2].map(|row| marks[row].to_string().contains("not human-normalised")), [true, true, false]);
}

#[test]
fn games_are_compared_at_the_furthest_point_that_all_reach() {
    let root = tempdir().unwrap();
    for (agent, score) in [("dqn", 1), ("ppo", 2)] {
        for (game, millions) in [("Venture", 38 + score), ("Freeway", 40)] {
            let table = (1..=millions).fold("r,l,t\n".to_owned(), |all, t| format!("{all}{score},249000,{t}\n"));
            write_monitor(&root, &format!("{agent}/{game}/monitor.csv"), &format!("ALE/{game}-v5"), 1, &table);
        }
    }
    let aggregates = columns(&read(&root)["aggregates"], &["frames", "runs"]);
    let at_the_end = aggregates.as_array().unwrap().iter().filter(|it| **it == json!([39 * 996_000, 2]));
    assert_eq!(at_the_end.count(), 2, "{aggregates}");
}
