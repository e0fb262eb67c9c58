//! The frames of a batch, as rows of a larger store.

use srex_spaces::shape::SIDE;
use tch::Tensor;

/// A few frames for each sample of a batch, picked out of a store.
pub struct FrameBatch {
    /// `[N, 84, 84]`, bytes.
    pub store: Tensor,
    /// `[B, K]`: for each sample, K rows of the store.
    pub rows: Tensor,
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

impl FrameBatch {
    /// Another handle on the same tensors.
    pub fn shallow_clone(&self) -> FrameBatch {
        FrameBatch { store: self.store.shallow_clone(), rows: self.rows.shallow_clone() }
    }

    /// The first `samples`, or all.
    pub fn first(&self, samples: Option<i64>) -> FrameBatch {
        let rows = samples.map_or_else(|| self.rows.shallow_clone(), |samples| self.rows.narrow(0, 0, samples));
        FrameBatch { store: self.store.shallow_clone(), rows }
    }

    /// Each sample's `count` frames from its `first` on: `[B, count, 84, 84]`, bytes.
    pub fn select(&self, first: i64, count: i64) -> Tensor {
        self.store.index_select(0, &self.rows.narrow(1, first, count).flatten(0, 1)).view([-1, count, SIDE, SIDE])
    }

    /// N, B and K, for a kernel that reads up to each sample's frame `last`.
    pub(crate) fn sizes(&self, last: i64) -> (i64, i64, i64) {
        let (store, rows) = (self.store.size(), self.rows.size());
        assert!(store[0] > 0 && store[1..] == [SIDE, SIDE] && rows.len() == 2 && (0..rows[1]).contains(&last));
        (store[0], rows[0], rows[1])
    }
}
