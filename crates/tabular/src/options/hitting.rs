//! The expected cost until absorption, in many Markov chains that share one sparse pattern.
//!
//! With options these costs can pass 10³⁰, where Gaussian elimination returns noise. So states are taken out one at a
//! time by the method of Grassmann, Taksar and Heyman, which never subtracts and keeps nearly every digit. The order
//! of elimination is found once, and several chains go through it side by side.

/// The number of chains solved at once.
pub const CHAINS: usize = 8;
/// One number per chain.
pub type PerChain = [f64; CHAINS];

/// One state's choices, in each chain. Its weights need not sum to 1, and those to itself do not matter.
pub struct Choices {
    /// The weight of going to each state.
    pub weights: Vec<PerChain>,
    /// The weight of being absorbed.
    pub exit: PerChain,
    /// The sum over all the choices of weight × cost.
    pub cost: PerChain,
}

/// An order in which to take out the states, and the links that arise.
pub struct Elimination {
    order: Vec<usize>,
    /// For each state, those that it is linked to when it is taken out.
    later: Vec<Vec<u32>>,
    /// For each state, those that have it in their `later`, in the order in which they are taken out.
    earlier: Vec<Vec<u32>>,
}

impl Elimination {
    /// Orders the states by minimum degree. It gives up once a chain would need over `max_work` multiplications.
    pub fn new(states: usize, links: impl Iterator<Item = (usize, usize)>, max_work: usize) -> Option<Self> {
        let mut linked = vec![vec![0u64; states.div_ceil(64)]; states];
        for (from, to) in links.filter(|(from, to)| from != to) {
            linked[from][to / 64] |= 1 << (to % 64);
            linked[to][from / 64] |= 1 << (from % 64);
        }
        let count = |bits: &[u64]| bits.iter().filter(|&&word| word != 0).map(|word| word.count_ones()).sum::<u32>();
        let mut degrees: Vec<u32> = linked.iter().map(|bits| count(bits)).collect();
        let (mut order, mut later, mut earlier) = (Vec::new(), vec![Vec::new(); states], vec![Vec::new(); states]);
        let mut work = 0;
        for _ in 0..states {
            let state = (0..states).min_by_key(|&state| degrees[state])?;
            work += (degrees[state] as usize).pow(2);
            if work > max_work {
                return None;
            }
            let bits = std::mem::take(&mut linked[state]);
            for other in (0..states).filter(|other| bits[other / 64] >> (other % 64) & 1 == 1) {
                let joined = &mut linked[other];
                joined.iter_mut().zip(&bits).for_each(|(word, more)| *word |= more);
                [state, other].into_iter().for_each(|gone| joined[gone / 64] &= !(1 << (gone % 64)));
                degrees[other] = count(joined);
                later[state].push(other as u32);
                earlier[other].push(state as u32);
            }
            degrees[state] = u32::MAX;
            order.push(state);
        }
        Some(Self { order, later, earlier })
    }

    /// Each state's expected cost. `describe` adds a state's choices, along the links given, to an empty [`Choices`].
    pub fn solve(&self, describe: &dyn Fn(usize, &mut Choices)) -> Vec<PerChain> {
        let (states, zero) = (self.order.len(), [0.0; CHAINS]);
        // Where a state next goes among the later ones, how likely it is absorbed instead, and the cost until then.
        let (mut onward, mut exits, mut costs) = (vec![Vec::new(); states], vec![zero; states], vec![zero; states]);
        let mut row = Choices { weights: vec![zero; states], exit: zero, cost: zero };
        for &state in &self.order {
            describe(state, &mut row);
            for gone in self.earlier[state].iter().map(|&gone| gone as usize) {
                let share = std::mem::take(&mut row.weights[gone]);
                if share != zero {
                    for (&next, chance) in self.later[gone].iter().zip(&onward[gone]) {
                        add_product(&mut row.weights[next as usize], &share, chance);
                    }
                    add_product(&mut row.exit, &share, &exits[gone]);
                    add_product(&mut row.cost, &share, &costs[gone]);
                }
            }
            row.weights[state] = zero;
            let mut leaving = row.exit;
            for &next in &self.later[state] {
                add_product(&mut leaving, &[1.0; CHAINS], &row.weights[next as usize]);
            }
            let take = |weight: &mut PerChain| -> PerChain {
                let weight = std::mem::take(weight);
                std::array::from_fn(|chain| weight[chain] / leaving[chain])
            };
            onward[state] = self.later[state].iter().map(|&next| take(&mut row.weights[next as usize])).collect();
            (exits[state], costs[state]) = (take(&mut row.exit), take(&mut row.cost));
        }
        for &state in self.order.iter().rev() {
            for (&next, chance) in self.later[state].iter().zip(&onward[state]) {
                let beyond = costs[next as usize];
                add_product(&mut costs[state], chance, &beyond);
            }
        }
        costs
    }
}

#[inline]
fn add_product(sum: &mut PerChain, a: &PerChain, b: &PerChain) {
    *sum = std::array::from_fn(|chain| sum[chain] + a[chain] * b[chain]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cost_of_ten_to_the_hundred_keeps_its_digits() {
        // A ladder of 100 rungs: one choice in ten climbs, the others fall to the bottom, and the top one exits.
        let links = (1..100).flat_map(|rung| [(rung - 1, rung), (rung, 0)]);
        let costs = Elimination::new(100, links, usize::MAX).unwrap().solve(&|rung, row| {
            *row.weights.get_mut(rung + 1).unwrap_or(&mut row.exit) = [1.0; CHAINS];
            (row.weights[0], row.cost) = ([9.0; CHAINS], [10.0; CHAINS]);
        });
        // The wait for 100 successes in a row is 10 + 10² + ... + 10¹⁰⁰.
        assert!((costs[0][0] / (1e101 / 9.0) - 1.0).abs() < 1e-13, "{:e}", costs[0][0]);
    }

    #[test]
    fn too_much_work_is_refused() {
        let clique = || (0..4).flat_map(|from| (0..4).map(move |to| (from, to)));
        assert!(Elimination::new(4, clique(), 9 + 4 + 1).is_some() && Elimination::new(4, clique(), 13).is_none());
    }
}
