//! The two terms that Munchausen DQN (Vieillard et al. 2020) adds to a target. Its policy is π = softmax(q / τ).
//!
//! Both take values `[B, A]` that are −∞ for the actions that the agent may not take.

use tch::Tensor;

/// The paper's l₀.
const LOWEST_LOG_POLICY: f64 = -1.0;

/// Σ π (q − τ ln π), `[B]`.
fn soft_value(q: &Tensor, temperature: f64) -> Tensor {
    (q / temperature).logsumexp(1, false) * temperature
}

/// τ ln π(a | s), clipped, for an action whose value is `taken`, `[B]`.
pub fn log_policy(q: &Tensor, taken: &Tensor, temperature: f64) -> Tensor {
    (taken - soft_value(q, temperature)).clamp(LOWEST_LOG_POLICY, 0.0)
}

/// How far the soft value is above the largest q, `[B]`.
pub fn softness(q: &Tensor, temperature: f64) -> Tensor {
    soft_value(q, temperature) - q.amax(1, false)
}
