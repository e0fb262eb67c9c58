//! The option discovery cycle on the ring: Table 7.1.

use anyhow::Result;
use srex_stats::half_width;

use super::effort::Effort;
use super::section::Section;
use crate::cycle::{Iteration, Observability, discover};
use crate::numbers::number;
use crate::pictures;

const UNDERSPECIFIED: &str = "The thesis leaves out details that Table 7.1 depends on, such as the threshold on \
    singular values and whether repeated transitions are kept. No reading is known that gives the whole table: even \
    its iteration 0, a plain random walk, is short of the expected distance of about 39.";

/// One half of Table 7.1, from 30 runs. Options and lengths begin at iteration 1, and distances at 0.
struct PublishedCycle {
    name: &'static str,
    observability: Observability,
    options: [f64; 5],
    lengths: [f64; 5],
    distances: [f64; 6],
    distance_sds: [f64; 6],
}

const PUBLISHED: [PublishedCycle; 2] = [
    PublishedCycle {
        name: "full",
        observability: Observability::Full,
        options: [5.9, 7.7, 8.5, 9.2, 9.5],
        lengths: [12.1, 19.2, 21.6, 25.5, 27.8],
        distances: [29.3, 168.7, 240.1, 269.9, 287.1, 298.9],
        distance_sds: [18.0, 223.0, 287.0, 312.0, 437.0, 321.0],
    },
    PublishedCycle {
        name: "partial",
        observability: Observability::Partial,
        options: [3.5, 5.2, 6.2, 6.6, 6.8],
        lengths: [20.4, 30.5, 33.5, 35.9, 37.7],
        distances: [29.3, 212.8, 314.9, 301.8, 352.4, 301.1],
        distance_sds: [18.0, 327.0, 314.0, 434.0, 464.0, 360.0],
    },
];

pub(super) fn run(effort: Effort) -> Result<Section> {
    let runs = effort.runs(200);
    let method = format!(
        "Means over {runs} runs, with all 12 bits of the position seen (full) or the top 9 (partial). A distance \
         reproduces if the two intervals overlap, and a count or a length if it is within 15%."
    );
    let mut section = Section::new("The option discovery cycle (Table 7.1)", method);
    for published in &PUBLISHED {
        let iterations = discover(published.observability, 6, runs, effort.seed, &|| ())?;
        compare(&mut section, published, &iterations);
        let title = format!("The discovery cycle on the ring, with {} observability", published.name);
        section
            .figure(&format!("cycle-{}", published.name), pictures::cycle(&title, &iterations, &published.distances));
    }
    Ok(section)
}

fn compare(section: &mut Section, published: &PublishedCycle, iterations: &[Iteration]) {
    let (name, later) = (published.name, &iterations[1..]);
    let options: Vec<_> = later.iter().map(|iteration| iteration.options).collect();
    let lengths: Vec<_> = later.iter().map_while(|iteration| iteration.length).collect();
    let distances: Vec<_> = iterations.iter().map(|iteration| iteration.distance).collect();
    for (what, ours) in [("options", &options), ("length", &lengths), ("distance", &distances)] {
        let [first, last] = [ours.first(), ours.last()].map(|summary| summary.map_or(0.0, |summary| summary.mean));
        let measured = format!("{} to {}", number(first), number(last));
        section.claim(&format!("Ring, {name}, {what}, trend"), "rises", measured, last > first);
    }
    for (what, ours, theirs) in [("options", options, published.options), ("length", lengths, published.lengths)] {
        for (iteration, (ours, theirs)) in (1..).zip(ours.iter().zip(theirs)) {
            let result = format!("Ring, {name}, {what}, iteration {iteration}");
            section.roughly(&result, theirs, ours).else_because(UNDERSPECIFIED);
        }
    }
    for (iteration, ours) in distances.iter().enumerate() {
        let theirs = (published.distances[iteration], half_width(published.distance_sds[iteration], 30));
        section
            .mean(&format!("Ring, {name}, distance, iteration {iteration}"), theirs, ours)
            .else_because(UNDERSPECIFIED);
    }
}
