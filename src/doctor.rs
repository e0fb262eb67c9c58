//! `srex doctor`: what was found, what is missing, and how to fix it.

use anyhow::{Result, anyhow, ensure};
use srex_atari::{Action, CoreInUse, Env, Game, Protocol};
use srex_compute::{Gpu, NoGpu, TiledFrames, libtorch, require_host_memory};
use srex_config::Config;
use srex_learner::{Device, DeviceChoice, compare_with_the_cpu};
use srex_lite::output;

/// Check libtorch, the GPU and the ROMs, and say how to fix what is missing
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  srex doctor\n\nThe exit status is 1 if something that training needs is missing, or if there is a GPU that cannot be used.\nA GPU is not needed."
)]
pub struct Args {}

/// Prints one finding, and returns whether it is good. `verdict` is the word for a bad one.
fn report(subject: &str, verdict: &str, finding: Result<String>) -> Result<bool> {
    let good = finding.is_ok();
    let text = finding.unwrap_or_else(|error| format!("{error:#}")).replace('\n', &format!("\n{:19}", ""));
    output::print(&format!("{:9}{subject:10}{text}\n", if good { "ok" } else { verdict }))?;
    Ok(good)
}

pub fn run(_: Args) -> Result<()> {
    let config = Config::default();
    report("srex", "", Ok(format!("{}; CPUs allotted: {}", env!("CARGO_PKG_VERSION"), config.threads())))?;
    let has_libtorch = report("libtorch", "missing", libtorch_found())?;
    let has_roms = report("ROMs", "missing", roms())?;
    let mut good = has_libtorch && has_roms;
    if has_roms {
        report_core()?;
    }
    let replay = require_host_memory(
        "the default replay",
        config.replay.capacity * TiledFrames::FRAME_BYTES,
        "Lower replay.capacity, or use a GPU.",
    );
    report("memory", "note", replay.map(|()| "enough for the default replay".to_owned()))?;
    if has_libtorch {
        let gpus_are_good = report_gpus()?;
        let device = if gpus_are_good { DeviceChoice::Auto } else { DeviceChoice::Cpu }.find();
        good &= gpus_are_good & report("learning", "failed", device.and_then(|device| learning(&device)))?;
    }
    ensure!(good, "srex cannot train here as it should until the above is fixed");
    Ok(())
}

fn libtorch_found() -> Result<String> {
    libtorch::check_version()?;
    Ok(format!(
        "{} in {}",
        libtorch::version().as_deref().unwrap_or("of no stated version"),
        libtorch::folder().display()
    ))
}

fn roms() -> Result<String> {
    let rom = srex_experiment::find_rom(Game::parse(&Config::default().game)?, None)?;
    Env::new(&rom, &Protocol::default(), 0)?.step(Action::NOOP)?;
    let found = Game::all().filter(|&game| srex_experiment::find_rom(game, None).is_ok()).count();
    Ok(format!("{found} of {} games, such as {}", Game::all().len(), rom.path().display()))
}

/// Any core is good enough, since all give the same results.
fn report_core() -> Result<bool> {
    let rom = srex_experiment::find_rom(Game::parse(&Config::default().game)?, None)?;
    let core = Env::new(&rom, &Protocol::default(), 0)?.core_in_use()?;
    report("emulator", "note", if core == CoreInUse::Fast { Ok(core.to_string()) } else { Err(anyhow!("{core}")) })
}

/// Having no GPU is good enough. Having one that cannot be used is not.
fn report_gpus() -> Result<bool> {
    let describe =
        |gpu: Gpu| format!("{}, in {}", Device::Gpu(gpu.clone()), if gpu.has_bf16() { "bf16" } else { "float32" });
    match Gpu::all() {
        Ok(gpus) => report("GPU", "", Ok(gpus.into_iter().map(describe).collect::<Vec<_>>().join("\n"))),
        Err(NoGpu::Unusable(why)) => report("GPU", "failed", Err(anyhow!(why))),
        Err(NoGpu::Absent(why)) => {
            let note = anyhow!("{why}\nTraining will use the CPU. For a GPU, `nvidia-smi` must list one.");
            report("GPU", "note", Err(note)).map(|_| true)
        }
    }
}

/// Compares a small network's updates and decisions on the tuned path with plain ones on the CPU.
fn learning(device: &Device) -> Result<String> {
    let small = ["network.channels=16", "network.features=128", "learner.batch=32"].map(String::from);
    let worst = compare_with_the_cpu(&Config::resolve(&["smoke".to_owned()], &small)?, device).map_err(|error| {
        let plain = "--set learner.precision=float32 --set learner.fused=false --set learner.graph=false";
        anyhow::anyhow!("on {device} the tuned path does not agree with the CPU's plain one: {error:#}\nTry training with {plain}, or on another GPU.")
    })?;
    Ok(format!("on {device} the tuned path agrees with the CPU's plain one: at worst, {worst}"))
}
