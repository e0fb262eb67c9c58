use std::collections::BTreeSet;

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};
use srex_atari::{Action, End, Game, Outcome, Position, Rom};
use srex_config::{Config, Frames, Steps};
use srex_learner::{Device, Model};
use srex_spaces::PIXELS;

use crate::*;

fn config(sets: &[&str]) -> Config {
    let tiny = ["network.channels=8", "network.features=8", "learner.batch=2", "actor.threads=1"];
    let sets: Vec<String> = tiny.iter().chain(sets).map(|set| set.to_string()).collect();
    Config::resolve(&["smoke".to_owned()], &sets).unwrap()
}

fn rom(game: &str) -> Rom {
    Rom::find(Game::parse(game).unwrap(), &[]).unwrap()
}

fn trainer(sets: &[&str]) -> Trainer {
    Trainer::new(&config(sets), &rom("montezuma_revenge"), &Device::Cpu).unwrap()
}

fn train_until(trainer: &mut Trainer, steps: u64) -> Vec<Tick> {
    std::iter::from_fn(|| (trainer.stats().steps < Steps(steps)).then(|| trainer.tick().unwrap())).collect()
}

#[test]
fn the_score_the_clipped_sum_and_the_bonus_are_kept_apart() {
    let mut stats = RunStats::new(1);
    let mut step = |reward, room, end| {
        let at = Some(Position { room, x: 7, y: 9 });
        stats.step(0, Outcome { reward, frames: 5, end }, if reward == 0 { 0.25 } else { 0.0 }, at, false)
    };
    assert_eq!((step(100, 1, None), step(0, 2, None)), (None, None));
    let episode = step(300, 1, Some(End::Terminated)).unwrap();
    assert_eq!((episode.score, episode.clipped_return, episode.bonus_return), (400, 2, 0.25));
    assert_eq!((episode.length, episode.truncated, episode.rooms), (Frames(15), false, Some((2, 2))));
    assert_eq!(step(0, 3, Some(End::Truncated)).map(|next| (next.truncated, next.rooms)), Some((true, Some((1, 3)))));
    assert_eq!(stats.score(), Some(200.0));
    let stored = std::collections::BTreeMap::from(stats.visits.clone());
    assert_eq!(Vec::from_iter(PositionCounts::from(stored).iter()), [([1, 7, 9], 2), ([2, 7, 9], 1), ([3, 7, 9], 1)]);
    let reached: Vec<_> = stats.rooms().map(|room| (room.number, room.frames.unwrap().0)).collect();
    assert_eq!(reached, [(1, 0), (2, 5), (3, 15)]);
}

#[test]
fn schedules_count_steps_whatever_the_number_of_emulators() {
    for envs in ["actor.envs=1", "actor.envs=7"] {
        let periods = ["learner.target_every_steps=101", "learner.update_every_steps=10", "actor.warmup_steps=350"];
        let cheap =
            ["learner.sr_weight=0", "learner.recons_weight=0", "bonus.kind=none", "bonus.beta=0", "env.frame_skip=1"];
        let mut trainer = trainer(&[&periods, &cheap[..], &[envs, "env.max_episode_frames=50"]].concat());
        train_until(&mut trainer, 1010);
        assert_eq!((trainer.stats().target_copies, trainer.stats().updates), (10, 101), "{envs}");
    }
}

#[test]
fn no_update_comes_before_a_return_exists() {
    let mut trainer = trainer(&[
        "actor.envs=1",
        "actor.warmup_steps=10",
        "env.max_episode_frames=500",
        "learner.update_every_steps=1",
    ]);
    let ticks = train_until(&mut trainer, 90);
    assert_eq!((trainer.stats().updates, trainer.stats().frames), (0, Frames(450)));
    let episode = &ticks[99].episodes[0];
    assert_eq!((episode.steps, episode.frames, episode.truncated), (Steps(100), Frames(450), true));
    train_until(&mut trainer, 95);
    assert_eq!(trainer.stats().updates, 5);
}

#[test]
fn a_stored_reward_has_the_bonus_of_the_state_acted_on_and_the_warm_up_has_none() {
    let sets = ["actor.envs=2", "actor.warmup_steps=20", "env.max_episode_frames=100", "learner.target_every_steps=1M"];
    let mut trainer = trainer(&[&sets[..], &["bonus.beta=1e-4", "network.features=32"]].concat());
    let pixels: Vec<u8> =
        train_until(&mut trainer, 20).into_iter().flat_map(|tick| tick.frames).flat_map(|frame| *frame).collect();
    let (replay, learner) = (trainer.collector.replay(), trainer.learner());
    assert_eq!((replay.ready(), pixels.len()), (40, 44 * PIXELS));
    assert!(learner.pixels(&Vec::from_iter(0..44)).unwrap() == pixels);
    for (k, sample) in (0..replay.arrived()).filter_map(|frame| replay.get(frame)).enumerate() {
        let bonus = learner.model().infer(&learner.pixels(&sample.rows[..4]).unwrap()).unwrap().bonus[0];
        let expected = if k < 20 { 0.0 } else { f64::from(bonus) };
        for (found, expected) in [(f64::from(sample.step.bonus), expected), (sample.n_step.reward, 1e-4 * expected)] {
            assert!((found - expected).abs() <= 1e-5 * expected, "step {k}: {sample:?}");
        }
        assert_eq!((sample.step.game_reward, sample.step.terminated, sample.step.truncated), (0.0, false, k >= 38));
    }
}

/// In Demon Attack a short episode scores by luck, so the best ones are soon older than the ring.
fn assert_best_episodes_keep_their_pixels(device: &Device) {
    let small = ["replay.capacity=800", "replay.best_frames=90", "env.max_episode_frames=400", "actor.envs=2"];
    let config = config(&[&small[..], &["actor.warmup_steps=1M", "replay.placement=device"]].concat());
    let mut trainer = Trainer::new(&config, &rom("demon_attack"), device).unwrap();
    let (mut shown, mut copies) = (None, 0);
    for _ in 0..1500 {
        copies += usize::from(trainer.tick().unwrap().frames.len() > 80);
        let (best, replay) = (trainer.sampling.best.as_mut().unwrap(), &trainer.collector.replay);
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
        let Some(sample) = best.sample(replay, rng, 1).map(|samples| samples[0]) else { continue };
        let now = (sample.row(), trainer.learner().pixels(&sample.rows).unwrap(), sample.mc_return);
        // Only a copy has its frames in consecutive rows.
        let is_copy =
            replay.sequence(sample.row()).all(|(_, row)| replay.at(row).is_none_or(|it| it.rows[4] == (row + 1) % 800));
        if let Some((row, pixels, mc_return)) = shown.replace(now.clone()).filter(|_| is_copy) {
            assert!(pixels == now.1 && mc_return == now.2, "row {row} became {}", now.0);
        }
    }
    assert!(copies > 0);
}

#[test]
fn the_best_episodes_keep_their_pixels() {
    assert_best_episodes_keep_their_pixels(&Device::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_the_best_episodes_keep_their_pixels() {
    assert_best_episodes_keep_their_pixels(&srex_learner::DeviceChoice::Cuda(0).find().unwrap());
}

/// The episodes end at different steps, and the ring is filled more than once.
#[test]
#[ignore = "needs a GPU"]
fn gpu_staged_frames_reach_their_rows_of_the_replay() {
    let sets = ["actor.envs=5", "actor.threads=2", "actor.warmup_steps=1k", "env.noop_max=30", "replay.capacity=83"];
    let config = config(&[&sets[..], &["env.max_episode_frames=60", "replay.placement=device"]].concat());
    let gpu = srex_learner::DeviceChoice::Cuda(0).find().unwrap();
    let mut trainer = Trainer::new(&config, &rom("freeway"), &gpu).unwrap();
    let ticks = Vec::from_iter((0..30).map(|_| trainer.tick().unwrap()));
    assert!(ticks[1..].iter().any(|tick| (6..10).contains(&tick.frames.len())));
    for (number, frame) in Vec::from_iter(ticks.iter().flat_map(|tick| &tick.frames)).iter().enumerate().rev().take(83)
    {
        assert!(trainer.learner().pixels(&[number as u32 % 83]).unwrap() == frame[..], "frame {number}");
    }
}

#[test]
fn a_restored_trainer_goes_on_from_the_middle_of_its_schedule() {
    let bonus =
        ["bonus.centred=true", "bonus.episodic=true", "learner.intrinsic_gamma=0.9", "sampler.kind=prioritised"];
    let sets = [&["actor.epsilon_steps=1000", "learner.update_every_steps=50"][..], &bonus].concat();
    assert_continues_exactly(trainer(&sets), trainer(&sets));
}

/// Space Invaders has a minimal set of actions, and rewards for random play.
fn assert_forms_and_targets_continue_exactly(device: &Device) {
    let (rom, cheap) = (rom("space_invaders"), ["actor.epsilon_steps=1000", "learner.update_every_steps=25"]);
    let cheap = [&cheap[..], &["env.actions=minimal", "learner.deterministic=true"]].concat();
    let lambda =
        ["learner.lambda=0.65", "values.kind=hl-gauss", "learner.munchausen=0.9", "learner.intrinsic_gamma=0.9"];
    for parts in [&["values.kind=c51"][..], &lambda] {
        let config = config(&[&cheap, parts, &["sampler.kind=prioritised"]].concat());
        let [first, second] = [(); 2].map(|()| Trainer::new(&config, &rom, device).unwrap());
        assert_continues_exactly(first, second);
    }
}

#[test]
fn forms_and_targets_continue_exactly() {
    assert_forms_and_targets_continue_exactly(&Device::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_forms_and_targets_continue_exactly() {
    assert_forms_and_targets_continue_exactly(&srex_learner::DeviceChoice::Cuda(0).find().unwrap());
}

/// With no rewards and a tiny λ, a step's return is γ times the value that is kept for its next state.
#[test]
fn a_state_gets_its_value_when_it_is_acted_on_and_again_when_it_is_replayed() {
    let plain = ["bonus.beta=0", "learner.tau=0", "learner.lambda=1e-9", "learner.learning_rate=0"];
    let small = ["actor.envs=1", "actor.warmup_steps=0", "env.max_episode_frames=1000", "learner.batch=16"];
    let mut trainer = trainer(&[&plain[..], &small].concat());
    let up_to_date = |trainer: &Trainer, steps: std::ops::Range<u64>| {
        let (replay, learner) = (trainer.collector.replay(), trainer.learner());
        let is_current = |frame: &u64| {
            let sample = replay.get(*frame).unwrap();
            let q = learner.model().infer(&learner.pixels(&sample.rows[1..]).unwrap()).unwrap().q[0];
            (sample.lambda_return - 0.99 * f64::from(q.into_iter().fold(f32::MIN, f32::max))).abs() < 1e-5
        };
        steps.filter(is_current).count()
    };
    train_until(&mut trainer, 15);
    assert_eq!((trainer.stats().updates, up_to_date(&trainer, 0..14)), (0, 14));
    let mut weights = trainer.learner().model().weights().unwrap();
    weights.get_mut("q.bias").unwrap().1.fill(1.0);
    trainer.load_weights(&weights).unwrap();
    assert_eq!(up_to_date(&trainer, 0..14), 0);
    // The one update draws 16 of the first 14 steps.
    train_until(&mut trainer, 16);
    assert!((5..14).contains(&up_to_date(&trainer, 0..14)));
}

#[test]
fn atari_100k_counts_the_warm_up_and_can_make_several_updates_for_each_step() {
    let sets = ["actor.warmup_steps=20", "learner.updates_per_period=2", "learner.batch=2", "network.features=8"];
    let config = Config::resolve(&["rainbow+cpu+atari-100k".to_owned()], &sets.map(String::from)).unwrap();
    let mut trainer = Trainer::new(&config, &rom("pong"), &Device::Cpu).unwrap();
    train_until(&mut trainer, 5);
    assert_eq!((trainer.stats().frames, trainer.stats().updates), (Frames(100), 10));
    assert_eq!(config.frames.0 / u64::from(config.env.frame_skip), 100_000);
}

/// The rocks of Asteroids are worth 20, 50 and 100, and random play hits them in any order.
#[test]
fn a_detour_is_stored_whole_and_learned_as_no_points_and_an_episode_has_at_most_one() {
    let [plain, withheld] = ["replay.withhold_detours=false", "replay.withhold_detours=true"].map(|set| {
        let config = config(&[set, "env.max_episode_frames=1000", "replay.capacity=4000", "actor.warmup_steps=1M"]);
        let mut trainer = Trainer::new(&config, &rom("asteroids"), &Device::Cpu).unwrap();
        (0..800).for_each(|_| drop(trainer.tick().unwrap()));
        let replay = trainer.collector.replay();
        Vec::from_iter((0..replay.arrived()).filter_map(|frame| replay.get(frame)))
    });
    assert!(plain.iter().map(|it| it.step).eq(withheld.iter().map(|it| it.step)));
    let changed = Vec::from_iter(plain.iter().zip(&withheld).filter(|(a, b)| a.n_step != b.n_step));
    assert!(changed.iter().all(|(a, b)| a.n_step.reward > 0.0 && b.n_step.reward == 0.0));
    let episodes = plain.iter().filter(|it| it.step.ends_episode()).count();
    assert!((1..episodes).contains(&changed.len()), "{changed:?} in {episodes}");
}

#[test]
fn a_fork_under_other_rules_has_no_best_episodes_and_no_record() {
    let sets = ["replay.best_frames=300", "replay.withhold_detours=true", "env.max_episode_frames=1000"];
    let config = config(&[&sets[..], &["replay.capacity=4000", "actor.warmup_steps=1M"]].concat());
    let new = |config: &Config| Trainer::new(config, &rom("asteroids"), &Device::Cpu).unwrap();
    let mut source = new(&config);
    (0..801).for_each(|_| drop(source.tick().unwrap()));
    let (saved, learner) = (source.save().unwrap(), source.learner());
    let kept = ["seed=1", "env.mode=1", "env.sticky=0"].map(|set| {
        let mut fork = new(&config.clone().with(&[set.to_owned()]).unwrap());
        fork.restore(&config, &saved, &learner.model().weights().unwrap(), &learner.optimiser().unwrap()).unwrap();
        fork.tick().unwrap();
        let (replay, rng) = (&fork.collector.replay, &mut Xoshiro256PlusPlus::seed_from_u64(0));
        let has_best = fork.sampling.best.as_mut().unwrap().sample(replay, rng, 1).is_some();
        [has_best, replay.ready_rows().any(|row| replay.at(row).unwrap().step.is_detour)]
    });
    assert_eq!(kept, [[true; 2], [false; 2], [false; 2]]);
}

/// Skiing takes points on every step. A leg that began with each would be paid on each.
#[test]
fn the_sr_over_cells_logs_its_norm_and_a_penalty_begins_no_leg() {
    let config = config(&["bonus.kind=sr-cells"]);
    let (mut bonus, mut metrics) = (srex_bonus::build(&config).unwrap().unwrap(), srex_learner::Metrics::default());
    let frames =
        [0, 4, 8].map(|pixel| std::array::from_fn::<u8, PIXELS, _>(|it| 255 * u8::from(it == pixel && it > 0)));
    let paid = [0, 1, 2, 1, 2].map(|frame| {
        let step =
            Transition { outcome: Outcome { reward: -7, ..Outcome::default() }, ..Transition::to(0, &frames[frame]) };
        bonus.rewards(HostBonusInput::outside_training(&[step], Frames(0), &mut metrics)).unwrap()[0]
    });
    assert_eq!(paid, [0.0, 1.0, 1.0, 0.0, 0.0]);
    assert!((metrics.mean("bonus/psi_norm").unwrap() - 0.02 / 5.0).abs() < 1e-8);
}

#[test]
fn the_explorers_parts_go_on_exactly() {
    let parts = [
        "replay.best_frames=90",
        "replay.withhold_detours=true",
        "learner.reward_transform=sqrt",
        "bonus.kind=first-visits",
    ];
    let short = ["env.max_episode_frames=400", "replay.capacity=800", "learner.batch=8", "replay.best_share=0.5"];
    let config = config(&[&parts[..], &short, &["actor.epsilon_steps=1000", "learner.update_every_steps=50"]].concat());
    let [first, second] = [(); 2].map(|()| Trainer::new(&config, &rom("demon_attack"), &Device::Cpu).unwrap());
    let ticks = assert_continues_exactly(first, second);
    let reported = ticks.iter().find_map(|tick| tick.metrics.as_ref()?.mean("replay/best_score"));
    assert!(reported.is_some_and(|score| score > 0.0));
}

/// Returns the ticks after the restore.
fn assert_continues_exactly(mut first: Trainer, mut second: Trainer) -> Vec<Tick> {
    let pixels: Vec<u8> =
        train_until(&mut first, 500).into_iter().flat_map(|tick| tick.frames).flat_map(|frame| *frame).collect();
    let weights = |trainer: &Trainer| trainer.learner().model().weights().unwrap();
    let saved = first.save().unwrap();
    second.restore(&first.config, &saved, &weights(&first), &first.learner().optimiser().unwrap()).unwrap();
    second.restore_pixels(0, &pixels).unwrap();
    assert_eq!(second.epsilon(), 0.55);
    let ticks = train_until(&mut second, 700);
    for (a, b) in train_until(&mut first, 700).into_iter().zip(&ticks) {
        assert!(a.frames == b.frames && a.episodes == b.episodes && a.metrics == b.metrics);
    }
    assert!(weights(&first) == weights(&second));
    ticks
}

/// Pays each step the number of ticks so far, in thousandths.
#[derive(Default, Serialize, Deserialize)]
struct Clock(f32);

impl HostBonus for Clock {
    fn rewards(&mut self, input: HostBonusInput) -> anyhow::Result<Vec<f32>> {
        self.0 += 0.001;
        Ok(vec![self.0; input.transitions.len()])
    }
}

/// Goes through the actions in turn, from the first at the start of each episode.
#[derive(Default, Serialize, Deserialize)]
struct InTurn(u8);

impl ExplorationRule for InTurn {
    fn act(&mut self, choice: Choice) -> Action {
        choice.metrics.record("exploration/turn", self.0.into());
        self.0 += 1;
        Action::new((self.0 - 1) % 18).unwrap()
    }

    fn end_episode(&mut self) {
        self.0 = 0;
    }
}

#[test]
fn a_bonus_and_a_rule_on_the_host_are_logged_and_continued() {
    let extended = || {
        let sets = ["actor.epsilon_steps=1000", "learner.update_every_steps=50", "log.every_frames=1000"];
        let mut trainer = trainer(&sets).with_host_bonus(Box::new(Clock::default())).unwrap();
        trainer.policy.rules.fill_with(|| Box::new(InTurn::default()));
        trainer
    };
    // A report covers 50 ticks, which is one episode. The warm-up's 50 ticks come before the run's first.
    let ticks = assert_continues_exactly(extended(), extended());
    let metrics = ticks.into_iter().find_map(|tick| tick.metrics).unwrap();
    assert_eq!(metrics.mean("exploration/turn"), Some(24.5));
    assert!((metrics.mean("bonus/mean").unwrap() - 0.1755).abs() < 1e-5, "{metrics:?}");

    let mut failing = trainer(&[]).with_host_bonus(Box::new(Clock(f32::NAN))).unwrap();
    assert!(failing.tick().err().unwrap().to_string().contains("gave a NaN"));
}

#[test]
fn an_agent_without_monte_carlo_returns_need_not_wait_for_an_episode() {
    let sets = ["actor.warmup_steps=0", "learner.update_every_steps=4", "learner.n_step=3"];
    for (tau, updates) in [("learner.tau=0", 7), ("learner.tau=0.1", 0)] {
        let mut trainer = trainer(&[&sets[..], &[tau]].concat());
        train_until(&mut trainer, 40);
        assert_eq!(trainer.stats().updates, updates, "{tau}");
    }
}

#[test]
fn every_built_in_config_has_its_code() {
    for name in srex_config::built_in_names() {
        Trainer::check(&Config::resolve(&[name.to_owned()], &[]).unwrap()).unwrap();
    }
}

#[test]
fn a_policy_that_never_moves_ends_at_the_cap() {
    let config = config(&["env.max_episode_frames=1000"]);
    let mut model = Model::new(&config, &Device::Cpu).unwrap();
    let mut weights = model.weights().unwrap();
    weights.get_mut("q.bias").unwrap().1[0] = 100.0;
    model.load(&weights).unwrap();
    let (rom, protocol, mut actions) = (&rom("breakout"), protocol(&config.env), Vec::new());
    let mut watch = |moment: Moment| {
        actions.push(moment.action.index());
        Ok(())
    };
    let played =
        Evaluation { model: &mut model, guide: None, rom, protocol, seed: 0, epsilon: 0.0, threads: 1, watched: 1 }
            .play(2, &mut watch, &mut |_| ());
    assert_eq!(played.unwrap(), vec![Played { score: 0, frames: 1000, truncated: true, rooms: [].into() }; 2]);
    assert_eq!(actions, [0; 200]);
}

#[test]
fn warm_up_training_and_evaluation_take_every_minimal_action_and_no_other() {
    let config = config(&["env.actions=minimal", "actor.epsilon_steps=0", "actor.epsilon_end=0.5"]);
    let (rom, mut model) = (&rom("freeway"), Model::new(&config, &Device::Cpu).unwrap());
    // Fire, which Freeway lacks, has the highest value.
    let mut weights = model.weights().unwrap();
    weights.get_mut("q.bias").unwrap().1[1] = 100.0;
    let mut trainer = Trainer::new(&config, rom, &Device::Cpu).unwrap();
    trainer.load_weights(&weights).unwrap();
    train_until(&mut trainer, 200);
    let replay = trainer.collector.replay();
    let trained: Vec<u8> = (0..replay.arrived()).filter_map(|frame| Some(replay.get(frame)?.step.action)).collect();

    let mut played = Vec::new();
    let mut watch = |moment: Moment| {
        played.push(moment.action.index());
        Ok(())
    };
    model.load(&weights).unwrap();
    let protocol = protocol(&config.env);
    let mut evaluation =
        Evaluation { model: &mut model, guide: None, rom, protocol, seed: 0, epsilon: 0.5, threads: 1, watched: 1 };
    evaluation.play(1, &mut watch, &mut |_| ()).unwrap();
    for actions in [&trained[..200], &trained[200..], &played] {
        assert_eq!(BTreeSet::from_iter(actions), [&0, &2, &5].into());
    }
}

#[test]
fn a_lost_life_ends_the_return_but_not_the_scored_episode() {
    // Random play of Space Invaders, which has three lives, up to the end of one game.
    let play = |more: &[&str]| {
        let random = ["actor.envs=1", "actor.warmup_steps=0", "actor.epsilon_end=1", "env.max_episode_frames=18k"];
        let plain = ["bonus.beta=0", "learner.gamma=1", "learner.update_every_steps=1M"];
        let config = config(&[&random[..], &plain, more].concat());
        let mut trainer = Trainer::new(&config, &rom("space_invaders"), &Device::Cpu).unwrap();
        let episode = std::iter::repeat_with(|| trainer.tick().unwrap()).find_map(|mut tick| tick.episodes.pop());
        let replay = trainer.collector.replay();
        let samples: Vec<_> = (0..replay.arrived()).filter_map(|frame| replay.get(frame)).collect();
        let returns = samples.split_inclusive(|sample| sample.step.terminated).map(|steps| steps[0].mc_return);
        (episode.unwrap(), returns.collect::<Vec<f64>>())
    };
    let (episode, whole) = play(&[]);
    assert!(whole == [episode.clipped_return as f64] && episode.score > 2 * episode.clipped_return);
    let (same, lives) = play(&["env.life_loss=terminal", "learner.clip_rewards=false"]);
    assert_eq!((&same, lives.iter().sum::<f64>()), (&episode, episode.score as f64));
    assert!(lives.len() == 3 && lives.iter().all(|&score| score < episode.score as f64), "{lives:?}");
}

/// Pays twice the game's reward with the other sign, which turns the learning reward round.
#[derive(Serialize, Deserialize)]
struct Contrary;

impl HostBonus for Contrary {
    fn rewards(&mut self, input: HostBonusInput) -> anyhow::Result<Vec<f32>> {
        Ok(input.transitions.iter().map(|transition| -2.0 * transition.outcome.reward as f32).collect())
    }
}

#[test]
fn the_whole_trainer_learns_to_cross_the_freeway_and_with_the_sign_flipped_not_to() {
    let score = |beta: &str| {
        let short = [
            "env.actions=minimal",
            "env.max_episode_frames=500",
            "actor.envs=16",
            "actor.threads=1",
            "replay.capacity=20k",
        ];
        let eager =
            ["actor.warmup_steps=0", "actor.epsilon_steps=10k", "learner.batch=32", "learner.update_every_steps=16"];
        let sets = [&short[..], &eager, &["learner.target_every_steps=500", "bonus.kind=python", beta]].concat();
        let config =
            Config::resolve(&["cpu+mmc+ez".to_owned()], &Vec::from_iter(sets.iter().map(|set| set.to_string())));
        let trainer = Trainer::new(&config.unwrap(), &rom("freeway"), &Device::Cpu).unwrap();
        let mut trainer = trainer.with_host_bonus(Box::new(Contrary)).unwrap();
        train_until(&mut trainer, 16_000);
        let last = train_until(&mut trainer, 19_200).into_iter().flat_map(|tick| tick.episodes);
        srex_stats::mean(last.map(|episode| episode.score as f64))
    };
    let [right, flipped] = ["bonus.beta=0", "bonus.beta=1"].map(score);
    assert!(right > 0.7 && flipped < 0.2, "{right} crossings in an episode, and {flipped} with the sign flipped");
}

#[test]
fn a_state_with_wrong_bytes_is_refused_or_trains_on_and_never_crashes() {
    let cheap = [
        "actor.envs=2",
        "actor.warmup_steps=0",
        "env.max_episode_frames=40",
        "replay.capacity=30",
        "learner.update_every_steps=2",
    ];
    let parts =
        ["sampler.kind=prioritised", "exploration.kind=ez", "bonus.kind=cts", "bonus.centred=true", "learner.n_step=3"];
    let mut trainer = trainer(&[&cheap[..], &parts, &["learner.sr_weight=0", "learner.recons_weight=0"]].concat());
    train_until(&mut trainer, 50);
    let (config, whole) = (trainer.config.clone(), trainer.save().unwrap());
    let (weights, optimiser) = (trainer.learner().model().weights().unwrap(), trainer.learner().optimiser().unwrap());
    let (mut rng, mut refused) = (Xoshiro256PlusPlus::seed_from_u64(0), 0);
    for round in 0..250 {
        let mut saved = whole.clone();
        let bytes = saved.0.values_mut().nth(round % 6).unwrap();
        // The counts and links are near the ends, and pixels between them.
        let from_end = rng.random_range(0..bytes.len().min(if round % 2 == 0 { 1000 } else { 10_000 }));
        let place = if rng.random() { from_end } else { bytes.len() - 1 - from_end };
        bytes[place] ^= 1 << rng.random_range(0..8);
        let outcome = trainer.restore(&config, &saved, &weights, &optimiser);
        refused += usize::from(outcome.and_then(|_| (0..2).try_for_each(|_| trainer.tick().map(drop))).is_err());
    }
    assert!((25..225).contains(&refused), "{refused}");
}
