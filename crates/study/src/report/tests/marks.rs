//! Scores that are not what they seem, and names that must not mislead.

use srex_config::Config;

use super::*;

fn stored(name: &str, sets: &str) -> String {
    Config::resolve(&[name.to_owned()], &Vec::from_iter(sets.split(' ').map(str::to_owned))).unwrap().to_toml()
}

#[test]
fn a_row_has_the_share_of_its_episodes_that_were_cut_off() {
    let root = tempdir().unwrap();
    for (seed, last_cut) in [(0, 150), (1, 100)] {
        let name = seed.to_string();
        write_run(&root, &name, &format!("game = 'pong'; frames = 10M; seed = {seed}"), 0, 0);
        let row = |n: u64| format!("{n},{},1,{}\n", n * 50_000, u8::from(n <= last_cut));
        edit(&root, &format!("{name}/episodes.csv"), |_| {
            (1..=200).map(row).fold("episode,frames,score,cut_off\n".to_owned(), |all, row| all + &row)
        });
    }
    // Of the last 100 episodes, 50 of one run's were cut off, and none of the other's.
    assert_eq!(rows(&root, &["marks"]), json!([[["25% of episodes cut off"]]]));
}

#[test]
fn an_evaluation_is_cut_off_at_its_own_cap() {
    let root = tempdir().unwrap();
    write_run(&root, "a", "game = 'pong'; frames = 1M; env.max_episode_frames = 1200", M, 0);
    let text = "frames,score,length,epsilon,settings\n1M,0,1200,0.05,\n1M,0,1199,0.05,\n\
                1M,0,1200,0.05,env.max_episode_frames=9000\n";
    fs::write(root.path().join("a/evaluations.csv"), text).unwrap();
    assert_eq!(
        columns(&json!(report(root.path()))["evaluations"], &["marks"]),
        json!([[["50% of episodes cut off"]], [[]]])
    );
}

#[test]
fn no_score_is_set_against_a_humans_under_a_low_cap_or_in_another_mode() {
    for (setting, cause) in [
        ("env.max_episode_frames = 1200", Some("a cap of 1200 frames")),
        ("env.mode = 1", Some("another mode or difficulty")),
        ("env.max_episode_frames = 18000", None),
    ] {
        let root = tempdir().unwrap();
        for game in ["pong", "venture"] {
            write_run(&root, game, &format!("name = 'a'; game = '{game}'; frames = 10M; {setting}"), 10 * M, 0);
        }
        let found = json!(report(root.path()));
        let marks = Vec::from_iter(cause.map(|cause| format!("not human-normalised, under {cause}")));
        assert_eq!(found["rows"][0]["marks"], json!(marks));
        for key in ["aggregates", "curves", "profiles"] {
            assert_eq!(found[key] == json!([]), cause.is_some(), "{key} with {setting}");
        }
    }
}

#[test]
fn a_warmup_is_marked_where_it_is_over_two_hundredths_of_the_frames() {
    let root = tempdir().unwrap();
    let sets = "game=pong frames=6M actor.warmup_steps=20k checkpoint.milestones=[4999999,5000000]";
    write_run(&root, "a", &stored("cpu", sets), 6 * M, 0);
    let mark = "after an uncounted warm-up of 100k frames";
    assert_eq!(rows(&root, &["frames", "marks"]), json!([[5 * M - 1, [mark]], [5 * M, []], [6 * M, []]]));
}

#[test]
fn a_key_that_had_no_effect_is_in_no_name() {
    let root = tempdir().unwrap();
    let restores = "seed=2 starts.trajectory=400-abc starts.search_frames=1M starts.share=0.5";
    for (folder, sets) in [("a", "seed=0"), ("b", "seed=1 learner.rmsprop_decay=0.5"), ("c", restores)] {
        write_run(&root, folder, &stored("explorer", &format!("game=pong frames=10M {sets}")), 10 * M, 0);
    }
    let found = json!(crate::report::RunColumns::read(&[root.path().to_owned()], &options(None)).unwrap());
    let expected = ["explorer", "explorer", "explorer trained_with=restores"].map(|name| [name, name]);
    assert_eq!(columns(&found["runs"], &["config", "agent"]), json!(expected));
}
