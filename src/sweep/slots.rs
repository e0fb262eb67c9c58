//! Sharing out this machine's GPUs and cores.

use anyhow::{Context, Result};
use srex_compute::{Device, DeviceChoice, Gpu, TiledFrames, require_host_memory};
use srex_experiment::Notify;
use srex_study::sweep::Job;

/// What a run on the CPU holds beside its replay: libtorch, the networks and the optimiser. A network that reads halved
/// frames is small.
const OVERHEAD_BYTES: u64 = 2_000_000_000;
const SMALL_OVERHEAD_BYTES: u64 = 500_000_000;

/// Room for one run at a time.
#[derive(Debug, PartialEq)]
pub struct RunSlot {
    pub device: String,
    pub threads: usize,
}

/// The slots for `jobs` on the devices that `--device` allows.
pub fn share_out(device: &str, at_once: Option<usize>, jobs: &[&Job], notify: Notify) -> Result<Vec<RunSlot>> {
    let cores = srex_config::allotted_cpus();
    let choice: DeviceChoice = device.parse()?;
    srex_compute::libtorch::check_version()?;
    // In a sweep, `cuda` with no number means every GPU.
    let gpus: Vec<usize> = match choice {
        DeviceChoice::Cuda(index) if device.contains(':') => choice.find().map(|_| vec![index])?,
        DeviceChoice::Auto | DeviceChoice::Cpu if choice.find()? == Device::Cpu => Vec::new(),
        _ => Gpu::all().context("CUDA cannot be used")?.iter().map(|gpu| gpu.index).collect(),
    };
    if gpus.is_empty() && choice == DeviceChoice::Auto {
        notify("No GPU can be used, so the sweep trains on the CPU. `srex doctor` says why.");
    }
    let count = at_once.unwrap_or_else(|| if gpus.is_empty() { fitting_in_memory(jobs, cores) } else { gpus.len() });
    Ok(slots(count.min(jobs.len()), &gpus, cores))
}

/// How many of the largest of `jobs` fit in memory at once, from 1 to `most`.
fn fitting_in_memory(jobs: &[&Job], most: usize) -> usize {
    let bytes = |Job { config, .. }: &&Job| {
        let overhead = if config.encoder().input.is_halved() { SMALL_OVERHEAD_BYTES } else { OVERHEAD_BYTES };
        config.replay.capacity.saturating_mul(TiledFrames::FRAME_BYTES).saturating_add(overhead)
    };
    let each = jobs.iter().map(bytes).max().unwrap_or(0);
    let fits = |count: &usize| require_host_memory("the runs", each.saturating_mul(*count as u64), "").is_ok();
    (2..=most).take_while(fits).last().unwrap_or(1)
}

fn slots(count: usize, gpus: &[usize], cores: usize) -> Vec<RunSlot> {
    let slot = |index: usize| RunSlot {
        device: gpus.iter().cycle().nth(index).map_or_else(|| "cpu".to_owned(), |gpu| format!("cuda:{gpu}")),
        threads: (cores / count + usize::from(index < cores % count)).max(1),
    };
    (0..count).map(slot).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn gpus_take_turns_and_every_core_is_given_once() {
        let shares = |count, gpus, cores| -> Vec<String> {
            super::slots(count, gpus, cores).iter().map(|slot| format!("{} {}", slot.device, slot.threads)).collect()
        };
        assert_eq!(shares(3, &[0, 1], 16), ["cuda:0 6", "cuda:1 5", "cuda:0 5"]);
        assert_eq!(shares(3, &[], 2), ["cpu 1", "cpu 1", "cpu 1"]);
    }
}
