//! The frames of a batch, as rows of a larger store.

use std::sync::{Arc, RwLock};

use srex_spaces::PIXELS;
use srex_spaces::shape::SIDE;
use tch::{Device, Kind, Tensor};

use crate::{TiledFrames, upload_with};

/// Rows of frames.
pub enum FrameStore {
    /// `[N, 84, 84]`, bytes, on any device.
    Whole(Tensor),
    /// On the host.
    Tiled(Arc<RwLock<TiledFrames>>),
}

/// A few frames for each sample of a batch, picked out of a store.
pub struct FrameBatch {
    pub store: FrameStore,
    /// `[B, K]`: for each sample, K rows of the store.
    pub rows: Tensor,
}

/// Some of a batch's frames, for a kernel that reads whole ones. A sample's are in the rows of `store` that its line of
/// `rows` gives, from the column `first` on.
pub(crate) struct WholeFrames {
    pub store: Tensor,
    pub rows: Tensor,
    pub first: i64,
}

/// Which of each sample's frames a network reads, and how: `count` of them from its `first` on, averaged to 42×42 if
/// `halved`, and laid out by `space_to_depth` with this `block`.
#[derive(Clone, Copy, Debug)]
pub struct FrameWindow {
    pub first: i64,
    pub count: i64,
    pub halved: bool,
    pub block: i64,
}

impl FrameWindow {
    /// The blocks that frames can be cut into, the largest first.
    pub fn blocks(halved: bool) -> [i64; 3] {
        if halved { [3, 2, 1] } else { [4, 2, 1] }
    }

    /// Whether its distinct patches can be found. Whole frames are compared two pixels at a time.
    pub fn has_patches(self) -> bool {
        self.halved || self.block > 1
    }
}

impl FrameStore {
    /// Another handle on the same frames.
    pub fn shallow_clone(&self) -> FrameStore {
        match self {
            FrameStore::Whole(frames) => FrameStore::Whole(frames.shallow_clone()),
            FrameStore::Tiled(frames) => FrameStore::Tiled(frames.clone()),
        }
    }

    /// The frames in some rows, `[N]`: `[N, 84, 84]`, on the store's device.
    pub fn select(&self, rows: &Tensor) -> Tensor {
        match self {
            FrameStore::Whole(frames) => frames.index_select(0, &rows.to_device(frames.device())),
            FrameStore::Tiled(frames) => {
                let whole = Tensor::empty([rows.size()[0], SIDE, SIDE], (Kind::Uint8, Device::Cpu));
                frames.read().expect("no writer panicked").upload(&numbers(rows), &whole);
                whole
            }
        }
    }
}

impl TiledFrames {
    /// Fills a tensor on any device with the frames in these rows, after the work already queued. They are put together
    /// straight where the device reads them.
    pub fn upload(&self, rows: &[impl Copy + Into<i64>], whole: &Tensor) {
        upload_with(whole, |room: &mut [u8]| {
            let room = room.as_chunks_mut::<PIXELS>().0;
            assert_eq!(room.len(), rows.len());
            room.iter_mut().zip(rows).for_each(|(frame, &row)| self.read(row.into() as usize, frame));
        });
    }
}

/// The rows that a tensor on the host lists.
pub(crate) fn numbers(rows: &Tensor) -> Vec<i64> {
    let mut numbers = vec![0; rows.numel()];
    rows.copy_data(&mut numbers, rows.numel());
    numbers
}

impl FrameBatch {
    /// `store` is `[N, 84, 84]`, bytes.
    pub fn new(store: Tensor, rows: Tensor) -> FrameBatch {
        FrameBatch { store: FrameStore::Whole(store), rows }
    }

    /// Another handle on the same frames and rows.
    pub fn shallow_clone(&self) -> FrameBatch {
        self.first(None)
    }

    /// The first `samples`, or all.
    pub fn first(&self, samples: Option<i64>) -> FrameBatch {
        let rows = samples.map_or_else(|| self.rows.shallow_clone(), |samples| self.rows.narrow(0, 0, samples));
        FrameBatch { store: self.store.shallow_clone(), rows }
    }

    /// Each sample's `count` frames from its `first` on: `[B, count, 84, 84]`, bytes.
    pub fn select(&self, first: i64, count: i64) -> Tensor {
        self.store.select(&self.rows.narrow(1, first, count).flatten(0, 1)).view([-1, count, SIDE, SIDE])
    }

    /// The same frames, which are read in place unless they are tiled.
    pub(crate) fn whole(&self, first: i64, count: i64) -> WholeFrames {
        let (samples, each) = self.rows.size2().expect("the rows are a matrix");
        assert!(first >= 0 && first + count <= each);
        let FrameStore::Whole(store) = &self.store else {
            let rows = Tensor::arange(samples * count, tch::kind::INT64_CPU).view([-1, count]);
            return WholeFrames { store: self.select(first, count).flatten(0, 1), rows, first: 0 };
        };
        assert!(matches!(store.size()[..], [stored, SIDE, SIDE] if stored > 0));
        WholeFrames { store: store.shallow_clone(), rows: self.rows.shallow_clone(), first }
    }
}
