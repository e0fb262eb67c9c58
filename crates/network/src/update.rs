//! What the heads share during an update, and what a head with a backward pass of its own must do.

use std::cell::RefCell;
use std::collections::BTreeMap;

use srex_compute::{Compute, Forked};
use tch::Tensor;

use crate::batch::Batch;
use crate::builder::OutputId;
use crate::encoder::{Encoder, Encoding, TargetEncoding};
use crate::params::Weights;
use crate::pass::Pass;

/// One update's pass, batch and encoder.
pub struct Update<'a> {
    pub pass: Pass<'a>,
    pub batch: &'a Batch,
    pub encoder: &'a Encoder,
    /// By the state's first frame, with how many samples were encoded.
    by_target: RefCell<BTreeMap<i64, (i64, Forked<TargetEncoding>)>>,
}

impl<'a> Update<'a> {
    pub fn new(pass: Pass<'a>, batch: &'a Batch, encoder: &'a Encoder) -> Update<'a> {
        Update { pass, batch, encoder, by_target: RefCell::default() }
    }

    /// θ⁻'s encoding of one of the batch's states, for the first `samples` or more, or else for all. It is computed on
    /// a branch, once for all the heads that ask.
    pub fn by_target(&self, state: i64, samples: Option<i64>) -> Forked<TargetEncoding> {
        let (batch, encoder, wanted) = (self.batch, self.encoder, samples.unwrap_or(i64::MAX));
        if let Some((_, encoding)) = self.by_target.borrow().get(&state).filter(|(encoded, _)| *encoded >= wanted) {
            return encoding.clone();
        }
        let frames = batch.frames.first(samples);
        let encoding = self.pass.fork(move |pass| encoder.by_target(pass, &frames, state));
        self.by_target.borrow_mut().insert(state, (wanted, encoding.clone()));
        encoding
    }
}

/// The first `samples` rows of a tensor, or all.
pub fn first(rows: &Tensor, samples: Option<i64>) -> Tensor {
    samples.map_or_else(|| rows.shallow_clone(), |samples| rows.narrow(0, 0, samples))
}

/// The rest of a head's update, once s is encoded. It adds the gradients of the head's parameters to the pass, and gives
/// that of φ for as many samples as it learned from, unless the head does not train the encoder.
pub type Backward<'u> = Box<dyn FnOnce(&Encoding) -> Option<Forked<Tensor>> + 'u>;

/// What a head says that N states are worth.
pub struct Values {
    /// q(s, ·), `[N, 18]`.
    pub q: Tensor,
    /// An output that the head has declared, and computes from q.
    pub output: Option<(OutputId, Tensor)>,
}

/// A head whose backward pass is written by hand, so that it can use fused kernels and parallel streams.
pub trait FusedHead {
    /// Starts what does not need θ's encoding of s, so that a GPU computes it meanwhile.
    fn learn<'a, 'u>(&'a self, update: &'u Update<'a>) -> Backward<'u>;

    /// The values of the states with these features, if this head gives them. `mask` is as [`Batch::action_mask`].
    fn values(&self, _compute: &Compute, _weights: &Weights, _phi: &Tensor, _mask: Option<&Tensor>) -> Option<Values> {
        None
    }

    /// ψ, `[N, F]` in the compute dtype, from the features before they are normalised, if this head gives it.
    fn psi(&self, _compute: &Compute, _weights: &Weights, _features: &dyn Fn() -> Tensor) -> Option<Tensor> {
        None
    }

    /// The frames that follow one-hot actions, `[N, 84, 84, 1]` in grey levels, if this head predicts them.
    fn predict(&self, _compute: &Compute, _weights: &Weights, _phi: &Tensor, _action: &Tensor) -> Option<Tensor> {
        None
    }

    /// The outputs that it has declared, for the states acted on. `psi_norm` is ‖ψ(s; θ⁻)‖, if some head gives ψ.
    fn outputs(&self, _online: &Weights, _phi: &Tensor, _psi_norm: Option<&Tensor>) -> Vec<(OutputId, Tensor)> {
        Vec::new()
    }
}
