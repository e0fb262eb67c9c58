//! Frames on the host, kept exactly and in little memory.
//!
//! A frame is cut into square tiles, and a game shows the same few tiles again and again. So each distinct tile is kept
//! once, under a number, and a frame is a list of those numbers. A tile is dropped with the last frame that has it.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use srex_spaces::{Frame, PIXELS, SIDE};

use crate::heap::{prefer_huge_pages, prefetch};

/// The pixels along a tile's side. A tile is then a cell of the small encoder's first layer.
pub(crate) const TILE: usize = 6;
/// The tiles along a frame's side.
pub(crate) const ACROSS: usize = SIDE / TILE;
const TILES: usize = ACROSS * ACROSS;
/// The number of the black tile, which is never dropped.
const BLACK: u32 = 0;

pub(crate) type Tile = [[u8; TILE]; TILE];

#[repr(C)]
struct Entry {
    tile: Tile,
    /// How many places in the frames have it. That of the black tile means nothing.
    uses: u32,
}

/// Rows of frames, which are black until they are written.
pub struct TiledFrames {
    /// For each row, its tiles' numbers, line by line.
    numbers: Vec<u32>,
    entries: Vec<Entry>,
    /// The numbers of the tiles in use, by their pixels.
    index: HashTable<u32>,
    unused: Vec<u32>,
    /// The frame that was written last and its numbers, which the next one mostly shares.
    latest_frame: Box<Frame>,
    latest: [u32; TILES],
}

/// A frame as lines of tiles, each as its lines of pixels, cut at the tiles' edges.
fn strips(frame: &Frame) -> &[[[[u8; TILE]; ACROSS]; TILE]] {
    frame.as_chunks().0.as_chunks().0.as_chunks().0
}

fn hash(tile: &Tile) -> u64 {
    FixedState::default().hash_one(tile.as_flattened())
}

/// This is several times as fast as `==`, which calls a function for any length.
#[inline(always)]
fn are_equal(one: &Tile, other: &Tile) -> bool {
    let [one, other] =
        [one, other].map(|tile| tile.as_flattened().as_chunks().0.iter().copied().map(u32::from_ne_bytes));
    one.zip(other).fold(0, |differences, (one, other)| differences | one ^ other) == 0
}

impl TiledFrames {
    /// The memory to allow for a frame, with its share of the distinct tiles in the busiest game.
    pub const FRAME_BYTES: u64 = 2_500;

    pub fn new(rows: usize) -> TiledFrames {
        let (black, mut index) = (Entry { tile: Tile::default(), uses: 0 }, HashTable::new());
        index.insert_unique(hash(&black.tile), BLACK, |_| unreachable!("the index is empty"));
        let numbers = vec![BLACK; rows * TILES];
        prefer_huge_pages(&numbers);
        TiledFrames {
            numbers,
            entries: vec![black],
            index,
            unused: Vec::new(),
            latest_frame: Box::new([0; PIXELS]),
            latest: [BLACK; TILES],
        }
    }

    /// The numbers of a row's tiles. Two tiles have the same number exactly if they have the same pixels.
    pub(crate) fn numbers(&self, row: usize) -> &[u32; TILES] {
        &self.numbers.as_chunks().0[row]
    }

    /// Where tile 0 begins, and the bytes from one tile to the next.
    pub(crate) fn tiles(&self) -> (*const u8, usize) {
        (self.entries.as_ptr().cast(), size_of::<Entry>())
    }

    #[inline(always)]
    fn tile(&self, number: u32) -> &Tile {
        &self.entries[number as usize].tile
    }

    /// Starts to bring a tile into the cache. Most are not there, and many fetches at once take as long as one.
    #[inline(always)]
    pub(crate) fn fetch(&self, number: u32) {
        let entry = self.entries.as_ptr().wrapping_add(number as usize);
        prefetch(entry);
        prefetch(entry.wrapping_add(1).wrapping_byte_sub(1));
    }

    pub fn write(&mut self, row: usize, frame: &Frame) {
        self.numbers(row).iter().for_each(|&number| self.fetch(number));
        let changed = self.changed_tiles(frame);
        *self.latest_frame = *frame;
        // A lookup misses the cache in the index, and then in the tile. Each is fetched for all the lookups at once.
        let candidates = Vec::from_iter(changed.iter().filter_map(|&(_, hash, _)| self.index.iter_hash(hash).next()));
        candidates.iter().for_each(|&number| prefetch(number));
        candidates.into_iter().for_each(|&number| self.fetch(number));
        for (place, hash, tile) in &changed {
            self.latest[*place] = self.number_of(tile, *hash);
        }
        for &number in &self.latest {
            let uses = &mut self.entries[number as usize].uses;
            *uses = uses.saturating_add(1);
        }
        let before = std::mem::replace(&mut self.numbers.as_chunks_mut().0[row], self.latest);
        before.into_iter().filter(|&number| number != BLACK).for_each(|number| self.release(number));
    }

    /// The place, the hash and the pixels of each tile in which a frame differs from the latest.
    fn changed_tiles(&self, frame: &Frame) -> Vec<(usize, u64, Tile)> {
        let mut differences = [[0; SIDE]; ACROSS];
        for (differences, (strip, before)) in
            differences.iter_mut().zip(strips(frame).iter().zip(strips(&self.latest_frame)))
        {
            let of_line = |y: usize, x: usize| strip[y].as_flattened()[x] ^ before[y].as_flattened()[x];
            (0..SIDE).for_each(|x| differences[x] = (0..TILE).fold(0, |any, y| any | of_line(y, x)));
        }
        let (mut places, mut count) = ([0; TILES], 0);
        for (place, differences) in differences.as_flattened().as_chunks::<TILE>().0.iter().enumerate() {
            places[count] = place;
            count += usize::from(*differences != [0; TILE]);
        }
        let describe = |&place: &usize| {
            let tile = std::array::from_fn(|line| strips(frame)[place / ACROSS][line][place % ACROSS]);
            (place, 0, tile)
        };
        let mut changed = Vec::from_iter(places[..count].iter().map(describe));
        changed.iter_mut().for_each(|(_, its_hash, tile)| *its_hash = hash(tile));
        changed
    }

    pub fn read(&self, row: usize, frame: &mut Frame) {
        let strips = frame.as_chunks_mut::<TILE>().0.as_chunks_mut::<ACROSS>().0.as_chunks_mut::<TILE>().0;
        for (strip, numbers) in strips.iter_mut().zip(self.numbers(row).as_chunks::<ACROSS>().0) {
            for (x, &number) in numbers.iter().enumerate() {
                strip.iter_mut().zip(self.tile(number)).for_each(|(line, pixels)| line[x] = *pixels);
            }
        }
    }

    /// A tile's number, which is a new one unless some frame has that tile.
    fn number_of(&mut self, tile: &Tile, its_hash: u64) -> u32 {
        let TiledFrames { entries, index, unused, .. } = self;
        let tile_of = |number: &u32| &entries[*number as usize].tile;
        let place = index.entry(its_hash, |number| are_equal(tile_of(number), tile), |number| hash(tile_of(number)));
        let add = || {
            let entry = Entry { tile: *tile, uses: 0 };
            if let Some(number) = unused.pop() {
                entries[number as usize] = entry;
                return number;
            }
            entries.push(entry);
            u32::try_from(entries.len() - 1).expect("that many tiles do not fit in memory")
        };
        *place.or_insert_with(add).get()
    }

    fn release(&mut self, number: u32) {
        let Entry { tile, uses } = &mut self.entries[number as usize];
        // A tile with too many uses to count is kept for good.
        *uses -= u32::from(*uses != u32::MAX);
        if *uses == 0 {
            self.index.find_entry(hash(tile), |&found| found == number).expect("a tile in use is indexed").remove();
            self.unused.push(number);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn frames_come_back_exactly_and_only_the_tiles_in_use_are_kept() {
        let (mut tiled, mut whole) = (TiledFrames::new(8), [[0; PIXELS]; 8]);
        let mut frame = [0; PIXELS];
        for turn in 0..300usize {
            let random = |k: usize| FixedState::with_seed(1).hash_one((turn, k)) as usize;
            match random(0) % 8 {
                0 => frame.fill((random(1) % 3) as u8),
                1 => frame = std::array::from_fn(|pixel| random(pixel) as u8),
                _ => (1..20).for_each(|k| frame[random(k) % PIXELS] = (k % 3) as u8),
            }
            // The last row is never written.
            let row = random(PIXELS) % 7;
            tiled.write(row, &frame);
            whole[row] = frame;
            for (row, right) in whole.iter().enumerate() {
                let mut found = [9; PIXELS];
                tiled.read(row, &mut found);
                assert!(found == *right, "row {row} at turn {turn}");
            }
            let numbers = BTreeSet::from_iter(&tiled.numbers);
            let tiles = BTreeSet::from_iter(numbers.iter().map(|&&number| tiled.tile(number)));
            assert_eq!([tiles.len(), tiled.index.len(), tiled.entries.len() - tiled.unused.len()], [numbers.len(); 3]);
        }
        assert!(tiled.entries.len() <= 8 * TILES + 1);
    }
}
