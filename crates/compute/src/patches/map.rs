//! Which samples of a batch are equal at each place of a layer's input.

use super::kernels::{Column, GROUP, Kernels, ZEROS};

/// A square map with a row for each class of equal samples, at each place and in each group. Within a line, the places
/// that one tap of the next layer passes over are next to each other, and so are their rows.
pub struct Map {
    pub side: usize,
    /// The x of each place in a line.
    pub order: Vec<usize>,
    /// By line, place and group: each sample's class, and the row of class 0.
    pub classes: Vec<Column>,
    pub starts: Vec<u32>,
}

impl Map {
    pub fn new(side: usize, next_stride: usize, groups: usize) -> Map {
        let order = (0..next_stride).flat_map(|first| (first..side).step_by(next_stride)).collect();
        let mut starts = Vec::with_capacity(side * side * groups + 1);
        starts.push(0);
        Map { side, order, classes: Vec::with_capacity(side * side * groups), starts }
    }

    /// Adds the next place and group, from the columns that tell its samples apart. Returns a sample of each class.
    pub fn push(
        &mut self,
        kernels: &Kernels,
        columns: &[Column],
        chosen: &[u32],
        samples: usize,
    ) -> impl Iterator<Item = usize> {
        assert!((1..=GROUP).contains(&samples) && chosen.iter().fold(0, |most, &k| k.max(most)) < columns.len() as u32);
        self.classes.push(ZEROS);
        let (classes, mut firsts) = (self.classes.last_mut().expect("one was just added"), [0; GROUP]);
        // SAFETY: each chosen column exists.
        let count = unsafe {
            (kernels.group_equal)(columns.as_ptr(), chosen.as_ptr(), chosen.len(), samples, classes, &mut firsts)
        };
        self.starts.push(self.starts[self.starts.len() - 1] + count as u32);
        firsts.into_iter().take(count).map(|sample| usize::from(sample) % GROUP)
    }

    pub fn row(&self, index: u32, sample: usize) -> u32 {
        self.starts[index as usize] + u32::from(self.classes[index as usize].0[sample])
    }

    pub fn lines(&self) -> Vec<u32> {
        self.starts.iter().copied().step_by(self.classes.len() / self.side).collect()
    }
}
