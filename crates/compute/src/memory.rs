//! Memory: refusing a size before it is allocated, and reusing what was freed.

use anyhow::{Result, ensure};
use srex_input::format_bytes;

use crate::driver::Driver;
use crate::{Compute, shim};

/// Refuses `needed` bytes of the host's memory for `what` unless they are free, within any container's limit.
pub fn require_host_memory(what: &str, needed: u64, fix: &str) -> Result<()> {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let allowed = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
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
                require(what, needed, "GPU memory", Driver::get()?.free_bytes()?, fix)
            }
            false => require_host_memory(what, needed, fix),
        }
    }
}

/// Has the allocator reuse freed memory. An update on the CPU frees and takes back some hundred megabytes, and any
/// tick its frames, which the system would otherwise map and clear afresh each time.
pub(crate) fn keep_freed_pages() {
    for (setting, bytes) in
        [(libc::M_MMAP_THRESHOLD, 32 << 20), (libc::M_TOP_PAD, 64 << 20), (libc::M_TRIM_THRESHOLD, 512 << 20)]
    {
        // SAFETY: these settings may be changed at any time.
        unsafe { libc::mallopt(setting, bytes) };
    }
}
