use srex_atari::Game;
use srex_spaces::{Frame, PIXELS, SIDE};

use super::*;

const HEIGHT: usize = 210;
/// Each screen is all of one grey.
const GREYS: [u8; 3] = [0, 50, 100];

/// A walk along the row 100. Each step has its screen, its column and its points.
fn route(steps: impl IntoIterator<Item = (usize, u8, i32)>) -> Route {
    let sighting = |(step, (screen, x, points)): (usize, (usize, u8, i32))| Sighting {
        step,
        at: Location { screen: [screen as i32, 0], pixel: Some([x, 100]) },
        points,
        is_free: false,
        frame: TileSums::of(&[GREYS[screen]; PIXELS]),
    };
    Route::through(steps.into_iter().enumerate().map(sighting).collect(), None, HEIGHT)
}

/// Steps of 10 pixels, with both ends.
fn walk(screen: usize, from: u8, to: u8) -> Vec<(usize, u8, i32)> {
    let column = |k: u8| if from < to { from + 10 * k } else { from - 10 * k };
    (0..=from.abs_diff(to) / 10).map(|k| (screen, column(k), 0)).collect()
}

/// Left to a key at the waypoint 3, right to the edge at 13, and across the next screen to a jewel at 29.
fn key_and_jewel() -> Route {
    route([walk(0, 80, 60), vec![(0, 50, 100)], walk(0, 60, 150), walk(1, 0, 140), vec![(1, 150, 1000)]].concat())
}

/// Follows these steps, and gives the waypoints that they are paid for and the rewards that count.
fn follow(route: &Route, progress: &mut Progress, steps: &[(usize, u8, i32)]) -> (i32, usize) {
    let step = |&(screen, x, points): &(usize, u8, i32)| {
        route.follow_to(progress, Some([x, 100]), &[GREYS[screen]; PIXELS], points)
    };
    let advances = Vec::from_iter(steps.iter().map(step));
    (advances.iter().map(|it| it.waypoints).sum(), advances.iter().filter(|it| it.has_won).count())
}

#[test]
fn loops_are_erased_unless_they_win_a_reward() {
    let wandering = [
        [walk(0, 80, 150), walk(1, 0, 30), walk(1, 20, 0), walk(0, 150, 60)].concat(),
        vec![(0, 50, 100)],
        [walk(0, 60, 90), walk(0, 80, 70), walk(0, 80, 100), vec![(0, 110, 300)]].concat(),
    ];
    let found = Vec::from_iter(route(wandering.concat()).waypoints.iter().map(|it| (it.step, it.pixel[0], it.points)));
    let [there, back] = [[(22, 80, 0), (23, 70, 0), (24, 60, 0)], [(26, 60, 0), (31, 70, 0), (32, 80, 0)]];
    assert_eq!(found, [&there[..], &[(25, 50, 100)], &back, &[(33, 90, 0), (34, 100, 0), (35, 110, 300)]].concat());
}

#[test]
fn a_gate_holds_the_player_back_until_its_own_reward_is_won_or_waited_for_in_vain() {
    let (route, progress) = (&key_and_jewel(), &mut Progress::default());
    assert_eq!(follow(route, progress, &walk(0, 80, 50)), (3, 0));
    // The way back is the way there, and 300 points are not the key's.
    assert_eq!(follow(route, progress, &[(0, 60, 300), (0, 70, 0)]), (-2, 0));
    assert_eq!(follow(route, progress, &[(0, 60, 0), (0, 50, 100), (0, 60, 0), (0, 70, 0)]), (4, 1));

    let progress = &mut Progress::default();
    assert_eq!(follow(route, progress, &[(0, 60, 0); 99]), (2, 0));
    assert_eq!(follow(route, progress, &[(0, 60, 0), (0, 70, 0)]), (3, 0));
}

#[test]
fn straying_costs_and_the_next_screen_is_off_the_route_while_a_gate_is_closed() {
    let (route, progress) = (&key_and_jewel(), &mut Progress::default());
    // That is 70 pixels from the first waypoint, of which 20 are free.
    assert_eq!(follow(route, progress, &walk(0, 80, 150)), (-10, 0));
    assert!(follow(route, progress, &walk(1, 0, 20)) == (0, 0) && !progress.is_on_route());
    follow(route, progress, &[walk(1, 10, 0), walk(0, 150, 60)].concat());
    assert!(progress.is_on_route() && progress.waypoint == 2);
}

#[test]
fn the_player_is_followed_through_a_door_both_ways_and_not_when_it_is_put_back() {
    let route = &key_and_jewel();
    let progress = &mut route.progress_at(12, 3);
    assert_eq!(follow(route, progress, &[(0, 150, 0), (1, 0, 0), (1, 10, 0)]), (3, 0));
    assert_eq!(follow(route, progress, &[(1, 0, 0), (0, 150, 0)]), (-2, 0));
    // It dies at the door, and comes back just where it would be beyond it.
    assert!(progress.loses_life(2) && follow(route, progress, &[(0, 0, 0)]) == (0, 0));
    assert!(progress.is_on_route() && progress.waypoint == 13);
    // A death that moves it nowhere does not hide the door, since the next screen looks different.
    let progress = &mut route.progress_at(13, 3);
    assert!(progress.loses_life(2));
    assert_eq!(follow(route, progress, &[walk(1, 0, 140), vec![(1, 150, 1000)]].concat()), (15, 1));
    assert!(route.is_finished(progress));
}

#[test]
fn a_screen_of_many_equal_rewards_pays_them_anywhere_and_can_end_anywhere() {
    let jewels = Vec::from_iter((1..=5).map(|k| (1, 30 * k, 1000)));
    let route = &route([walk(0, 130, 150), vec![(1, 0, 0)], jewels, walk(2, 80, 100), vec![(2, 110, 0)]].concat());
    let progress = &mut Progress::default();
    assert_eq!(follow(route, progress, &[(0, 150, 0), (1, 0, 0)]), (3, 0));
    assert_eq!(follow(route, progress, &[(1, 30, 0), (1, 60, 0), (1, 80, 1000), (1, 80, 50)]), (0, 2));
    assert!(route.is_free(progress));
    assert_eq!((follow(route, progress, &[(2, 80, 0), (2, 90, 0)]), progress.waypoint), ((1, 0), 10));
}

#[test]
fn the_marks_are_ahead_and_stop_at_a_closed_gate() {
    let route = &key_and_jewel();
    let marked = |progress: Progress| {
        let mut frame: Frame = [0; PIXELS];
        route.mark(&progress, &mut frame);
        assert!(frame[40 * SIDE..41 * SIDE] == frame[41 * SIDE..42 * SIDE]);
        Vec::from_iter((0..41 * SIDE).filter(|&it| frame[it] == 255).map(|it| it - 40 * SIDE))
    };
    // The columns 50; and 80, 110 and 140, of 160.
    assert_eq!(marked(Progress::default()), [26, 27]);
    assert_eq!(marked(route.progress_at(3, 0)), [42, 43, 56, 57, 72, 73]);
}

#[test]
fn a_real_route_is_far_shorter_than_its_trajectory_which_follows_it_to_the_end() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/search-of-a-level/best.json");
    let found: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let actions = serde_json::from_value(found["actions"].clone()).unwrap();
    let trajectory = Trajectory { score: found["score"].as_i64().unwrap(), actions };
    let rom = Rom::find(Game::parse("montezuma_revenge").unwrap(), &[]).unwrap();
    let route = Route::from_bytes(&Route::of(&trajectory, &rom).unwrap().to_bytes().unwrap()).unwrap();
    assert!(4 * route.waypoints.len() < trajectory.actions.len());

    // The treasure room, and it alone, is free.
    let (mut progress, mut free_rooms) = (Progress::default(), std::collections::BTreeSet::new());
    let (mut steps, waypoints) = (0.., &route.waypoints);
    let follow = |env: &Env, outcome: srex_atari::Outcome| {
        let step = steps.next().unwrap();
        assert!(!progress.loses_life(env.lives()));
        route.follow(&mut progress, env, outcome.reward);
        if let Some(at) = waypoints.iter().find(|it| it.step == step && it.points > 0 && route.legs[it.leg].is_free) {
            assert_eq!(waypoints[progress.waypoint].leg, at.leg);
            free_rooms.insert(env.game().position(env.ram()).unwrap().room);
        }
        Ok(())
    };
    trajectory.play(&rom, follow).unwrap();
    assert!(route.is_finished(&progress) && free_rooms == [15].into(), "{progress:?}, {free_rooms:?}");
}
