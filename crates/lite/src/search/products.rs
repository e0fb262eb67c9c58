//! What a search leaves for its user. The route, the video, the trace and the states that are there are always of `best.json`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use srex_atari::{FrameShape, Preprocessing, Rom, Screen, StackedEnv, Variant};
use srex_media::{Picture, Video};
use srex_runs::{RoomRecord, SEARCH_BEST, SearchBest, SearchFolder, Trace, TraceMetadata, replace_file};
use srex_search::{FRAME_SKIP, MAX_FRAMES, Route, SearchState, Trajectory, Waypoint};
use srex_spaces::{PIXELS, STACK};

/// A state is kept at every so many steps of the best trajectory, and at its end.
const STATE_EVERY: usize = 50;
const VIDEO: &str = "best.gif";
const TRACE: &str = "best.safetensors";
const ROUTE: &str = "route.csv";
const STATES: &str = "states";
/// The folder in which the video is made, so that the next start can remove what a killed one left of it.
const UNFINISHED_VIDEO: &str = "best.gif.partial";

/// The file of the state after `step` of a trajectory's `steps`, if that state is kept.
fn state_file(folder: &Path, step: usize, steps: usize) -> Option<PathBuf> {
    (step.is_multiple_of(STATE_EVERY) || step == steps).then(|| folder.join(format!("{STATES}/{step:05}.state")))
}

fn remove(path: &Path, remove: fn(PathBuf) -> io::Result<()>) -> Result<()> {
    match remove(path.to_owned()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// Writes `best.json`. Where it had another trajectory, the files that were made from that one are removed first.
pub fn write_best(folder: &Path, SearchState { settings, best, .. }: &SearchState) -> Result<()> {
    let (file, Trajectory { score, actions }) = (folder.join(SEARCH_BEST), best.clone());
    let best = SearchBest { game: settings.game.id().to_owned(), frame_skip: FRAME_SKIP, score, actions };
    remove(&folder.join(UNFINISHED_VIDEO), fs::remove_dir_all)?;
    if let Some(steps) = SearchBest::read(&file).ok().filter(|old| *old != best).map(|old| old.actions.len()) {
        let states = (0..=steps).filter_map(|step| state_file(folder, step, steps));
        for path in states.chain([VIDEO, TRACE, ROUTE].map(|name| folder.join(name))) {
            remove(&path, fs::remove_file)?;
            remove(&path.with_added_extension("partial"), fs::remove_file)?;
        }
    }
    replace_file(&file, |out| writeln!(out, "{}", json!(best)))
}

/// The rooms and positions, and `map.svg`, in a game that has rooms.
pub fn write_map(folder: &SearchFolder, SearchState { settings, rooms, .. }: &SearchState) -> Result<()> {
    let (mut records, mut positions) = (Vec::new(), Vec::new());
    for (&number, room) in rooms {
        let png = room.screen.as_ref().map(|it| Picture::rgb(it.width, it.height, &it.pixels[..]).png());
        records.push(RoomRecord { number, frames: Some(room.first_reached), png });
        positions.extend(room.visits.iter().map(|(&[x, y], &visits)| ([number, x, y], visits)));
    }
    folder.write_rooms(&records, &positions)?;
    let Some(map) = srex_study::report::search_map(settings.game.id(), folder.path()) else { return Ok(()) };
    replace_file(&folder.path().join("map.svg"), |out| writeln!(out, "{map}"))
}

/// Writes `route.csv`.
pub fn write_route(folder: &Path, rom: &Rom, best: &Trajectory) -> Result<()> {
    let route = Route::of(best, rom)?;
    replace_file(&folder.join(ROUTE), |out| {
        writeln!(out, "step,leg,x,y,points")?;
        let write = |Waypoint { step, leg, pixel: [x, y], points }: &_| writeln!(out, "{step},{leg},{x},{y},{points}");
        route.waypoints().iter().try_for_each(write)
    })
}

/// Plays the trajectory in the environment that Python has, for `best.gif`, `best.safetensors` and `states/`.
pub fn write_replay(folder: &Path, rom: &Rom, best: &Trajectory, seed: u64) -> Result<()> {
    let mut env = StackedEnv::new(rom, &preprocessing(), 0)?;
    env.reset()?;
    let (screen, states, unfinished) = (env.screen_rgb(), folder.join(STATES), folder.join(UNFINISHED_VIDEO));
    let mut video =
        Video::create(unfinished.join(VIDEO), screen.width, screen.height, Screen::steps_per_second(FRAME_SKIP))?;
    fs::create_dir_all(&states).with_context(|| format!("cannot write in {}", states.display()))?;
    let mut trace = Trace::default();
    let mut show = |env: &StackedEnv, step: usize, trace: &mut Trace| {
        let position = rom.game().position(env.ram()).map(|at| [at.room, at.x, at.y]);
        trace.push_state(&env.observation()[(STACK - 1) * PIXELS..], env.ram(), env.report().lives, position);
        if let Some(file) = state_file(folder, step, best.actions.len()) {
            replace_file(&file, |out| out.write_all(&env.save().to_bytes()))?;
        }
        video.push(&env.screen_rgb().pixels)
    };
    for (step, action) in best.steps().enumerate() {
        show(&env, step, &mut trace)?;
        let action = action?;
        ensure!(env.in_episode(), "the best trajectory does not replay: the game ends at step {step}");
        env.step(action)?;
        trace.action.push(action.index().into());
        trace.reward.push(env.report().reward as f32);
    }
    show(&env, best.actions.len(), &mut trace)?;
    video.finish()?;
    let moved = fs::rename(unfinished.join(VIDEO), folder.join(VIDEO)).and_then(|()| fs::remove_dir(&unfinished));
    moved.with_context(|| format!("cannot write {}", folder.join(VIDEO).display()))?;
    let metadata =
        TraceMetadata { game: rom.game().id(), kind: "trajectory", protocol: protocol(), seed, epsilon: None };
    trace.write(&folder.join(TRACE), env.report().terminated, metadata)
}

/// The rules of the search, under the keys of a config's `[env]`.
fn protocol() -> serde_json::Value {
    json!({
        "sticky": 0.0, "frame_skip": FRAME_SKIP, "max_episode_frames": MAX_FRAMES, "actions": "full", "noop_max": 0,
        "life_loss": "ignore", "fire_reset": false, "mode": "default", "difficulty": "default", "core": "fast",
    })
}

/// The rules of the search, with the observation that `srex.VectorEnv` has by default.
fn preprocessing() -> Preprocessing {
    Preprocessing {
        repeat_action_probability: 0.0,
        full_action_space: true,
        frameskip: FRAME_SKIP,
        max_num_frames_per_episode: MAX_FRAMES,
        noop_max: 0,
        use_fire_reset: false,
        episodic_life: false,
        life_loss_info: false,
        reward_clipping: false,
        maxpool: true,
        frame: FrameShape::STANDARD,
        shows_ram: false,
        stack_num: STACK,
        variant: Variant::default(),
    }
}
