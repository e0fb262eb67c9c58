//! A bonus that pays only for what is newer than usual. One that pays on every step makes staying alive a goal of its own.

use serde::{Deserialize, Serialize};
use srex_bonus::Transition;
use srex_config::Config;

use super::interface::Stage;
use super::moments::Moments;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
struct Centring(Moments);

pub fn build(config: &Config) -> Option<Box<dyn Stage>> {
    config.bonus.centred.then(|| Box::new(Centring::default()) as _)
}

impl Stage for Centring {
    /// Learns these rewards, and replaces each by the standard deviations that it lies above the mean, or 0.
    fn apply(&mut self, _: &[Transition], rewards: &mut [f32]) {
        for reward in rewards {
            let excess = self.0.learn(f64::from(*reward));
            *reward = if excess > 0.0 { (excess / self.0.deviation()) as f32 } else { 0.0 };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_excess_is_paid_and_a_constant_bonus_is_nothing() {
        // After the second reward the mean is 3 and the deviation 1. After the fourth they are 4 and √14.
        let mut rewards = [2.0, 4.0, 0.0, 10.0];
        Centring::default().apply(&[], &mut rewards);
        assert_eq!(rewards, [0.0, 1.0, 0.0, (6.0 / 14f64.sqrt()) as f32]);
        let mut constant = [0.025; 9];
        Centring::default().apply(&[], &mut constant);
        assert_eq!(constant, [0.0; 9]);
    }
}
