//! The replay's pixels: a ring of frames, whole on a GPU when it fits there, and otherwise tiled on the host.

use std::borrow::Borrow;
use std::ops::Range;
use std::sync::{Arc, RwLock};

use anyhow::Result;
use srex_compute::{
    Compute, FrameBatch, FrameStore, Staging, TiledFrames, guarded, require_host_memory, upload_with, with_host_bytes,
};
use srex_config::Placement;
use srex_replay::{Replay, Row};
use srex_spaces::PIXELS;
use srex_spaces::shape::SIDE;
use tch::{Device, Kind, Tensor};

/// Frames that other threads have written where a GPU can read them.
pub type StagedFrames = Staging<PIXELS>;
/// Where they write them.
pub type StagingBuffer = &'static mut [[u8; PIXELS]];

pub struct Store {
    /// It has one row more than the capacity, which is black.
    ring: FrameStore,
    capacity: u64,
    /// The rows that have been written.
    filled: u64,
    /// Whether the frames wanted are picked on the host and copied over, and not read in place.
    staged: bool,
}

impl Store {
    /// `reserve` is the device's memory to leave for other work.
    pub fn new(compute: &Compute, config: &srex_config::ReplayConfig, reserve: u64) -> Result<Store> {
        let (capacity, fix) = (config.capacity, "Lower replay.capacity.");
        let (what, bytes) = (format!("a replay of {capacity} steps"), capacity * PIXELS as u64);
        let bookkeeping = capacity * Replay::SLOT_BYTES;
        let in_place = match (compute.device(), config.placement) {
            (Device::Cpu, placement) => placement != Placement::Host,
            (_, Placement::Host) => false,
            (_, Placement::Auto) => compute.require_memory(&what, bytes + reserve, fix).is_ok(),
            (_, Placement::Device) => compute.require_memory(&what, bytes + reserve, fix).map(|()| true)?,
        };
        let on_gpu = in_place && compute.device().is_cuda();
        require_host_memory(&what, bookkeeping + if on_gpu { 0 } else { capacity * TiledFrames::FRAME_BYTES }, fix)?;
        guarded(|| {
            let ring = if on_gpu {
                let ring = Tensor::empty([capacity as i64 + 1, SIDE, SIDE], (Kind::Uint8, compute.device()));
                let _ = ring.get(capacity as i64).zero_();
                FrameStore::Whole(ring)
            } else {
                FrameStore::Tiled(Arc::new(RwLock::new(TiledFrames::new(capacity as usize + 1))))
            };
            Store { ring, capacity, filled: 0, staged: !in_place }
        })
    }

    pub fn is_on_host(&self) -> bool {
        matches!(self.ring, FrameStore::Tiled(_))
    }

    /// Writes consecutive frames, the first of which has the number `first`.
    pub fn write(&mut self, first: u64, frames: &[impl Borrow<[u8; PIXELS]>]) {
        self.fill(first, 0..frames.len(), |ring, row, part| match ring {
            FrameStore::Whole(ring) => {
                upload_with(&ring.narrow(0, row as i64, part.len() as i64), |room: &mut [u8]| {
                    let room = room.as_chunks_mut().0;
                    room.iter_mut().zip(&frames[part]).for_each(|(place, frame)| *place = *frame.borrow());
                })
            }
            FrameStore::Tiled(ring) => {
                let mut ring = ring.write().expect("no writer panicked");
                (row..).zip(&frames[part]).for_each(|(row, frame)| ring.write(row, frame.borrow()));
            }
        });
    }

    /// The same from some rows of a staging area, for a ring on a GPU.
    pub fn write_staged(&mut self, first: u64, staged: &mut StagedFrames, rows: Range<usize>) {
        self.fill(first, rows, |ring, row, part| match ring {
            FrameStore::Whole(ring) => staged.upload(part, ring, row),
            FrameStore::Tiled(_) => panic!("frames are staged only for a ring on a GPU"),
        });
    }

    /// Cuts consecutive frames where the ring ends. `write` is given each part with its first row.
    fn fill(&mut self, first: u64, mut frames: Range<usize>, mut write: impl FnMut(&FrameStore, usize, Range<usize>)) {
        let mut row = (first % self.capacity) as usize;
        while !frames.is_empty() {
            let count = frames.len().min(self.capacity as usize - row);
            write(&self.ring, row, frames.start..frames.start + count);
            self.filled = self.filled.max((row + count) as u64);
            (row, frames.start) = (0, frames.start + count);
        }
    }

    /// The mean of the frames held: `[84, 84]`, in float64 on the host. Its sum is exact, and so the same on any device.
    pub fn mean_frame(&self) -> Tensor {
        let mut sums = vec![0; PIXELS];
        for rows in Vec::from_iter(0..self.filled as i64).chunks(1024) {
            with_host_bytes(&self.ring.select(&Tensor::from_slice(rows)).to_device(Device::Cpu), |frames| {
                for frame in frames.chunks(PIXELS) {
                    sums.iter_mut().zip(frame).for_each(|(sum, &grey)| *sum += i64::from(grey));
                }
            });
        }
        Tensor::from_slice(&sums).view([SIDE, SIDE]).to_kind(Kind::Double) / self.filled.max(1) as f64
    }

    /// The frames in these rows, on the host.
    pub fn read(&self, rows: &[Row]) -> Vec<u8> {
        let rows: Vec<i64> = rows.iter().map(|&row| row.into()).collect();
        let picked = self.ring.select(&Tensor::from_slice(&rows));
        let mut pixels = vec![0; picked.numel()];
        picked.copy_data(&mut pixels, picked.numel());
        pixels
    }

    /// Tensors through which the device sees `each` frames for each of `samples`. `show` chooses the frames.
    pub fn window(&self, compute: &Compute, samples: usize, each: usize) -> FrameBatch {
        let (count, device) = ((samples * each) as i64, compute.device());
        let store = if self.staged {
            FrameStore::Whole(Tensor::zeros([count, SIDE, SIDE], (Kind::Uint8, device)))
        } else {
            self.ring.shallow_clone()
        };
        FrameBatch { store, rows: Tensor::arange(count, (Kind::Int64, device)).view([-1, each as i64]) }
    }

    /// Makes a window show the frames in these rows, after the work already queued.
    pub fn show(&self, window: &FrameBatch, rows: &[Row]) {
        match (&self.ring, &window.store) {
            (FrameStore::Tiled(ring), FrameStore::Whole(shown)) => {
                ring.read().expect("no writer panicked").upload(rows, shown)
            }
            _ => upload_with(&window.rows, |room: &mut [i64]| {
                assert_eq!(room.len(), rows.len());
                room.iter_mut().zip(rows).for_each(|(place, &row)| *place = row.into());
            }),
        }
    }
}
