//! Count-based exploration on RiverSwim and SixArms: Tables 6.1, 6.2 and 6.7, and Theorem 6.1.1.

use anyhow::Result;
use rand::Rng as _;
use srex_plot::Table;
use srex_stats::{Summary, max_or_nan};

use super::effort::Effort;
use super::section::Section;
use crate::explore::{Agent, E3, Essr, EssrVariant, Mbie, Norm, RMax, Sarsa, Update, optimal_policy};
use crate::mdp::Mdp;
use crate::numbers::{interval, number};
use crate::successor::Substochastic;
use crate::theorems::count_bound_violation;
use crate::trials::repeat;

const SLIP: &str = "The published Sarsa scores come from code that subtracted the next value where the equations \
    multiply by it. The author has confirmed this. The legacy update repeats the slip; the correct one needs other \
    settings, which are the defaults here.";
const MISPRINTED_ALPHA: &str = "The thesis prints α = 0.1 for this agent, but the author's README has α = 0.5.";
const PRIOR: &str = "As printed, Algorithm 3 counts the transition model's prior among a state's visits, which blunts \
    the bonus. The published scores need the real counts.";
const OTHER_WORK: &str = "The thesis only quotes the scores of E³, R-MAX and MBIE from other work, and does not \
    describe those agents. Ours may differ from them in details that the scores depend on.";

/// One MDP's published scores, each with its 95% interval where the thesis has one.
struct PublishedMdp {
    name: &'static str,
    mdp: Mdp,
    /// Plain Sarsa, then Sarsa+SR with the 1-norm and with the 2-norm.
    sarsa: [(f64, f64); 3],
    essr: (f64, f64),
    /// E³, R-MAX and MBIE.
    others: [f64; 3],
}

fn published() -> [PublishedMdp; 2] {
    let riverswim = PublishedMdp {
        name: "RiverSwim",
        mdp: Mdp::riverswim(),
        sarsa: [(26_526.0, 2_351.0), (1_792_126.0, 258_709.0), (1_989_479.0, 167_189.0)],
        essr: (3_088_924.0, 57_584.0),
        others: [3.0e6, 3.0e6, 3.25e6],
    };
    let sixarms = PublishedMdp {
        name: "SixArms",
        mdp: Mdp::sixarms(),
        sarsa: [(284_013.0, 88_552.0), (2_176_044.0, 449_962.0), (2_625_132.0, 516_804.0)],
        essr: (7_327_222.0, 1_189_460.0),
        others: [1.8e6, 2.8e6, 9.25e6],
    };
    [riverswim, sixarms]
}

fn measure(agent: Agent, mdp: &Mdp, effort: Effort) -> Summary {
    let runs = effort.runs(if matches!(agent, Agent::Sarsa(_)) { 2000 } else { 500 });
    Summary::of(&repeat(runs, effort.seed, &|rng| agent.score(mdp, rng)))
}

pub(super) fn run(effort: Effort) -> Result<Section> {
    let method = format!(
        "The sum of rewards in 5000 steps, over {} runs of each Sarsa and {} of each other agent. A score reproduces \
         if the two intervals overlap or, where none was published, if it is within 15%.",
        effort.runs(2000),
        effort.runs(500)
    );
    let mut section = Section::new("Count-based exploration (Tables 6.1, 6.2 and 6.7)", method);
    let mut defaults = Table::new(&["MDP", "Sarsa", "Sarsa+SR, 1-norm", "Sarsa+SR, 2-norm"]);
    let mut exact = Table::new(&["MDP", "Optimal", "Optimal policy for γ = 0.95", "Uniform random"]);
    for domain in published() {
        let PublishedMdp { name, mdp, .. } = &domain;
        compare_sarsa(&mut section, &domain, effort);

        let agents = [Sarsa::plain(mdp), Sarsa::with_sr(mdp, Norm::L1), Sarsa::with_sr(mdp, Norm::L2)];
        let scores @ [plain, with_sr, _] = agents.map(|agent| measure(Agent::Sarsa(agent), mdp, effort));
        let gain = format!("{} times", number(with_sr.mean / plain.mean));
        let helps = with_sr.bounds()[0] > plain.bounds()[1];
        section.claim(&format!("{name}, the SR bonus helps Sarsa, retuned"), "a large gain", gain, helps);
        defaults.push(name, scores.iter().map(interval));

        compare_planners(&mut section, &domain, effort);
        let returns = [mdp.optimal_return(), mdp.policy_return(&optimal_policy(mdp, 0.95)), mdp.random_return()];
        exact.push(name, returns.map(|value| format!("{value:.2}")));
    }
    let violations = repeat(effort.runs(20_000), effort.seed, &|rng| {
        count_bound_violation(&mut Substochastic::random(rng.random_range(2..12), rng), rng.random_range(0.0..0.99))
    });
    section.theorem("Theorem 6.1.1 on random counts", max_or_nan(violations));
    section.table("The correct update with the default settings:", defaults);
    section.table("Exact expected scores:", exact);
    Ok(section)
}

fn compare_sarsa(section: &mut Section, PublishedMdp { name, mdp, sarsa, .. }: &PublishedMdp, effort: Effort) {
    let agents = [("Sarsa", None), ("Sarsa+SR, 1-norm", Some(Norm::L1)), ("Sarsa+SR, 2-norm", Some(Norm::L2))];
    for ((label, norm), &published) in agents.into_iter().zip(sarsa) {
        let legacy = Sarsa::legacy(mdp, norm);
        let score = |agent| measure(Agent::Sarsa(agent), mdp, effort);
        section.mean(&format!("{name}, {label}, legacy update"), published, &score(legacy));
        if *mdp == Mdp::sixarms() && norm == Some(Norm::L1) {
            let printed = score(Sarsa { alpha: 0.1, ..legacy });
            let result = format!("{name}, {label}, legacy update, α as printed");
            section.mean(&result, published, &printed).else_because(MISPRINTED_ALPHA);
        }
        let correct = score(Sarsa { update: Update::Correct, ..legacy });
        section.mean(&format!("{name}, {label}, correct update"), published, &correct).else_because(SLIP);
    }
}

fn compare_planners(
    section: &mut Section,
    PublishedMdp { name, mdp, essr, others, .. }: &PublishedMdp,
    effort: Effort,
) {
    let agent = Essr::recommended(mdp);
    section.mean(&format!("{name}, ESSR"), *essr, &measure(Agent::Essr(agent), mdp, effort));
    let printed = measure(Agent::Essr(Essr { variant: EssrVariant::PriorInCounts, ..agent }), mdp, effort);
    section.mean(&format!("{name}, ESSR, Algorithm 3 as printed"), *essr, &printed).else_because(PRIOR);
    let agents = [
        ("E³", Agent::E3(E3::recommended(mdp))),
        ("R-MAX", Agent::RMax(RMax::recommended(mdp))),
        ("MBIE", Agent::Mbie(Mbie::recommended(mdp))),
    ];
    for ((label, agent), &published) in agents.into_iter().zip(others) {
        section.roughly(&format!("{name}, {label}"), published, &measure(agent, mdp, effort)).else_because(OTHER_WORK);
    }
}
