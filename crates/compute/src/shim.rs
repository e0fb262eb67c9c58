//! The declarations of `native/`, and the events built on them.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;

use anyhow::{Result, bail};
use tch::Tensor;

/// Null, or the text of an error.
pub type ErrorText = *const c_char;

unsafe extern "C" {
    pub safe fn srex_libtorch_address() -> *const c_void;
    pub fn srex_layout(tensor: *const c_void, layout: *mut c_void) -> ErrorText;
    pub safe fn srex_cuda_build(description: &mut *const c_char) -> ErrorText;
    pub safe fn srex_enter_gpu(device: c_int, stream_count: c_int, deterministic: bool) -> ErrorText;
    pub safe fn srex_use_stream(index: c_int) -> ErrorText;
    pub safe fn srex_stream_handle(handle: &mut *mut c_void) -> ErrorText;
    safe fn srex_event_record(event: &mut *mut c_void) -> ErrorText;
    fn srex_event_block_stream(event: *const c_void) -> ErrorText;
    fn srex_event_block_host(event: *const c_void) -> ErrorText;
    fn srex_event_query(event: *const c_void, reached: &mut bool) -> ErrorText;
    fn srex_event_free(event: *mut c_void);
    pub safe fn srex_release_cached_memory() -> ErrorText;
    pub safe fn srex_pinned_bytes(size: i64, bytes: &mut *mut c_void) -> ErrorText;
    pub fn srex_convolution_gradient(
        dy: *const c_void,
        x: *const c_void,
        weight: *const c_void,
        stride: i64,
        padding: i64,
        of_weight: bool,
        gradient: &mut *mut c_void,
    ) -> ErrorText;
    pub fn srex_graph_construct(method: *const c_void, graph: *mut c_void) -> ErrorText;
    pub fn srex_graph_begin(method: *const c_void, graph: *mut c_void) -> ErrorText;
    pub fn srex_graph_call(method: *const c_void, graph: *mut c_void) -> ErrorText;
    pub fn srex_run_blocks(
        name: *const c_char,
        in_bf16: bool,
        first: c_uint,
        end: c_uint,
        blocks: c_uint,
        threads: c_uint,
        values: *const *mut c_void,
        sizes: *const usize,
        count: usize,
    ) -> ErrorText;
}

/// Turns what a function above has just returned into a result.
pub fn result(status: ErrorText) -> Result<()> {
    if status.is_null() {
        return Ok(());
    }
    // SAFETY: the shim returns a string that lasts until this thread's next call.
    bail!("{}", unsafe { CStr::from_ptr(status) }.to_string_lossy())
}

/// Panics on an error, as tch does.
#[track_caller]
pub fn check(status: ErrorText) {
    crate::guard::raise(result(status));
}

/// The `at::Tensor*` of a tensor.
pub fn raw(tensor: &Tensor) -> *const c_void {
    tensor.as_ptr().cast()
}

/// Takes over the tensor that `make` allocates.
///
/// # Safety
/// Unless it fails, `make` must store a new `at::Tensor*` in its argument.
pub unsafe fn new_tensor(make: impl FnOnce(&mut *mut c_void) -> ErrorText) -> Tensor {
    let mut tensor = null_mut();
    check(make(&mut tensor));
    // SAFETY: the caller's promise.
    unsafe { Tensor::from_ptr(tensor.cast()) }
}

/// The stream that this thread's work is queued on, as the driver knows it.
pub fn current_stream() -> *mut c_void {
    let mut stream = null_mut();
    check(srex_stream_handle(&mut stream));
    stream
}

/// A point in a stream's work.
pub struct Event(*mut c_void);

impl Event {
    /// The point that the current stream has been given work up to.
    pub fn record() -> Event {
        let mut event = null_mut();
        check(srex_event_record(&mut event));
        Event(event)
    }

    /// Makes the current stream's later work wait for this point.
    pub fn block_stream(&self) {
        // SAFETY: the event lives until `drop`.
        check(unsafe { srex_event_block_stream(self.0) });
    }

    /// Whether the device has passed this point.
    pub fn is_reached(&self) -> bool {
        let mut reached = false;
        // SAFETY: the event lives until `drop`.
        check(unsafe { srex_event_query(self.0, &mut reached) });
        reached
    }

    /// Waits for this point.
    pub fn block_host(&self) {
        // SAFETY: the event lives until `drop`.
        check(unsafe { srex_event_block_host(self.0) });
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { srex_event_free(self.0) }
    }
}
