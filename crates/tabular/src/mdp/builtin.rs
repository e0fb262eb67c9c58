//! RiverSwim and SixArms, Strehl and Littman's two problems of hard exploration.

use super::Mdp;

/// State, action, next state, reward and probability.
type ListedTransition = (usize, usize, usize, f64, f64);

impl Mdp {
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
}

fn assemble(rows: &[ListedTransition], start: &str) -> Mdp {
    let lines: String = rows.iter().map(|(s, a, next, r, p)| format!("{s}, {a}, {next}, {r}, {p}\n")).collect();
    Mdp::parse(&format!("{lines}{start}\ntime_limit, 5000")).expect("the built-in MDPs are valid")
}
