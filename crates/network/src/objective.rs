//! The whole loss on a batch, and its gradients. Each head is a branch that a GPU runs beside the others.

use srex_compute::{Compute, Forked, Streams};
use srex_config::SrFeature;
use tch::Tensor;

use crate::layer::{Pass, Stack};
use crate::losses::{self, Batch};
use crate::{Network, ParamId, Weights};

/// How many numbers `Network::learn` returns: the weighted TD, SR, reconstruction and bonus losses, then the mean of
/// q(s, a). A loss that the network lacks is 0.
pub const STATISTICS: usize = 5;

/// What θ⁻ says that the heads should predict.
struct Targets {
    td: Tensor,
    sr: Option<Tensor>,
}

/// The value head's part.
struct Values {
    loss: Tensor,
    mean: Tensor,
    dphi: Tensor,
}

impl Network {
    /// Computes the losses, and passes each trained parameter's gradient to `descend`, which may change that
    /// parameter at once. The host never waits for the device.
    pub fn learn(
        &self,
        compute: &Compute,
        [online, target]: [&Weights; 2],
        batch: &Batch,
        descend: &dyn Fn(ParamId, &Tensor),
    ) -> Tensor {
        let pass = Pass { compute, online, target, descend, streams: Streams::new(compute) };
        let targets = pass.fork(|pass| self.targets(pass, batch));
        let bonus = self.bonus.as_ref().map(|bonus| pass.fork(|pass| bonus.learn(pass, &batch.frames)));
        let trace = self.encoder.forward(compute, online, &self.states(compute, &batch.frames, 0));
        let raw = trace.output();
        let sr = self.successor.as_ref().map(|head| {
            let (raw, targets) = (raw.shallow_clone(), targets.clone());
            pass.fork(move |pass| self.learn_successor(pass, head, &raw, &targets))
        });
        let phi = self.phi(compute, raw);
        let shared_phi = phi.shallow_clone();
        let values = pass.fork(move |pass| self.learn_values(pass, &shared_phi, batch, &targets));
        let recons = self.decoder.as_ref().map(|decoder| {
            let decoding = decoder.forward(compute, online, &phi, &batch.action);
            let loss = losses::recons_loss(compute, decoding.frame(), &batch.frames, self.settings.recons_weight);
            (loss.value, decoder.backward(&pass, decoding, loss.gradient))
        });

        let values = values.wait();
        let dphi = recons.as_ref().map_or_else(|| values.dphi.shallow_clone(), |(_, dphi)| &values.dphi + dphi);
        let draw = match self.norm {
            Some(power) => compute.normalise_backward(raw, &dphi, power),
            None => dphi.to_kind(compute.compute_dtype()),
        };
        self.encoder.learn(&pass, &trace, draw);

        let none = values.loss.zeros_like();
        let sr = sr.as_ref().map_or(&none, Forked::wait);
        let recons = recons.as_ref().map_or(&none, |(loss, _)| loss);
        let bonus = bonus.as_ref().and_then(|bonus| bonus.wait().as_ref()).unwrap_or(&none);
        let statistics = Tensor::stack(&[&values.loss, sr, recons, bonus, &values.mean], 0);
        pass.streams.join();
        statistics
    }

    fn targets(&self, &Pass { compute, target, .. }: &Pass, batch: &Batch) -> Targets {
        let next = self.features(compute, target, &batch.frames, 1, true);
        let td = losses::td_target(&self.q.apply(compute, target, &next.phi), batch, self.settings.tau);
        let sr = next.psi.map(|psi_next| {
            let phi = match self.settings.sr_feature {
                SrFeature::Next => next.phi,
                SrFeature::Current => self.features(compute, target, &batch.frames, 0, false).phi,
            };
            losses::sr_target(&phi, &psi_next, batch)
        });
        Targets { td, sr }
    }

    /// No gradient reaches the encoder from here, since features of zero would minimise this loss.
    fn learn_successor(&self, pass: &Pass, head: &Stack, raw: &Tensor, targets: &Forked<Targets>) -> Tensor {
        let trace = head.forward(pass.compute, pass.online, raw);
        let target = targets.wait().sr.as_ref().expect("θ⁻ has the same heads");
        let loss = losses::squared_loss(trace.output(), target, self.settings.sr_weight);
        head.learn(pass, &trace, loss.gradient.to_kind(pass.compute.compute_dtype()));
        loss.value
    }

    fn learn_values(&self, pass: &Pass, phi: &Tensor, batch: &Batch, targets: &Forked<Targets>) -> Values {
        let trace = self.q.forward(pass.compute, pass.online, phi);
        let taken = (trace.output() * &batch.action).sum_dim_intlist(1, false, None);
        let loss = losses::td_loss(&taken, &targets.wait().td, self.settings.td_penalty, self.settings.td_weight);
        let dphi = self.q.backward(pass, &trace, &batch.action * loss.gradient.unsqueeze(1));
        Values { loss: loss.value, mean: taken.mean(None), dphi }
    }
}
