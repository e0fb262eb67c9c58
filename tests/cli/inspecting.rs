//! `srex inspect`.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::browser;
use crate::harness::{json, refuse, srex, succeed};
use crate::training::{place, repository, tiny};

fn inspect(weights: &Path, out: &Path) -> Command {
    let mut command = srex();
    command.arg("inspect").arg(weights).arg("--out").arg(out).args(["--device", "cpu", "--episodes", "2"]);
    command
}

#[test]
#[ignore = "needs chromium"]
fn chromium_shows_the_episodes_of_an_evaluation_and_each_button_its_own_map() {
    let ((_guard, out), weights) = (place(), repository("checkpoints/montezuma_revenge-cpu+sr-cells.safetensors"));
    let short = ["--set", "env.max_episode_frames=3000"];
    let found = json(inspect(&weights, &out).args(short));
    let played = json(srex().arg("eval").arg(&weights).args(["--device", "cpu", "--episodes", "2"]).args(short));
    let mut rooms = Vec::from_iter(found["places"].as_array().unwrap().iter().map(|it| it["place"].as_u64().unwrap()));
    rooms.sort_unstable();
    assert_eq!((&found["scores"], &Value::from(rooms.clone())), (&played["scores"], &played["rooms_visited"]));
    // Every route begins with the first room's key and one of its doors.
    let first = found["routes"][0]["rewards"].as_array().unwrap()[..2].to_vec();
    assert_eq!(first, [100, 300].map(|points| serde_json::json!({ "points": points, "room": 1 })));

    for shown in browser::show(&out.join("inspect.html")) {
        let clips = found["deaths"].as_array().unwrap().len().min(6);
        assert!(clips > 0 && shown.figures == 2 * rooms.len() + clips, "{shown:?}");
        let explanations =
            ["Colour is", "this is where it stalls", "gains or loses", "before β", "expects", "mean norm"];
        let explained = |text: &String| Vec::from_iter((0..6).filter(|&layer| text.contains(explanations[layer])));
        assert_eq!(Vec::from_iter(shown.choices.iter().map(explained)), [[0], [1], [2], [3], [4], [5]]);
        assert!(shown.choices[2].contains("+100 ×2") && !shown.text.contains("+100 ×2"), "{shown:?}");
    }
}

#[test]
#[ignore = "needs chromium"]
fn chromium_shows_a_run_in_a_game_with_no_known_positions_whose_name_stays_text() {
    let ((guard, run), name) = (place(), "<img src=x onerror=alert(1)>");
    succeed(&mut tiny(&run, &["frames=100", "game=breakout", &format!("name={name}")]));
    let out = guard.path().join("a page");
    let said = succeed(inspect(&run, &out).args(["--epsilon", "1", "--set", "env.max_episode_frames=5000"]));
    assert!(said.contains("in 1 scene") && said.contains("It loses 10 lives"), "{said}");
    let shown = browser::show(&out.join("inspect.html")).remove(1);
    // The thesis's agent has its ‖ψ‖ from the network.
    assert!([name, "Game over in scene 1", "Bonus", "‖ψ‖"].iter().all(|it| shown.text.contains(it)), "{shown:?}");

    refuse(&mut inspect(&run, &run.join("config.toml")), &["cannot write to the folder"]);
    refuse(&mut inspect(&out, &guard.path().join("unmade")), &["has no weights.safetensors"]);
    assert!(!guard.path().join("unmade").exists());
}

#[test]
fn weights_with_no_model_of_their_bonus_say_so_and_have_no_map_of_it() {
    let ((_guard, out), weights) = (place(), repository("checkpoints/montezuma_revenge-explorer.safetensors"));
    succeed(inspect(&weights, &out).args(["--set", "env.max_episode_frames=100"]));
    let page = fs::read_to_string(out.join("inspect.html")).unwrap();
    assert!(page.contains("the bonus is not shown") && page.contains(">Value<") && !page.contains(">Bonus<"));
}
