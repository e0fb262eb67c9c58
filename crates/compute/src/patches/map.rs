//! Which samples of a batch are equal at each place of a layer's input.

use super::kernels::{Column, Kernels, ZEROS, filled_up};
use super::sizes::GROUP;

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

/// Some of a group's samples.
pub struct Samples {
    numbers: [u8; GROUP],
    count: usize,
}

impl Samples {
    pub fn first(count: usize) -> Samples {
        Samples { numbers: std::array::from_fn(|sample| sample as u8), count }
    }

    pub fn numbers(&self) -> &[u8] {
        &self.numbers[..self.count]
    }
}

impl Map {
    pub fn new(side: usize, next_stride: usize, groups: usize) -> Map {
        let order = (0..next_stride).flat_map(|first| (first..side).step_by(next_stride)).collect();
        let mut starts = Vec::with_capacity(side * side * groups + 1);
        starts.push(0);
        Map { side, order, classes: Vec::with_capacity(side * side * groups), starts }
    }

    /// Adds the next place and group, from the columns that tell its samples apart. Returns a sample of each class.
    pub fn push(&mut self, kernels: &Kernels, columns: &[Column], chosen: &[u32], samples: usize) -> Samples {
        assert!((1..=GROUP).contains(&samples) && chosen.iter().fold(0, |most, &k| k.max(most)) < columns.len() as u32);
        self.classes.push(ZEROS);
        let (classes, mut numbers) = (self.classes.last_mut().expect("one was just added"), [0; GROUP]);
        let (columns, samples) = (columns.as_ptr(), filled_up(samples));
        // SAFETY: each chosen column exists.
        let count =
            unsafe { (kernels.group_equal)(columns, chosen.as_ptr(), chosen.len(), samples, classes, &mut numbers) };
        self.starts.push(self.starts[self.starts.len() - 1] + count as u32);
        Samples { numbers, count }
    }

    /// For each sample, adds to `rows` its row at each of these places and groups.
    pub fn list_rows(&self, places: &[u32], samples: &[u8], rows: &mut Vec<u32>) {
        let of_place = |place: u32| (self.starts[place as usize], &self.classes[place as usize].0);
        let row =
            |(start, classes): (u32, &[u16; GROUP]), sample: u8| start + u32::from(classes[sample as usize % GROUP]);
        // The commonest window is unrolled.
        if let Ok(&places) = <&[u32; 4]>::try_from(places) {
            let places = places.map(of_place);
            return rows.extend(samples.iter().flat_map(|&sample| places.map(|place| row(place, sample))));
        }
        let listed = rows.len();
        rows.resize(listed + places.len() * samples.len(), 0);
        for (k, place) in places.iter().copied().map(of_place).enumerate() {
            let of_samples = rows[listed..].chunks_exact_mut(places.len());
            of_samples.zip(samples).for_each(|(rows, &sample)| rows[k] = row(place, sample));
        }
    }

    pub fn lines(&self) -> Vec<u32> {
        self.starts.iter().copied().step_by(self.classes.len() / self.side).collect()
    }
}
