//! Options that follow shortest paths: to doorways, and to random states.

use rand::seq::SliceRandom;

use super::policy::Policy;
use crate::grid::Grid;
use crate::trials::Rng;

/// The option that goes from anywhere to `target`.
pub fn shortest_path(grid: &Grid, target: usize) -> Policy {
    toward_nearest(grid, &grid.distances(&[target]), 0..grid.states())
}

/// Shortest paths to `count` different random states. A larger count extends the same list.
pub fn random_options(grid: &Grid, count: usize, rng: &mut Rng) -> Vec<Policy> {
    let mut targets: Vec<_> = (0..grid.states()).collect();
    targets.shuffle(rng);
    targets[..count].iter().map(|&target| shortest_path(grid, target)).collect()
}

/// For each room, the option that goes from its cells to the nearest doorway.
pub fn bottleneck_options(grid: &Grid) -> impl Iterator<Item = Policy> {
    let distances = grid.distances(&doorways(grid));
    rooms(grid).into_iter().map(move |room| toward_nearest(grid, &distances, room.into_iter()))
}

/// The free cells with walls on two opposite sides and free cells on the other two.
fn doorways(grid: &Grid) -> Vec<usize> {
    let is_doorway = |&state: &usize| {
        let [up, right, down, left] = grid.moves()[state].map(|next| next == state);
        up == down && left == right && up != left
    };
    (0..grid.states()).filter(is_doorway).collect()
}

/// The parts that the doorways cut the map into. There are none without a doorway.
pub(super) fn rooms(grid: &Grid) -> Vec<Vec<usize>> {
    let doorways = doorways(grid);
    let mut marks = vec![usize::MAX; grid.states()];
    doorways.iter().for_each(|&doorway| marks[doorway] = 0);
    let new_room = |state: usize| (marks[state] == usize::MAX).then(|| grid.flood(&[state], &mut marks));
    if doorways.is_empty() { Vec::new() } else { (0..grid.states()).filter_map(new_room).collect() }
}

/// In each of `states`, the first action that lowers the distance.
fn toward_nearest(grid: &Grid, distances: &[usize], states: impl Iterator<Item = usize>) -> Policy {
    let mut actions = vec![None; grid.states()];
    for state in states {
        let action = grid.moves()[state].iter().position(|&next| distances[next] < distances[state]);
        actions[state] = action.map(|action| action as u8);
    }
    Policy(actions)
}
