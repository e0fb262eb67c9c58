//! A bonus over the running deviation of its own discounted sum, as in Burda et al. (2019). Its value then keeps one
//! scale, whatever that of the bonus.

use serde::{Deserialize, Serialize};
use srex_bonus::Transition;
use srex_config::Config;

use super::interface::Stage;
use super::moments::Moments;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Normalising {
    /// Each emulator's discounted sum of the bonuses so far. It goes on past an episode's end.
    sums: Vec<f64>,
    moments: Moments,
}

/// The discount of those sums.
const GAMMA: f64 = 0.99;

pub fn build(config: &Config) -> Option<Box<dyn Stage>> {
    config.bonus.normalised.then(|| Box::new(Normalising::default()) as _)
}

impl Stage for Normalising {
    fn apply(&mut self, _: &[Transition], bonuses: &mut [f32]) {
        self.sums.resize(bonuses.len(), 0.0);
        for (sum, &bonus) in self.sums.iter_mut().zip(&*bonuses) {
            *sum = GAMMA * *sum + f64::from(bonus);
            self.moments.learn(*sum);
        }
        // The first sums hardly differ, so no bonus is let grow past 1.
        let deviation = self.moments.deviation() as f32;
        bonuses.iter_mut().filter(|bonus| **bonus != 0.0).for_each(|bonus| *bonus /= deviation.max(bonus.abs()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bonus_is_divided_by_the_deviation_of_the_sums_and_is_at_most_one() {
        // The sums are 0 and 100, with a deviation of 50; then 1 and 99, which makes it √2450.5.
        let (mut stage, mut first, mut second) = (Normalising::default(), [0.0, 100.0], [1.0, 0.0]);
        stage.apply(&[], &mut first);
        stage.apply(&[], &mut second);
        assert_eq!((first, second), ([0.0, 1.0], [1.0 / 2450.5f32.sqrt(), 0.0]));
    }
}
