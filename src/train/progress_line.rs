//! The line that says how far a run has come.

use std::time::Duration;

use indicatif::HumanDuration;
use srex_plot::brief;

const COLUMNS: usize = 80;

pub struct ProgressLine {
    pub frames: u64,
    pub budget: u64,
    /// In frames per second.
    pub speed: f64,
    pub epsilon: f64,
    pub score: Option<f64>,
    /// 0 in a game whose rooms are not known.
    pub rooms: usize,
    pub distinct_frames: Option<u64>,
}

impl ProgressLine {
    /// ε is left out where the line would not fit with it.
    pub fn text(&self) -> String {
        let count = |count: u64| brief(count as f64, 3);
        let left = Duration::try_from_secs_f64(self.budget.saturating_sub(self.frames) as f64 / self.speed);
        let pace = left.ok().map(|left| format!("{}/s, {:#} left", count(self.speed as u64), HumanDuration(left)));
        let score = self.score.map(|score| format!("score {score:.*}", usize::from(score.abs() < 1000.0)));
        let explored = match self.rooms {
            0 => self.distinct_frames.map(|frames| format!("{} distinct frames", count(frames))),
            1 => Some("1 room".to_owned()),
            rooms => Some(format!("{rooms} rooms")),
        };
        let line = |epsilon: Option<String>| {
            let rest = [&pace, &epsilon, &score, &explored].into_iter().flatten();
            rest.fold(format!("{}/{} frames", count(self.frames), count(self.budget)), |line, part| line + ", " + part)
        };
        let whole = line(Some(format!("ε {}", brief(self.epsilon, 2))));
        if whole.chars().count() <= COLUMNS { whole } else { line(None) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_shows_rooms_or_else_distinct_frames_within_80_columns() {
        let (frames, budget, distinct_frames) = (12_345_678, 20_000_000, Some(1_234_567));
        let usual = ProgressLine {
            frames,
            budget,
            speed: 45_460.0,
            epsilon: 0.05,
            score: Some(3125.4),
            rooms: 11,
            distinct_frames,
        };
        assert_eq!(usual.text(), "12.3M/20M frames, 45.5k/s, 3m left, ε 0.05, score 3125, 11 rooms");
        let pong = ProgressLine { score: Some(-20.25), rooms: 0, ..usual };
        assert_eq!(pong.text(), "12.3M/20M frames, 45.5k/s, 3m left, ε 0.05, score -20.2, 1.23M distinct frames");
        let longest = ProgressLine { budget: 12_500_000_000, epsilon: 0.00123, score: Some(-1_234_567.0), ..pong };
        assert_eq!(longest.text(), "12.3M/12.5B frames, 45.5k/s, 3d left, score -1234567, 1.23M distinct frames");
    }
}
