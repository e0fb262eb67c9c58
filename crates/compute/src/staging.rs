//! Pinned memory that other threads fill, so that the thread which drives the GPU copies no pixel itself.

use std::ops::Range;

use tch::Tensor;

use crate::shim::Event;
use crate::transfer::{Pinned, queue_copy};
use crate::{Compute, guarded};

/// Rows of `N` bytes on their way to a GPU.
pub struct Staging<const N: usize> {
    memory: Pinned,
    rows: usize,
    last_copy: Option<Event>,
}

impl Compute {
    /// On a GPU, a staging area and its rows. They may be written from [`Staging::wait`] until [`Staging::upload`].
    pub fn staging<const N: usize>(&self, rows: usize) -> Option<(Staging<N>, &'static mut [[u8; N]])> {
        let memory = self.device().is_cuda().then(|| Pinned::new(rows * N))?;
        // SAFETY: the memory has this size, is never freed, and is lent only here.
        let room = unsafe {
            memory.start.write_bytes(0, rows * N);
            std::slice::from_raw_parts_mut(memory.start.cast(), rows)
        };
        Some((Staging { memory, rows, last_copy: None }, room))
    }
}

impl<const N: usize> Staging<N> {
    /// Queues a copy of some rows into a contiguous tensor on the GPU, from its row `first` on.
    pub fn upload(&mut self, rows: Range<usize>, tensor: &Tensor, first: usize) {
        assert!(tensor.kind() == tch::Kind::Uint8 && tensor.is_contiguous() && tensor.device().is_cuda());
        assert!(rows.end <= self.rows && (first + rows.len()) * N <= tensor.numel());
        let (to, from) =
            (tensor.data_ptr().wrapping_byte_add(first * N), self.memory.start.wrapping_add(rows.start * N));
        // SAFETY: both ranges have been checked.
        self.last_copy = Some(unsafe { queue_copy(to.cast(), from, rows.len() * N) });
    }

    /// Waits until the GPU has read all that was uploaded.
    pub fn wait(&mut self) -> anyhow::Result<()> {
        guarded(|| self.last_copy.take().iter().filter(|copy| !copy.is_reached()).for_each(Event::block_host))
    }
}
