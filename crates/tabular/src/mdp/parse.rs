//! The `.mdp` text format.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use srex_input::count_in;

use super::{ActionResult, Mdp};
use crate::text::{excerpt, fields, lines};

const MAX_STATES: usize = 100_000;
const MAX_ACTIONS: usize = 100;
const MAX_TIME_LIMIT: u64 = *Mdp::TIME_LIMITS.end() as u64;
const MAX_REWARD: f64 = 1e12;
/// How far from 1 a sum of probabilities may be. Thirds need five decimals.
const TOLERANCE: f64 = 2e-5;
const COLUMNS: [&str; 5] = ["s", "a", "s'", "r", "p"];

/// A state or an action, as the file numbers it.
type Label = u64;

#[derive(Clone, Copy)]
struct Entry {
    line: usize,
    reward: f64,
    probability: f64,
}

/// A distribution over states, as listed.
type Listed = BTreeMap<Label, Entry>;

/// What the lines say, before it is checked as a whole.
#[derive(Default)]
struct Listing {
    transitions: BTreeMap<Label, BTreeMap<Label, Listed>>,
    start: Listed,
    terminal: BTreeSet<Label>,
    time_limit: Option<u64>,
}

impl Mdp {
    /// The size of the largest file that should be read.
    pub const MAX_BYTES: u64 = 16_000_000;

    pub fn parse(text: &str) -> Result<Self> {
        let mut listing = Listing::default();
        let mut first = true;
        for (line, content) in lines(text) {
            let content = content.split('#').next().unwrap_or_default().to_lowercase();
            let fields = fields(&content);
            if fields.is_empty() {
                continue;
            }
            let is_header = std::mem::take(&mut first) && !fields.iter().any(|field| field.parse::<f64>().is_ok());
            let read = if is_header { check_header(&fields) } else { listing.add(line, &fields) };
            read.with_context(|| format!("line {line}"))?;
        }
        listing.finish()
    }
}

/// A header may say anything, except that the columns are in another order.
fn check_header(fields: &[&str]) -> Result<()> {
    let misplaced = |(field, column): (&&str, &str)| *field != column && COLUMNS.contains(field);
    ensure!(
        fields.len() < COLUMNS.len() || !fields.iter().zip(COLUMNS).any(misplaced),
        "the header has the columns in another order: they must be s, a, s', r, p, the reward before the probability"
    );
    Ok(())
}

impl Listing {
    fn add(&mut self, line: usize, fields: &[&str]) -> Result<()> {
        match *fields {
            ["start", state, p] => {
                let entry = Entry { line, reward: 0.0, probability: probability(p)? };
                insert(&mut self.start, label(state, "state")?, entry)?;
            }
            ["terminal", state] => drop(self.terminal.insert(label(state, "state")?)),
            ["time_limit", steps] => {
                let wrong =
                    || format!("the time limit must be from 1 to {MAX_TIME_LIMIT} whole steps, not {}", excerpt(steps));
                let steps = count_in(1..=MAX_TIME_LIMIT)(steps).ok().with_context(wrong)?;
                ensure!(self.time_limit.replace(steps).is_none(), "the time limit is given twice: keep one");
            }
            [state, action, next, r, p] => {
                let (state, action, next) = (label(state, "state")?, label(action, "action")?, label(next, "state")?);
                let entry = Entry { line, reward: reward(r)?, probability: probability(p)? };
                let actions = self.transitions.entry(state).or_default();
                insert(actions.entry(action).or_default(), next, entry)?;
                ensure!(actions.len() <= MAX_ACTIONS, "state {state} has more than the limit of {MAX_ACTIONS} actions");
                ensure!(self.transitions.len() <= MAX_STATES, "there are more than the limit of {MAX_STATES} states");
            }
            _ => bail!(
                "cannot read {}. With commas between the fields, a line is one of \"s, a, s', r, p\", \"start, s, p\", \
                 \"terminal, s\" and \"time_limit, n\"",
                excerpt(&fields.join(", "))
            ),
        }
        Ok(())
    }

    fn finish(self) -> Result<Mdp> {
        ensure!(!self.transitions.is_empty(), "there are no transitions: list them as lines \"s, a, s', r, p\"");
        ensure!(!self.start.is_empty(), "there is no start state: add a line such as \"start, 0, 1\"");
        let time_limit = self.time_limit.context("there is no time limit: add a line such as \"time_limit, 5000\"")?;
        let labels: BTreeSet<Label> = self.transitions.keys().chain(&self.terminal).copied().collect();
        let labels = Vec::from_iter(labels);
        ensure!(labels.len() <= MAX_STATES, "there are more than the limit of {MAX_STATES} states");

        let (mut first_pair, mut outcomes) = (vec![0], Vec::new());
        for state in &labels {
            let actions = self.transitions.get(state).filter(|_| !self.terminal.contains(state));
            for (action, listed) in actions.into_iter().flatten() {
                outcomes.push(distribution(listed, &labels, &format!("action {action} in state {state}"))?);
            }
            first_pair.push(outcomes.len());
        }
        ensure!(!outcomes.is_empty(), "every state is terminal, so no action can be taken");
        let start = distribution(&self.start, &labels, "the start states")?;
        Ok(Mdp { first_pair, outcomes, start, time_limit: time_limit as usize })
    }
}

fn insert(listed: &mut Listed, state: Label, entry: Entry) -> Result<()> {
    match listed.insert(state, entry) {
        Some(earlier) => bail!("line {} already gives this probability: keep one of the two", earlier.line),
        None => Ok(()),
    }
}

/// Checks a listed distribution, and renumbers its states by their places in `labels`.
fn distribution(listed: &Listed, labels: &[Label], what: &str) -> Result<Vec<ActionResult>> {
    let total: f64 = listed.values().map(|entry| entry.probability).sum();
    let line = listed.values().map(|entry| entry.line).min().unwrap_or_default();
    let shown = (total * 1e9).round() / 1e9;
    ensure!((total - 1.0).abs() <= TOLERANCE, "line {line}: the probabilities of {what} sum to {shown}, not to 1");
    let mut cumulative = 0.0;
    let outcome = |(state, entry): (&Label, &Entry)| {
        let Ok(next) = labels.binary_search(state) else {
            bail!("line {}: state {state} has no actions: list some, or add \"terminal, {state}\"", entry.line)
        };
        let probability = entry.probability / total;
        cumulative += probability;
        Ok(ActionResult { next, reward: entry.reward, probability, cumulative })
    };
    listed.iter().filter(|(_, entry)| entry.probability > 0.0).map(outcome).collect()
}

/// A whole number. NumPy and spreadsheets write these as 3.0 or 3e+00.
fn label(field: &str, what: &str) -> Result<Label> {
    let number = field.parse::<f64>().ok().filter(|number| (0.0..1e15).contains(number) && number.fract() == 0.0);
    Ok(number.with_context(|| format!("the {what} {} is not a whole number from 0", excerpt(field)))? as Label)
}

fn reward(field: &str) -> Result<f64> {
    let number = field.parse::<f64>().ok().filter(|number| number.abs() <= MAX_REWARD);
    number.with_context(|| format!("the reward {} is not a number within ±{MAX_REWARD:e}", excerpt(field)))
}

fn probability(field: &str) -> Result<f64> {
    let number = field.parse::<f64>().ok().filter(|number| (0.0..=1.0 + TOLERANCE).contains(number));
    number.with_context(|| {
        format!("the probability {} is not a number from 0 to 1 (it is the last field of a line)", excerpt(field))
    })
}
