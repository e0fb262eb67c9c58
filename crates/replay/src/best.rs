//! The episodes with the highest scores. They stay in the ring for as long as they are among the best: just before
//! one would be overwritten, it is added again.

use std::ops::Range;

use rand::Rng;
use srex_spaces::STACK;

use crate::replay::Replay;
use crate::sample::{Row, Sample, Step};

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
pub struct BestEpisodes {
    most_frames: usize,
    /// The best comes first.
    episodes: Vec<Episode>,
}

struct Episode {
    /// The sum of the game's rewards.
    score: f64,
    /// The frame that each step was taken from.
    frames: Vec<u64>,
    /// The steps up to the last that gained points.
    gainful: usize,
    novelty: f64,
    /// The later steps that lead to its novelty. The rest have nothing to keep, and are not sampled.
    frontier: Range<usize>,
    /// The oldest frame of its first state.
    oldest: u64,
}

impl Episode {
    /// The episode whose last step was taken from the frame `last`, as far back as its steps can be sampled, unless it
    /// gained no points.
    fn ending_at(replay: &Replay, last: u64) -> Option<Episode> {
        let is_held = (replay.oldest()..replay.arrived()).contains(&last);
        is_held.then(|| replay.slot(last).step()).filter(Step::ends_episode)?;
        let mut frames = Vec::from_iter(replay.backwards(last).take_while(|&frame| replay.slot(frame).ready));
        frames.reverse();
        let oldest = replay.backwards(*frames.first()?).take(STACK).last()?;
        let mut rewards = frames.iter().map(|&frame| f64::from(replay.slot(frame).step().game_reward));
        let (score, gainful) = (rewards.clone().sum(), rewards.rposition(|reward| reward > 0.0)? + 1);
        let bonuses = Vec::from_iter(frames[gainful..].iter().map(|&frame| f64::from(replay.slot(frame).step().bonus)));
        let (mut sum, mut novelty, mut end) = (0.0, 0.0, gainful);
        for (step, bonus) in bonuses.iter().enumerate() {
            sum += bonus - step.checked_sub(NOVEL_STEPS).map_or(0.0, |earlier| bonuses[earlier]);
            if sum > novelty {
                (novelty, end) = (sum, gainful + step + 1);
            }
        }
        let frontier = end.saturating_sub(FRONTIER_STEPS).max(gainful)..end;
        Some(Episode { score, frames, gainful, novelty, frontier, oldest })
    }

    /// Whether it stays in place of a later episode with its score.
    fn outlasts(&self, later: &Episode) -> bool {
        let age = later.last().saturating_sub(self.last()) as f64;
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
    pub fn new(most_frames: usize) -> BestEpisodes {
        BestEpisodes { most_frames, episodes: Vec::new() }
    }

    /// Considers the episode that has just ended with a step from the frame `last`.
    pub fn offer(&mut self, replay: &Replay, last: u64) {
        let Some(episode) = (self.most_frames > 0).then(|| Episode::ending_at(replay, last)).flatten() else { return };
        if self.episodes.iter().any(|kept| kept.outlasts(&episode)) {
            return;
        }
        let rank = self.episodes.partition_point(|kept| kept.score > episode.score);
        if self.episodes[..rank].iter().chain([&episode]).map(Episode::size).sum::<usize>() <= self.most_frames {
            self.episodes.retain(|kept| kept.score != episode.score);
            self.episodes.insert(rank, episode);
        }
        while self.episodes.iter().map(Episode::size).sum::<usize>() > self.most_frames {
            self.episodes.pop();
        }
    }

    /// The frame of each one's last step, from the worst up. Offering these in turn gives the same episodes again.
    pub fn ends(&self) -> Vec<u64> {
        self.episodes.iter().rev().map(Episode::last).collect()
    }

    /// The same, and forgets them all.
    pub fn take_ends(&mut self) -> Vec<u64> {
        let ends = self.ends();
        self.episodes.clear();
        ends
    }

    /// Each one's score, from the best down.
    pub fn scores(&self) -> impl Iterator<Item = f64> {
        self.episodes.iter().map(|episode| episode.score)
    }

    /// Adds to the replay again each episode that the next `coming` frames would begin to overwrite. The result has, for
    /// each frame added, the row that it is a copy of. All those rows must be read before any frame is written.
    pub fn renew(&mut self, replay: &mut Replay, coming: usize) -> Vec<Row> {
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
            due.push((Vec::from_iter(episode.frames.iter().map(|&frame| replay.slot(frame).step())), episode));
        }
        for (steps, episode) in due {
            let last = replay.add_episode(&steps);
            *episode = Episode::ending_at(replay, last).expect("the replay has room for the best episodes");
        }
        rows
    }

    /// Draws `count` of their gainful and frontier steps with replacement, or none if there is no episode. Each episode
    /// gets half the draws that the better ones leave, and the last gets the rest.
    ///
    /// The n-step return of a gainful step of the very best is raised by `reward` for each of its steps. That leads
    /// the agent along it even where, with discounting, a lower score near by would be worth more.
    pub fn sample(&self, replay: &Replay, rng: &mut impl Rng, count: usize, reward: f64) -> Vec<Sample> {
        let draw = |_| {
            let rank = (1..self.episodes.len()).take_while(|_| rng.random_bool(0.5)).count();
            let episode = self.episodes.get(rank)?;
            let drawn = rng.random_range(0..episode.gainful + episode.frontier.len());
            let frame =
                episode.frames[drawn.checked_sub(episode.gainful).map_or(drawn, |k| episode.frontier.start + k)];
            let mut sample = replay.get(frame).expect("a best episode's steps are ready");
            if rank == 0 && drawn < episode.gainful {
                sample.n_step.reward += reward * f64::from(sample.n_step.steps);
            }
            Some(sample)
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
    use crate::Returns;

    /// Plays an episode with these rewards.
    fn play(replay: &mut Replay, best: &mut BestEpisodes, rewards: &[f32]) {
        replay.begin(0);
        let mut last = 0;
        for (place, &game_reward) in (1..).zip(rewards) {
            last = replay.newest_frame(0);
            replay.step(0, Step { game_reward, terminated: place == rewards.len(), ..Step::default() });
        }
        best.offer(replay, last);
    }

    #[test]
    fn the_newest_episode_of_each_high_score_is_sampled_up_to_its_last_gain() {
        let (mut replay, mut best) = (Replay::new(100, 1, Returns::of_one_step(0.5)), BestEpisodes::new(14));
        // These begin at the frames 0, 3, 5, 10, 13, 15 and 17. The fourth takes the first's place, the fifth pushes the
        // second out, the sixth gains nothing, and the last is too long.
        let episodes: [&[f32]; 7] =
            [&[0.0, 300.0], &[100.0], &[0.0, 500.0, -100.0, 0.0], &[100.0, 200.0], &[200.0], &[0.0], &[900.0; 13]];
        episodes.into_iter().for_each(|rewards| play(&mut replay, &mut best, rewards));
        assert_eq!((Vec::from_iter(best.scores()), best.ends()), (vec![400.0, 300.0, 200.0], vec![13, 11, 8]));
        let mut drawn = [0; 31];
        for sample in best.sample(&replay, &mut Xoshiro256PlusPlus::seed_from_u64(0), 8000, 0.25) {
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
        let (mut replay, mut best) = (Replay::new(200_000, 1, Returns::of_one_step(0.5)), BestEpisodes::new(2000));
        // The second step gains, and these steps are paid a bonus of 1.
        let mut play = |steps: usize, paid: &[usize]| {
            replay.begin(0);
            let first = replay.newest_frame(0);
            for step in 0..steps {
                let [game_reward, bonus] = [step == 1, paid.contains(&step)].map(f32::from);
                replay.step(0, Step { game_reward, bonus, terminated: step == steps - 1, ..Step::default() });
            }
            best.offer(&replay, first + steps as u64 - 1);
            let samples = best.sample(&replay, &mut Xoshiro256PlusPlus::seed_from_u64(0), 5000, 8.0);
            let steps = |rewarded: bool| {
                let of_kind = samples.iter().filter(|it| (it.n_step.reward >= 8.0) == rewarded);
                Vec::from_iter(BTreeSet::from_iter(of_kind.map(|it| u64::from(it.row()))))
            };
            (steps(true), steps(false))
        };
        // Its novelty is 3, in the steps from 400 to 463. What comes before the gain, or further apart, does not add to it.
        let (gainful, frontier) = play(1000, &[0, 1, 2, 3, 400, 430, 463, 600, 630, 664]);
        assert_eq!((gainful, frontier), (vec![0, 1], Vec::from_iter(264..464)));
        // A novelty of 2 is more than what is left of 3 after 50,000 log₂ 1.5 frames, or 29.2 such episodes.
        assert_eq!((1..).find(|_| play(1000, &[5, 6]).0 != [0, 1]), Some(30));
        assert_eq!(play(1000, &[5, 6, 7]).1, Vec::from_iter(31_033..31_039));
    }

    /// Three emulators play episodes of random lengths, and each frame has a number of its own for pixels.
    #[test]
    fn the_best_episodes_outlive_the_ring_with_their_frames_and_returns() {
        const ENVS: usize = 3;
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
        let (mut replay, mut best) = (Replay::new(240, ENVS, Returns::of_one_step(0.5)), BestEpisodes::new(30));
        // Row 240 is the black frame, 0. The pixels of any other count the frames of their episode, from 1.
        let (mut pixels, mut played, mut copied, mut highest) = ([0; 241], [1; ENVS], 0, 0.0f64);
        (0..ENVS).for_each(|env| (replay.begin(env), pixels[env] = 1).0);
        for _ in 0..3000 {
            let first = replay.arrived();
            let copies = Vec::from_iter(best.renew(&mut replay, 2 * ENVS).into_iter().map(|row| pixels[row as usize]));
            copied += copies.len();
            (first..).zip(copies).for_each(|(frame, copy)| pixels[frame as usize % 240] = copy);
            let mut ends = Vec::new();
            for (env, played) in played.iter_mut().enumerate() {
                let terminated = *played == 12 || rng.random_bool(0.2);
                let game_reward = if terminated { rng.random_range(1.0..1000.0) } else { 0.0 };
                ends.extend(terminated.then(|| replay.newest_frame(env)));
                highest = highest.max(game_reward.into());
                replay.step(env, Step { action: *played, game_reward, terminated, ..Step::default() });
                *played += 1;
                pixels[(replay.arrived() - 1) as usize % 240] = *played;
                if terminated {
                    replay.begin(env);
                    (*played, pixels[replay.newest_frame(env) as usize % 240]) = (1, 1);
                }
            }
            ends.into_iter().for_each(|last| best.offer(&replay, last));
            assert_eq!(best.scores().next().unwrap_or(0.0), highest);
            for sample in best.sample(&replay, rng, 4, 0.0) {
                let place = sample.step.action;
                let expected = [3, 2, 1, 0].map(|back| place.saturating_sub(back));
                assert_eq!(sample.rows.map(|row| pixels[row as usize])[..], [&expected[..], &[place + 1]].concat());
                assert_eq!(sample.mc_return, 0.5f64.powi(replay.sequence(sample.row()).count() as i32 - 1));
            }
        }
        assert!(copied > 500, "{copied}");
        let mut restored = Replay::new(240, ENVS, replay.returns());
        restored.restore(replay.store()).unwrap();
        let mut again = BestEpisodes::new(30);
        best.ends().into_iter().for_each(|last| again.offer(&restored, last));
        assert_eq!(again.ends(), best.ends());
    }
}
