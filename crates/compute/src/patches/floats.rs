//! The memory that the kernels read and write.

use std::cell::RefCell;

use tch::{Device, Kind, Tensor};

use super::kernels::Column;
use crate::layout::Layout;

/// Where a kernel finds a tensor's numbers.
#[derive(Clone, Copy)]
pub struct Floats(pub *mut f32);

// SAFETY: the calls that run side by side write to different places.
unsafe impl Sync for Floats {}

impl Floats {
    pub fn of(tensor: &Tensor, count: usize) -> Floats {
        let layout @ Layout { start, is_contiguous, .. } = Layout::of(tensor);
        let is_float = layout.is(Kind::Float, Device::Cpu);
        let fits = is_float && layout.count == count && is_contiguous && start.addr().is_multiple_of(64);
        assert!(fits, "a layer over patches cannot take {tensor:?}");
        Floats(start.cast())
    }

    pub fn get(&self) -> *mut f32 {
        self.0
    }
}

/// Lends `work` aligned room for this many floats. A thread gets the same room again, which is then in its cache.
pub fn with_scratch(floats: usize, work: impl FnOnce(*mut f32)) {
    thread_local!(static IDLE: RefCell<Vec<Vec<Column>>> = const { RefCell::new(Vec::new()) });
    let mut room = IDLE.with_borrow_mut(Vec::pop).unwrap_or_default();
    room.reserve((floats * size_of::<f32>()).div_ceil(size_of::<Column>()));
    work(room.as_mut_ptr().cast());
    IDLE.with_borrow_mut(|idle| idle.push(room));
}
