//! Copies between the host and the device that make neither wait for the other.
//!
//! They pass through pinned buffers that are reused and never freed. When libtorch frees one after a fault of the GPU,
//! it throws from a destructor, which would abort the process.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::mem::ManuallyDrop;

use tch::kind::Element;
use tch::{Device, Kind, Tensor};

use crate::driver::Driver;
use crate::guard;
use crate::shim::{self, Event};

/// The host waits for the device once this many bytes, or this many buffers of one size, are on their way.
const MOST_BYTES: usize = 256 << 20;
const MOST_BUFFERS: usize = 256;

/// Memory on the host that a GPU can copy to and from by itself.
pub(crate) struct Pinned {
    pub start: *mut u8,
    size: usize,
}

impl Pinned {
    pub fn new(size: usize) -> Pinned {
        // SAFETY: the shim allocates a tensor.
        let bytes = ManuallyDrop::new(unsafe { shim::new_tensor(|out| shim::srex_pinned_bytes(size as i64, out)) });
        Pinned { start: bytes.data_ptr().cast(), size }
    }
}

/// Queues a copy between the GPU and pinned memory, and returns its end. libtorch's would take several times as long
/// to queue.
///
/// # Safety
/// Both ranges must be valid, and the GPU's must belong to the current stream.
pub(crate) unsafe fn queue_copy(to: *mut u8, from: *const u8, bytes: usize) -> Event {
    // SAFETY: the caller's promise. If libtorch reuses the GPU's memory, it does so later on the same stream.
    guard::raise(Driver::get().and_then(|driver| unsafe { driver.copy(to, from, bytes, shim::current_stream()) }));
    Event::record()
}

/// A pinned buffer, and the end of the last copy that was queued on it.
struct InFlight {
    bytes: Pinned,
    end: Event,
}

thread_local! {
    /// The buffers of each size, oldest copy first. Their events must not be freed after CUDA has shut down.
    static BUFFERS: ManuallyDrop<RefCell<BTreeMap<usize, VecDeque<InFlight>>>> = ManuallyDrop::default();
}

fn size_in_bytes(tensor: &Tensor) -> usize {
    tensor.numel() * tensor.kind().elt_size_in_bytes()
}

/// A pinned buffer with room for `tensor`, which no queued copy uses.
fn idle_buffer(tensor: &Tensor) -> Pinned {
    let size = size_in_bytes(tensor).next_power_of_two();
    let reused = BUFFERS.with(|buffers| {
        let mut buffers = buffers.borrow_mut();
        let queue = buffers.get_mut(&size)?;
        if queue.len() >= MOST_BUFFERS.min(MOST_BYTES / size).max(2) {
            queue.front()?.end.block_host();
        }
        queue.pop_front_if(|oldest| oldest.end.is_reached()).map(|idle| idle.bytes)
    });
    reused.unwrap_or_else(|| Pinned::new(size))
}

impl InFlight {
    fn queue(tensor: &Tensor, bytes: Pinned, to_device: bool) -> InFlight {
        let (on_device, size) = (tensor.data_ptr().cast(), size_in_bytes(tensor));
        assert!(tensor.is_contiguous() && size <= bytes.size);
        let (to, from) = if to_device { (on_device, bytes.start) } else { (bytes.start, on_device) };
        // SAFETY: the sizes fit, and tensors are made and copied on the main stream.
        InFlight { end: unsafe { queue_copy(to, from, size) }, bytes }
    }

    fn give_back(self) {
        BUFFERS.with(|buffers| buffers.borrow_mut().entry(self.bytes.size).or_default().push_back(self));
    }
}

/// Fills a contiguous tensor, after the work already queued. `fill` writes the values straight into the memory that the
/// device reads. It must write them all.
pub fn upload_with<T: Element + Copy>(tensor: &Tensor, fill: impl FnOnce(&mut [T])) {
    assert!(tensor.kind() == T::KIND && T::KIND != Kind::Bool && tensor.is_contiguous() && tensor.numel() > 0);
    let pinned = tensor.device().is_cuda().then(|| idle_buffer(tensor));
    let start = pinned.as_ref().map_or_else(|| tensor.data_ptr().cast(), |pinned| pinned.start);
    // SAFETY: the memory is the host's, is aligned, has room for these numbers, and nothing else uses it meanwhile.
    fill(unsafe { std::slice::from_raw_parts_mut(start.cast(), tensor.numel()) });
    if let Some(bytes) = pinned {
        InFlight::queue(tensor, bytes, true).give_back();
    }
}

/// Lends `read` the bytes of a contiguous tensor in the host's memory.
pub fn with_host_bytes<T>(tensor: &Tensor, read: impl FnOnce(&[u8]) -> T) -> T {
    assert!(tensor.device() == Device::Cpu && tensor.is_contiguous() && tensor.numel() > 0);
    // SAFETY: the tensor has these bytes, and stays alive while they are lent.
    read(unsafe { std::slice::from_raw_parts(tensor.data_ptr().cast(), size_in_bytes(tensor)) })
}

/// A tensor's values in row-major order, once the work queued so far is done.
pub fn to_vec(tensor: &Tensor) -> Vec<f32> {
    let mut values = vec![0.0; tensor.numel()];
    tensor.to_kind(Kind::Float).contiguous().to_device(Device::Cpu).copy_data(&mut values, tensor.numel());
    values
}

/// A tensor's values on their way to the host.
pub struct Download(Delivery);

enum Delivery {
    Arrived(Vec<f32>),
    /// With the number of values.
    Queued(InFlight, usize),
}

impl Download {
    /// Queues the copy after the work already queued, and returns at once.
    pub fn start(tensor: &Tensor) -> Download {
        if !tensor.device().is_cuda() {
            return Download(Delivery::Arrived(to_vec(tensor)));
        }
        let tensor = if tensor.kind() == Kind::Float { tensor } else { &tensor.to_kind(Kind::Float) };
        Download(Delivery::Queued(InFlight::queue(tensor, idle_buffer(tensor), false), tensor.numel()))
    }

    /// Waits for the copy, but not for work queued after it.
    pub fn wait(self) -> Vec<f32> {
        match self.0 {
            Delivery::Arrived(values) => values,
            Delivery::Queued(copy, count) => {
                copy.end.block_host();
                // SAFETY: the buffer is aligned, and the copy that filled it with these values is over.
                let values = unsafe { std::slice::from_raw_parts(copy.bytes.start.cast(), count) }.to_vec();
                copy.give_back();
                values
            }
        }
    }
}
