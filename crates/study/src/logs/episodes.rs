//! A run's training episodes, and its score at a number of frames.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use srex_config::Frames;
use srex_input::{Line, Sheet};

use super::beside::{optional_count, read_decompressed};

pub(super) const MAX_BYTES: u64 = 500_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct EpisodeRow {
    pub number: u64,
    /// The run's total at the episode's end.
    pub frames: Frames,
    pub score: f64,
    /// Whether the log says that the cap on its length cut it off.
    pub truncated: bool,
    pub rooms_found: Option<u64>,
    pub distinct_frames: Option<u64>,
    /// The time that the run had trained for by its end.
    pub seconds: Option<f64>,
}

/// Episodes in the order in which they ended.
#[derive(Debug, Default, PartialEq)]
pub struct Episodes {
    list: Vec<EpisodeRow>,
    /// The first and last number of each stretch of episodes that the log lacks.
    pub gaps: Vec<(u64, u64)>,
    /// Whether the thesis's own code wrote them.
    pub original: bool,
    /// How many at the start of the list are those of the run that this one was forked from.
    inherited: usize,
    /// Scores below this have wrapped around, and no mean takes them in.
    pub(super) lowest_score: Option<f64>,
}

impl Episodes {
    /// How many episodes a score is the mean of.
    pub const WINDOW: usize = 100;

    /// Reads an `episodes.csv` or an `episodeResults.csv`, telling them apart by their headers.
    pub fn read(path: &Path) -> Result<Episodes> {
        Episodes::parse(&read_decompressed(path, "log", MAX_BYTES)?).with_context(|| format!("in {}", path.display()))
    }

    /// Episodes with these lengths in frames and these scores, in the order in which they ended.
    pub(super) fn from_lengths(episodes: impl Iterator<Item = (u64, f64)>) -> Episodes {
        let mut total = 0u64;
        let row = |(number, (length, score)): (u64, (u64, f64))| {
            total = total.saturating_add(length);
            EpisodeRow { number, frames: Frames(total), score, ..EpisodeRow::default() }
        };
        Episodes { list: (1..).zip(episodes).map(row).collect(), ..Episodes::default() }
    }

    pub(crate) fn parse(text: &str) -> Result<Episodes> {
        let episode = |line: &Line, frames: &str, score: &str| {
            let (rooms_found, distinct_frames) =
                (optional_count(line, "rooms_found")?, optional_count(line, "distinct_frames")?);
            let (number, frames, score) = (line.count("episode")?, Frames(line.count(frames)?), line.number(score)?);
            let truncated = ["1", "1.0", "true"].iter().any(|yes| line.text("cut_off").eq_ignore_ascii_case(yes));
            // Another program's log may have anything under this name.
            let seconds = (!line.text("seconds").is_empty()).then(|| line.number("seconds").ok()).flatten();
            Ok(EpisodeRow { number, frames, score, truncated, rooms_found, distinct_frames, seconds })
        };
        let (mut list, original) = if let Some(sheet) = Sheet::find(text, &["episode", "frames", "score"]) {
            (sheet.lines(|line| episode(line, "frames", "score"))?, false)
        } else if let Some(sheet) = Sheet::find(text, &["episode", "reward", "steps"]) {
            (sheet.lines(|line| episode(line, "steps", "reward"))?, true)
        } else if text.trim().is_empty() {
            return Ok(Episodes::default());
        } else {
            bail!("no header names the columns episode, frames and score, or else episode, reward and steps");
        };
        list.sort_by_key(|episode| episode.number);
        for index in 1..list.len() {
            let (before, EpisodeRow { number, frames, .. }) = (list[index - 1], &mut list[index]);
            ensure!(before.number != *number, "episode {number} is listed twice\nKeep one run to a file.");
            if original {
                // Despite its name, the original `steps` column is an episode's length in frames.
                frames.0 = frames.0.saturating_add(before.frames.0);
            }
            ensure!(
                before.frames <= *frames,
                "frames falls from {} to {} at episode {number}, but it must be the run's total so far",
                before.frames.0,
                frames.0
            );
        }
        // Episodes count from 0 or from 1.
        let before = std::iter::once(0).chain(list.iter().map(|episode| episode.number));
        let skips = before.zip(&list).filter(|(before, episode)| episode.number - before > 1);
        let gaps: Vec<_> = skips.map(|(before, episode)| (before + 1, episode.number - 1)).collect();
        if original && let Some((missing, _)) = gaps.first() {
            // Without the missing lengths, no later episode's frames are known.
            list.retain(|episode| episode.number < *missing);
        }
        Ok(Episodes { list, gaps, original, ..Episodes::default() })
    }

    /// Sets aside the episodes that had ended by then, which a fork copies from its source.
    pub(super) fn begin_after(&mut self, frames: Frames) {
        self.inherited = self.count(frames);
    }

    /// The run's own episodes that had ended by then.
    pub fn ended_by(&self, frames: Frames) -> &[EpisodeRow] {
        self.list.get(self.inherited..self.count(frames)).unwrap_or_default()
    }

    pub fn has_wrapped(&self, score: f64) -> bool {
        self.lowest_score.is_some_and(|lowest| score < lowest)
    }

    /// Whether the shorter of two logs is the start of the other.
    pub(super) fn agree(&self, other: &Episodes) -> bool {
        let key = |episode: &EpisodeRow| (episode.number, episode.frames, episode.score);
        self.list.iter().zip(&other.list).all(|(own, other)| key(own) == key(other))
    }

    /// Whether the scores differ among themselves, so that another seed is unlikely to give the same.
    pub(super) fn vary(&self) -> bool {
        self.list.windows(2).any(|pair| pair[0].score != pair[1].score)
    }

    /// How many of the log's episodes had ended by then.
    fn count(&self, frames: Frames) -> usize {
        self.list.partition_point(|episode| episode.frames <= frames)
    }

    /// The last [`WINDOW`](Self::WINDOW) episodes that had ended by then, or all if there are fewer.
    pub fn window(&self, frames: Frames) -> &[EpisodeRow] {
        self.ended_by(frames).rchunks(Self::WINDOW).next().unwrap_or_default()
    }

    /// The mean score of the [`window`](Self::window). There is none if the log lacks an episode that may belong in it.
    pub fn score(&self, frames: Frames) -> Option<f64> {
        let window = self.window(frames);
        let (first, last) = (window.first()?, window.last()?);
        let first_own = self.list[..self.inherited].last().map_or(1, |episode| episode.number + 1);
        let is_whole = last.number - first.number < window.len() as u64
            && (window.len() == Self::WINDOW || first.number <= first_own)
            && (last.frames == frames || self.gaps.binary_search_by_key(&last.number, |gap| gap.0 - 1).is_err());
        let scores = || window.iter().filter(|episode| !self.has_wrapped(episode.score)).map(|episode| episode.score);
        (is_whole && scores().next().is_some()).then(|| srex_stats::mean(scores()))
    }

    /// The furthest point up to `frames` that has a score.
    pub fn last_scored(&self, frames: Frames) -> Option<Frames> {
        let ends = self.ended_by(frames).iter().rev().map(|episode| episode.frames);
        std::iter::once(frames).chain(ends).find(|&point| self.score(point).is_some())
    }

    /// A running count, such as the rooms found, as the last episode that had ended by then has it.
    pub fn so_far(&self, frames: Frames, count: fn(&EpisodeRow) -> Option<u64>) -> Option<f64> {
        Some(count(self.ended_by(frames).last()?)? as f64)
    }

    /// The minutes that it took to train for `frames`, at the pace of the episodes that had ended by then.
    pub fn minutes(&self, frames: Frames) -> Option<f64> {
        let last = self.ended_by(frames).last().filter(|episode| episode.frames.0 > 0)?;
        Some(last.seconds? / 60.0 * frames.0 as f64 / last.frames.0 as f64)
    }

    /// The frames at the last episode's end.
    pub fn last(&self) -> Frames {
        self.list.last().map_or(Frames(0), |episode| episode.frames)
    }

    pub fn last_number(&self) -> u64 {
        self.list.last().map_or(0, |episode| episode.number)
    }

    /// The most frames between the ends of two consecutive episodes, or before the first.
    fn longest_wait(&self) -> u64 {
        let first = self.list.first().filter(|episode| episode.number <= 1).map(|episode| episode.frames.0);
        let consecutive = self.list.windows(2).filter(|pair| pair[1].number - pair[0].number == 1);
        consecutive.map(|pair| pair[1].frames.0 - pair[0].frames.0).chain(first).max().unwrap_or(0)
    }

    /// Whether a run with this log can be taken to have played `frames`. Episodes under way are not logged, so the
    /// log may end short by less than its longest wait for an episode or a thousandth, and at most by `under_way`.
    pub fn cover(&self, frames: Frames, under_way: Frames) -> bool {
        frames.0.saturating_sub(self.last().0) < self.longest_wait().max(frames.0 / 1000).clamp(1, under_way.0)
    }

    /// Whether the log of a run that is known to have played `frames` lacks its last rows: it ends short by more than
    /// the episodes `under_way` can hold, or by over three times the longest of several waits.
    pub fn ends_early(&self, frames: Frames, under_way: Frames) -> bool {
        let short = frames.0.saturating_sub(self.last().0);
        short > under_way.0 || (self.list.len() >= 3 && short / 3 > self.longest_wait())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "episode,frames,score,length\n0,100,1,100\n1,250,-3.5,150\n";

    #[test]
    fn a_score_is_the_mean_of_the_last_hundred_episodes_ended_by_then() {
        let rows: String = (1..=300).map(|n| format!("{n},{},{n},10\n", n * 10)).collect();
        let episodes = Episodes::parse(&format!("episode,frames,score,length\n{rows}")).unwrap();
        let scores = [9, 10, 39, 2000, 2009, 9999].map(|frames| episodes.score(Frames(frames)));
        assert_eq!(scores, [None, Some(1.0), Some(2.0), Some(150.5), Some(150.5), Some(250.5)]);
        let cases = [(3000, 99), (3009, 99), (3010, 99), (3009, 5)];
        assert_eq!(
            cases.map(|(frames, most)| episodes.cover(Frames(frames), Frames(most))),
            [true, true, false, false]
        );
    }

    #[test]
    fn there_is_no_score_in_a_gap_or_for_a_window_after_it() {
        let rows: String = (3..=200).chain(301..=450).map(|n| format!("{n},{},{n}\n", n * 10)).collect();
        let episodes = Episodes::parse(&format!("episode,frames,score\n{rows}")).unwrap();
        assert_eq!(episodes.gaps, [(1, 2), (201, 300)]);
        let scores = [1010, 1020, 2000, 2001, 3990, 4000].map(|frames| episodes.score(Frames(frames)));
        assert_eq!(scores, [None, Some(52.5), Some(150.5), None, None, Some(350.5)]);
        assert_eq!(episodes.last_scored(Frames(3990)), Some(Frames(2000)));

        let original = Episodes::parse("episode,reward,steps\n0,0,600\n1,100,400\n3,800,1\n").unwrap();
        assert_eq!((original.last(), original.score(Frames(1001))), (Frames(1000), None));
    }

    #[test]
    fn the_original_steps_are_frames_of_one_episode() {
        let episodes = Episodes::parse("episode,reward,steps\n0,0,600\n1,100,400\n2,800,1\n").unwrap();
        assert!(episodes.original);
        assert_eq!((episodes.last(), episodes.score(Frames(1000))), (Frames(1001), Some(50.0)));
    }

    #[test]
    fn logs_as_spreadsheets_and_live_runs_leave_them() {
        for text in [
            "episode,frames,score,length\r\n0,100,1,100\r\n\r\n1,250,-3.5,150",
            "My run\n\nEpisode;Frames;Score;Length;\n0;100;1;100;\n;;;;\n1;250;-3.5;150;\n",
            "\"score\"\tframes \t episode\n-3.5\t2.5e2\t1\n1.0\t100.0\t0\n",
            &format!("{CLEAN}2,400,1"),
            &format!("{CLEAN}2,4"),
        ] {
            assert_eq!(Episodes::parse(text).unwrap(), Episodes::parse(CLEAN).unwrap(), "{text}");
        }
    }

    #[test]
    fn damage_is_named_with_its_line() {
        for (row, message) in [
            ("2,400,NaN,1\n", "line 4: score is \"NaN\""),
            ("\n2,400,\"1,250\",1\n", "line 5: score is \"1,250\""),
            ("2,400,1,250,1\n", "line 4: it has 5 cells"),
            ("2,400.000,1,1\n", "line 4: frames is \"400.000\""),
            ("2,400\n", "line 4: score is \"\""),
            ("1,400,1,1\n", "episode 1 is listed twice"),
            ("2,200,1,1\n", "frames falls from 250 to 200"),
        ] {
            let error = format!("{:#}", Episodes::parse(&format!("{CLEAN}{row}")).unwrap_err());
            assert!(error.contains(message), "{error}");
        }
        assert!(Episodes::parse("a,b\n1,2\n").is_err());
    }
}
