//! Memory: refusing a size before it is allocated.

use std::path::Path;

use anyhow::{Result, ensure};
use srex_input::format_bytes;

use crate::driver::Driver;
use crate::{Compute, cgroup, shim};

/// Refuses `needed` bytes of the host's memory for `what` unless they are free, within the limit of any container or
/// Slurm job.
pub fn require_host_memory(what: &str, needed: u64, fix: &str) -> Result<()> {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let allowed = cgroup::free_bytes(Path::new("/")).unwrap_or(u64::MAX);
    require(what, needed, "memory", system.available_memory().min(allowed), fix)
}

fn require(what: &str, needed: u64, memory: &str, free: u64, fix: &str) -> Result<()> {
    ensure!(
        needed <= free,
        "{what} needs {} of {memory}, but {} is free\n{fix}",
        format_bytes(needed),
        format_bytes(free)
    );
    Ok(())
}

impl Compute {
    /// Refuses `needed` bytes of this device's memory for `what` unless they are free.
    pub fn require_memory(&self, what: &str, needed: u64, fix: &str) -> Result<()> {
        match self.device().is_cuda() {
            true => {
                shim::result(shim::srex_release_cached_memory())?;
                require(what, needed, "GPU memory", Driver::get()?.memory()?.0, fix)
            }
            false => require_host_memory(what, needed, fix),
        }
    }
}
