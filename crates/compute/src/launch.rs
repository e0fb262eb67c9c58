//! Launching a kernel of `native/kernels.cu`, on a GPU or on the CPU's threads.

use std::ffi::{CStr, c_void};

use tch::{Kind, Tensor};

use crate::driver::Driver;
use crate::launcher::Launcher;
use crate::layout::Layout;
use crate::{Compute, guard, shim};

/// The values that a kernel's thread moves at once.
pub(crate) const PACK: i64 = 8;

/// A kernel's argument.
#[derive(Clone, Copy)]
pub(crate) enum Argument<'a> {
    /// A contiguous tensor, which must be of this kind.
    Data(&'a Tensor, Kind),
    Null,
    /// A struct whose fields are all 8 bytes long.
    Words(&'a [u64]),
    Count(i64),
    Real(f64),
}

/// Where each argument's value is.
struct Values(Vec<*mut c_void>);

// SAFETY: a kernel only reads its arguments' values.
unsafe impl Sync for Values {}

impl Values {
    fn get(&self) -> *const *mut c_void {
        self.0.as_ptr()
    }
}

impl Launcher {
    /// # Safety
    /// The arguments must be the kernel's, with tensors as large as the counts among them say.
    pub unsafe fn launch(&self, compute: &Compute, name: &CStr, blocks: i64, arguments: &[Argument]) {
        let words = Vec::from_iter(arguments.iter().map(|it| it.word(compute)));
        let (pointers, sizes): (Vec<*mut c_void>, Vec<usize>) =
            arguments.iter().zip(&words).map(Argument::locate).unzip();
        let (blocks, threads) = (count_in_32_bits(blocks), count_in_32_bits(self.threads()));
        if let Launcher::Gpu(module) = self {
            let stream = shim::current_stream();
            // SAFETY: the caller's promise.
            let launch = |driver: &Driver| unsafe { driver.launch(module, name, (blocks, threads), stream, &pointers) };
            return guard::raise(Driver::get().and_then(launch));
        }
        let bf16 = compute.compute_dtype() == Kind::BFloat16;
        let values = Values(pointers);
        let run = |first, end| {
            let (name, count) = (name.as_ptr(), sizes.len());
            // SAFETY: the caller's promise; and no two blocks write to the same place.
            shim::check(unsafe {
                shim::srex_run_blocks(name, bf16, first, end, blocks, threads, values.get(), sizes.as_ptr(), count)
            });
        };
        if arguments.iter().any(Argument::is_large) {
            compute.map((0..blocks).collect(), |block| run(block, block + 1));
        } else {
            run(0, blocks);
        }
    }
}

impl Argument<'_> {
    /// Whether it may bring enough work to share among the CPU's threads.
    fn is_large(&self) -> bool {
        matches!(self, Argument::Words(_)) || matches!(self, Argument::Data(tensor, _) if length(tensor) > 100_000)
    }

    /// The value, in the low bytes of a word, unless it has words of its own.
    fn word(self, compute: &Compute) -> u64 {
        match self {
            Argument::Data(tensor, kind) => address(compute, tensor, kind),
            Argument::Null | Argument::Words(_) => 0,
            Argument::Count(count) => count_in_32_bits(count).into(),
            Argument::Real(real) => (real as f32).to_bits().into(),
        }
    }

    /// Where an argument's value is, given its `word`, and its size.
    fn locate((argument, word): (&Argument, &u64)) -> (*mut c_void, usize) {
        let (start, size) = match argument {
            Argument::Words(fields) => (fields.as_ptr(), size_of_val(*fields)),
            Argument::Data(..) | Argument::Null => (&raw const *word, 8),
            Argument::Count(_) | Argument::Real(_) => (&raw const *word, 4),
        };
        (start.cast_mut().cast(), size)
    }
}

/// Where a kernel finds a tensor, which must be contiguous, aligned, and of this kind.
pub(crate) fn address(compute: &Compute, tensor: &Tensor, kind: Kind) -> u64 {
    let layout = Layout::of(tensor);
    let (address, fits) = (layout.start as u64, layout.is(kind, compute.device()) && layout.is_contiguous);
    assert!(fits && address.is_multiple_of(16), "a kernel cannot take {tensor:?} as {kind:?}");
    address
}

/// Kernels count in 32 bits, and need the top one spare.
fn count_in_32_bits(count: i64) -> u32 {
    i32::try_from(count).ok().and_then(|count| u32::try_from(count).ok()).expect("a kernel's count fits 31 bits")
}

pub(crate) fn length(tensor: &Tensor) -> i64 {
    Layout::of(tensor).count as i64
}
