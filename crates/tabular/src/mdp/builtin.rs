//! Problems of hard exploration: Strehl and Littman's RiverSwim and SixArms, Osband's DeepSea, and any map with a goal.

use std::ops::RangeInclusive;

use anyhow::Result;

use super::Mdp;
use crate::grid::Grid;

/// State, action, next state, reward and probability.
type ListedTransition = (usize, usize, usize, f64, f64);

impl Mdp {
    pub const DEEPSEA_SIZES: RangeInclusive<usize> = 2..=400;

    /// The two MDPs of the thesis.
    pub fn builtins() -> [(&'static str, Self); 2] {
        [("riverswim", Self::riverswim()), ("sixarms", Self::sixarms())]
    }

    /// Six states in a row. Action 1 drifts left to a small reward; action 0 struggles right to a large one.
    pub fn riverswim() -> Self {
        let mut rows = vec![(0, 0, 1, 0.0, 0.3), (0, 0, 0, 0.0, 0.7), (0, 1, 0, 5.0, 1.0)];
        for state in 1..5 {
            rows.extend([(state + 1, 0.3), (state, 0.6), (state - 1, 0.1)].map(|(next, p)| (state, 0, next, 0.0, p)));
        }
        rows.extend([(5, 0, 5, 10_000.0, 0.3), (5, 0, 4, 0.0, 0.7)]);
        rows.extend((1..6).map(|state| (state, 1, state - 1, 0.0, 1.0)));
        assemble(&rows, "start, 1, 0.5\nstart, 2, 0.5")
    }

    /// A hub with an action for each of six rooms. The harder a room is to enter, the more it pays to stay there.
    pub fn sixarms() -> Self {
        let enter_and_miss = [(1.0, 0.0), (0.15, 0.85), (0.1, 0.9), (0.05, 0.95), (0.03, 0.97), (0.01, 0.99)];
        let seen_rewards = [50.0, 133.0, 300.0, 800.0, 1666.0, 6000.0];
        let mut rows = Vec::new();
        for (arm, ((enter, miss), payment)) in enter_and_miss.into_iter().zip(seen_rewards).enumerate() {
            let room = arm + 1;
            rows.extend([(0, arm, room, 0.0, enter), (0, arm, 0, 0.0, miss)]);
            for action in 0..6 {
                let stays = if room == 1 { action != 4 } else { action == arm };
                rows.push(if stays { (room, action, room, payment, 1.0) } else { (room, action, 0, 0.0, 1.0) });
            }
        }
        assemble(&rows, "start, 0, 1")
    }

    /// An episode sinks through `size` rows from the top left, moving left (action 0) or right (1) in each. A move to
    /// the right costs 0.01 / `size`, and an episode of nothing else pays 1 at its end.
    pub fn deepsea(size: usize) -> Self {
        assert!(Self::DEEPSEA_SIZES.contains(&size));
        // Only the cells on or under the diagonal can be reached. The bottom is one terminal state.
        let state = |row: usize, col: usize| row * (row + 1) / 2 + if row < size { col } else { 0 };
        let mut rows = Vec::new();
        for (row, col) in (0..size).flat_map(|row| (0..=row).map(move |col| (row, col))) {
            let reward = f64::from(col == size - 1) - 0.01 / size as f64;
            rows.push((state(row, col), 0, state(row + 1, col.saturating_sub(1)), 0.0, 1.0));
            rows.push((state(row, col), 1, state(row + 1, col + 1), reward, 1.0));
        }
        assemble(&rows, &format!("start, 0, 1\nterminal, {}", state(size, 0)))
    }

    /// Episodes on a map: each starts at S, and ends at G with a reward of 1.
    pub fn of_grid(grid: &Grid) -> Result<Self> {
        let (start, goal) = (grid.start()?, grid.goal()?);
        let mut rows = Vec::new();
        for (state, moves) in grid.moves().iter().enumerate() {
            rows.extend((0..).zip(moves).map(|(action, &next)| (state, action, next, f64::from(next == goal), 1.0)));
        }
        Ok(assemble(&rows, &format!("start, {start}, 1\nterminal, {goal}")))
    }
}

fn assemble(rows: &[ListedTransition], ends: &str) -> Mdp {
    let lines: String = rows.iter().map(|(s, a, next, r, p)| format!("{s}, {a}, {next}, {r}, {p}\n")).collect();
    Mdp::parse(&format!("{lines}{ends}\ntime_limit, 5000")).expect("the built-in MDPs are valid")
}
