//! `srex tabular`.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::harness::{json, refuse, srex, succeed};

fn tabular(arguments: &str) -> Command {
    let mut command = srex();
    command.arg("tabular").args(arguments.split(' '));
    command
}

fn in_folder(folder: &Path, arguments: &str) -> Command {
    let mut command = tabular(arguments);
    command.current_dir(folder);
    command
}

#[test]
fn explore_and_diffusion_print_their_results() {
    let result = json(&mut tabular("explore --mdp RiverSwim --agent sarsa-sr --runs 200"));
    assert!((1.1e6..1.4e6).contains(&result["mean"].as_f64().unwrap()), "{result}");
    assert!((4e5..7e5).contains(&result["sd"].as_f64().unwrap()) && result["runs"] == 200, "{result}");
    let legacy = json(&mut tabular("explore --mdp sixarms --agent sarsa-sr --legacy --norm 2 --set Beta=7 --runs 1"));
    let settings = &legacy["settings"];
    assert_eq!([&settings["alpha"], &settings["eta"], &settings["beta"]], [0.1, 0.5, 7.0]);

    let result = json(&mut tabular("diffusion --map four-rooms --options 32"));
    assert!(result["states"] == 104 && (result["diffusion_time"].as_f64().unwrap() - 208.372).abs() < 1e-3, "{result}");
    assert!(succeed(&mut tabular("diffusion --map fourrooms")).contains("620.769 steps"));
    assert!(succeed(&mut tabular("diffusion --map fourrooms --source bottleneck")).contains("776.688"));
    assert!(succeed(&mut tabular("diffusion --map fourrooms --options 32 --decisions")).contains("35.97"));
    assert!(succeed(&mut tabular("approximate --map fourrooms --target random-walk")).contains("0.678178"));
    assert!(succeed(&mut tabular("options --map fourrooms --options 4")).contains("(10, 2)"));
}

#[test]
fn explore_takes_deepsea_and_maps_and_draws_a_learning_curve() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("hall.map"), "1,3\nS.G").unwrap();
    for (place, best) in [("--mdp Deep-Sea --size 4", 0.99 / 4.0), ("--map hall.map", 0.5)] {
        let arguments = format!("explore {place} --agent e3 --steps 400 --runs 3 --svg {best}.svg");
        let last = &json(&mut in_folder(folder.path(), &arguments))["curve"][49];
        assert!(last["step"] == 400 && (last["mean"].as_f64().unwrap() - best).abs() < 1e-12, "{last}");
        assert!(fs::read_to_string(folder.path().join(format!("{best}.svg"))).unwrap().contains("best policy"));
    }
    // Another length of run keeps the settings that were tuned for the MDP.
    assert_eq!(json(&mut tabular("explore --mdp sixarms --agent rmax --steps 9"))["settings"]["visits"], 6.0);
}

#[test]
fn one_run_has_no_interval_and_two_have_students() {
    for experiment in
        ["explore --mdp riverswim --agent sarsa", "learn --map imaze --episodes 30", "cycle --iterations 2"]
    {
        let summary = |runs: u32| {
            let result = json(&mut tabular(&format!("{experiment} --runs {runs}")));
            result.pointer("/iterations/1/distance").unwrap_or(&result).clone()
        };
        let (one, two) = (summary(1), summary(2));
        assert!(one["mean"].is_number() && one["sd"].is_null() && one["ci95"].is_null(), "{one}");
        let standard_error = two["sd"].as_f64().unwrap() / 2f64.sqrt();
        assert!((two["ci95"].as_f64().unwrap() / standard_error - 12.7062).abs() < 1e-4, "{two}");
        assert!(!succeed(&mut tabular(&format!("{experiment} --runs 1"))).contains('±'), "{experiment}");
    }
}

#[test]
fn results_follow_the_seed_and_not_the_threads() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("hall.map"), format!("21,22\n{}", format!("{}\n", ".".repeat(22)).repeat(21)))
        .unwrap();
    for (arguments, is_random) in [
        ("explore --mdp sixarms --agent sarsa-sr --runs 20", true),
        ("explore --mdp sixarms --agent essr --runs 7", true),
        ("explore --mdp riverswim --agent rmax --runs 7", true),
        ("explore --mdp riverswim --agent e3 --runs 7", true),
        ("explore --mdp sixarms --agent mbie --runs 7", true),
        ("diffusion --map hall.map --options 10", false),
        ("diffusion --map hall.map", false),
        ("diffusion --map imaze --options 6 --source learned-sr", true),
        ("learn --map imaze --runs 20 --episodes 30", true),
        ("cycle --runs 4 --iterations 3", true),
    ] {
        let run = |more| succeed(&mut in_folder(folder.path(), &format!("{arguments} --json {more}")));
        let first = run("--threads 1");
        assert_eq!(first, run("--threads 5"), "{arguments}");
        assert_eq!(first != run("--seed 1"), is_random, "{arguments}");
    }
}

#[test]
fn files_are_read_as_windows_saves_them() {
    let folder = tempfile::tempdir().unwrap();
    let mdp = "\u{feff}0, 0, 0, 2.5, 1\r\n\r\nSTART, 0, 1\r\ntime_limit, 4";
    fs::write(folder.path().join("é.mdp"), mdp).unwrap();
    fs::write(folder.path().join("é.map"), "\u{feff}1, 3 \r\n\r\n xsg\r\n").unwrap();
    assert_eq!(json(&mut in_folder(folder.path(), "explore --mdp é.mdp --agent essr"))["mean"], 10.0);
    // One action in four crosses between the two cells.
    let time = json(&mut in_folder(folder.path(), "diffusion --map é.map"))["diffusion_time"].as_f64().unwrap();
    assert!((time - 4.0).abs() < 1e-12, "{time}");
}

#[test]
fn mistakes_are_refused_with_their_cause() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("ragged.map"), "2,2\n..\n.\n").unwrap();
    fs::File::create(folder.path().join("huge")).unwrap().set_len(20_000_000).unwrap();
    for (arguments, status, words) in [
        ("diffusion --map ragged.map", 1, "ragged.map: line 3: the row has 1 cells"),
        ("diffusion --map huge", 1, "limit of 1.0 MB"),
        ("explore --mdp huge --agent sarsa", 1, "limit of 16.0 MB"),
        ("diffusion --map absent.map", 1, "cannot read the map absent.map"),
        ("diffusion --map forooms", 2, "Did you mean fourrooms?"),
        ("diffusion --map imaze --options 39", 1, "only 38"),
        ("diffusion --map imaze --sr-episodes 5", 2, "--source learned-sr"),
        ("eigenvectors --map imaze --source random", 2, "no vectors"),
        ("explore --mdp sixarms --agent essr --runs 0", 2, "from 1 to"),
        ("explore --mdp sixarms --agent essr --legacy", 2, "only for sarsa"),
        ("explore --mdp sixarms --agent sarsa --norm 2", 2, "only for sarsa-sr"),
        ("explore --mdp sixarms --agent essr --set alpha=0.1", 2, "It has beta, gamma"),
        ("explore --mdp sixarms --agent essr --set gamma=1", 2, "from 0 to 0.9999"),
        ("explore --mdp sixarms --agent essr --set gamma=nan", 2, "from 0 to 0.9999"),
        ("explore --mdp sixarms --agent essr --set gamma", 2, "KEY=NUMBER"),
        ("explore --mdp sixarms --agent essr --size 5", 2, "only for --mdp deepsea"),
        ("explore --mdp deepsea --agent essr --size 30", 1, "466 states"),
        ("explore --mdp deepsea --map imaze --agent essr", 2, "cannot be used with"),
        ("options --map imaze --svg ragged.map", 2, "exists already"),
        ("options --map imaze --svg absent/a.svg", 2, "folder does not exist"),
        ("reproduce --out .", 1, "not empty"),
    ] {
        assert_eq!(refuse(&mut in_folder(folder.path(), arguments), &[words]).status, Some(status), "{arguments}");
    }
    assert_eq!(fs::read_to_string(folder.path().join("ragged.map")).unwrap(), "2,2\n..\n.\n");
}

#[test]
fn each_experiment_draws_a_picture_in_which_the_maps_name_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("<b>&.map"), "2,3\nS..\nX.G").unwrap();
    for experiment in ["eigenvectors", "approximate", "sr", "options", "diffusion", "learn"] {
        succeed(&mut in_folder(folder.path(), &format!("{experiment} --map <b>&.map --svg {experiment}.svg")));
        let svg = fs::read_to_string(folder.path().join(format!("{experiment}.svg"))).unwrap();
        assert!(svg.contains("&lt;b&gt;&amp;") && !svg.contains("<b>") && !svg.contains("NaN"), "{svg}");
        assert_eq!(svg.contains("it ends here"), experiment == "options");
    }
}

#[test]
fn reproduce_writes_a_report_that_says_what_misses_and_why() {
    let folder = tempfile::tempdir().unwrap();
    let result = json(&mut in_folder(folder.path(), "reproduce --quick"));
    let all = |key: &'static str| {
        result["sections"].as_array().unwrap().iter().flat_map(move |section| section[key].as_array().unwrap())
    };
    for (name, reproduces) in [
        ("RiverSwim, Sarsa+SR, 2-norm, legacy update", true),
        ("RiverSwim, Sarsa+SR, 2-norm, correct update", false),
        ("fourrooms, Theorem 5.1.1", true),
        ("100 episodes from random states", true),
        ("100 episodes from S", false),
    ] {
        let claim = all("claims").find(|claim| claim["result"] == name).unwrap();
        assert!(claim["reproduces"] == reproduces && claim["cause"].is_null() == reproduces, "{claim}");
    }
    let out = folder.path().join("tabular-1");
    let report = fs::read_to_string(out.join("report.md")).unwrap();
    assert!(all("claims").filter_map(|claim| claim["cause"].as_str()).all(|cause| report.contains(cause)));
    let is_there = |file: &str| report.contains(file) && out.join(file).is_file();
    assert_eq!(all("figures").filter(|figure| is_there(figure["file"].as_str().unwrap())).count(), 21);
}
