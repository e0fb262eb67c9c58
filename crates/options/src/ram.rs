//! Purposes from RAM: the features are its 1024 bits, and T's rows are their distinct changes from frame to frame.

use std::collections::BTreeSet;

use anyhow::Result;
use rand::Rng;
use rand::seq::{IndexedRandom, index};
use rayon::prelude::*;
use srex_atari::{Action, Core, Emulator, Ram};
use srex_linalg::Matrix;

use crate::features::BITS;
use crate::world::World;
use crate::{MAX_EPISODE_FRAMES, ProgressCallback, RandomStream, Start, rng};

/// A round has an episode for each start, repeating the starts until it has at least this many.
const ROUND_EPISODES: usize = 6;
/// Some games show few distinct changes. Rounds stop once they have taken this many frames for each row wanted.
const MAX_FRAMES_PER_ROW: u64 = 100;

/// φ(s′) − φ(s), as the features that changed and their new values.
type Difference = Vec<(u16, bool)>;

fn difference(from: &Ram, to: &Ram) -> Difference {
    let bits = (0..from.len()).filter(|&byte| from[byte] != to[byte]).flat_map(|byte| 8 * byte..8 * byte + 8);
    let on = |ram: &Ram, bit: usize| ram[bit / 8] >> (bit % 8) & 1 == 1;
    bits.filter(|&bit| on(from, bit) != on(to, bit)).map(|bit| (bit as u16, on(to, bit))).collect()
}

/// The matrix T.
pub struct Transitions {
    rows: Vec<Difference>,
    /// How many frames were played for it.
    pub frames: u64,
}

impl Transitions {
    /// Plays rounds of random episodes from the starts until they show `wanted` distinct changes, and draws that many.
    pub fn collect(
        world: &World,
        starts: &[Start],
        wanted: usize,
        seed: u64,
        progress: ProgressCallback,
    ) -> Result<Self> {
        let round: Vec<&Start> = starts.iter().cycle().take(ROUND_EPISODES.next_multiple_of(starts.len())).collect();
        let (mut seen, mut frames, mut episodes) = (BTreeSet::new(), 0, 0);
        let (rom, actions) = (world.rom(), world.actions());
        let load = |_| Emulator::new(rom, 0.0, Core::Fast, 0);
        let mut emulators: Vec<Emulator> =
            world.threads().install(|| round.par_iter().map(load).collect::<Result<_>>())?;
        let reset = emulators[0].save();
        while seen.len() < wanted && frames < MAX_FRAMES_PER_ROW * wanted as u64 {
            progress("Collecting transitions", seen.len() as u64, wanted as u64);
            let play = |(slot, emulator): (usize, &mut Emulator)| {
                emulator.restore(&reset)?;
                let mut rng = rng(seed, RandomStream::Episodes, episodes + slot);
                let random = std::iter::repeat_with(|| *actions.choose(&mut rng).expect("a game has actions"));
                episode(emulator, round[slot].frames().chain(random))
            };
            let played: Result<Vec<_>> =
                world.threads().install(|| emulators.par_iter_mut().enumerate().map(play).collect());
            for differences in played? {
                frames += differences.len() as u64;
                seen.extend(differences);
            }
            episodes += round.len();
        }
        Ok(Self { rows: draw(seen.into_iter().collect(), wanted, &mut rng(seed, RandomStream::Rows, 0)), frames })
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    /// TᵀT, exactly.
    pub fn gram(&self) -> Matrix {
        let mut gram = Matrix::zeros(BITS, BITS);
        for row in &self.rows {
            for &(a, a_rose) in row {
                let sums = gram.row_mut(a.into());
                row.iter().for_each(|&(b, b_rose)| sums[usize::from(b)] += if a_rose == b_rose { 1.0 } else { -1.0 });
            }
        }
        gram
    }
}

/// The change of every frame until the game ends.
fn episode(emulator: &mut Emulator, actions: impl Iterator<Item = Action>) -> Result<Vec<Difference>> {
    let mut differences = Vec::new();
    for action in actions.take(MAX_EPISODE_FRAMES as usize) {
        let before = *emulator.ram();
        let outcome = emulator.step(action)?;
        differences.push(difference(&before, emulator.ram()));
        if outcome.end.is_some() {
            break;
        }
    }
    Ok(differences)
}

/// At most `count` of the rows, without replacement.
fn draw(mut rows: Vec<Difference>, count: usize, rng: &mut impl Rng) -> Vec<Difference> {
    index::sample(rng, rows.len(), count.min(rows.len())).iter().map(|row| std::mem::take(&mut rows[row])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Purposes;
    use crate::features::ram_features;

    #[test]
    fn the_gram_matrix_is_that_of_the_feature_differences() {
        let mut rng = rng(0, RandomStream::Rows, 0);
        let mut rams = vec![[0; 128]; 12];
        rams.iter_mut().for_each(|ram| [ram[0], ram[1], ram[127]] = rng.random());
        let rows = rams.windows(2).map(|pair| difference(&pair[0], &pair[1])).collect();
        let phi: Vec<_> = rams.iter().map(ram_features).collect();
        let dense = Matrix::from_fn(11, BITS, |row, bit| f64::from(phi[row + 1][bit] - phi[row][bit]));
        assert!(Transitions { rows, frames: 11 }.gram() == dense.gram());
    }

    /// In these games, the eigensolver does not converge on the Gram matrix of 20 changes unless it is shifted.
    #[test]
    fn matrices_of_low_rank_give_purposes_in_the_hardest_games() {
        let games: Vec<_> = include_str!("../tests/low-rank-changes.txt").lines().skip(1).collect();
        assert_eq!(games.len(), 25);
        games.par_iter().for_each(|line| {
            let (name, rows) = line.split_once(": ").unwrap();
            let entry = |text: &str| (text[1..].parse().unwrap(), text.starts_with('+'));
            let rows = rows.split(',').map(|row| row.split_whitespace().map(entry).collect()).collect();
            let found = Transitions { rows, frames: 0 };
            let gram = found.gram();
            let purposes = Purposes::from_incidence_gram(&gram).unwrap();
            // The squares of the singular values add up to the trace, if the vectors are right and none is missing.
            let change = |e: &[f32], &(bit, rose): &(u16, bool)| e[usize::from(bit)] * if rose { 1.0 } else { -1.0 };
            let square = |e: &[f32], row: &Difference| row.iter().map(|entry| change(e, entry)).sum::<f32>().powi(2);
            let squares: f32 = purposes.vectors.iter().flat_map(|e| found.rows.iter().map(|row| square(e, row))).sum();
            let trace: f64 = (0..BITS).map(|bit| gram[(bit, bit)]).sum();
            assert!(purposes.rank <= 20 && (f64::from(squares) / 2.0 / trace - 1.0).abs() < 1e-4, "{name}");
        });
    }

    #[test]
    fn bits_count_from_the_least_significant() {
        let mut ram = [0; 128];
        ram[2] = 0b0100_0001;
        let phi = ram_features(&ram);
        assert_eq!((0..BITS).filter(|&bit| phi[bit] == 1.0).collect::<Vec<_>>(), [16, 22]);
    }
}
