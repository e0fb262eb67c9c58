//! How often each cell of each scene has been visited.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::scenes::{SceneId, View};
use crate::tiles::TILES;

#[derive(Default, Serialize, Deserialize)]
pub struct Visits {
    /// For each scene, a count for each tile and then one for the scene itself. Any other cells come after that.
    counts: BTreeMap<SceneId, Vec<u32>>,
    /// Scenes before this one have been forgotten.
    oldest: SceneId,
}

impl Visits {
    /// The count of the view's rarest cell, or of its scene if it has no cells.
    pub fn of(&self, view: &View) -> u32 {
        let Some(counts) = self.counts.get(&view.scene) else {
            return if view.scene < self.oldest { u32::MAX } else { 0 };
        };
        view.cells.iter().map(|&cell| counts.get(usize::from(cell)).copied().unwrap_or(0)).fold(counts[TILES], u32::min)
    }

    /// Counts a visit to a scene and to some distinct cells of it, and returns how many of these were new.
    pub fn add(&mut self, View { scene, cells }: &View) -> u64 {
        if *scene < self.oldest {
            return 0;
        }
        let counts = self.counts.entry(*scene).or_default();
        counts.resize(cells.iter().map(|&cell| usize::from(cell) + 1).fold(counts.len().max(TILES + 1), usize::max), 0);
        let count = |cell: usize| {
            counts[cell] = counts[cell].saturating_add(1);
            u64::from(counts[cell] == 1)
        };
        cells.iter().map(|&cell| usize::from(cell)).chain([TILES]).map(count).sum()
    }

    pub fn of_scene(&self, scene: SceneId) -> u32 {
        self.of(&View { scene, cells: Vec::new() })
    }

    pub fn forget_before(&mut self, oldest: SceneId) {
        (self.counts, self.oldest) = (self.counts.split_off(&oldest), oldest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_view_is_as_rare_as_its_rarest_cell() {
        let (mut visits, view) = (Visits::default(), |scene, cells: &[u16]| View { scene, cells: cells.to_vec() });
        assert_eq!([view(3, &[1, 2]), view(3, &[2]), view(3, &[2, 7])].map(|it| visits.add(&it)), [3, 0, 1]);
        let views = [view(3, &[2]), view(3, &[1, 2]), view(3, &[2, 9]), view(3, &[]), view(4, &[2])];
        assert_eq!(views.each_ref().map(|it| visits.of(it)), [3, 1, 0, 3, 0]);
        visits.forget_before(4);
        assert_eq!([&views[0], &views[4]].map(|it| visits.of(it)), [u32::MAX, 0]);
    }
}
