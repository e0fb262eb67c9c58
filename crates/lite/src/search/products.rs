//! What a search leaves for its user.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use srex_atari::{FrameShape, Preprocessing, Rom, StackedEnv, Variant};
use srex_media::{Picture, Video};
use srex_runs::{RoomRecord, SEARCH_BEST, SearchFolder, Trace, replace_file};
use srex_search::{FRAME_SKIP, MAX_FRAMES, Progress, Trajectory};
use srex_spaces::{PIXELS, STACK};

/// A state is kept at every so many steps of the best trajectory, and at its end.
const STATE_EVERY: usize = 50;
const STATE_SUFFIX: &str = ".state";

/// `best.json`.
pub fn write_best(folder: &Path, Progress { settings, best, .. }: &Progress) -> Result<()> {
    let best = json!({"game": settings.game, "frame_skip": FRAME_SKIP, "score": best.score, "actions": best.actions});
    replace_file(&folder.join(SEARCH_BEST), |out| writeln!(out, "{best}"))
}

/// The rooms and positions, and `map.svg`, in a game that has rooms.
pub fn write_map(folder: &SearchFolder, Progress { settings, rooms, .. }: &Progress) -> Result<()> {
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

/// Plays the trajectory in the environment that Python has, for `best.gif`, `best.safetensors` and `states/`.
pub fn write_replay(folder: &Path, rom: &Rom, best: &Trajectory) -> Result<()> {
    let mut env = StackedEnv::new(rom, &preprocessing(), 0)?;
    env.reset()?;
    let (screen, states) = (env.screen_rgb(), folder.join("states"));
    let mut video = Video::create(folder.join("best.gif"), screen.width, screen.height, 60.0 / f64::from(FRAME_SKIP))?;
    clear_states(&states).with_context(|| format!("cannot write in {}", states.display()))?;
    let mut trace = Trace::default();
    let mut show = |env: &StackedEnv, step: usize| {
        if step.is_multiple_of(STATE_EVERY) || step == best.actions.len() {
            replace_file(&states.join(format!("{step:05}{STATE_SUFFIX}")), |out| {
                out.write_all(&env.save().to_bytes())
            })?;
        }
        video.push(&env.screen_rgb().pixels)
    };
    for (step, action) in best.steps().enumerate() {
        show(&env, step)?;
        trace.observation.extend(&env.observation()[(STACK - 1) * PIXELS..]);
        trace.ram.extend(env.ram());
        let action = action?;
        ensure!(env.in_episode(), "the best trajectory does not replay: the game ends at step {step}");
        env.step(action)?;
        trace.action.push(action.index().into());
        trace.reward.push(env.report().reward as f32);
    }
    show(&env, best.actions.len())?;
    video.finish()?;
    trace.write(&folder.join("best.safetensors"), rom.game().id())
}

/// Makes the folder, and takes out the states of an earlier best trajectory.
fn clear_states(folder: &Path) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    for entry in fs::read_dir(folder)? {
        let (name, path) = entry.map(|entry| (entry.file_name(), entry.path()))?;
        if name.to_str().and_then(|name| name.strip_suffix(STATE_SUFFIX)).is_some_and(|it| it.parse::<u32>().is_ok()) {
            fs::remove_file(path)?;
        }
    }
    Ok(())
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
