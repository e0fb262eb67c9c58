//! The option discovery cycle on a ring (the thesis's 7.1): walk, find options in what changed, and walk with them.

use anyhow::Result;
use rand::Rng as _;
use serde::Serialize;
use srex_linalg::right_singular_vectors;
use srex_stats::Summary;

use crate::incidence::Incidence;
use crate::options::{Policy, climb};
use crate::trials::{Rng, repeat};

const BITS: usize = 12;
const STATES: usize = 1 << BITS;
/// The primitive steps of an iteration.
const STEPS: usize = 1000;
/// Singular vectors with a value above this become options.
const KAPPA: f64 = 0.001;
const GAMMA: f64 = 0.99;
const SWEEPS: usize = 100;

/// Which bits of its position the agent sees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Observability {
    Full,
    /// All but the lowest three.
    Partial,
}

/// One iteration, over all the runs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Iteration {
    /// The vectors kept from the iteration before. Each gives two options.
    pub options: Summary,
    /// The mean steps of the options executed, over the runs that executed any.
    pub length: Option<Summary>,
    /// The greatest distance from where the iteration began.
    pub distance: Summary,
}

/// One iteration of one run.
struct IterationResult {
    vectors: usize,
    length: Option<f64>,
    distance: usize,
}

/// Runs the cycle, calling `on_run` after each run.
pub fn discover(
    observability: Observability,
    iterations: usize,
    runs: usize,
    seed: u64,
    on_run: &(dyn Fn() + Sync),
) -> Result<Vec<Iteration>> {
    let ring = Ring::new(observability);
    let runs = repeat(runs, seed, &|rng| ring.run(iterations, rng).inspect(|_| on_run()));
    let runs = runs.into_iter().collect::<Result<Vec<_>>>()?;
    let summarise = |iteration: usize| {
        let walks = || runs.iter().map(|run| &run[iteration]);
        let lengths: Vec<_> = walks().filter_map(|walk| walk.length).collect();
        Iteration {
            options: Summary::of(&walks().map(|walk| walk.vectors as f64).collect::<Vec<_>>()),
            length: (!lengths.is_empty()).then(|| Summary::of(&lengths)),
            distance: Summary::of(&walks().map(|walk| walk.distance as f64).collect::<Vec<_>>()),
        }
    };
    Ok((0..iterations).map(summarise).collect())
}

struct Ring {
    /// Right comes first, so it wins ties.
    moves: Vec<[usize; 2]>,
    /// Each state's visible bits that are 1.
    features: Vec<Vec<usize>>,
}

impl Ring {
    fn new(observability: Observability) -> Self {
        let hidden = if observability == Observability::Full { 0 } else { 3 };
        Self {
            moves: (0..STATES).map(|state| [(state + 1) % STATES, (state + STATES - 1) % STATES]).collect(),
            features: (0..STATES).map(|state| (hidden..BITS).filter(|bit| state >> bit & 1 == 1).collect()).collect(),
        }
    }

    fn run(&self, iterations: usize, rng: &mut Rng) -> Result<Vec<IterationResult>> {
        let (mut state, mut options, mut walks) = (0, Vec::new(), Vec::new());
        let mut seen = Incidence::new(BITS);
        for _ in 0..iterations {
            let vectors = self.add_options(&seen, &mut options)?;
            seen = Incidence::new(BITS);
            walks.push(IterationResult { vectors, ..self.walk(&mut state, &options, &mut seen, rng) });
        }
        Ok(walks)
    }

    /// Adds the options for both signs of each vector kept, and gives the number of those vectors.
    fn add_options(&self, seen: &Incidence, options: &mut Vec<Policy>) -> Result<usize> {
        let spectrum = right_singular_vectors(&seen.gram())?;
        let kept = spectrum.values.iter().filter(|&&value| value > KAPPA).count();
        for vector in (0..kept).map(|row| spectrum.vectors.row(row)) {
            for sign in [1.0, -1.0] {
                let height = |bits: &Vec<usize>| sign * bits.iter().map(|&bit| vector[bit]).sum::<f64>();
                options.push(climb(&self.moves, &self.features.iter().map(height).collect::<Vec<_>>(), GAMMA, SWEEPS));
            }
        }
        Ok(kept)
    }

    /// Picks uniformly among the two actions and the options that can start, until the steps run out.
    fn walk(&self, state: &mut usize, options: &[Policy], seen: &mut Incidence, rng: &mut Rng) -> IterationResult {
        let origin = *state;
        let (mut steps, mut distance, mut executed, mut option_steps) = (0, 0, 0, 0);
        while steps < STEPS {
            let available: Vec<_> = options.iter().filter(|option| option.action(*state).is_some()).collect();
            let choice = rng.random_range(0..2 + available.len());
            let option = choice.checked_sub(2).map(|index| available[index]);
            let mut action = option.map_or(Some(choice), |option| option.action(*state));
            executed += u32::from(option.is_some());
            while let Some(taken) = action.filter(|_| steps < STEPS) {
                let next = self.moves[*state][taken];
                seen.record(&self.features[*state], &self.features[next]);
                *state = next;
                steps += 1;
                option_steps += u32::from(option.is_some());
                distance = distance.max(next.abs_diff(origin).min(STATES - next.abs_diff(origin)));
                action = option.and_then(|option| option.action(next));
            }
        }
        IterationResult {
            vectors: 0,
            length: (executed > 0).then(|| f64::from(option_steps) / f64::from(executed)),
            distance,
        }
    }
}
