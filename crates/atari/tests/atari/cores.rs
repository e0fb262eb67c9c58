//! The fast core against the stock core. A snapshot holds both screens and every register, so equal snapshots after
//! each step say more than equal RAM, rewards and observations.

use std::collections::BTreeSet;
use std::io::{self, Write};

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;
use srex_atari::{Action, Core, CoreInUse, Emulator, End, Env, Outcome, Protocol, Ram, Snapshot};

use crate::{action, env, for_every_game, random_actions, rom};

const THESIS_GAMES: [&str; 6] = ["freeway", "gravitar", "montezuma_revenge", "private_eye", "solaris", "venture"];

/// Those that think for longer than a frame.
const BOARD_GAMES: [&str; 3] = ["tic_tac_toe_3d", "video_checkers", "video_chess"];

/// A way through seven rooms of Montezuma's Revenge without sticky actions, found by search. Each letter is an action,
/// `a` being 0, held for 10 frames.
const ROUTE: &str = "bafffffbbddddddlffclfffffdllllleemmmmmmemfeeeccccbccccccmellflffflllllllmlbedlldlcccccemlllldmccccc\
    laaacccecccmmemeeabbmmmmmmmmmeccbcfbldffffffmcffffffmmmmmmmmddddddlllddddlmdddmmmmmbeemleffffffmmmfffdddffddllllll";

/// Whether this CPU cannot run the fast core. If so it says that the test is skipped, past the capture of its output.
fn skips_the_fast_core() -> bool {
    let skips = env("pong", Protocol::default(), 0).core_in_use().unwrap() == CoreInUse::NoAvx2;
    if skips {
        let test = std::thread::current();
        #[expect(clippy::explicit_write, reason = "the test harness hides what eprintln prints")]
        writeln!(io::stderr(), "SKIPPED {}: this CPU has no AVX2", test.name().unwrap_or("a test")).unwrap();
    }
    skips
}

/// The same game on both cores.
struct Twins {
    fast: Env,
    stock: Env,
}

impl Twins {
    fn new(game: &str, protocol: Protocol) -> Twins {
        let [fast, stock] = [Core::Fast, Core::Stock].map(|core| env(game, Protocol { core, ..protocol }, 1));
        let twins = Twins { fast, stock };
        twins.compare();
        twins
    }

    fn compare(&self) {
        assert_eq!(self.fast.snapshot(), self.stock.snapshot());
    }

    /// Steps both, and resets both after an episode.
    fn step(&mut self, action: Action) -> Outcome {
        let outcome = self.stock.step(action).unwrap();
        assert_eq!(self.fast.step(action).unwrap(), outcome, "{}", self.fast.game());
        self.compare();
        if outcome.end.is_some() {
            self.fast.reset().unwrap();
            self.stock.reset().unwrap();
            self.compare();
        }
        outcome
    }

    fn play_from(&mut self, snapshot: &Snapshot, actions: impl Iterator<Item = Action>) {
        self.fast.restore(snapshot).unwrap();
        self.stock.restore(snapshot).unwrap();
        actions.for_each(|action| _ = self.step(action));
    }
}

/// Gets far into a game by cheating. The fast core plays stretches at random, and goes back when one ends the
/// episode or, mostly, when one loses a life. Both cores replay every `sample`th stretch, and every `sample`th ending.
/// Returns the best score, and the RAM with which it was reached.
fn compare_deep_play(game: &str, stretches: u64, sample: u64) -> (i32, Ram) {
    let mut twins = Twins::new(game, Protocol { max_episode_frames: u32::MAX, ..Protocol::default() });
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut path = vec![(twins.fast.snapshot(), 0)];
    let (mut best, mut endings, mut furthest, mut setbacks) = ((0, *twins.fast.ram()), 0, 0, 0);
    for stretch in 0..stretches {
        let hold = rng.random_range(1..6);
        let actions = || random_actions(stretch).flat_map(move |action| std::iter::repeat_n(action, hold)).take(20);
        let (start, mut score) = path.last().unwrap().clone();
        twins.fast.restore(&start).unwrap();
        let lives = twins.fast.lives();
        let mut outcomes = actions().map(|action| twins.fast.step(action).unwrap());
        let ended = outcomes.any(|outcome| {
            score += outcome.reward;
            outcome.end.is_some()
        });
        if ended || twins.fast.lives() < lives && rng.random_bool(0.95) {
            // A life is doomed some time before it is counted lost, so each setback in a row may go further back.
            setbacks += 1;
            path.truncate(path.len().saturating_sub(rng.random_range(1..=setbacks)).max(1));
            endings += u64::from(ended);
        } else {
            path.push((twins.fast.snapshot(), score));
            if path.len() > furthest {
                (furthest, setbacks) = (path.len(), 0);
            }
        }
        if score > best.0 {
            best = (score, *twins.fast.ram());
        }
        if stretch % sample == 0 || ended && (endings - 1) % sample == 0 {
            twins.play_from(&start, actions());
        }
    }
    best
}

#[test]
fn random_play_in_every_game() {
    if skips_the_fast_core() {
        return;
    }
    for_every_game(|game| {
        let mut twins = Twins::new(game, Protocol { max_episode_frames: 333, ..Protocol::default() });
        for action in random_actions(1).take(100) {
            twins.step(action);
            // Whatever play can leave must be within the ranges that a stored state is held to.
            twins.stock.restore(&twins.fast.snapshot()).unwrap();
        }
    });
}

#[test]
fn whole_episodes() {
    if skips_the_fast_core() {
        return;
    }
    ["gravitar", "montezuma_revenge", "breakout", "riverraid"].par_iter().for_each(|game| {
        let mut twins = Twins::new(game, Protocol::default());
        assert_eq!(random_actions(2).find_map(|action| twins.step(action).end), Some(End::Terminated));
    });
}

#[test]
fn later_rooms_of_montezumas_revenge() {
    if skips_the_fast_core() {
        return;
    }
    let mut twins = Twins::new("montezuma_revenge", Protocol { sticky: 0.0, ..Protocol::default() });
    let (mut rooms, mut entrances) = (BTreeSet::new(), Vec::new());
    for letter in ROUTE.bytes().flat_map(|letter| [letter; 2]) {
        twins.step(action(letter - b'a'));
        if rooms.insert(twins.fast.game().position(twins.fast.ram()).unwrap().room) {
            entrances.push(twins.fast.snapshot());
        }
    }
    assert_eq!(rooms.len(), 7);
    entrances.iter().for_each(|entrance| twins.play_from(entrance, random_actions(0).take(100)));
}

#[test]
fn later_waves() {
    if skips_the_fast_core() {
        return;
    }
    let waves_cleared = compare_deep_play("demon_attack", 300, 10).1[62];
    assert!(waves_cleared >= 4, "{waves_cleared}");
    THESIS_GAMES.par_iter().for_each(|game| _ = compare_deep_play(game, 100, 10));
}

#[test]
#[ignore = "takes minutes"]
fn deep_play_in_every_game() {
    if skips_the_fast_core() {
        return;
    }
    for_every_game(|game| println!("{game}: score {}", compare_deep_play(game, 400, 8).0));
}

/// Results would stay right if the fast core declined every frame, so only this shows that it plays at all.
#[test]
fn the_fast_core_itself_plays_every_game() {
    if skips_the_fast_core() {
        return;
    }
    for_every_game(|game| {
        let mut emulator = Emulator::new(&rom(game), 0.25, Core::Fast, 0).unwrap();
        // A reset can leave a frame broken off.
        emulator.play(Action::NOOP, 1).unwrap();
        let before = (emulator.unusual_frames(), emulator.fallbacks());
        for action in random_actions(0).take(if THESIS_GAMES.contains(&game) { 200 } else { 40 }) {
            emulator.foresee(action, 1).unwrap();
            emulator.play(action, 5).unwrap();
        }
        let unusual = emulator.unusual_frames() - before.0;
        assert!(unusual <= if BOARD_GAMES.contains(&game) { 50 } else { 0 }, "{game}: {unusual}");
        assert_eq!(emulator.fallbacks(), before.1, "{game}");
        emulator.reset().unwrap();
        // As it starts, Star Gunner returns from a subroutine into the video chip.
        assert_eq!(emulator.fallbacks() > 0, game == "star_gunner", "{game}");
    });
}

/// Q*bert waits for the reset switch to be let go, in frames that are broken off.
#[test]
fn a_reset_remembers_its_few_unusual_frames() {
    if skips_the_fast_core() {
        return;
    }
    let mut emulator = Emulator::new(&rom("qbert"), 0.25, Core::Fast, 0).unwrap();
    let unusual_frames_of_a_reset = |_| {
        emulator.play(Action::NOOP, 1).unwrap();
        let before = emulator.unusual_frames();
        emulator.reset().unwrap();
        emulator.unusual_frames() - before
    };
    // Two presses of the switch last 4 frames each. The first reset is played again, until it has drawn enough.
    assert_eq!([0, 1, 2].map(unusual_frames_of_a_reset)[1..], [8, 8]);
}

#[test]
fn the_core_in_use_is_named_and_asking_changes_nothing() {
    let core_of = |game, core| {
        let mut env = env(game, Protocol { core, ..Protocol::default() }, 0);
        let (before, in_use) = (env.snapshot(), env.core_in_use().unwrap());
        assert_eq!(env.snapshot(), before);
        in_use
    };
    assert_eq!(core_of("pong", Core::Stock), CoreInUse::StockAsAsked);
    if !skips_the_fast_core() {
        let usual = if cfg!(target_arch = "x86_64") { CoreInUse::Fast } else { CoreInUse::NoTranslator };
        assert_eq!(
            ["montezuma_revenge", "robotank", "journey_escape"].map(|game| core_of(game, Core::Fast)),
            [usual; 3]
        );
    }
}
