//! Episodes whose actions are scripted, so that what they must show is known.

use srex_atari::{Action, Env, Game, Protocol, Rom};

use crate::findings::Reward;
use crate::layers::{MarkKind, layers};
use crate::*;

fn rom(game: &str) -> Rom {
    Rom::find(Game::parse(game).unwrap(), &[]).unwrap()
}

/// Episodes that each hold one action to their end, where step n has the value n and the bonus 2.
fn holding<'a>(rom: &'a Rom, max_episode_frames: u32, actions: &[Action]) -> Inspection<'a> {
    let protocol = Protocol { sticky: 0.0, max_episode_frames, ..Protocol::default() };
    let record = |&action: &Action| {
        let (mut env, mut steps) = (Env::new(rom, &protocol, 0).unwrap(), 1);
        while env.step(action).unwrap().end.is_none() {
            steps += 1;
        }
        let decision = |step| Decision { action, value: step as f32, bonus: Some(2.0), psi_norm: None };
        RecordedEpisode { emulator_seed: 0, decisions: (0..steps).map(decision).collect() }
    };
    Inspection::new(rom, protocol, actions.iter().map(record).collect(), &mut |_| ()).unwrap()
}

#[test]
fn falls_to_either_side_of_the_start_are_two_spots() {
    let rom = rom("montezuma_revenge");
    let inspection = holding(&rom, 1500, &[Action::LEFT, Action::RIGHT, Action::LEFT, Action::NOOP]);
    let findings = Findings::of(&inspection);
    let deaths = Vec::from_iter(findings.deaths.iter().map(|it| (it.place, it.deaths, it.episodes)));
    assert_eq!(deaths, [(1, 12, 2), (1, 6, 1)]);
    // The player starts at (80, 83), and falls to the level below.
    let [left, right] = [0, 1].map(|spot| findings.deaths[spot].pixel.unwrap());
    assert!(left[0] < 72 && right[0] > 88 && left[1] > 110 && right[1] > 110, "{left:?}, {right:?}");
    let endings = Vec::from_iter(findings.endings.iter().map(|it| (it.truncated, it.episodes)));
    assert_eq!((endings, findings.endings[1].seconds_after_last_reward), (vec![(false, 3), (true, 1)], 25.0));
    let lines = summary(&findings);
    assert_eq!(lines[1], "No points are gained in 4 of 4 episodes.");
    assert!(
        lines[2].starts_with("It loses 18 lives: 18 after the last reward. The deadliest spot, with 12, is in room 1")
    );
    assert_eq!(lines[3], "The cap on frames cuts off 1 of 4 episodes.");

    let layers = layers(&inspection);
    let names = Vec::from_iter(layers.iter().map(|it| it.name));
    assert_eq!(names, ["Visits and deaths", "After the last reward", "Rewards", "Bonus", "Value"]);
    let marks = &layers[0].overlays[&1].marks;
    assert_eq!((marks[0].label.as_str(), marks[0].pixel), ("12", [left[0], left[1] - 48]));
    assert_eq!(layers[3].overlays[&1].caption, "mean 2");
    // Within a step of the death, the spare lives above the room change.
    let clip = inspection.film(findings.deaths[0].example, [0.1, 0.1]).unwrap();
    assert!(clip.len() == 3 && clip[0].pixels[..3 * 160 * 48] != clip[2].pixels[..3 * 160 * 48]);
}

#[test]
fn a_game_with_no_known_positions_has_scenes_a_player_and_routes() {
    let rom = rom("freeway");
    let inspection = holding(&rom, 1500, &[Action::UP, Action::NOOP, Action::UP]);
    let findings = Findings::of(&inspection);
    let crossings = findings.scores[0];
    assert!(crossings > 1 && findings.scores == [crossings, 0, crossings] && findings.deaths.is_empty());
    let routes = Vec::from_iter(findings.routes.iter().map(|it| (it.rewards.clone(), it.episodes)));
    assert_eq!(routes, [(vec![Reward { points: 1, room: None }; crossings as usize], 2), (vec![], 1)]);
    // The episode that stands still has all its 300 steps after its last reward, and the others only some.
    let [place] = &findings.places[..] else { panic!("{:?}", findings.places) };
    assert!(place.steps == 900 && (301..600).contains(&place.steps_after_last_reward), "{place:?}");
    // The left chicken scores at the top of the road. The right one has its colour, and never moves.
    let layers = layers(&inspection);
    let [mark] = &layers[2].overlays[&1].marks[..] else { panic!("it scores at one spot") };
    assert!(mark.kind == MarkKind::Gain && (44..52).contains(&mark.pixel[0]) && mark.pixel[1] < 35, "{:?}", mark.pixel);
    assert_eq!(mark.label, format!("+1 ×{}", 2 * crossings));
}
