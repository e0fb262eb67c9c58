use srex_atari::{Game, Outcome};
use srex_spaces::{Frame, PIXELS, SIDE};

use super::*;

const HEIGHT: usize = 210;
/// Each screen is all of one grey.
const GREYS: [u8; 3] = [0, 50, 100];

/// A walk along the row 100. Each step has its screen, its column and its points. The game ends a screen that pays 500.
fn route(steps: impl IntoIterator<Item = (usize, u8, i32)>) -> Route {
    let sighting = |(step, (screen, x, points)): (usize, (usize, u8, i32))| Sighting {
        step,
        at: Location { screen: [screen as i32, 0], pixel: Some([x, 100]) },
        points,
        is_timed: points == 500,
        is_free: points == 500,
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
        route.follow_to(
            progress,
            Some([x, 100]),
            &[GREYS[screen]; PIXELS],
            Outcome { reward: points, frames: 5, end: None },
        )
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
fn staying_on_a_screen_whose_time_is_up_is_astray_and_unpaid() {
    let treasure = [vec![(1, 0, 0), (1, 30, 500)], vec![(1, 30, 0); 9]].concat();
    let route = &route([walk(0, 130, 150), treasure, walk(2, 80, 100), vec![(2, 110, 100)]].concat());
    let progress = &mut Progress::default();
    follow(route, progress, &[(0, 150, 0), (1, 0, 0)]);
    // The trajectory stayed for 10 steps, and 20 more are allowed.
    assert!(follow(route, progress, &[(1, 30, 500); 30]) == (0, 30) && !route.is_astray(progress));
    assert!(follow(route, progress, &[(1, 30, 500); 5]) == (0, 0) && route.is_astray(progress));
    assert!(follow(route, progress, &[(2, 80, 0), (2, 90, 0)]) == (1, 0) && !route.is_astray(progress));
    // An attempt that begins 6 steps in has that much less.
    assert_eq!(follow(route, &mut route.progress_at(9, 3), &[(1, 30, 500); 30]), (0, 24));
}

/// A view's pixels, each of which is 2×2 of a frame's.
fn seen(route: &Route, progress: Progress, observation: &Frame) -> Vec<Vec<u8>> {
    let view = route.view(&progress, observation);
    assert!((0..PIXELS).all(|at| view[at] == view[at / SIDE / 2 * 2 * SIDE + at % SIDE / 2 * 2]));
    view.chunks(SIDE).step_by(2).map(|row| row.iter().copied().step_by(2).collect()).collect()
}

fn white(line: impl IntoIterator<Item = u8>) -> Vec<usize> {
    line.into_iter().enumerate().filter(|&(_, grey)| grey == u8::MAX).map(|(at, _)| at).collect()
}

#[test]
fn a_view_has_the_player_in_its_middle_and_is_black_beyond_the_screen() {
    let (route, observation) = (&key_and_jewel(), &std::array::from_fn(|at| (at % SIDE + at / SIDE) as u8));
    // The pixels (80, 100) and (150, 100) of the screen are (42, 40) and (78, 40) of a frame.
    let [middle, edge] = [0, 13].map(|step| seen(route, route.progress_at(step, 0), observation));
    assert_eq!([middle[20][21], middle[5][3], middle[38][39]], [42 + 39, 24 + 24, 60 + 57]);
    assert_eq!(edge[20][25..28], [82 + 39, 83 + 39, 0]);
}

#[test]
fn a_views_dots_are_ahead_and_stop_at_a_closed_gate_or_at_its_edge() {
    let route = &key_and_jewel();
    let dots = |step| white(seen(route, route.progress_at(step, 0), &[0; PIXELS])[21][1..].iter().copied());
    // From the column 80 to the key at 50, and from there to 80, 100 and 120. The first column is a gauge's.
    assert_eq!([dots(0), dots(3)], [vec![4], vec![36, 38]]);
}

#[test]
fn a_views_gauges_tell_the_time_the_place_and_the_screen() {
    let route = &key_and_jewel();
    let [start, later] = [0, 28].map(|step| seen(route, route.progress_at(step, 0), &[0; PIXELS]));
    let column = |view: &[Vec<u8>], x: usize| Vec::from_iter(view.iter().map(|row| row[x]));
    let gauges = |view: &[Vec<u8>]| [0, 41, 1].map(|y| white(view[y].iter().copied())[0]);
    // That is after 140 frames, in the column 140.
    assert_eq!([gauges(&start), gauges(&later)], [[0, 0, 21], [22, 3, 36]]);
    assert_eq!(white(column(&later, 0)), [20, 21, 22, 23]);
    assert_ne!(column(&start, 41), column(&later, 41));
}

/// A trajectory through the first level of Montezuma's Revenge, with its ROM and its route.
fn level() -> (Trajectory, Rom, Route) {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/search-of-a-level/best.json");
    let found: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let actions = serde_json::from_value(found["actions"].clone()).unwrap();
    let trajectory = Trajectory { score: found["score"].as_i64().unwrap(), actions };
    let rom = Rom::find(Game::parse("montezuma_revenge").unwrap(), &[]).unwrap();
    let route = Route::from_bytes(&Route::of(&trajectory, &rom).unwrap().to_bytes().unwrap()).unwrap();
    (trajectory, rom, route)
}

/// What Montezuma's Revenge has in its own count of frames, less what the progress has.
fn clock_offset(env: &Env, progress: &Progress) -> u8 {
    env.ram()[0].wrapping_sub(progress.clock as u8)
}

#[test]
fn waiting_goes_round_the_games_own_clock_where_the_player_can_stand() {
    let ((_, rom, route), protocol) = (level(), srex_atari::Protocol { noop_max: 30, ..Default::default() });
    let env = &mut Trajectory::start(&rom).unwrap();
    let (first, progress) = (env.snapshot(), route.progress_at(0, env.lives()));
    let (offset, waits) = (clock_offset(env, &progress), route.waits(env, progress).unwrap());
    assert!(waits.iter().map(|(_, progress)| progress.clock).eq((20..CYCLE).step_by(20)));
    for (snapshot, progress) in &waits {
        env.restore(snapshot).unwrap();
        assert_eq!(clock_offset(env, progress), offset);
    }
    let after_no_ops = &mut Env::new(&rom, &protocol, 1).unwrap();
    after_no_ops.reset().unwrap();
    assert_eq!(clock_offset(after_no_ops, &Progress::at_start_of(after_no_ops)), offset);

    // This walks off the platform.
    env.restore(&first).unwrap();
    (0..3).for_each(|_| _ = env.step(Action::LEFT).unwrap());
    assert!(route.waits(env, progress).unwrap().is_empty());
}

#[test]
fn a_real_route_is_far_shorter_than_its_trajectory_which_follows_it_to_the_end() {
    let (trajectory, rom, route) = level();
    assert!(4 * route.waypoints.len() < trajectory.actions.len());

    // The treasure room, and it alone, is free.
    let (mut progress, mut free_rooms) = (Progress::default(), std::collections::BTreeSet::new());
    let (mut steps, waypoints) = (0.., &route.waypoints);
    let follow = |env: &Env, outcome: Outcome| {
        let step = steps.next().unwrap();
        assert!(!progress.loses_life(env.lives()));
        route.follow(&mut progress, env, outcome);
        assert!(!route.is_free(&progress) || !route.is_astray(&progress));
        if let Some(at) = waypoints.iter().find(|it| it.step == step && it.points > 0 && route.legs[it.leg].is_free) {
            assert_eq!(waypoints[progress.waypoint].leg, at.leg);
            free_rooms.insert(env.game().position(env.ram()).unwrap().room);
        }
        Ok(())
    };
    trajectory.play(&rom, follow).unwrap();
    assert!(route.is_finished(&progress) && free_rooms == [15].into(), "{progress:?}, {free_rooms:?}");
}
