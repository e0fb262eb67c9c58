//! `srex train --starts`: episodes that begin at a search's states, and the mark that their scores carry.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::harness::{json, refuse, srex, succeed};
use crate::training::{boards, episodes, place, reached, repository, tiny};

/// A search of Montezuma's Revenge that scores 5,700, with its frames.
pub fn search() -> (std::path::PathBuf, u64) {
    let folder = repository("tests/fixtures/search-with-rewards");
    let summary: serde_json::Value = serde_json::from_slice(&fs::read(folder.join("search.json")).unwrap()).unwrap();
    (folder, summary["frames"].as_u64().unwrap())
}

/// Trains for this many frames beyond the search's.
fn train(run: &Path, frames: u64, starts: Option<&Path>) -> Command {
    let mut command = tiny(run, &[&format!("frames={}", search().1 + frames), "starts.share=0.5"]);
    command.args(starts.iter().flat_map(|folder| [Path::new("--starts"), folder]));
    command
}

#[test]
fn a_run_continues_without_its_search_scores_only_true_episodes_and_stays_marked() {
    [&[][..], &["--set=starts.guided=true"]].into_iter().for_each(continues_and_stays_marked);
}

fn continues_and_stays_marked(flags: &[&str]) {
    let ((home, broken), (folder, search_frames)) = (place(), search());
    let whole = home.path().join("whole");
    assert!(succeed(train(&whole, 4000, Some(&folder)).args(flags)).contains("frames, with restores."));
    succeed(train(&broken, 1500, Some(&folder)).args(flags));
    succeed(train(&broken, 4000, None).args(flags));
    let weights = |run: &Path| fs::read(run.join("weights.safetensors")).unwrap();
    assert!(weights(&broken) == weights(&whole) && episodes(&broken) == episodes(&whole));

    // Two of the four emulators play episodes of 250 frames from the game's start, in which nothing is scored.
    let rows = episodes(&whole);
    assert_eq!((rows.len() - 1, reached(&whole)), (8, search_frames + 4000));
    assert!(
        rows[1..].iter().all(|row| row.split(',').skip(2).take(2).eq(["0", "250"]) && row.contains(",1,1,")),
        "{rows:?}"
    );
    // An untrained agent needs many attempts to win a reward.
    succeed(train(&whole, 30_000, None).args(flags).arg("--set=checkpoint.every_frames=0"));
    let scalars = boards(&[&whole])[0]["scalars"].take();
    let values = |tag: &str| Vec::from_iter(scalars[tag].as_array().unwrap().iter().map(|it| it[1].as_f64().unwrap()));
    assert!(values("starts/success").iter().any(|&share| share > 0.0) && !values("starts/mastered").is_empty());
    assert!(values("starts/mastered").iter().all(|it| (1e-4..0.3).contains(it)));

    let child = home.path().join("child");
    succeed(tiny(&child, &["frames=400"]).arg("--init").arg(&whole));
    assert_eq!((episodes(&child).len() - 1, reached(&child)), (0, 400));
    for run in [&whole, &child] {
        let evaluated = json(srex().arg("eval").arg(run).args(["--episodes", "1", "--device", "cpu"]));
        assert_eq!(evaluated["kind"], "policy trained with restores");
    }
    assert!(succeed(srex().arg("report").arg(&whole)).contains("trained_with=restores"));
}

#[test]
fn a_search_that_does_not_fit_is_refused_before_anything_is_written() {
    let ((home, run), (folder, _)) = (place(), search());
    refuse(&mut train(&run, 400, Some(home.path())), &["is not the folder of a search"]);
    refuse(&mut train(&run, 0, Some(&folder)), &["count toward it"]);
    refuse(&mut train(&run, 400, None), &["starts.share would have no effect"]);
    refuse(train(&run, 400, None).args(["--set", "starts.trajectory=5"]), &["--starts DIR"]);
    refuse(srex().args(["train", "--config=follower", "--run-dir"]).arg(&run), &["guided", "--starts DIR"]);
    for (set, words) in [("game=pong", "the search is of montezuma_revenge"), ("actor.envs=1", "raise actor.envs")] {
        refuse(train(&run, 400, Some(&folder)).args(["--set", set]), &[words]);
    }
    fs::copy(folder.join("search.json"), home.path().join("search.json")).unwrap();
    let best = home.path().join("best.json");
    for (score, action, words) in [
        (0, 0, "scored no points, so there is nothing to learn\nSearch for longer"),
        (100, 0, "scores 0 in montezuma_revenge, and not 100 as it says\nIf it was edited"),
        (100, 18, "18 is not an action"),
        (100, 300, "is not a trajectory"),
    ] {
        fs::write(&best, format!(r#"{{"frame_skip": 5, "score": {score}, "actions": [{action}]}}"#)).unwrap();
        refuse(&mut train(&run, 400, Some(home.path())), &[best.to_str().unwrap(), words]);
    }
    assert!(!run.exists());
}

#[test]
fn an_attempt_that_scores_is_not_among_the_best_episodes() {
    let ((_home, run), (folder, _)) = (place(), search());
    succeed(train(&run, 30_000, Some(&folder)).args(["--set", "checkpoint.every_frames=0"]).args([
        "--set",
        "replay.best_frames=90",
        "--set",
        "replay.capacity=2000",
    ]));
    let scalars = boards(&[&run])[0]["scalars"].take();
    assert!(scalars["starts/success"].as_array().unwrap().iter().any(|it| it[1].as_f64() > Some(0.0)));
    assert!(scalars["replay/best_score"].is_null(), "{}", scalars["replay/best_score"]);
}

#[test]
fn with_no_config_a_search_trains_the_follower_whose_weights_show_it_the_route() {
    let ((home, run), (folder, search_frames)) = (place(), search());
    let sets = [&format!("frames={}", search_frames + 1000), "actor.envs=8", "actor.warmup_steps=200"];
    succeed(
        srex()
            .args(["train", "--device=cpu", "--starts"])
            .arg(folder)
            .arg("--run-dir")
            .arg(&run)
            .args(sets.map(|it| format!("--set={it}"))),
    );
    assert!(fs::read_to_string(run.join("config.toml")).unwrap().contains("name = \"follower\""));
    let trace = home.path().join("trace.safetensors");
    succeed(
        srex().arg("eval").arg(&run).args(["--episodes=1", "--set=env.max_episode_frames=50", "--trace"]).arg(&trace),
    );
    // Nothing in the first room is white. The view has three dots and four dashes of four, each pixel 2×2.
    let bytes = fs::read(trace).unwrap();
    let tensors = safetensors::SafeTensors::deserialize(&bytes).unwrap();
    let white = |name| tensors.tensor(name).unwrap().data()[..84 * 84].iter().filter(|&&grey| grey == 255).count();
    assert_eq!(white("observation"), 4 * (3 + 4 * 4));
    assert!(white("final_observation") > 0);
}
