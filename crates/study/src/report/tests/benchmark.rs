//! A benchmark's table: aggregate scores, Dopamine's agents, evaluations as the scores, and the agents' names.

use super::*;
use crate::games::{Anchors, game_set};
use crate::logs::ScoreSource;

const ALE_V5: &str = "env.frame_skip = 4; env.max_episode_frames = 108000; env.actions = 'minimal'";

/// A finished run of 10M frames in 100 episodes, which each have this human-normalised score and take 6 seconds.
fn write_normalised(root: &TempDir, agent: (&str, &str), game: &str, seed: u64, normalised: f64) -> String {
    let ((name, protocol), Anchors { random, human, .. }) = (agent, Anchors::of(game).unwrap());
    let folder = format!("{name}/{game}/{seed}");
    write_run(
        root,
        &folder,
        &format!("name = '{name}'; game = '{game}'; seed = {seed}; frames = 10M; {protocol}"),
        0,
        0,
    );
    let row = |n: u64| format!("{n},{},{},{}\n", n * 100_000, random + normalised * (human - random), n * 6);
    edit(root, &format!("{folder}/episodes.csv"), |_| {
        (1..=100).map(row).fold("episode,frames,score,seconds\n".to_owned(), |all, row| all + &row)
    });
    folder
}

/// Two seeds in each game of Atari-5. The games' means are 0.09, −0.5, 0.99, 2 and 0.09.
fn atari_5(protocol: &str) -> TempDir {
    let root = tempdir().unwrap();
    let scores = [[0.0, 0.18], [-0.5, -0.5], [0.48, 1.5], [1.0, 3.0], [0.09, 0.09]];
    for (game, scores) in game_set("atari-5").unwrap().into_iter().zip(scores) {
        (0..).zip(scores).for_each(|(seed, score)| drop(write_normalised(&root, ("a", protocol), game, seed, score)));
    }
    root
}

fn read(root: &TempDir, options: ReadOptions) -> anyhow::Result<Report> {
    Report::read(&[root.path().to_owned()], &options)
}

fn plain(root: &TempDir) -> Report {
    read(root, ReadOptions::default()).unwrap()
}

fn evaluated(root: &TempDir, wanted: &[&str]) -> anyhow::Result<Report> {
    let scores = ScoreSource::Evaluation(wanted.iter().map(|it| (*it).to_owned()).collect());
    read(root, ReadOptions { scores, ..ReadOptions::default() })
}

/// The cells of the first line that begins with `start`.
fn line<'a>(text: &'a str, start: &str) -> Vec<&'a str> {
    let line = text.lines().find(|line| line.starts_with(start)).unwrap_or_else(|| panic!("no {start} in {text}"));
    line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect()
}

#[track_caller]
fn assert_near(found: &Value, expected: f64, tolerance: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() <= tolerance, "{found} is not {expected}");
}

#[test]
fn aggregates_are_on_the_human_scale() {
    let report = plain(&atari_5(""));
    let (found, text) = (json!(report), report.to_text());
    assert_near(&found["rows"][2]["human_normalised"], 0.99, 1e-9);
    // 1 + 100 z is 10, 1 (as a loss counts as nothing), 100, 201 and 10.
    let atari_5 = (10f64.powf(0.3820 + 2.0 * 0.3108 + 0.0805) * 201f64.powf(0.1241) - 1.0) / 100.0;
    // The runs fall short of a human by 1, 0.82, 1.5, 1.5, 0.52, 0, 0, 0, 0.91 and 0.91.
    let expected =
        [("iqm", 1.84 / 6.0), ("median", 0.09), ("mean", 0.534), ("optimality_gap", 0.716), ("atari_5", atari_5)];
    for (key, value) in expected {
        let [aggregate, interval] = [key, &format!("{key}_interval")].map(|key| &found["aggregates"][0][key]);
        assert_near(aggregate, value, 1e-9);
        assert!(interval[0].as_f64() <= aggregate.as_f64() && interval[1].as_f64() > aggregate.as_f64(), "{key}");
    }
    assert_eq!(found["aggregates"][0].get("atari_10"), None);
    let table = text.split_once("Human-normalised scores at 10M frames").unwrap().1;
    assert_eq!(line(table, "phoenix"), ["phoenix", "761.4", "7242.6", "2.000"]);
    assert!(line(table, "Optimality gap")[1].starts_with("0.716 ["), "{table}");
    // The runs have the thesis's protocol.
    assert!(found["published_aggregates"] == json!([]) && !text.contains("Rainbow"), "{text}");
}

#[test]
fn dopamines_agents_stand_beside_the_runs_of_their_protocol() {
    let text = plain(&atari_5(ALE_V5)).to_text();
    let table = text.split_once("Human-normalised scores at 10M frames").unwrap().1;
    assert_eq!(line(table, "Game ")[3..], ["a", "DQN†", "DQN-Adam†", "C51†", "Rainbow†", "IQN†"]);
    // Rainbow's 20,209.3 lies so far from random play's 2,360 towards a human's 37,187.5.
    assert_eq!(line(table, "battle_zone")[7], "0.513");
    // These were computed from Dopamine's logs. The built-in scores are rounded to a tenth, which tells in Double Dunk.
    for (index, expected) in [0.096, 0.356, 0.128, 0.431, 0.681].into_iter().enumerate() {
        assert_near(&json!(line(table, "Atari-5")[2 + index].parse::<f64>().unwrap()), expected, 0.0015);
    }
    assert_eq!(line(text.split_once("\nqbert\n").unwrap().1, "Rainbow ")[4], "17382.9");
    let other = plain(&atari_5(&format!("{ALE_V5}; env.noop_max = 30")));
    assert!(!other.to_text().contains("Rainbow"));
}

/// The expected values were computed from Dopamine's logs apart from srex, and rounded to a thousandth.
#[test]
fn dopamines_aggregates_are_of_the_games_that_it_has() {
    let root = tempdir().unwrap();
    game_set("atari-57").unwrap().iter().for_each(|game| drop(write_normalised(&root, ("a", ALE_V5), game, 0, 1.0)));
    let found = json!(plain(&root));
    let published = found["published_aggregates"].as_array().unwrap();
    let rainbow = Vec::from_iter(published.iter().filter(|it| it["config"] == "Rainbow"));
    let marks = ["without defender, surround"];
    assert_eq!(
        columns(&json!(rainbow), &["frames", "runs", "marks"]),
        json!([[10 * M, 275, marks], [200 * M, 275, marks]])
    );
    for (key, expected) in [("median", 1.472), ("atari_3", 1.062), ("atari_5", 1.174), ("atari_10", 1.268)] {
        assert_near(&rainbow[1][key], expected, 6e-4);
    }
}

#[test]
fn the_figure_by_minutes_has_the_agents_whose_logs_have_their_times() {
    let root = atari_5(ALE_V5);
    for game in game_set("atari-5").unwrap() {
        let log = format!("{}/episodes.csv", write_normalised(&root, ("untimed", ALE_V5), game, 0, 0.5));
        edit(&root, &log, |text| text.replace("seconds", "other"));
    }
    // One seed in a game is enough to time it.
    edit(&root, "a/qbert/0/episodes.csv", |text| text.replace("seconds", "other"));
    let mut report = plain(&root);
    let minutes = columns(&json!(report)["curves"], &["points/0/minutes", "points/19/minutes"]);
    assert_eq!(minutes, json!([[0.5, 10.0], [null, null]]));
    let files = report.files();
    let file = |name: &str| &files.iter().find(|file| file.name == name).unwrap().text;
    let figure = file("across-games-minutes.svg");
    for part in ["(Atari-5)", ">Rainbow<", "Dopamine's agents after 200M frames", ">a<"] {
        assert!(figure.contains(part) && !figure.contains("untimed"), "{part} is not in {figure}");
    }
    assert!(file("report.md").contains("untimed is not drawn by minutes"));
    assert!(file("across-games-intervals.svg").contains(">Optimality gap<"));
    assert!(
        game_set("atari-5").unwrap().iter().all(|game| file("across-games-grid.svg").contains(&format!(">{game}<")))
    );
}

/// Two seeds in Freeway and in Venture that score nothing in training, each with these evaluations.
fn with_evaluations(rows: impl Fn(u64) -> String) -> TempDir {
    let root = tempdir().unwrap();
    for (game, seed) in [("freeway", 0), ("freeway", 1), ("venture", 0), ("venture", 1)] {
        let folder = root.path().join(write_normalised(&root, ("a", ALE_V5), game, seed, 0.0));
        let header = "frames,score,length,epsilon,seed,episodes,settings\n";
        fs::write(folder.join("evaluations.csv"), header.to_owned() + &rows(seed)).unwrap();
    }
    root
}

#[test]
fn every_estimate_can_be_of_evaluations() {
    let root = with_evaluations(|seed| {
        format!(
            "10000128,{},9,0.01,0,2,\n10000128,10,108000,0.01,0,2,\n3M,1,9,0.01,0,2,\n3M,3,9,0.01,0,2,\n",
            20 + 20 * seed
        )
    });
    let report = evaluated(&root, &[]).unwrap();
    let (found, keys) = (json!(report), ["frames", "scores", "evaluation/epsilon", "marks"]);
    let of_game =
        [json!([3 * M, [2.0, 2.0], 0.01, []]), json!([10 * M, [15.0, 25.0], 0.01, ["50% of episodes cut off"]])];
    assert_eq!(columns(&found["rows"], &keys), json!([&of_game[..], &of_game].concat()));
    assert_near(&found["aggregates"][1]["mean"], (20.0 / 29.6 + 20.0 / 1187.5) / 2.0, 1e-12);
    assert_eq!(columns(&found["curves"][0]["points"], &["frames"]), json!([[3 * M], [10 * M]]));
    assert!(
        found["scores"] == "evaluation" && report.to_text().contains("an evaluation with ε = 0.01, 2 episodes, seed 0")
    );
    assert_eq!(json!(plain(&root))["aggregates"][0]["mean"], 0.0);

    fs::remove_file(root.path().join("a/venture/1/evaluations.csv")).unwrap();
    let found = json!(evaluated(&root, &[]).unwrap());
    assert_eq!(json!([found["rows"][3]["scores"], found["rows"][3]["marks"][0]]), json!([[15.0], "only 1 of 2 runs"]));
    assert!(found["notes"][0].as_str().unwrap().contains("venture/1 has no evaluation with ε = 0.01"), "{found}");
    let error = evaluated(&atari_5(""), &[]).err().unwrap().to_string();
    assert!(error.contains("no run has an evaluation") && error.contains("srex eval"), "{error}");
}

#[test]
fn one_of_several_evaluations_gives_the_scores() {
    let root = with_evaluations(|seed| {
        let of_one = if seed == 0 { "10M,1,9,0,0,1,\n" } else { "" };
        let early = "5M,2,9,0,0,3,\n".repeat(3);
        format!("{of_one}{early}10M,3,9,0.05,0,1,\n10M,4,9,0.01,0,1,\n10M,5,9,0,0,1,env.max_episode_frames=900\n")
    });
    let first = |wanted: &[&str]| {
        let found = json!(evaluated(&root, wanted).unwrap());
        json!([found["rows"][0]["scores"], found["published_aggregates"] != json!([])])
    };
    assert_eq!(first(&[]), json!([[4.0, 4.0], true]));
    assert_eq!(first(&["epsilon=5e-2"]), json!([[3.0, 3.0], true]));
    assert_eq!(first(&["epsilon=0", "episodes=3"]), json!([[2.0, 2.0], true]));
    // That is another protocol than Dopamine's, and has no human scale.
    assert_eq!(first(&["env.max_episode_frames=0.9k"]), json!([[5.0, 5.0], false]));
    let notes = |wanted| evaluated(&root, wanted).unwrap().results.notes.join("\n");
    assert!(notes(&[]).contains("No score is from the evaluations with ε = 0, 1 episode, seed 0;"));
    assert!(notes(&["episodes=3"]).contains("has finished since its last evaluation"));
    assert!(evaluated(&root, &["seed=7"]).err().unwrap().to_string().contains("no evaluation has seed=7"));

    edit(&root, "a/freeway/0/evaluations.csv", |text| text.replace("0.01", "0.02"));
    edit(&root, "a/freeway/1/evaluations.csv", |text| text.replace("0.01", "0.02"));
    let found = json!(evaluated(&root, &["episodes=1", "epsilon=0.02"]).unwrap());
    assert_eq!(columns(&found["rows"], &["game"]), json!([["freeway"]]));
    // All four runs have ε = 0.05, so no row needs other settings.
    assert_eq!(
        columns(&json!(evaluated(&root, &[]).unwrap())["rows"], &["mean", "marks"]),
        json!([[3.0, []], [3.0, []]])
    );
    (0..2).for_each(|seed| {
        edit(&root, &format!("a/freeway/{seed}/evaluations.csv"), |text| text.replace("10M", "1M").replace("5M", "10M"))
    });
    let marks = columns(&json!(evaluated(&root, &[]).unwrap())["rows"], &["marks/0"]);
    assert_eq!(
        marks,
        json!([["evaluated with ε = 0, 3 episodes, seed 0"], ["evaluated with ε = 0.01, 1 episode, seed 0"]])
    );
}

#[test]
fn agents_are_ordered_and_renamed() {
    let root = tempdir().unwrap();
    let restores = "starts.trajectory = '400-abc'; starts.search_frames = 1000";
    for (name, sets, score) in [("a", "", 0.0), ("a=1", "", 0.25), ("b", "", 0.5), ("c", restores, 1.0)] {
        write_normalised(&root, (name, sets), "venture", 0, score);
    }
    let named = |agents: &[&str]| {
        read(
            &root,
            ReadOptions { agents: agents.iter().map(|it| (*it).to_owned()).collect(), ..ReadOptions::default() },
        )
    };
    let report = named(&["c trained_with=restores=C", "a=1=β = 1", "b"]).unwrap();
    assert_eq!(line(&report.to_text(), "Game")[2..], ["C (trained with restores)", "β = 1", "b", "a"]);
    assert_eq!(columns(&json!(report)["rows"], &["human_normalised"]), json!([[1.0], [0.25], [0.5], [0.0]]));
    for (agents, message) in [
        (&["d=D"][..], "Its agents are: a; a=1; b; c"),
        (&["a=b"], "two agents would be called b"),
        (&["b", "b=B"], "names b twice"),
        (&["b= "], "empty title"),
    ] {
        assert!(named(agents).err().unwrap().to_string().contains(message), "{agents:?}");
    }
}

#[test]
fn many_configs_of_one_game_are_one_ranked_table() {
    let root = tempdir().unwrap();
    for (trial, base) in [(0, 10), (1, 50), (2, 30), (3, 20), (4, 900)] {
        let settings = format!("learner.learning_rate = 0.000{}123456; learner.n_step = {}", trial + 1, 1 + trial % 2);
        let frames = if trial == 4 { 5 * M } else { 10 * M };
        write_run(
            &root,
            &format!("trial-{trial}"),
            &format!("game = 'pong'; name = 'cpu'; frames = 10M; {settings}"),
            frames,
            base,
        );
    }
    let report = read(&root, ReadOptions { at: vec![srex_config::Frames(5 * M)], ..ReadOptions::default() }).unwrap();
    let text = report.to_text();
    let header =
        ["Rank", "Run", "Mean (sd)", "learner.learning_rate", "learner.n_step", "Frames", "Seeds", "At 5M", "Marks"];
    assert_eq!(line(&text, "Rank "), header);
    assert_eq!(line(&text, "1 "), ["1", "trial-1", "58.0", "0.000212", "2", "10M", "1", "53.0"]);
    assert!(text.matches("Mean (sd)").count() == 1 && text.contains("All are cpu."), "{text}");
    assert!(text.contains("at 5M frames, and so not compared; 1 unfinished\n"), "{text}");
    // The trial that was stopped early has no rank, however well it did.
    assert_eq!(
        columns(&json!(report)["ranking"], &["rank", "mean", "settings/learner.learning_rate"]),
        json!([
            [1, 58.0, "0.0002123456"],
            [2, 38.0, "0.0003123456"],
            [3, 28.0, "0.0004123456"],
            [4, 18.0, "0.0001123456"],
            [null, 903.0, "0.0005123456"]
        ])
    );
    fs::remove_dir_all(root.path().join("trial-4")).unwrap();
    let text = plain(&root).to_text();
    assert!(!text.contains("Rank") && text.contains("cpu learner.learning_rate=0.000212 learner.n_step=2"), "{text}");
}
