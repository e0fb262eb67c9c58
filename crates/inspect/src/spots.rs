//! Grouping steps that happened at about the same pixel of one place.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::inspection::StepId;
use crate::places::Location;

/// The columns and the rows by which a death may lie from the middle of its spot.
pub const DEATH_REACH: [u8; 2] = [12, 12];

pub struct Spot {
    pub at: Location,
    /// The first was at that very location.
    pub steps: Vec<StepId>,
}

fn are_near(one: &Location, other: &Location, reach: [u8; 2]) -> bool {
    let mut axes = one.pixel.iter().flatten().zip(other.pixel.iter().flatten()).zip(reach);
    (one.place, one.pixel.is_some()) == (other.place, other.pixel.is_some())
        && axes.all(|((one, other), most)| one.abs_diff(*other) <= most)
}

/// Each step is in one spot, and those with the most come first. The most crowded location takes its neighbours first.
pub fn spots(steps: impl Iterator<Item = (StepId, Location)>, reach: [u8; 2]) -> Vec<Spot> {
    let mut left = BTreeMap::<Location, Vec<StepId>>::new();
    steps.for_each(|(step, at)| left.entry(at).or_default().push(step));
    let crowd = |at: &Location| left.iter().filter(|it| are_near(at, it.0, reach)).map(|it| it.1.len()).sum::<usize>();
    let mut middles = Vec::from_iter(left.keys().copied());
    middles.sort_by_cached_key(|at| Reverse((crowd(at), left[at].len())));
    let mut spots = Vec::new();
    for at in middles {
        let Some(mut steps) = left.remove(&at) else { continue };
        steps.extend(left.extract_if(.., |other, _| are_near(&at, other, reach)).flat_map(|(_, steps)| steps));
        spots.push(Spot { at, steps });
    }
    spots.sort_by_key(|spot| Reverse(spot.steps.len()));
    spots
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_crowded_location_takes_its_neighbours_in_the_same_place() {
        // 22 is near both 10 and 34, which are not near each other. 35 is too far from it.
        let all = [(1, [10, 0]), (1, [10, 0]), (1, [22, 12]), (1, [34, 0]), (1, [35, 0]), (2, [22, 12]), (1, [22, 25])];
        let steps = all.iter().enumerate().map(|(n, &(place, pixel))| ((0, n), Location { place, pixel: Some(pixel) }));
        let steps = steps.chain([((0, 7), Location { place: 1, pixel: None })]);
        let found = Vec::from_iter(
            spots(steps, DEATH_REACH).iter().map(|spot| Vec::from_iter(spot.steps.iter().map(|it| it.1))),
        );
        assert_eq!(found, [vec![2, 0, 1, 3], vec![4], vec![7], vec![6], vec![5]]);
    }
}
