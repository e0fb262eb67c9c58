//! Work that is repeated on the same tensors, replayed as a CUDA graph.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::panic::{self, AssertUnwindSafe};
use std::ptr::NonNull;

use anyhow::Result;

use crate::shim::{self, check};
use crate::{Compute, guard, libtorch};

/// The calls that run as they are, so that cuDNN and cuBLAS have chosen their algorithms and taken their workspaces.
pub const CALLS_BEFORE_CAPTURE: u32 = 2;

/// Work that is captured once on a GPU and then replayed. On the CPU, or with graphs off, it is simply done.
#[derive(Default)]
pub struct CudaGraph {
    calls: u32,
    graph: Option<Captured>,
}

impl CudaGraph {
    /// Whether `run` will replay, and no longer calls its work.
    pub fn is_captured(&self) -> bool {
        self.graph.is_some()
    }

    /// Does `work` exactly once, or replays it. Every call must pass the same work on the same tensors, which must
    /// leave its results in tensors made beforehand and never wait for the device.
    pub fn run(&mut self, compute: &Compute, work: impl FnOnce()) {
        // Timing takes a while for each new shape, which only pays where the shapes repeat.
        let work = || {
            tch::Cuda::cudnn_set_benchmark(compute.times_algorithms);
            work();
            tch::Cuda::cudnn_set_benchmark(false);
        };
        if !compute.graphs {
            work();
        } else if self.calls < CALLS_BEFORE_CAPTURE {
            self.calls += 1;
            work();
        } else {
            let graph = self.graph.get_or_insert_with(|| Captured::capture(work));
            graph.call(graph.methods.replay);
        }
    }
}

/// The methods of `at::cuda::CUDAGraph`. Linking to them would tie the program to a CUDA build of libtorch.
#[derive(Clone, Copy)]
pub(crate) struct Methods {
    construct: *const c_void,
    capture_begin: *const c_void,
    capture_end: *const c_void,
    replay: *const c_void,
    destroy: *const c_void,
}

impl Methods {
    pub(crate) fn find() -> Result<Methods> {
        let library = libtorch::cuda_part()?;
        // A mangled name spells out the signature, so a method that has changed is not found.
        let method = |name: &str| -> Result<*const c_void> {
            // SAFETY: the symbol is only taken as an address here.
            Ok(*unsafe { library.get(format!("_ZN2at4cuda9CUDAGraph{name}").as_bytes()) }?)
        };
        Ok(Methods {
            construct: method("C1Eb")?,
            capture_begin: method("13capture_beginESt4pairIyyE21cudaStreamCaptureMode")?,
            capture_end: method("11capture_endEv")?,
            replay: method("6replayEv")?,
            destroy: method("D1Ev")?,
        })
    }
}

/// Room for an `at::cuda::CUDAGraph`, which takes about 130 bytes in the one libtorch version that is accepted.
type Room = [u128; 256];

struct Captured {
    methods: Methods,
    object: NonNull<Room>,
}

impl Captured {
    /// Records `work` without doing it. If that fails, the graph is leaked, since it cannot be destroyed half-made.
    fn capture(work: impl FnOnce()) -> Captured {
        let methods = guard::raise(Methods::find());
        // The graph has a memory pool of its own, so what the calls before it took would lie idle.
        check(shim::srex_release_cached_memory());
        let graph = ManuallyDrop::new(Captured { methods, object: NonNull::from(Box::leak(Box::new([0; 256]))) });
        // SAFETY: each method has the signature that its shim function calls it with, and the room is large enough.
        unsafe {
            check(shim::srex_graph_construct(methods.construct, graph.object.as_ptr().cast()));
            check(shim::srex_graph_begin(methods.capture_begin, graph.object.as_ptr().cast()));
        }
        if let Err(failure) = panic::catch_unwind(AssertUnwindSafe(work)) {
            // Ending a broken capture fails too, but leaves the streams fit for other work.
            shim::srex_use_stream(0);
            // SAFETY: as in `call`.
            unsafe { shim::srex_graph_call(methods.capture_end, graph.object.as_ptr().cast()) };
            panic::resume_unwind(failure);
        }
        graph.call(methods.capture_end);
        ManuallyDrop::into_inner(graph)
    }

    fn call(&self, method: *const c_void) {
        // SAFETY: the object is constructed, and the methods passed here take no arguments.
        check(unsafe { shim::srex_graph_call(method, self.object.as_ptr().cast()) });
    }
}

impl Drop for Captured {
    fn drop(&mut self) {
        // SAFETY: the object is constructed, in room that came from a `Box`, and is not used again.
        unsafe {
            shim::srex_graph_call(self.methods.destroy, self.object.as_ptr().cast());
            drop(Box::from_raw(self.object.as_ptr()));
        }
    }
}
