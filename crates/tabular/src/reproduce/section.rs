//! One section of the report: comparisons with the thesis, further tables, and figures.

use std::fmt;

use serde::Serialize;
use srex_plot::Table;
use srex_stats::Summary;

use crate::numbers::{interval, number};

const NO_KNOWN_CAUSE: &str = "No cause is known. It may be chance: try another seed, with all the runs.";

/// A published result beside ours.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Claim {
    pub result: String,
    pub published: String,
    pub measured: String,
    pub reproduces: bool,
    /// Why it does not reproduce, if it does not.
    pub cause: Option<&'static str>,
}

impl Claim {
    /// Gives the known cause, should the claim fail.
    pub(super) fn else_because(&mut self, cause: &'static str) {
        self.cause = self.cause.and(Some(cause));
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SvgFile {
    pub file: String,
    #[serde(skip)]
    pub svg: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Captioned {
    pub caption: String,
    #[serde(flatten)]
    pub table: Table,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Section {
    pub title: &'static str,
    /// What was run, and how it was judged.
    pub method: String,
    pub claims: Vec<Claim>,
    pub tables: Vec<Captioned>,
    pub figures: Vec<SvgFile>,
}

impl Section {
    pub(super) fn new(title: &'static str, method: String) -> Self {
        Self { title, method, claims: Vec::new(), tables: Vec::new(), figures: Vec::new() }
    }

    pub(super) fn claim(&mut self, result: &str, published: &str, measured: String, reproduces: bool) -> &mut Claim {
        let cause = (!reproduces).then_some(NO_KNOWN_CAUSE);
        self.claims.push(Claim { result: result.into(), published: published.into(), measured, reproduces, cause });
        self.claims.last_mut().expect("one was just added")
    }

    /// A published mean with its 95% interval, which reproduces if ours overlaps it.
    pub(super) fn mean(&mut self, result: &str, (mean, ci95): (f64, f64), ours: &Summary) -> &mut Claim {
        let published = format!("{} ± {}", number(mean), number(ci95));
        self.claim(result, &published, interval(ours), (ours.mean - mean).abs() <= ci95 + ours.ci95.unwrap_or(0.0))
    }

    /// A mean published without an interval, which reproduces if ours is within 15% of it.
    pub(super) fn roughly(&mut self, result: &str, mean: f64, ours: &Summary) -> &mut Claim {
        self.claim(result, &number(mean), interval(ours), (ours.mean - mean).abs() <= 0.15 * mean)
    }

    /// A theorem, which reproduces if its error is mere rounding.
    pub(super) fn theorem(&mut self, result: &str, error: f64) -> &mut Claim {
        self.claim(result, "exact", format!("largest error {}", number(error)), error < 1e-9)
    }

    pub(super) fn table(&mut self, caption: &str, table: Table) {
        self.tables.push(Captioned { caption: caption.to_owned(), table });
    }

    pub(super) fn figure(&mut self, name: &str, svg: String) {
        self.figures.push(SvgFile { file: format!("{name}.svg"), svg });
    }

    /// The claims that fail, listed under each cause.
    pub(super) fn misses(&self) -> String {
        let mut groups: Vec<(&str, String)> = Vec::new();
        for (claim, cause) in self.claims.iter().filter_map(|claim| Some((claim, claim.cause?))) {
            let line = format!("- {}\n", claim.result);
            match groups.iter_mut().find(|(known, _)| *known == cause) {
                Some((_, lines)) => *lines += &line,
                None => groups.push((cause, line)),
            }
        }
        groups.into_iter().map(|(cause, lines)| format!("\n{cause}\n\n{lines}")).collect()
    }
}

impl fmt::Display for Section {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut claims = Table::new(&["Result", "Published", "Measured", "Reproduces"]);
        for claim in &self.claims {
            let verdict = if claim.reproduces { "yes" } else { "NO" };
            claims.push(&claim.result, [claim.published.clone(), claim.measured.clone(), verdict.to_owned()]);
        }
        write!(f, "## {}\n\n{}\n\n{}", self.title, self.method, claims.with_bars())?;
        self.tables
            .iter()
            .try_for_each(|Captioned { caption, table }| write!(f, "\n{caption}\n\n{}", table.with_bars()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verdicts_follow_the_measurement_and_only_misses_have_a_cause() {
        let ours = Summary { runs: 9, mean: 100.0, sd: Some(3.0), ci95: Some(2.0), median: 100.0 };
        let mut section = Section::new("", String::new());
        section.mean("touching", (107.0, 5.0), &ours).else_because("A slip.");
        section.mean("apart", (108.0, 5.0), &ours).else_because("A slip.");
        section.roughly("near", 88.0, &ours);
        section.roughly("far", 86.0, &ours);
        section.theorem("not a number", f64::NAN).else_because("A slip.");
        assert_eq!(section.misses(), format!("\nA slip.\n\n- apart\n- not a number\n\n{NO_KNOWN_CAUSE}\n\n- far\n"));
    }
}
