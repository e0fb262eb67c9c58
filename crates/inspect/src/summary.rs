//! The findings in a few sentences.

use std::cmp::Reverse;

use crate::findings::{DeathSpot, Findings, Reward};

/// As in `1 room` and `3 rooms`.
pub fn counted(count: usize, noun: &str) -> String {
    match (count, noun) {
        (1, _) => format!("1 {noun}"),
        (_, "life") => format!("{count} lives"),
        _ => format!("{count} {noun}s"),
    }
}

pub fn percent(part: usize, whole: usize) -> String {
    let share = 100.0 * part as f64 / whole.max(1) as f64;
    if part > 0 && share < 1.0 { "under 1%".to_owned() } else { format!("{share:.0}%") }
}

/// As in `room 13, at (80, 120)`.
pub fn spot_name(findings: &Findings, spot: &DeathSpot) -> String {
    let pixel = spot.pixel.map(|[x, y]| format!(", at ({x}, {y})")).unwrap_or_default();
    format!("{} {}{pixel}", findings.place_kind.noun(), spot.place)
}

/// One line each on the scores, the commonest route, what follows the last reward, the deaths and the endings.
pub fn summary(findings: &Findings) -> Vec<String> {
    let Findings { scores, places, routes, deaths, endings, .. } = findings;
    let (noun, episodes) = (findings.place_kind.noun(), counted(scores.len(), "episode"));
    let (low, high) = (scores.iter().min().unwrap_or(&0), scores.iter().max().unwrap_or(&0));
    let (mean, visited) = (srex_stats::mean(scores.iter().map(|&score| score as f64)), counted(places.len(), noun));
    let mut lines = vec![format!("Over {episodes} in {visited}, the mean score is {mean:.1}, from {low} to {high}.")];

    let (route, of_all) = (&routes[0], format!("{} of {episodes}", routes[0].episodes));
    match route.rewards.last().filter(|_| !route.goes_on && (route.episodes > 1 || routes.len() == 1)) {
        Some(Reward { points, room }) => {
            let (rewards, room) = (counted(route.rewards.len(), "reward"), room.map(|it| format!(" in room {it}")));
            let room = room.unwrap_or_default();
            lines.push(format!("The commonest route, in {of_all}, has {rewards} and ends with +{points}{room}."));
        }
        None if route.rewards.is_empty() => lines.push(format!("No points are gained in {of_all}.")),
        None => {}
    }

    let (late_steps, lives) = (findings.total(|it| it.steps_after_last_reward), findings.total(|it| it.deaths));
    let longest = places.iter().min_by_key(|it| Reverse(it.steps_after_last_reward)).filter(|_| late_steps > 0);
    if let Some(longest) = longest.filter(|_| routes.iter().any(|route| !route.rewards.is_empty())) {
        let share = percent(late_steps, findings.total(|it| it.steps));
        let there = percent(longest.steps_after_last_reward, late_steps);
        let there = (places.len() > 1).then(|| format!(", and {there} of those are in {noun} {}", longest.place));
        lines
            .push(format!("{share} of all steps come after their episode's last reward{}.", there.unwrap_or_default()));
    }

    lines.push(deaths.first().map_or("No life is lost.".to_owned(), |spot| {
        let (late, name) = (findings.total(|it| it.deaths_after_last_reward), spot_name(findings, spot));
        let deadliest = places.iter().min_by_key(|it| Reverse(it.deaths)).filter(|_| places.len() > 1);
        let there = deadliest.map(|it| format!(" {} in {noun} {}, and", it.deaths, it.place)).unwrap_or_default();
        let (lives, most) = (counted(lives, "life"), spot.deaths);
        format!("It loses {lives}:{there} {late} after the last reward. The deadliest spot, with {most}, is in {name}.")
    }));
    lines.push(match endings.iter().filter(|it| it.truncated).map(|it| it.episodes).sum() {
        0 => "Every episode ends with the game over.".to_owned(),
        cut_off => format!("The cap on frames cuts off {cut_off} of {episodes}."),
    });
    lines
}
