//! The episodes with the highest scores. They stay in the ring for as long as they are among the best: just before
//! one would be overwritten, it is added again.

use std::ops::Range;

use rand::Rng;
use serde::{Deserialize, Serialize};
use srex_spaces::STACK;

use crate::replay::Replay;
use crate::sample::{Row, Sample};

/// The frames that an episode takes in the ring beyond one for each step.
const SPARE_FRAMES: usize = 2;
/// An episode's *novelty* is the most bonus that it earned in so many steps running, after its last gain.
const NOVEL_STEPS: usize = 64;
/// The steps that are sampled for it: those, and the way to them.
const FRONTIER_STEPS: usize = 200;
/// A kept episode's novelty counts for half when this many frames have come after it.
const HALF_LIFE: f64 = 50_000.0;

/// Whole episodes of a [`Replay`], up to a number of frames in all. Each score has one, so that a rare find is not
/// outweighed by the many episodes that play what the agent knows already. It is the one that has lately gone on to the most
/// novel place, and with no bonus the newest.
#[derive(Default, Serialize, Deserialize)]
pub struct BestEpisodes {
    /// The frames that had arrived when it last looked.
    seen: Option<u64>,
    /// The frame of each one's last step, and that frame's number when it was played, from the worst up. They stand for
    /// `episodes` in a checkpoint, and are read back at the next look.
    ends: Vec<[u64; 2]>,
    /// The best comes first.
    #[serde(skip)]
    episodes: Vec<Episode>,
}

struct Episode {
    /// The sum of the points that count. The record has no detour, so it is the highest.
    score: f64,
    /// The frame that each step was taken from.
    frames: Vec<u64>,
    /// The number that the last of those had before any copy was made.
    played: u64,
    /// The steps up to the last that gained points.
    steps_to_last_gain: usize,
    novelty: f64,
    /// The later steps that lead to its novelty. The rest have nothing to keep, and are not sampled.
    frontier: Range<usize>,
    /// The oldest frame of its first state.
    oldest: u64,
}

impl Episode {
    /// The episode whose last step was taken from the frame `last`, as far back as its steps can be sampled, unless it
    /// gained no points or began at a restored state.
    fn ending_at(replay: &Replay, [last, played]: [u64; 2]) -> Option<Episode> {
        let is_held = (replay.oldest()..replay.arrived()).contains(&last);
        is_held.then(|| replay.slot(last).step).filter(|step| step.ends_episode() && !step.is_restored)?;
        let mut frames = Vec::from_iter(replay.backwards(last).take_while(|&frame| replay.slot(frame).ready));
        frames.reverse();
        let oldest = replay.backwards(*frames.first()?).take(STACK).last()?;
        let mut rewards = frames.iter().map(|&frame| f64::from(replay.returns.points(replay.slot(frame).step)));
        let (score, gained) = (rewards.clone().sum(), rewards.rposition(|reward| reward > 0.0)? + 1);
        let bonuses = Vec::from_iter(frames[gained..].iter().map(|&frame| f64::from(replay.slot(frame).step.bonus)));
        let (mut sum, mut novelty, mut end) = (0.0, 0.0, gained);
        for (step, bonus) in bonuses.iter().enumerate() {
            sum += bonus - step.checked_sub(NOVEL_STEPS).map_or(0.0, |earlier| bonuses[earlier]);
            if sum > novelty {
                (novelty, end) = (sum, gained + step + 1);
            }
        }
        let frontier = end.saturating_sub(FRONTIER_STEPS).max(gained)..end;
        Some(Episode { score, frames, played, steps_to_last_gain: gained, novelty, frontier, oldest })
    }

    /// Whether it stays in place of a later episode with its score.
    fn outlasts(&self, later: &Episode) -> bool {
        let age = later.played.saturating_sub(self.played) as f64;
        self.score == later.score && self.novelty * (-age / HALF_LIFE).exp2() > later.novelty
    }

    fn last(&self) -> u64 {
        self.frames[self.frames.len() - 1]
    }

    fn size(&self) -> usize {
        self.frames.len() + SPARE_FRAMES
    }

    /// The row of each frame that a copy of it has.
    fn rows(&self, replay: &Replay) -> Vec<Row> {
        let end = self.last() + u64::from(replay.slot(self.last()).ahead);
        self.frames.iter().chain([&end, &self.frames[0]]).map(|&frame| replay.row(frame)).collect()
    }
}

impl BestEpisodes {
    /// Those whose last steps were taken from these frames, from the worst up.
    pub fn ending_at(ends: Vec<u64>) -> BestEpisodes {
        BestEpisodes { ends: ends.into_iter().map(|last| [last; 2]).collect(), ..BestEpisodes::default() }
    }

    /// Takes in the episodes that have ended since the last call, within `most_frames` in all. Then adds to the replay
    /// again each episode that the next `coming` frames would begin to overwrite. The result has, for each frame added,
    /// the row that it is a copy of. All those rows must be read before any frame is written.
    pub fn keep(&mut self, replay: &mut Replay, most_frames: usize, coming: usize) -> Vec<Row> {
        let stored = if self.episodes.is_empty() { std::mem::take(&mut self.ends) } else { Vec::new() };
        let new_frames = self.seen.map_or(replay.arrived(), |seen| seen.max(replay.oldest()))..replay.arrived();
        let new_steps = new_frames.filter_map(|frame| replay.frame_before(frame)).map(|last| [last; 2]);
        for episode in stored.into_iter().chain(new_steps).filter_map(|end| Episode::ending_at(replay, end)) {
            self.offer(episode, most_frames);
        }
        let rows = self.renew(replay, coming);
        self.seen = Some(replay.arrived());
        self.ends = self.episodes.iter().rev().map(|episode| [episode.last(), episode.played]).collect();
        rows
    }

    fn offer(&mut self, episode: Episode, most_frames: usize) {
        if self.episodes.iter().any(|kept| kept.outlasts(&episode)) {
            return;
        }
        let rank = self.episodes.partition_point(|kept| kept.score > episode.score);
        if self.episodes[..rank].iter().chain([&episode]).map(Episode::size).sum::<usize>() <= most_frames {
            self.episodes.retain(|kept| kept.score != episode.score);
            self.episodes.insert(rank, episode);
        }
        while self.episodes.iter().map(Episode::size).sum::<usize>() > most_frames {
            self.episodes.pop();
        }
    }

    /// Each one's score, from the best down.
    pub fn scores(&self) -> impl Iterator<Item = f64> {
        self.episodes.iter().map(|episode| episode.score)
    }

    fn renew(&mut self, replay: &mut Replay, coming: usize) -> Vec<Row> {
        let mut by_age = Vec::from_iter(&mut self.episodes);
        by_age.sort_by_key(|episode| episode.oldest);
        // The copies overwrite frames too.
        let (mut arrived, mut rows, mut due) = (replay.arrived() + coming as u64, Vec::new(), Vec::new());
        for episode in by_age {
            if episode.oldest + u64::from(replay.capacity) >= arrived {
                break;
            }
            arrived += episode.size() as u64;
            rows.extend(episode.rows(replay));
            due.push((Vec::from_iter(episode.frames.iter().map(|&frame| replay.slot(frame).step)), episode));
        }
        for (steps, episode) in due {
            let last = replay.add_episode(&steps);
            *episode =
                Episode::ending_at(replay, [last, episode.played]).expect("the replay has room for the best episodes");
        }
        rows
    }

    /// Draws `count` of their steps with replacement, or none if there is no episode: those up to the last gain, and those
    /// of the frontier. Each episode gets half the draws that the better ones leave, and the last gets the rest.
    pub fn sample(&self, replay: &Replay, rng: &mut impl Rng, count: usize) -> Vec<Sample> {
        let draw = |_| {
            let rank = (1..self.episodes.len()).take_while(|_| rng.random_bool(0.5)).count();
            let Episode { frames, steps_to_last_gain, frontier, .. } = self.episodes.get(rank)?;
            let drawn = rng.random_range(0..steps_to_last_gain + frontier.len());
            let in_frontier = drawn.checked_sub(*steps_to_last_gain).map(|k| frontier.start + k);
            let sample = replay.get(frames[in_frontier.unwrap_or(drawn)]).expect("a best episode's steps are ready");
            Some(if rank == 0 && in_frontier.is_none() { replay.returns.of_best(sample) } else { sample })
        };
        (0..count).map_while(draw).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::SeedableRng;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;
    use crate::{Returns, Step};

    /// An empty replay of one emulator, and best episodes that have looked at it.
    fn empty(capacity: u32, best_reward: f64) -> (Replay, BestEpisodes) {
        let returns = Returns { best_reward, ..Returns::of_one_step(0.5) };
        (Replay::new(capacity, 1, returns), BestEpisodes { seen: Some(0), ..BestEpisodes::default() })
    }

    /// Plays an episode with these rewards.
    fn play(replay: &mut Replay, best: &mut BestEpisodes, rewards: &[f32]) {
        replay.begin(0);
        for (place, &game_reward) in (1..).zip(rewards) {
            replay.step(0, Step { game_reward, terminated: place == rewards.len(), ..Step::default() });
        }
        best.keep(replay, 14, 0);
    }

    #[test]
    fn the_record_is_the_best_episode_and_none_of_its_points_is_withheld() {
        let (mut replay, mut best) = empty(100, 0.0);
        let returns = Returns { rewards: crate::Rewards::Raw, withholds_detours: true, gamma: 1.0, ..replay.returns() };
        replay.set_returns(returns);
        // These begin at the frames 0, 4 and 9.
        let episodes: [&[f32]; 3] = [&[100.0, 100.0, 3000.0], &[100.0, 100.0, 2000.0, 1500.0], &[100.0, 100.0, 3000.0]];
        episodes.into_iter().for_each(|rewards| play(&mut replay, &mut best, rewards));
        assert_eq!(Vec::from_iter(best.scores()), [3700.0, 3200.0]);
        let learned = |replay: &Replay| [0, 4, 9].map(|frame| replay.get(frame).unwrap().mc_return);
        assert_eq!(learned(&replay), [3200.0, 3700.0, 200.0]);
        // The replay has kept what happened, so a fork can learn from it after all.
        replay.set_returns(Returns { withholds_detours: false, ..returns });
        assert_eq!(learned(&replay), [3200.0, 3700.0, 3200.0]);
    }

    #[test]
    fn an_episodes_novelty_ages_from_when_it_was_played_however_often_it_is_copied() {
        let (mut replay, mut best) = empty(1000, 0.0);
        let mut outlasts = |bonus| {
            replay.begin(0);
            replay.step(0, Step { game_reward: 1.0, ..Step::default() });
            replay.step(0, Step { bonus, terminated: true, ..Step::default() });
            best.keep(&mut replay, 14, 3);
            (best.episodes[0].novelty == 2.0).then_some(replay.arrived())
        };
        outlasts(2.0);
        let last_kept = (0..100_000).map_while(|_| outlasts(1.0)).last().unwrap();
        assert!((49_990..50_010).contains(&last_kept), "{last_kept}");
    }

    #[test]
    fn the_newest_episode_of_each_high_score_is_sampled_up_to_its_last_gain() {
        let (mut replay, mut best) = empty(100, 0.25);
        // These begin at the frames 0, 3, 5, 10, 13, 15 and 17. The fourth takes the first's place, the fifth pushes the
        // second out, the sixth gains nothing, and the last is too long.
        let episodes: [&[f32]; 7] =
            [&[0.0, 300.0], &[100.0], &[0.0, 500.0, -100.0, 0.0], &[100.0, 200.0], &[200.0], &[0.0], &[900.0; 13]];
        episodes.into_iter().for_each(|rewards| play(&mut replay, &mut best, rewards));
        assert_eq!(
            (Vec::from_iter(best.scores()), &best.ends[..]),
            (vec![400.0, 300.0, 200.0], &[[13; 2], [11; 2], [8; 2]][..])
        );
        let mut drawn = [0; 31];
        for sample in best.sample(&replay, &mut Xoshiro256PlusPlus::seed_from_u64(0), 8000) {
            drawn[sample.row() as usize] += 1;
            // Points are clipped to 1, and only the steps of the episode of 400 get more.
            let expected = match sample.row() {
                5 => 0.25,
                6 => 1.25,
                _ => 1.0,
            };
            assert_eq!(sample.n_step.reward, expected);
        }
        for (row, count) in drawn.into_iter().enumerate() {
            let expected = match row {
                5 | 6 | 13 => 1850..2150,
                10 | 11 => 900..1100,
                _ => 0..1,
            };
            assert!(expected.contains(&count), "{drawn:?}");
        }
    }

    #[test]
    fn of_equal_scores_the_episode_that_lately_went_furthest_is_sampled_on_to_its_frontier() {
        let (mut replay, mut best) = empty(200_000, 8.0);
        // The second step gains, and these steps are paid a bonus of 1.
        let mut play = |steps: usize, paid: &[usize]| {
            replay.begin(0);
            for step in 0..steps {
                let [game_reward, bonus] = [step == 1, paid.contains(&step)].map(f32::from);
                replay.step(0, Step { game_reward, bonus, terminated: step == steps - 1, ..Step::default() });
            }
            best.keep(&mut replay, 2000, 0);
            let samples = best.sample(&replay, &mut Xoshiro256PlusPlus::seed_from_u64(0), 5000);
            let steps = |rewarded: bool| {
                let of_kind = samples.iter().filter(|it| (it.n_step.reward >= 8.0) == rewarded);
                Vec::from_iter(BTreeSet::from_iter(of_kind.map(|it| u64::from(it.row()))))
            };
            (steps(true), steps(false))
        };
        // Its novelty is 3, in the steps from 400 to 463. What comes before the gain, or further apart, does not add to it.
        let (paid, frontier) = play(1000, &[0, 1, 2, 3, 400, 430, 463, 600, 630, 664]);
        assert_eq!((paid, frontier), (vec![0, 1], Vec::from_iter(264..464)));
        // A novelty of 2 is more than what is left of 3 after 50,000 log₂ 1.5 frames, or 29.2 such episodes.
        assert_eq!((1..).find(|_| play(1000, &[5, 6]).0 != [0, 1]), Some(30));
        assert_eq!(play(1000, &[5, 6, 7]).1, Vec::from_iter(31_033..31_039));
    }

    /// Three emulators play episodes of random lengths, and each frame has a number of its own for pixels.
    #[test]
    fn the_best_episodes_outlive_the_ring_with_their_frames_and_returns() {
        const ENVS: usize = 3;
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
        let (mut replay, mut best) = (Replay::new(240, ENVS, Returns::of_one_step(0.5)), BestEpisodes::default());
        // Row 240 is the black frame, 0. The pixels of any other count the frames of their episode, from 1.
        let (mut pixels, mut played, mut copied, mut highest) = ([0; 241], [1; ENVS], 0, 0.0f64);
        (0..ENVS).for_each(|env| (replay.begin(env), pixels[env] = 1).0);
        for _ in 0..3000 {
            let first = replay.arrived();
            let copies =
                Vec::from_iter(best.keep(&mut replay, 30, 2 * ENVS).into_iter().map(|row| pixels[row as usize]));
            copied += copies.len();
            (first..).zip(copies).for_each(|(frame, copy)| pixels[frame as usize % 240] = copy);
            assert_eq!(best.scores().next().unwrap_or(0.0), highest);
            for (env, played) in played.iter_mut().enumerate() {
                let terminated = *played == 12 || rng.random_bool(0.2);
                let game_reward = if terminated { rng.random_range(1.0..1000.0) } else { 0.0 };
                highest = highest.max(game_reward.into());
                replay.step(env, Step { action: *played, game_reward, terminated, ..Step::default() });
                *played += 1;
                pixels[(replay.arrived() - 1) as usize % 240] = *played;
                if terminated {
                    replay.begin(env);
                    (*played, pixels[replay.newest_frame(env) as usize % 240]) = (1, 1);
                }
            }
            for sample in best.sample(&replay, rng, 4) {
                let place = sample.step.action;
                let expected = [3, 2, 1, 0].map(|back| place.saturating_sub(back));
                assert_eq!(sample.rows.map(|row| pixels[row as usize])[..], [&expected[..], &[place + 1]].concat());
                assert_eq!(sample.mc_return, 0.5f64.powi(replay.sequence(sample.row()).count() as i32 - 1));
            }
        }
        assert!(copied > 500, "{copied}");
        let mut restored = Replay::new(240, ENVS, replay.returns());
        restored.restore(replay.store()).unwrap();
        let mut again = BestEpisodes { seen: best.seen, ends: best.ends.clone(), episodes: Vec::new() };
        assert_eq!(again.keep(&mut restored, 30, 2 * ENVS), best.keep(&mut replay, 30, 2 * ENVS));
        assert!(again.ends == best.ends && !best.ends.is_empty());
    }
}
