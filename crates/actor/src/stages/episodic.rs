//! E3B (Henaff et al. 2022, 2023): a bonus is multiplied by how unlike the earlier frames of its episode a frame is.
//!
//! With C = 0.1 I + Σ φφᵀ over those frames, the factor is φᵀC⁻¹φ. Here φ is a fixed random projection of the frame.

use std::sync::LazyLock;

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};
use srex_bonus::Transition;
use srex_config::Config;
use srex_spaces::PIXELS;

use super::interface::Stage;
use super::moments::Moments;

const FEATURES: usize = 128;
const RIDGE: f32 = 0.1;

type Phi = [f32; FEATURES];

/// What each emulator has seen of its episode, and the scale of the rewards.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Episodic {
    ellipses: Vec<Option<Ellipse>>,
    products: Moments,
}

pub fn build(config: &Config) -> Option<Box<dyn Stage>> {
    config.bonus.episodic.then(|| Box::new(Episodic::default()) as _)
}

impl Stage for Episodic {
    /// Multiplies each reward by its frame's factor, over the running deviation of such products. An episode's first
    /// step, which has nothing to differ from, is paid nothing.
    fn apply(&mut self, transitions: &[Transition], rewards: &mut [f32]) {
        self.ellipses.resize(transitions.len(), None);
        for ((transition, reward), ellipse) in transitions.iter().zip(rewards).zip(&mut self.ellipses) {
            let is_first = ellipse.is_none();
            let factor = ellipse.get_or_insert_with(Ellipse::new).learn(&project(transition.frame));
            let product = if is_first { 0.0 } else { f64::from(*reward) * f64::from(factor) };
            self.products.learn(product);
            let deviation = self.products.deviation();
            *reward = if deviation > 0.0 { (product / deviation) as f32 } else { 0.0 };
            if transition.outcome.end.is_some() {
                *ellipse = None;
            }
        }
    }

    fn abandon_episodes(&mut self) {
        self.ellipses.clear();
    }
}

/// A count sketch: each pixel, from 0 to 1, is added to one feature with a random sign.
fn project(frame: &[u8; PIXELS]) -> Phi {
    static WEIGHTS: LazyLock<Vec<f32>> = LazyLock::new(|| {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        Vec::from_iter((0..PIXELS).map(|_| if rng.random() { 1.0 } else { -1.0 } / 255.0))
    });
    let mut phi = [0.0; FEATURES];
    for (pixels, weights) in frame.chunks(FEATURES).zip(WEIGHTS.chunks(FEATURES)) {
        phi.iter_mut().zip(pixels).zip(weights).for_each(|((sum, &grey), weight)| *sum += f32::from(grey) * weight);
    }
    phi
}

/// The rows of a matrix S with SSᵀ = C⁻¹. Rounding would soon make C⁻¹ itself indefinite, which SSᵀ cannot be.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Ellipse(Vec<f32>);

impl Ellipse {
    fn new() -> Ellipse {
        let mut root = vec![0.0; FEATURES * FEATURES];
        root.iter_mut().step_by(FEATURES + 1).for_each(|diagonal| *diagonal = RIDGE.sqrt().recip());
        Ellipse(root)
    }

    /// Returns φᵀC⁻¹φ, and then adds φφᵀ to C by Potter's square-root update.
    fn learn(&mut self, phi: &Phi) -> f32 {
        let (rows, mut whitened) = (self.0.as_chunks_mut::<FEATURES>().0, [0.0; FEATURES]);
        rows.iter().zip(phi).for_each(|(row, &weight)| add_scaled(&mut whitened, weight, row));
        let factor = dot(&whitened, &whitened);
        let gain = -1.0 / (1.0 + factor + (1.0 + factor).sqrt());
        rows.iter_mut().for_each(|row| add_scaled(row, gain * dot(row, &whitened), &whitened));
        factor
    }
}

fn add_scaled(sum: &mut Phi, scale: f32, term: &Phi) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += scale * term);
}

/// Sums in lanes, so that the compiler can use vectors.
fn dot(a: &Phi, b: &Phi) -> f32 {
    const LANES: usize = 16;
    let mut sums = [0.0; LANES];
    for (a, b) in a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0) {
        (0..LANES).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum()
}

#[cfg(test)]
mod tests {
    use srex_atari::{End, Outcome};

    use super::*;

    #[test]
    fn a_unit_feature_seen_n_times_gives_one_over_n_and_a_tenth() {
        let dense = [(FEATURES as f32).sqrt().recip(); FEATURES];
        let across = std::array::from_fn(|k| if k % 2 == 0 { dense[k] } else { -dense[k] });
        let mut ellipse = Ellipse::new();
        for n in 0..3600 {
            let factor = ellipse.learn(&dense);
            assert!((factor * (n as f32 + 0.1) - 1.0).abs() < 0.01, "{factor} after {n} visits");
        }
        assert!((ellipse.learn(&across) - 10.0).abs() < 1e-3);
    }

    #[test]
    fn a_frame_pays_most_when_it_is_new_to_its_own_episode() {
        let [left, right] = [0, 1].map(|side| std::array::from_fn(|pixel| 200 * u8::from(pixel % 84 / 42 == side)));
        let mut episodic = Episodic::default();
        let mut pay = |frames: [&[u8; PIXELS]; 2], end: Option<End>| {
            let (outcome, mut rewards) = (Outcome { end, ..Outcome::default() }, [0.5; 2]);
            let transitions = [0, 1].map(|env| Transition { outcome, ..Transition::to(env, frames[env]) });
            episodic.apply(&transitions, &mut rewards);
            rewards
        };
        for _ in 0..2 {
            assert_eq!(pay([&left, &right], None), [0.0; 2]);
            let [new, seen] = pay([&right, &right], Some(End::Terminated));
            assert!(new > 1.0 && seen > 0.0 && seen < new / 1000.0, "{new} and {seen}");
        }
    }
}
