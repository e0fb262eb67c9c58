//! Where the kernels run, and how their work is cut into blocks there.

use crate::driver::Module;

const GPU_THREADS: i64 = 256;
/// The items in a block that one CPU thread loops over: enough to be worth handing to that thread.
const CPU_ITEMS: i64 = 8192;

pub(crate) enum Launcher {
    Gpu(Module),
    Host { emulated: bool },
}

impl Launcher {
    /// The threads in a block.
    pub fn threads(&self) -> i64 {
        match self {
            Launcher::Host { emulated: false } => 1,
            _ => GPU_THREADS,
        }
    }

    /// The blocks for `items` independent items.
    pub fn blocks(&self, items: i64) -> i64 {
        divide_up(items, if self.threads() == 1 { CPU_ITEMS } else { GPU_THREADS })
    }
}

pub(crate) fn divide_up(total: i64, each: i64) -> i64 {
    (total + each - 1) / each
}
