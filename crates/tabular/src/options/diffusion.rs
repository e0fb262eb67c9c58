//! Diffusion time: how long a random walk takes between two random states (the thesis's 4.2).

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use srex_linalg::{Matrix, SparseSymmetric};

use super::hitting::{CHAINS, Choices, Elimination};
use super::policy::Policy;
use super::routes::Route;
use crate::basis::laplacian_entries;
use crate::grid::{ACTIONS, Grid};

const MAX_STATES_WITH_OPTIONS: usize = 12_000;
/// A bound on the multiplications for all the goals together.
const MAX_WORK: usize = 500_000_000_000;

/// What a walk is measured in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cost {
    /// Primitive steps, those inside options and those into walls included.
    Steps,
    /// Choices of an action or an option.
    Decisions,
}

/// The expected cost of walking from one state to another, averaged over all ordered pairs of different states.
///
/// The walker picks uniformly among the four actions and the options that can start where it is. An option runs
/// until it terminates or enters the goal. The result is exact: it comes from a linear system per goal.
pub fn diffusion_time(grid: &Grid, options: &[Policy], cost: Cost) -> Result<f64> {
    diffusion_time_with_progress(grid, options, cost, &|_| ())
}

/// [`diffusion_time`], which tells `on_goals` how many goals each finished batch had.
pub fn diffusion_time_with_progress(
    grid: &Grid,
    options: &[Policy],
    cost: Cost,
    on_goals: &(dyn Fn(usize) + Sync),
) -> Result<f64> {
    let states = grid.states();
    if options.is_empty() {
        return without_options(grid, on_goals);
    }
    ensure!(
        states <= MAX_STATES_WITH_OPTIONS,
        "the map has {states} free cells, and the limit for the diffusion time with options is {MAX_STATES_WITH_OPTIONS}"
    );
    let walker = RandomWalker::new(grid, options, cost);
    let elimination = Elimination::new(states, walker.links(), MAX_WORK / states).with_context(|| {
        format!(
            "the diffusion time with {} options on this map needs more than the limit of {:e} multiplications. \
             Use fewer options or a smaller map",
            options.len(),
            MAX_WORK as f64
        )
    })?;
    let total_for = |first: usize| -> f64 {
        // The last batch repeats the last goal in the chains that are left over.
        let goals = std::array::from_fn(|chain| (first + chain).min(states - 1));
        let costs = elimination.solve(&|state, choices| walker.describe(state, &goals, choices));
        let used = CHAINS.min(states - first);
        on_goals(used);
        costs.iter().flat_map(|chains| &chains[..used]).sum()
    };
    let totals: Vec<f64> =
        (0..states.div_ceil(CHAINS)).into_par_iter().map(|batch| total_for(batch * CHAINS)).collect();
    let time = totals.iter().sum::<f64>() / (states * (states - 1)) as f64;
    ensure!(
        time.is_finite(),
        "with these options the diffusion time is past 1e300: some cells are all but out of reach"
    );
    Ok(time)
}

/// With no options the time is 4n/(n − 1) times the trace of the combinatorial Laplacian's pseudo-inverse. Adding 1 to
/// a diagonal entry makes the Laplacian regular, and with G its inverse that trace is tr G − 1ᵀG1/n.
fn without_options(grid: &Grid, on_goals: &(dyn Fn(usize) + Sync)) -> Result<f64> {
    const BATCH: usize = 32;
    let states = grid.states();
    let grounded =
        SparseSymmetric::new(states, laplacian_entries(grid).chain([(0, 0, 1.0)]).collect()).cholesky(0.0)?;
    let part = |batch: usize| -> f64 {
        let first = batch * BATCH;
        let mut rows = Matrix::zeros(BATCH.min(states - first), states);
        (0..rows.rows()).for_each(|row| rows[(row, first + row)] = 1.0);
        grounded.solve_rows(&mut rows);
        on_goals(rows.rows());
        (0..rows.rows()).map(|row| rows[(row, first + row)] - rows.row(row).iter().sum::<f64>() / states as f64).sum()
    };
    let parts: Vec<f64> = (0..states.div_ceil(BATCH)).into_par_iter().map(part).collect();
    Ok((ACTIONS * states) as f64 / (states - 1) as f64 * parts.iter().sum::<f64>())
}

struct RandomWalker<'a> {
    grid: &'a Grid,
    /// For each state, each option's run from there.
    routes: Vec<Vec<Route>>,
    cost: Cost,
}

impl<'a> RandomWalker<'a> {
    fn new(grid: &'a Grid, options: &[Policy], cost: Cost) -> Self {
        let by_option: Vec<_> = options.iter().map(|option| option.routes(grid)).collect();
        let routes = (0..grid.states()).map(|state| by_option.iter().map(|routes| routes[state]).collect()).collect();
        Self { grid, routes, cost }
    }

    fn links(&self) -> impl Iterator<Item = (usize, usize)> {
        self.routes.iter().enumerate().flat_map(|(state, routes)| {
            let ends = routes.iter().map(|route| route.end as usize);
            self.grid.neighbours(state).chain(ends).map(move |next| (state, next))
        })
    }

    /// Gives each choice in `state` a weight of 1, for each of the goals.
    fn describe(&self, state: usize, goals: &[usize; CHAINS], choices: &mut Choices) {
        for (chain, &goal) in goals.iter().enumerate() {
            if state == goal {
                choices.exit[chain] = 1.0;
                continue;
            }
            self.grid.neighbours(state).for_each(|next| choices.weights[next][chain] += 1.0);
            let mut cost = ACTIONS as u32;
            for (route, from_goal) in self.routes[state].iter().zip(&self.routes[goal]) {
                let steps = if route.meets(from_goal) {
                    choices.exit[chain] += 1.0;
                    route.steps - from_goal.steps
                } else {
                    // An option that cannot start here ends here at no cost, which changes nothing.
                    choices.weights[route.end as usize][chain] += 1.0;
                    route.steps
                };
                cost += if self.cost == Cost::Steps { steps } else { steps.min(1) };
            }
            choices.cost[chain] = f64::from(cost);
        }
    }
}
