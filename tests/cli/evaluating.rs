//! The agent in the repository, `eval --milestones`, and videos as MP4.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use crate::harness::{json, refuse, srex, succeed};
use crate::training::*;

fn eval(weights: &Path, episodes: &str) -> Command {
    let mut command = srex();
    command.arg("eval").arg(weights).args(["--device", "cpu", "--episodes", episodes]);
    command
}

/// The first room's key and a door are worth 400.
#[test]
fn the_agent_in_the_repository_leaves_the_first_room() {
    let found = json(&mut eval(&repository("checkpoints/montezuma_revenge-explorer.safetensors"), "4"));
    assert!(found["mean"].as_f64() > Some(400.0), "{found}");
}

/// The level's end alone pays 10,000.
#[test]
fn the_follower_in_the_repository_finishes_the_first_level() {
    let weights = repository("checkpoints/montezuma_revenge-follower.safetensors");
    let found = json(eval(&weights, "4").arg("--epsilon=0.001"));
    assert!(found["mean"].as_f64() > Some(19_000.0) && found["kind"] == "policy trained with restores", "{found}");
}

#[test]
fn the_default_agent_in_the_repository_shows_the_bonus_that_it_had_learned() {
    let (home, weights) = (tempfile::tempdir().unwrap(), "checkpoints/montezuma_revenge-cpu+sr-cells.safetensors");
    let trace = home.path().join("trace");
    let found = json(eval(&repository(weights), "4").arg("--trace").arg(&trace));
    assert!(found["mean"].as_f64() > Some(400.0), "{found}");
    let bytes = fs::read(trace).unwrap();
    let bonus = safetensors::SafeTensors::deserialize(&bytes).unwrap().tensors().into_iter().find(|it| it.0 == "bonus");
    let first: Vec<f32> = bytemuck::pod_collect_to_vec(&bonus.unwrap().1.data()[..40]);
    // A table that had learned nothing would pay 1.
    assert!(first.iter().all(|&paid| paid < 0.5) && first.iter().any(|&paid| paid > 0.0), "{first:?}");
}

#[test]
fn each_milestone_is_played_once_and_its_rows_are_kept() {
    let (_guard, folder) = place();
    succeed(&mut tiny(&folder, &["frames=1000", "checkpoint.milestones=[200, 395, 400, 1000]"]));
    let all = json(eval(&folder, "2").arg("--milestones"));
    let results = all["results"].as_array().unwrap();
    assert_eq!(Vec::from_iter(results.iter().map(|result| &result["trained_frames"])), [200, 400, 1000]);
    assert_eq!(results[0], json(&mut eval(&folder.join("milestones/weights-200.safetensors"), "2")));
    assert_eq!(results[2]["rooms_visited"], serde_json::json!([1]));
    let kept = || fs::read_to_string(folder.join("evaluations.csv")).unwrap();
    let header = "frames,episode,score,length,rooms,epsilon,seed,episodes,settings\n";
    let rows = ["200,1", "200,2", "400,1", "400,2", "1000,1", "1000,2"].map(|row| format!("{row},0,250,1,0.05,0,2,\n"));
    assert_eq!(kept(), header.to_owned() + &rows.concat());

    fs::remove_dir_all(folder.join("milestones")).unwrap();
    let table = succeed(eval(&folder, "1").args(["--milestones", "--seed", "3"]));
    assert_eq!(table.lines().last().unwrap().split_whitespace().collect::<Vec<_>>(), ["1000", "0.0", "1", "(1)"]);
    succeed(eval(&folder, "1").args(["--milestones", "--set", "game=pong"]));
    let said = succeed(eval(&folder, "2").args(["--milestones", "--set", "env.sticky=0", "--set", "actor.threads=1"]));
    assert!(said.contains("with ε = 0.05, env.sticky=0.0;"), "{said}");
    succeed(eval(&folder, "2").args(["--milestones", "--set", "env.sticky=0.25"]));
    let others = ["1000,1", "1000,2"].map(|row| format!("{row},0,250,1,0.05,0,2,env.sticky=0.0\n"));
    assert_eq!(kept(), [header, "1000,1,0,250,1,0.05,3,1,\n", &rows.concat(), &others.concat()].concat());
    let report = json(srex().arg("report").arg(&folder));
    let shown = report["evaluations"].as_array().unwrap().iter().filter(|row| row["frames"] == 1000);
    assert_eq!(
        serde_json::json!(Vec::from_iter(shown.map(|row| [&row["episodes"], &row["settings"]]))),
        serde_json::json!([[1, ""], [2, ""], [2, "env.sticky=0.0"]])
    );
    refuse(eval(&folder.join("weights.safetensors"), "1").arg("--milestones"), &["needs a run's folder"]);
}

#[test]
fn a_folder_of_runs_is_evaluated_once_and_reported() {
    let home = tempfile::tempdir().unwrap();
    let path = |name: &str| home.path().join(name);
    succeed(&mut tiny(
        &path("deep/a"),
        &["frames=400", "checkpoint.milestones=[200]", "game=pong", "env.max_episode_frames=450"],
    ));
    for copy in ["broken", "bare"] {
        succeed(Command::new("cp").arg("-r").arg(repository("tests/fixtures/run-1")).arg(path(copy)));
    }
    fs::write(path("broken/weights.safetensors"), "?").unwrap();
    fs::remove_file(path("bare/weights.safetensors")).unwrap();
    refuse(&mut eval(&path("bare"), "1"), &["has no weights.safetensors"]);
    refuse(srex().arg("report").arg(path("deep")).args(["--scores", "evaluation"]), &["no run has an evaluation"]);
    assert_eq!(refuse(eval(home.path(), "2").args(["--video", "a.gif"]), &["--video is for one run"]).status, Some(2));

    let outcome =
        refuse(eval(home.path(), "2").arg("--json"), &["bare has no weights", "some runs were not", "broken"]);
    let (all, alone) =
        (serde_json::from_str::<serde_json::Value>(&outcome.stdout).unwrap(), json(&mut eval(&path("deep/a"), "2")));
    assert!(alone["mean"].as_f64() < Some(0.0) && all["results"][0]["mean"] == alone["mean"], "{all} {alone}");
    assert_eq!((outcome.status, all["failed"].as_array().unwrap().len()), (Some(1), 1));

    // Only the milestone is new.
    let again = crate::harness::run(eval(&path("deep"), "2").arg("--milestones"));
    assert_eq!(
        (again.stderr.matches("Playing pong").count(), again.stdout.matches("deep/a").count()),
        (1, 2),
        "{again:?}"
    );
    let rows = &json(srex().arg("report").arg(path("deep")).args(["--scores", "evaluation"]))["rows"];
    assert_eq!(
        serde_json::json!([rows[0]["frames"], rows[1]["frames"], rows[1]["mean"]]),
        serde_json::json!([200, 400, alone["mean"]])
    );
}

/// Films an episode of 20 steps.
fn film(video: &Path) -> Command {
    let mut command = eval(&repository("tests/fixtures/run-1"), "1");
    command.args(["--set", "env.max_episode_frames=100", "--video"]).arg(video);
    command
}

#[test]
fn an_mp4_says_when_ffmpeg_is_missing_or_fails_and_then_replaces_nothing() {
    let (programs, folder) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (ffmpeg, video) = (programs.path().join("ffmpeg"), folder.path().join("play.mp4"));
    fs::write(&video, "earlier").unwrap();
    refuse(film(&video).env("PATH", programs.path()), &["needs ffmpeg", "apt install ffmpeg"]);
    fs::write(&ffmpeg, "#!/bin/sh\necho 'Unknown encoder' >&2\nexit 1\n").unwrap();
    fs::set_permissions(&ffmpeg, fs::Permissions::from_mode(0o755)).unwrap();
    refuse(film(&video).env("PATH", programs.path()), &["play.mp4", "ffmpeg failed", "Unknown encoder"]);
    assert_eq!(files(folder.path()), [(video, b"earlier".to_vec())].into());
}

#[test]
#[ignore = "needs ffmpeg"]
fn an_mp4_has_every_step_at_the_games_speed() {
    let video = tempfile::tempdir().unwrap();
    succeed(film(Path::new("./-a b:c.MP4")).current_dir(&video));
    let entries = ["-v", "error", "-show_entries", "stream=pix_fmt,r_frame_rate,nb_frames", "-of", "csv=p=0"];
    assert_eq!(
        succeed(Command::new("ffprobe").args(entries).arg(video.path().join("-a b:c.MP4"))),
        "yuv420p,12/1,20\n"
    );
}

#[test]
fn a_folder_gets_the_trace_of_every_episode() {
    let (home, run) = place();
    succeed(&mut tiny(&run, &["frames=400", "bonus.kind=counts"]));
    let evaluate = |episodes: &str, trace: &str| {
        let mut command = srex();
        command.current_dir(&home).arg("eval").arg(&run).args([
            "--epsilon",
            "1",
            "--episodes",
            episodes,
            "--trace",
            trace,
        ]);
        command
    };
    for (episodes, trace) in [("10", "all/"), ("2", "two/"), ("1", "first.safetensors")] {
        succeed(&mut evaluate(episodes, trace));
    }
    let [all, two] = ["all", "two"].map(|name| Vec::from_iter(files(&home.path().join(name)).into_values()));
    assert!(all[..2] == two && all[0] == fs::read(home.path().join("first.safetensors")).unwrap());
    assert_eq!(std::collections::BTreeSet::from_iter(&all).len(), 10);

    fs::write(home.path().join("two/episode-0003.safetensors"), "mine").unwrap();
    refuse(&mut evaluate("3", "two"), &["episode-0003.safetensors is not an earlier trace"]);
}
