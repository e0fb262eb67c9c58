use srex_atari::{End, Game, Outcome, Position, Rom};
use srex_config::{Config, Frames, Steps};
use srex_learner::{Device, Model};
use srex_spaces::PIXELS;

use crate::stats::learning_reward;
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
fn rewards_are_clipped_before_and_after_the_bonus() {
    let cases = [(0, 0.25), (300, 0.25), (-50, 0.25), (0, 7.0), (-1, 7.0)];
    assert_eq!(cases.map(|(reward, bonus)| learning_reward(reward, bonus)), [0.25, 1.0, -0.75, 1.0, 1.0]);
}

#[test]
fn the_score_the_clipped_sum_and_the_bonus_are_kept_apart() {
    let mut stats = RunStats::new(1);
    let mut step = |reward, room, end| {
        let at = Some(Position { room, x: 7, y: 9 });
        stats.step(0, Outcome { reward, frames: 5, end }, learning_reward(reward, 0.25), at, false)
    };
    assert_eq!((step(100, 1, None), step(0, 2, None)), (None, None));
    let episode = step(300, 1, Some(End::Terminated)).unwrap();
    assert_eq!((episode.score, episode.clipped_return, episode.bonus_return), (400, 2, 0.25));
    assert_eq!((episode.length, episode.truncated, episode.rooms), (Frames(15), false, Some((2, 2))));
    assert_eq!(step(0, 3, Some(End::Truncated)).map(|next| (next.truncated, next.rooms)), Some((true, Some((1, 3)))));
    assert_eq!((stats.score(), stats.visits[&[1, 7, 9]]), (Some(200.0), 2));
}

#[test]
fn schedules_count_steps_whatever_the_number_of_emulators() {
    for envs in ["actor.envs=1", "actor.envs=7"] {
        let periods = ["learner.target_every_steps=501", "learner.update_every_steps=10", "actor.warmup_steps=350"];
        let cheap =
            ["learner.sr_weight=0", "learner.recons_weight=0", "bonus.kind=none", "bonus.beta=0", "env.frame_skip=1"];
        let mut trainer = trainer(&[&periods, &cheap[..], &[envs, "env.max_episode_frames=50"]].concat());
        train_until(&mut trainer, 5010);
        assert_eq!((trainer.stats().target_copies, trainer.stats().updates), (10, 501), "{envs}");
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
    let pixels: Vec<u8> = train_until(&mut trainer, 20).into_iter().flat_map(|tick| tick.pixels).collect();
    let (replay, learner) = (trainer.replay(), trainer.learner());
    assert_eq!((replay.ready(), pixels.len()), (40, 44 * PIXELS));
    assert!(learner.pixels(&Vec::from_iter(0..44)).unwrap() == pixels);
    for (k, sample) in (0..replay.arrived()).filter_map(|frame| replay.get(frame)).enumerate() {
        let bonus = learner.model().infer(&learner.pixels(&sample.rows[..4]).unwrap()).unwrap().bonus[0];
        let expected = if k < 20 { 0.0 } else { 1e-4 * f64::from(bonus) };
        assert!((sample.reward - expected).abs() <= 1e-5 * expected && expected < 1.0, "step {k}: {sample:?}");
        assert_eq!(sample.not_terminal, k < 38);
    }
}

#[test]
fn a_restored_trainer_goes_on_from_the_middle_of_its_schedule() {
    let sets = ["actor.epsilon_steps=1000", "learner.update_every_steps=50"];
    let (mut first, mut second) = (trainer(&sets), trainer(&sets));
    let pixels: Vec<u8> = train_until(&mut first, 500).into_iter().flat_map(|tick| tick.pixels).collect();
    let weights = |trainer: &Trainer| trainer.learner().model().weights().unwrap();
    second.restore(first.save(), &weights(&first), &first.learner().optimiser().unwrap()).unwrap();
    second.restore_pixels(0, &pixels).unwrap();
    assert_eq!(second.epsilon(), 0.55);
    for (a, b) in train_until(&mut first, 700).into_iter().zip(train_until(&mut second, 700)) {
        assert!(a.pixels == b.pixels && a.episodes == b.episodes && a.report == b.report);
    }
    assert!(weights(&first) == weights(&second));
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
        Evaluation { model: &model, rom, protocol, seed: 0, epsilon: 0.0, threads: 1 }.play(2, &mut watch, &mut |_| ());
    assert_eq!(played.unwrap(), [Played { score: 0, frames: 1000, truncated: true }; 2]);
    assert_eq!(actions, [0; 200]);
}
