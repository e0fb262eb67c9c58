//! What TensorBoard shows of a run's play and score.

use srex_runs::WeightsFile;

use crate::continuation::assert_ends_as_if_unbroken;
use crate::harness::succeed;
use crate::training::{boards, place, tiny};

#[test]
fn pictures_of_play_change_nothing_that_is_learned_and_outlast_a_stop() {
    let ((_guard, watched), (_other_guard, unwatched)) = (place(), place());
    // The stop comes in the middle of the first clip.
    succeed(&mut tiny(&watched, &["game=freeway", "frames=600"]));
    assert_ends_as_if_unbroken(&watched, &["game=freeway"]);
    succeed(&mut tiny(&unwatched, &["game=freeway", "frames=1700", "log.image_every_frames=0"]));
    assert!(WeightsFile::read(&watched).unwrap().arrays == WeightsFile::read(&unwatched).unwrap().arrays);
    let boards = boards(&[&watched, &unwatched]);
    for tag in ["play/clip", "play/visits"] {
        assert_eq!(boards[0]["images"][tag][0].as_array().unwrap()[..3], [1200, 160, 210]);
    }
    assert_eq!(boards[1]["images"], serde_json::json!({}));
}

#[test]
fn the_mean_score_is_that_of_the_last_100_episodes() {
    let (_guard, run) = place();
    let short = ["game=asteroids", "env.max_episode_frames=100", "learner.update_every_steps=1k", "frames=12k"];
    succeed(&mut tiny(&run, &[&short[..], &["checkpoint.every_frames=0", "log.image_every_frames=0"]].concat()));
    let scalars = boards(&[&run])[0]["scalars"].take();
    let values = |tag: &str| Vec::from_iter(scalars[tag].as_array().unwrap().iter().map(|it| it[1].as_f64().unwrap()));
    let (scores, logged) = (values("episode/score"), values("episode/mean_score").pop().unwrap());
    let [last, all] = [&scores[scores.len() - 100..], &scores].map(|scores| srex_stats::mean(scores.iter().copied()));
    assert!((logged - last).abs() < 1e-4 && (last - all).abs() > 1e-2, "{logged}, {last}, {all}");
}
