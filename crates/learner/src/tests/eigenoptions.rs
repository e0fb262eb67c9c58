//! The `eigenoptions` head on Four Rooms drawn as pixels, against the exact eigenvectors.

use std::collections::HashMap;

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_replay::{NStep, Sample, StateRows, Step};
use srex_spaces::{PIXELS, SIDE};
use srex_tabular::basis::Basis;
use srex_tabular::grid::Grid;
use srex_tabular::options::eigenoption;
use tch::Tensor;

use super::config;
use crate::{Decisions, Device, LearnedOptions, Learner};

/// The side of a cell, in pixels.
const CELL: usize = 6;
const BATCH: usize = 128;

fn picture(grid: &Grid, state: usize) -> Vec<u8> {
    let mut frame = vec![0; PIXELS];
    for (other, (row, column)) in (0..grid.states()).map(|other| (other, grid.cell(other))) {
        for line in frame.chunks_mut(SIDE).skip(row * CELL).take(CELL) {
            line[column * CELL..][..CELL].fill(if other == state { 255 } else { 60 });
        }
    }
    frame
}

/// The agent's last cell and its present one. The encoder reads the two newest frames, so this is what it calls a state.
type Move = [usize; 2];

/// A cell's picture is in the replay's row with its number.
fn rows([last, present]: Move) -> StateRows {
    [last, last, last, present].map(|cell| cell as u32)
}

/// Each cell's four moves into it, in the order of the cells. At a wall, the agent has stayed where it was.
fn all_moves(grid: &Grid) -> Vec<Move> {
    (0..grid.states()).flat_map(|cell| grid.moves()[cell].map(|last| [last, cell])).collect()
}

/// Three steps of a random walk.
fn walk(grid: &Grid, rng: &mut impl Rng) -> Sample {
    let (cell, actions) = (rng.random_range(0..grid.states()), [(); 4].map(|()| rng.random_range(0..4)));
    let step = |[_, cell]: Move, &action: &usize| [cell, grid.moves()[cell][action]];
    let [start, next, last] = [1, 2, 4].map(|n| actions[..n].iter().fold([cell; 2], step));
    let ([a, b, c, d], step) = (rows(start), Step { action: actions[1] as u8, ..Step::default() });
    let n_step = NStep { state: rows(last), steps: 3, ..NStep::default() };
    Sample { n_step, ..Sample::of_one_step([a, b, c, d, next[1] as u32], step, 0.0) }
}

fn learner(grid: &Grid, learning_rate: f64) -> Learner {
    let sets = format!(
        "actor.envs={} actor.threads=1 replay.capacity=3000 learner.batch={BATCH} learner.learning_rate={learning_rate} \
         network.features=128 heads.eigenoptions.eigenvectors=6",
        all_moves(grid).len()
    );
    let mut learner =
        Learner::new(&config("cpu+mmc+eigenoptions", &Vec::from_iter(sets.split(' '))), &Device::Cpu).unwrap();
    learner.restrict_actions(&[0, 1, 2, 3]).unwrap();
    learner.store(0, &Vec::from_iter((0..grid.states()).flat_map(|state| picture(grid, state)))).unwrap();
    learner
}

/// What the network says about each of `all_moves` once it has learned.
fn learn(grid: &Grid) -> Decisions {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut train = |learner: &mut Learner, updates: usize| {
        for _ in 0..updates {
            learner.update(&Vec::from_iter((0..BATCH).map(|_| walk(grid, &mut rng)))).unwrap();
        }
    };
    // The smaller step size settles the action values, which differ by a few hundredths.
    let (mut first, mut learner) = (learner(grid, 0.002), learner(grid, 0.0002));
    train(&mut first, 700);
    learner.restore(&first.model().weights().unwrap(), &first.optimiser().unwrap()).unwrap();
    train(&mut learner, 300);
    let pending = learner.decide(&Vec::from_iter(all_moves(grid).into_iter().map(rows))).unwrap();
    learner.receive(pending).unwrap().0
}

#[test]
fn learned_eigenvectors_span_the_exact_ones_and_options_end_near_their_peaks() {
    let grid = Grid::fourrooms();
    let (decisions, states) = (learn(&grid), grid.states() as i64);
    let places: HashMap<Move, usize> = all_moves(&grid).into_iter().zip(0..).collect();
    let action = |option: usize, state: Move| LearnedOptions::in_state(&decisions, places[&state]).action(option);

    // A walk stays in place at a wall, so its eigenvectors are those of the combinatorial Laplacian.
    let exact = Basis::Combinatorial.first(&grid, 5, &mut srex_tabular::trials::run_rng(0, 0)).unwrap().vectors;
    let exact = Tensor::from_slice(exact.as_slice()).view([5, states]).narrow(0, 1, 4);
    let learned = Tensor::from_slice(&decisions.outputs["eigenoptions/eigenvectors"]).view([states, 4, -1]);
    let learned = learned.mean_dim(1, false, tch::Kind::Double);
    let (span, _) = Tensor::linalg_qr(&learned, "reduced");
    let cosines = exact.mm(&span).square().sum_dim_intlist(1, false, None).sqrt();
    assert!(cosines.mean(None).double_value(&[]) > 0.9, "{cosines}");

    // An eigenvector can have a peak in each of two rooms. The exact option says which one a start belongs to.
    let climb = |option: usize| {
        let sign = if option.is_multiple_of(2) { 1.0 } else { -1.0 };
        let heights = Vec::from_iter((0..states).map(|cell| sign * learned.double_value(&[cell, option as i64 / 2])));
        let ends = |action: &dyn Fn(Move) -> Option<usize>| {
            let step = |&state: &Move| Some([state[1], grid.moves()[state[1]][action(state)?]]);
            let end = |start: Move| std::iter::successors(Some(start), step).take(100).last().unwrap();
            Vec::from_iter(all_moves(&grid).into_iter().map(end))
        };
        let mean_height = |ends: &[Move]| ends.iter().map(|&[_, cell]| heights[cell]).sum::<f64>() / ends.len() as f64;
        let (exact, learned) = (eigenoption(&grid, &heights), ends(&|state| action(option, state).map(usize::from)));
        let terminated = learned.iter().filter(|&&end| action(option, end).is_none()).count();
        let peak = mean_height(&ends(&|[_, cell]| exact.action(cell)));
        assert!(peak > 1.0, "option {option} has a peak of {peak}");
        // The exact option terminates on the peaks alone.
        let is_near_a_peak = |&&[_, cell]: &&Move| {
            let two_steps_away =
                grid.moves()[cell].into_iter().flat_map(|next| [&[next][..], &grid.moves()[next]].concat());
            two_steps_away.into_iter().any(|other| exact.action(other).is_none())
        };
        let share = |count: usize| count as f64 / learned.len() as f64;
        [mean_height(&learned) / peak, share(learned.iter().filter(is_near_a_peak).count()), share(terminated)]
    };
    let climbs = Vec::from_iter((0..8).map(climb));
    let [height, near_a_peak, terminated] = [0, 1, 2].map(|k| Vec::from_iter(climbs.iter().map(|climb| climb[k])));
    let found = format!("cosines {cosines}\nheight {height:.2?}\nnear {near_a_peak:.2?}\nterminated {terminated:.2?}");
    println!("{found}");
    // The eigenvectors have a mean of 0, so an option that stays where it starts reaches none of its peak's height.
    let mean = |shares: &[f64]| shares.iter().sum::<f64>() / shares.len() as f64;
    assert!(height.iter().all(|&share| share > 0.6) && mean(&height) > 0.85, "{found}");
    assert!(mean(&near_a_peak) > 0.5 && mean(&terminated) > 0.3, "{found}");
}
