//! MDP and map files as people write them, wrong ones, and the limits on size.

use std::fmt::Debug;

use anyhow::Result;
use srex_tabular::basis::Basis;
use srex_tabular::explore::{Agent, Essr, Norm, RMax, Sarsa};
use srex_tabular::grid::Grid;
use srex_tabular::mdp::Mdp;
use srex_tabular::options::{Cost, OptionSource, diffusion_time};
use srex_tabular::pictures;
use srex_tabular::trials::run_rng;

use crate::{PVFS, open, options};

const MDP: &str = "s, a, s', r, p\n0,0,0,1,0.25\n0,0,1,-2,0.75\n1,0,0,4,1\nstart,0,1\ntime_limit,2\n";
const MAP: &str = "3,4\nXXX.\nS.G.\nX.XX\n";

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T>, words: &str) {
    let error = format!("{:#}", result.unwrap_err());
    assert!(error.contains(words), "{words:?} is not in {error:?}");
}

fn untidy(text: &str) -> Vec<String> {
    let endings = ["\r\n", "\r", "\n\n", " \t\n  ", "\r\n \r\n"].map(|ending| text.replace('\n', ending));
    let others = [text.to_lowercase(), text.to_uppercase(), text.replace(',', " ,\t"), format!("\n\n{}", text.trim())];
    endings.into_iter().chain(others).collect()
}

#[test]
fn untidy_mdps_read_the_same() {
    let clean = Mdp::parse(MDP).unwrap();
    // The first step pays ¼·1 − ¾·2, and the second ¼ of that again and ¾ of 4.
    assert_eq!(clean.optimal_return(), -1.25 - 0.3125 + 3.0);
    let (header, rows) = MDP.split_once('\n').unwrap();
    let more = [
        rows.to_owned(),
        format!("# Two states\n{}", MDP.replace('\n', " # a note, with 1 comma\n")),
        format!("{header}\n{}", Vec::from_iter(rows.lines().rev()).join("\n")),
        MDP.replace('\n', ",,\n,,,,\n"),
        MDP.replace("1,0,0,4,1", "\"1.0\",0e+00,\"0\",+4.,1.000001"),
    ];
    for text in untidy(MDP).into_iter().chain(more) {
        assert_eq!(Mdp::parse(&text).unwrap(), clean, "{text}");
    }
}

#[test]
fn a_wrong_mdp_is_refused_with_the_line_and_the_cause() {
    for (from, to, words) in [
        ("0.75", "0.7", "line 2: the probabilities of action 0 in state 0 sum to 0.95, not to 1"),
        ("start,0,1", "start,0,0.5", "line 5: the probabilities of the start states sum to 0.5"),
        ("4,1", "1,4", "line 4: the probability \"4\""),
        ("0.25", "-0.25", "line 2: the probability"),
        ("0.25", "0,25", "line 2: cannot read"),
        ("-2", "nan", "line 3: the reward \"nan\""),
        ("1,0,0,4", "1.5,0,0,4", "line 4: the state \"1.5\""),
        ("1,0,0,4", "1,-1,0,4", "line 4: the action \"-1\""),
        ("1,0,0,4", "1,0,7,4", "line 4: state 7 has no actions"),
        ("0,0,1,-2", "0,0,0,-2", "line 3: line 2 already gives"),
        ("r, p", "p, r", "line 1: the header has the columns in another order"),
        ("start,0,1", "", "no start state"),
        ("start", "begin", "line 5: cannot read \"begin, 0, 1\""),
        ("time_limit,2", "", "no time limit"),
        ("limit,2", "limit,0", "line 6: the time limit must be from 1 to 1000000"),
        ("limit,2", "limit,1e9", "line 6: the time limit must be"),
        ("limit,2", "limit,2\ntime_limit,3", "line 7: the time limit is given twice"),
        ("limit,2", "limit,2\nterminal,0\nterminal,1", "every state is terminal"),
        (MDP, "", "no transitions"),
    ] {
        for ending in ["\n", "\r\n", "\r"] {
            assert_refused(Mdp::parse(&MDP.replace(from, to).replace('\n', ending)), words);
        }
    }
}

#[test]
fn untidy_maps_read_the_same() {
    let clean = Grid::parse(MAP).unwrap();
    assert_eq!((clean.start().unwrap(), clean.goal().unwrap()), (1, 3));
    assert_eq!(clean.moves(), [[0, 0, 4, 0], [1, 2, 1, 1], [2, 3, 5, 1], [3, 4, 3, 2], [0, 4, 4, 3], [2, 5, 5, 5]]);
    for text in untidy(MAP).into_iter().chain([MAP.replace('X', "X ")]) {
        assert_eq!(Grid::parse(&text).unwrap(), clean, "{text}");
    }
}

#[test]
fn a_wrong_map_is_refused_with_the_line_and_the_cause() {
    for (from, to, words) in [
        ("S.G.", "\nS.G", "line 4: the row has 3 cells, but the map's size says 4 columns"),
        ("S.G.", "S.G..", "line 3: the row has 5 cells"),
        ("S.G.", "S.X.", "line 3: the map is not connected: there is no way from column 1 here to line 2, column 4"),
        ("X.XX", "X.#X", "line 4: '#' in column 3 is not a cell"),
        ("X.XX", "XSXX", "line 4: there is a second start"),
        ("X.XX", "XgXX", "line 4: there is a second goal"),
        ("3,4", "2,4", "line 4: there are more rows than the 2"),
        ("3,4", "99999999999,4", "line 1 states 99999999999 rows, but 3 follow"),
        ("3,4\n", "", "line 1: \"XXX.\" is not the map's size"),
        (MAP, "1,2\nX.", "at least two free cells"),
        (MAP, " \n", "empty"),
    ] {
        assert_refused(Grid::parse(&MAP.replace(from, to)), words);
    }
    assert_refused(open(2, 2).goal(), "no goal");
    assert_refused(open(2, 2).start(), "no start");
}

#[test]
fn what_is_too_large_is_refused_with_the_limit() {
    let rng = &mut run_rng(0, 0);
    assert_refused(Grid::parse(&format!("1,50001\n{}", ".".repeat(50_001))), "line 2: the map has more than the limit");
    let (small, large) = (open(2, 2), open(125, 100));
    assert_refused(PVFS.options(&small, 9, rng), "only 8 such options");
    assert_refused(OptionSource::Bottleneck.options(&small, 1, rng), "no rooms with doorways");
    assert_refused(Basis::Normalised.first(&small, 5, rng), "only 4 eigenvectors");
    assert_refused(PVFS.options(&large, 161, rng), "is 160 options");
    assert_refused(Basis::Normalised.first(&large, 81, rng), "is 80 eigenvectors");
    assert_refused(Basis::Sr.first(&large, 1, rng), "the SR is 2500");
    assert_refused(Basis::Incidence.first(&large, 1, rng), "the incidence matrix is 2500");
    assert_refused(diffusion_time(&large, &options(&large, OptionSource::Random, 1), Cost::Steps), "options is 12000");

    let loops = |states: usize, actions: usize, steps: usize| {
        let row = |pair: usize| format!("{0},{1},{0},0,1\n", pair / actions, pair % actions);
        Mdp::parse(&format!("{}start,0,1\ntime_limit,{steps}", String::from_iter((0..states * actions).map(row))))
    };
    assert_refused(loops(1, 101, 1), "line 101: state 0 has more than the limit of 100 actions");
    assert_refused(loops(100_001, 1, 1), "line 100001: there are more than the limit of 100000 states");
    let essr = Agent::Essr(Essr::recommended(&Mdp::riverswim()));
    assert_refused(essr.check(&loops(201, 1, 1).unwrap()), "plan is 200");
    assert_refused(essr.check(&loops(100, 1, 10_000).unwrap()), "plan is 1e10");
    let long = loops(200, 2, 1_000_000).unwrap();
    Agent::RMax(RMax::recommended(&long)).check(&long).unwrap();
    let mdp = loops(2001, 1, 1).unwrap();
    assert_refused(Agent::Sarsa(Sarsa::with_sr(&mdp, Norm::L1)).check(&mdp), "Sarsa+SR is 2000");
    Agent::Sarsa(Sarsa::plain(&mdp)).check(&mdp).unwrap();
}

#[test]
fn a_picture_of_a_huge_map_says_which_panels_it_leaves_out() {
    let grid = Grid::parse(&format!("1,900000\n{}{}", ".".repeat(20), "X".repeat(899_980))).unwrap();
    let svg = pictures::policies("Options", &grid, &options(&grid, PVFS, 40));
    assert!(svg.contains("Options: the first 13 of 40") && svg.contains("Option 13") && !svg.contains("Option 14"));
}
