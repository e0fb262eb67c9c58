//! The figures that sum up an agent's human-normalised scores in several games.

use serde::ser::{Serialize, SerializeMap, Serializer};
use srex_stats::estimates::{RankedScores, Subset};

use crate::games::{ATARI_3, ATARI_5, ATARI_10};

/// A way to sum up scores.
#[derive(Clone, Copy, PartialEq)]
pub struct Metric {
    /// Its name in JSON.
    key: &'static str,
    pub title: &'static str,
    /// For an estimate of the median of 57 games: the games that it needs, with their coefficients.
    subset: &'static [(&'static str, f64)],
}

pub const IQM: Metric = Metric { key: "iqm", title: "IQM", subset: &[] };
const MEDIAN: Metric = Metric { key: "median", title: "Median", subset: &[] };
const FROM_THREE: Metric = Metric { key: "atari_3", title: "Atari-3", subset: ATARI_3 };
const FROM_FIVE: Metric = Metric { key: "atari_5", title: "Atari-5", subset: ATARI_5 };
/// In the order of [`RankedScores::aggregates`].
const METRICS: [Metric; 7] = [
    IQM,
    MEDIAN,
    Metric { key: "mean", title: "Mean", subset: &[] },
    Metric { key: "optimality_gap", title: "Optimality gap", subset: &[] },
    FROM_THREE,
    FROM_FIVE,
    Metric { key: "atari_10", title: "Atari-10", subset: ATARI_10 },
];

#[derive(Clone, Copy)]
pub struct Estimate {
    pub value: f64,
    pub interval: Option<[f64; 2]>,
}

/// An estimate of each metric that an agent has the games for. Each serialises as `KEY` and `KEY_interval`.
pub struct Estimates(Vec<(Metric, Estimate)>);

impl Estimates {
    /// From the runs' scores in each of the `games`. With no `resamples` there are no intervals.
    pub fn of(games: &[String], scores: &[Vec<f64>], resamples: Option<usize>) -> Estimates {
        let place = |&(game, coefficient): &(&str, f64)| Some((games.iter().position(|it| it == game)?, coefficient));
        let known = METRICS.iter().filter_map(|it| Some((*it, it.subset.iter().map(place).collect::<Option<_>>()?)));
        let (metrics, mut subsets): (Vec<Metric>, Vec<Subset>) = known.unzip();
        subsets.retain(|subset| !subset.is_empty());
        let scores = RankedScores::new(scores);
        let intervals = resamples.and_then(|resamples| scores.aggregate_intervals(&subsets, resamples));
        let estimate = |(index, value)| Estimate { value, interval: intervals.as_ref().map(|all: &Vec<_>| all[index]) };
        Estimates(metrics.into_iter().zip(scores.aggregates(&subsets).into_iter().enumerate().map(estimate)).collect())
    }

    pub fn get(&self, metric: Metric) -> Option<Estimate> {
        self.0.iter().find(|(own, _)| *own == metric).map(|(_, estimate)| *estimate)
    }
}

impl Serialize for Estimates {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for (Metric { key, .. }, Estimate { value, interval }) in &self.0 {
            map.serialize_entry(key, value)?;
            map.serialize_entry(&format!("{key}_interval"), interval)?;
        }
        map.end()
    }
}

/// The metrics that a table or a figure of all these shows. Atari-3 gives way to Atari-5.
pub fn shown_metrics<'a>(all: impl Iterator<Item = &'a Estimates> + Clone) -> Vec<Metric> {
    let is_shown =
        |own: &Estimates, metric| own.get(metric).is_some() && (metric != FROM_THREE || own.get(FROM_FIVE).is_none());
    METRICS.into_iter().filter(|metric| all.clone().any(|own| is_shown(own, *metric))).collect()
}

/// The one metric that stands for these games: their own estimate if they are a subset, and otherwise the median.
pub fn headline_metric(games: &[String]) -> Metric {
    let is_of_games = |it: &Metric| it.subset.iter().map(|(game, _)| *game).eq(games.iter().map(String::as_str));
    METRICS.into_iter().find(is_of_games).unwrap_or(MEDIAN)
}
