//! What the network says about the states to act in, on the host.

use std::collections::BTreeMap;

use srex_network::{Inference, Network};
use srex_spaces::ACTIONS;
use tch::Tensor;

/// What the agent acts on in N states.
#[derive(Clone, Debug, PartialEq)]
pub struct Decisions {
    /// q(s, ·; θ).
    pub q: Vec<[f32; ACTIONS]>,
    /// The intrinsic reward before β; 0 unless the bonus is computed on the device.
    pub bonus: Vec<f32>,
    /// The outputs that the network's heads declare, by name: a row of values for each state.
    pub outputs: BTreeMap<String, Vec<f32>>,
    /// The actions that the agent may take, in order.
    pub legal_actions: Vec<u8>,
}

impl Decisions {
    /// The values for each state, in `flatten`.
    pub(crate) fn width(network: &Network) -> usize {
        ACTIONS + 1 + network.outputs().iter().map(|(_, width)| width).sum::<usize>()
    }

    pub(crate) fn flatten(Inference { q, bonus, outputs }: Inference) -> Vec<Tensor> {
        [q, bonus].iter().chain(&outputs).map(|values| values.reshape([-1])).collect()
    }

    pub(crate) fn unflatten(network: &Network, legal_actions: &[u8], mut values: &[f32]) -> Decisions {
        let states = values.len() / Decisions::width(network);
        let mut take = |width: usize| values.split_off(..states * width).expect("the widths add up");
        let (q, bonus) = (take(ACTIONS).as_chunks().0.to_vec(), take(1).to_vec());
        let outputs = network.outputs().iter().map(|(name, width)| (name.clone(), take(*width).to_vec())).collect();
        Decisions { q, bonus, outputs, legal_actions: legal_actions.to_vec() }
    }

    /// The first of the legal actions with the highest value in a state.
    pub fn greedy(&self, state: usize) -> u8 {
        best_action(&self.q[state], &self.legal_actions)
    }

    /// A state's row of an output that the network has.
    pub fn output(&self, name: &str, state: usize) -> &[f32] {
        let width = self.outputs[name].len() / self.q.len();
        &self.outputs[name][state * width..][..width]
    }
}

pub(crate) fn best_action(q: &[f32; ACTIONS], legal_actions: &[u8]) -> u8 {
    let better = |best: u8, action: u8| if q[usize::from(action)] > q[usize::from(best)] { action } else { best };
    legal_actions.iter().copied().reduce(better).expect("some action is legal")
}
