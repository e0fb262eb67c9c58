//! The `eigenoptions` head on Four Rooms drawn as pixels, against the exact eigenvectors.

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_replay::{NStep, Sample, Step};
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

/// Three steps of a random walk. A state's frames are all its own picture, whose row in the replay is its number.
fn walk(grid: &Grid, rng: &mut impl Rng) -> Sample {
    let (start, actions) = (rng.random_range(0..grid.states()), [(); 3].map(|()| rng.random_range(0..4)));
    let [next, last] = [1, 3].map(|n| actions[..n].iter().fold(start, |state, &action| grid.moves()[state][action]));
    let (start, step) = (start as u32, Step { action: actions[0] as u8, ..Step::default() });
    let n_step = NStep { state: [last as u32; 4], steps: 3, ..NStep::default() };
    Sample { n_step, ..Sample::of_one_step([start, start, start, start, next as u32], step, 0.0) }
}

fn learner(grid: &Grid, learning_rate: f64) -> Learner {
    let sets = format!(
        "actor.envs={} actor.threads=1 replay.capacity=1000 learner.batch={BATCH} learner.learning_rate={learning_rate} \
         network.features=128 heads.eigenoptions.eigenvectors=6",
        grid.states()
    );
    let mut learner =
        Learner::new(&config("cpu+mmc+eigenoptions", &Vec::from_iter(sets.split(' '))), &Device::Cpu).unwrap();
    learner.restrict_actions(&[0, 1, 2, 3]).unwrap();
    learner.store(0, &Vec::from_iter((0..grid.states()).flat_map(|state| picture(grid, state)))).unwrap();
    learner
}

/// What the network says about each cell once it has learned.
fn learn(grid: &Grid) -> Decisions {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut train = |learner: &mut Learner, updates: usize| {
        for _ in 0..updates {
            learner.update(&Vec::from_iter((0..BATCH).map(|_| walk(grid, &mut rng)))).unwrap();
        }
    };
    // The smaller step size settles the action values, which differ by a few hundredths.
    let (mut first, mut learner) = (learner(grid, 0.002), learner(grid, 0.0005));
    train(&mut first, 600);
    learner.restore(&first.model().weights().unwrap(), &first.optimiser().unwrap()).unwrap();
    train(&mut learner, 400);
    let pending = learner.decide(&Vec::from_iter((0..grid.states() as u32).map(|state| [state; 4]))).unwrap();
    learner.receive(pending).unwrap().0
}

#[test]
fn learned_eigenvectors_span_the_exact_ones_and_options_climb_them() {
    let grid = Grid::fourrooms();
    let (decisions, states) = (learn(&grid), grid.states() as i64);
    let in_state = |state: usize| LearnedOptions::in_state(&decisions, state);

    // A walk stays in place at a wall, so its eigenvectors are those of the combinatorial Laplacian.
    let exact = Basis::Combinatorial.first(&grid, 5, &mut srex_tabular::trials::run_rng(0, 0)).unwrap().vectors;
    let exact = Tensor::from_slice(exact.as_slice()).view([5, states]).narrow(0, 1, 4);
    let learned = Tensor::from_slice(&decisions.outputs["eigenoptions/eigenvectors"]).view([states, -1]);
    let (span, _) = Tensor::linalg_qr(&learned.to_kind(tch::Kind::Double), "reduced");
    let cosines = exact.mm(&span).square().sum_dim_intlist(1, false, None).sqrt();
    assert!(cosines.mean(None).double_value(&[]) > 0.9, "{cosines}");

    // An eigenvector can have a peak in each of two rooms. The exact option says which one a start belongs to.
    let share_of_exact_climb = |option: usize| {
        let sign = if option.is_multiple_of(2) { 1.0 } else { -1.0 };
        let heights =
            Vec::from_iter((0..grid.states()).map(|state| sign * f64::from(in_state(state).eigenvectors[option / 2])));
        let mean_height_at_end = |action: &dyn Fn(usize) -> Option<usize>| {
            let step = |&state: &usize| Some(grid.moves()[state][action(state)?]);
            let end = |start: usize| std::iter::successors(Some(start), step).take(100).last().unwrap();
            (0..grid.states()).map(|start| heights[end(start)]).sum::<f64>() / grid.states() as f64
        };
        let exact = eigenoption(&grid, &heights);
        mean_height_at_end(&|state| in_state(state).action(option).map(usize::from))
            / mean_height_at_end(&|state| exact.action(state))
    };
    // An option that stays where it starts has a share of 0. Far from a peak, some learned ones do.
    let shares = Vec::from_iter((0..8).map(share_of_exact_climb));
    assert!(shares.iter().all(|&share| share > 0.2) && shares.iter().sum::<f64>() > 0.55 * 8.0, "{shares:?}");
}
