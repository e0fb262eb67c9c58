//! Scores on RiverSwim and SixArms with fixed seeds, against an independent implementation's and the published ones.

use srex_stats::Summary;
use srex_tabular::explore::{Agent, E3, Essr, EssrVariant, Mbie, Norm, RMax, Sarsa, Update, explore};
use srex_tabular::grid::Grid;
use srex_tabular::mdp::Mdp;
use srex_tabular::trials::repeat;

fn scores(agent: Agent, mdp: &Mdp, runs: usize) -> Summary {
    Summary::of(&repeat(runs, 0, &|rng| agent.score(mdp, rng)))
}

/// The mean must be within three standard errors of the difference from `expected`, a mean of `their_runs` runs.
#[track_caller]
fn assert_agrees(ours: Summary, expected: f64, their_runs: usize) {
    let error = ours.sd.unwrap() * (1.0 / ours.runs as f64 + 1.0 / their_runs as f64).sqrt();
    assert!((ours.mean - expected).abs() < 3.0 * error, "{ours:?} against {expected}");
}

#[track_caller]
fn assert_sarsa(agent: Sarsa, mdp: &Mdp, expected: f64) -> Summary {
    let ours = scores(Agent::Sarsa(agent), mdp, 1000);
    assert_agrees(ours, expected, 2000);
    ours
}

#[test]
fn sarsa_with_the_settings_of_the_thesis() {
    let (river, arms) = (Mdp::riverswim(), Mdp::sixarms());
    for (mdp, norm, legacy, correct) in [
        (&river, None, 26_350.0, 23_121.0),
        (&river, Some(Norm::L1), 1_638_083.0, 82_754.0),
        (&river, Some(Norm::L2), 1_990_164.0, 76_868.0),
        (&arms, None, 308_422.0, 269_986.0),
        (&arms, Some(Norm::L1), 2_206_346.0, 698_488.0),
        (&arms, Some(Norm::L2), 3_034_207.0, 707_552.0),
    ] {
        let agent = Sarsa::legacy(mdp, norm);
        assert_sarsa(agent, mdp, legacy);
        assert_sarsa(Sarsa { update: Update::Correct, ..agent }, mdp, correct);
    }
    let agent = Sarsa::legacy(&arms, Some(Norm::L1));
    assert_sarsa(Sarsa { alpha: 0.1, ..agent }, &arms, 814_398.0);
    assert_sarsa(Sarsa { alpha: 0.1, update: Update::Correct, ..agent }, &arms, 669_914.0);
    assert_sarsa(Sarsa { resample: false, ..agent }, &arms, 1_701_670.0);
}

#[test]
fn sarsa_with_the_default_settings() {
    let expected = [[23_144.0, 1_262_446.0, 1_280_060.0], [274_306.0, 1_108_553.0, 1_096_984.0]];
    for ((_, mdp), [plain, l1, l2]) in Mdp::builtins().into_iter().zip(expected) {
        let plain = assert_sarsa(Sarsa::plain(&mdp), &mdp, plain);
        let with_sr = assert_sarsa(Sarsa::with_sr(&mdp, Norm::L1), &mdp, l1);
        assert_sarsa(Sarsa::with_sr(&mdp, Norm::L2), &mdp, l2);
        // On SixArms the gain lies in a few lucky runs.
        assert_eq!(with_sr.median < plain.median, mdp == Mdp::sixarms());
    }
}

#[test]
fn essr_in_each_reading() {
    let (river, arms) = (Mdp::riverswim(), Mdp::sixarms());
    for (mdp, beta, variant, expected, their_runs) in [
        (&river, 100.0, EssrVariant::Arrival, 3_051_459.0, 1000),
        (&river, 100.0, EssrVariant::Departure, 3_052_491.0, 300),
        (&river, 100.0, EssrVariant::PriorInCounts, 2_905_746.0, 300),
        (&arms, 1000.0, EssrVariant::Arrival, 7_284_751.0, 1000),
        (&arms, 100.0, EssrVariant::Arrival, 5_259_454.0, 1000),
        (&arms, 1000.0, EssrVariant::Departure, 7_821_993.0, 300),
        (&arms, 1000.0, EssrVariant::PriorInCounts, 3_103_161.0, 300),
    ] {
        let agent = Agent::Essr(Essr { beta, variant, ..Essr::recommended(mdp) });
        assert_agrees(scores(agent, mdp, 200), expected, their_runs);
    }
}

fn baselines(mdp: &Mdp) -> [Agent; 3] {
    [Agent::E3(E3::recommended(mdp)), Agent::RMax(RMax::recommended(mdp)), Agent::Mbie(Mbie::recommended(mdp))]
}

/// These scores were published without intervals. Ours must not be weaker stand-ins: E³ on SixArms is
/// in fact stronger, which the report lists as a miss.
#[test]
fn the_baselines_reach_four_fifths_of_their_published_scores() {
    for ((_, mdp), published) in Mdp::builtins().into_iter().zip([[3.0e6, 3.0e6, 3.25e6], [1.8e6, 2.8e6, 9.25e6]]) {
        for (agent, published) in baselines(&mdp).into_iter().zip(published) {
            let ours = scores(agent, &mdp, 300);
            assert!((0.8 * published..mdp.optimal_return()).contains(&ours.mean), "{agent:?}: {ours:?}");
        }
    }
}

#[test]
fn r_max_and_e3_try_each_arm_as_often_as_told_and_then_keep_to_the_best() {
    let bandit = Mdp::parse("0,0,0,1,1\n0,1,0,10,1\n0,2,0,-4,1\nstart,0,1\ntime_limit,100").unwrap();
    let [mut e3, mut r_max, _] = baselines(&bandit);
    e3.set("visits", 3.0).unwrap();
    assert_eq!(scores(e3, &bandit, 20).mean, 3.0 * (1.0 - 4.0) + 94.0 * 10.0);
    // R-MAX need not finish trying the others, since a known arm that pays the most ties with them.
    r_max.set("visits", 3.0).unwrap();
    assert!((931.0..940.0).contains(&scores(r_max, &bandit, 20).mean));
}

#[test]
fn a_terminal_state_starts_a_new_episode_for_every_agent() {
    // An episode of two steps pays 2 and then 5, and the run ends in the middle of the 26th.
    let text = "7,0,9,2,1\n7,1,9,2,1\n9,4,30,5,1\n30,0,30,100,1\nterminal,30\nstart,7,1\ntime_limit,51";
    let mdp = Mdp::parse(text).unwrap();
    assert!(mdp.lacks_actions() && !Mdp::sixarms().lacks_actions());
    let others = [Agent::Sarsa(Sarsa::with_sr(&mdp, Norm::L1)), Agent::Essr(Essr::recommended(&mdp))];
    for agent in baselines(&mdp).into_iter().chain(others) {
        assert_eq!(scores(agent, &mdp, 10).mean, 177.0, "{agent:?}");
    }
    assert_eq!(mdp.optimal_return(), 177.0);
}

#[test]
fn an_episode_that_starts_in_a_terminal_state_uses_up_a_step() {
    let mdp = Mdp::parse("0,0,1,1,1\nterminal,1\nstart,0,0.25\nstart,1,0.75\ntime_limit,40").unwrap();
    assert_eq!(mdp.optimal_return(), 10.0);
    assert_agrees(scores(Agent::Sarsa(Sarsa::plain(&mdp)), &mdp, 400), 10.0, usize::MAX);
}

/// Action 0 ends the episode for nothing. Action 1 leads through two more states to a reward.
#[test]
fn essr_does_not_end_episodes_to_escape_its_intrinsic_cost() {
    let text = "0,0,3,0,1\n0,1,1,0,1\n1,0,2,0,1\n2,0,3,1,1\nterminal,3\nstart,0,1\ntime_limit,3000";
    let mdp = Mdp::parse(text).unwrap();
    let agent = Agent::Essr(Essr { beta: 0.1, ..Essr::recommended(&mdp) });
    assert!(scores(agent, &mdp, 10).mean > 0.9 * mdp.optimal_return());
}

#[test]
fn deepsea_is_solved_by_deep_exploration_and_not_by_dithering() {
    let mdp = Mdp::deepsea(10);
    // There are 500 episodes. One in 2¹⁰ random ones finds the treasure, and each pays for five moves on average.
    assert_eq!(mdp.states(), 56);
    assert!((mdp.optimal_return() - 500.0 * 0.99).abs() < 1e-9);
    assert!((mdp.random_return() - 500.0 * (1.0 / 1024.0 - 0.005)).abs() < 1e-9);
    let r_max = explore(&Agent::RMax(RMax::recommended(&mdp)).for_unit_rewards(), &mdp, 4, 0, &|| ());
    assert!((r_max.curve[49].mean - 0.099).abs() < 1e-12 && r_max.curve[0].mean < 0.05, "{:?}", r_max.curve);
    assert!(scores(Agent::Sarsa(Sarsa::plain(&mdp)), &mdp, 20).median < 0.0);
}

#[test]
fn a_map_pays_for_each_way_from_the_start_to_the_goal() {
    let mdp = Mdp::of_grid(&Grid::parse("2,3\nSXG\n...").unwrap()).unwrap();
    assert_eq!(mdp.with_time_limit(43).optimal_return(), 10.0);
}

#[test]
fn a_learning_curve_adds_up_to_the_mean_score() {
    let mdp = Mdp::riverswim().with_time_limit(75);
    let agent = Agent::Sarsa(Sarsa::plain(&mdp));
    let found = explore(&agent, &mdp, 5000, 0, &|| ());
    assert_eq!(found.scores, repeat(5000, 0, &|rng| agent.score(&mdp, rng)));
    let starts = std::iter::once(0).chain(found.curve.iter().map(|point| point.step));
    let total: f64 = starts.zip(&found.curve).map(|(start, point)| (point.step - start) as f64 * point.mean).sum();
    assert!((total / Summary::of(&found.scores).mean - 1.0).abs() < 1e-9);

    // With one step, the curve is the summary of the scores.
    let coin = Mdp::parse("0,0,0,1,1\n0,1,0,4,1\nstart,0,1\ntime_limit,1").unwrap();
    let found = explore(&agent, &coin, 9, 0, &|| ());
    assert!((found.curve[0].ci95.unwrap() / Summary::of(&found.scores).ci95.unwrap() - 1.0).abs() < 1e-12);
}

/// Action 0 pays ±10¹² at even odds, and the other two always pay 10¹². So random play earns two thirds of the best
/// score, and an agent whose values have overflowed or become NaN takes action 0 and earns about nothing.
#[test]
fn extreme_rewards_and_settings_neither_hang_nor_give_a_bad_score() {
    let rows = |s| format!("{s},0,{},1e12,0.5\n{s},0,0,-1e12,0.5\n{s},1,{s},1e12,1\n{s},2,{s},1e12,1\n", s % 4 + 1);
    let mdp = Mdp::parse(&format!("{}start,0,1\ntime_limit,500", String::from_iter((0..5).map(rows)))).unwrap();
    let others = [Agent::Sarsa(Sarsa::legacy(&mdp, Some(Norm::L1))), Agent::Essr(Essr::recommended(&mdp))];
    for mut agent in baselines(&mdp).into_iter().chain(others) {
        for value in [0.0, 0.9999, 1.0, 1e12] {
            let keys: Vec<_> = agent.settings().iter().map(|setting| setting.key).collect();
            assert!(keys.into_iter().filter(|key| agent.set(key, value).is_ok()).count() > 0 || value > 1e6);
            let share = scores(agent, &mdp, 8).mean / mdp.optimal_return();
            // These settings make Sarsa act at random, and give ESSR an intrinsic reward as large as the real ones.
            let keeps_exploring = matches!(agent, Agent::Sarsa(_) | Agent::Essr(Essr { beta: 1e12, .. }));
            assert!(share > if keeps_exploring { 0.6 } else { 0.9 }, "{agent:?} earns {share} of the best score");
        }
    }
}
