//! The maps that can be laid over the screens of the places: each is one quantity, on one scale for all places.

use std::collections::BTreeMap;

use srex_atari::WIDTH;
use srex_media::{HeatMap, Picture, squares};
use srex_plot::brief;

use crate::inspection::{Decision, Inspection, Step};
use crate::places::Pixel;
use crate::spots::{DEATH_REACH, spots};
use crate::summary::{counted, percent};

/// The side, in pixels, of the squares over which a mean is taken.
const SQUARE: usize = 4;
/// This share of the squares lies beyond each end of the scale, so that a few outliers do not take all its colours.
const OUTLIERS: f64 = 0.02;
/// The columns and the rows within which rewards share a mark, whose label is wide.
const REWARD_REACH: [u8; 2] = [48, 24];
/// A place has no more marks than this in a layer.
const MOST_MARKS: usize = 12;

pub struct Layer {
    pub name: &'static str,
    pub explanation: &'static str,
    /// What the two ends of the colour bar stand for.
    pub scale: Option<[String; 2]>,
    pub overlays: BTreeMap<u8, Overlay>,
}

/// What a layer shows of one place.
#[derive(Default)]
pub struct Overlay {
    pub picture: Option<Picture>,
    pub marks: Vec<Mark>,
    pub caption: String,
}

pub struct Mark {
    pub pixel: Pixel,
    pub label: String,
    pub kind: MarkKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MarkKind {
    Deaths,
    Gain,
    Loss,
}

/// The layers of which the agent has the quantity.
pub fn layers(inspection: &Inspection) -> Vec<Layer> {
    let all = "Colour is the steps at each pixel. A red circle counts the lives lost around it.";
    let late = "The same, but only for the steps after each episode's last reward: this is where it stalls.";
    let bonus = "The mean bonus of a step, before β. The agent is drawn to where it is high.";
    let value = "The mean of the highest action value: the return that the agent expects, with the bonus in it.";
    let norm = "The mean norm of the successor representation. It is low where a state is new to the agent.";
    let layers = [
        Some(visits(inspection, "Visits and deaths", all, |_| true)),
        Some(visits(inspection, "After the last reward", late, |step| step.is_after_last_reward)),
        Some(rewards(inspection)),
        means(inspection, "Bonus", bonus, |decision| decision.bonus),
        means(inspection, "Value", value, |decision| Some(decision.value)),
        means(inspection, "‖ψ‖", norm, |decision| decision.psi_norm),
    ];
    layers.into_iter().flatten().collect()
}

fn by_place<'a>(inspection: &'a Inspection, keep: impl Fn(&Step) -> bool) -> BTreeMap<u8, Vec<&'a Step>> {
    let mut places = BTreeMap::<u8, Vec<&Step>>::new();
    let kept = inspection.steps().filter(|(_, step)| keep(step));
    kept.for_each(|(_, step)| places.entry(step.at.place).or_default().push(step));
    places
}

/// Marks the spots of some steps, each with what `label` makes of its steps.
fn mark(
    overlays: &mut BTreeMap<u8, Overlay>,
    inspection: &Inspection,
    kind: MarkKind,
    keep: impl Fn(&Step) -> bool,
    label: impl Fn(&[&Step]) -> String,
) {
    let reach = if kind == MarkKind::Deaths { DEATH_REACH } else { REWARD_REACH };
    for spot in spots(inspection.steps().filter(|(_, step)| keep(step)).map(|(id, step)| (id, step.at)), reach) {
        let steps = Vec::from_iter(spot.steps.iter().map(|&(episode, step)| &inspection.episodes[episode].steps[step]));
        let marks = &mut overlays.entry(spot.at.place).or_default().marks;
        let pixel = spot.at.pixel.filter(|_| marks.iter().filter(|it| it.kind == kind).count() < MOST_MARKS);
        marks.extend(pixel.map(|pixel| Mark { pixel, label: label(&steps), kind }));
    }
}

fn visits(inspection: &Inspection, name: &'static str, explanation: &'static str, keep: fn(&Step) -> bool) -> Layer {
    let (places, height) = (by_place(inspection, keep), inspection.places.rows.len());
    let heat = |steps: &Vec<&Step>| {
        HeatMap::new(WIDTH, height, steps.iter().filter_map(|step| step.at.pixel).map(|[x, y]| (x.into(), y.into(), 1)))
    };
    let maps = Vec::from_iter(places.values().map(heat));
    let (most, total) = (maps.iter().map(HeatMap::most).max(), places.values().map(Vec::len).sum());
    let overlay = |((&place, steps), map): ((&u8, &Vec<&Step>), HeatMap)| {
        let deaths = Some(steps.iter().filter(|step| step.loses_life).count()).filter(|&deaths| deaths > 0);
        let deaths = deaths.map(|deaths| format!(", {} lost", counted(deaths, "life"))).unwrap_or_default();
        let caption = format!("{} of the steps{deaths}", percent(steps.len(), total));
        (place, Overlay { picture: most.map(|most| map.layer(most)), caption, marks: Vec::new() })
    };
    let mut overlays = places.iter().zip(maps).map(overlay).collect();
    mark(&mut overlays, inspection, MarkKind::Deaths, |it| keep(it) && it.loses_life, |steps| steps.len().to_string());
    let scale = most.map(|most| ["1 step".to_owned(), format!("{}, on a logarithmic scale", brief(most as f64, 3))]);
    Layer { name, explanation, scale, overlays }
}

fn rewards(inspection: &Inspection) -> Layer {
    let points = |steps: &[&Step]| steps.iter().map(|step| f64::from(step.outcome.reward)).sum::<f64>();
    let overlay = |(place, steps): (u8, Vec<&Step>)| {
        let caption = format!("{:.1} per episode", points(&steps) / inspection.episodes.len() as f64);
        (place, Overlay { caption, ..Overlay::default() })
    };
    let mut overlays = by_place(inspection, |step| step.outcome.reward != 0).into_iter().map(overlay).collect();
    let label = |steps: &[&Step]| format!("{:+.0} ×{}", points(steps) / steps.len() as f64, steps.len());
    mark(&mut overlays, inspection, MarkKind::Gain, |step| step.outcome.reward > 0, label);
    mark(&mut overlays, inspection, MarkKind::Loss, |step| step.outcome.reward < 0, label);
    let explanation = "Where the player is when it gains or loses points: how many on average, and how often.";
    Layer { name: "Rewards", explanation, scale: None, overlays }
}

/// `None` if no step has a finite value of the quantity.
fn means(
    inspection: &Inspection,
    name: &'static str,
    explanation: &'static str,
    quantity: fn(&Decision) -> Option<f32>,
) -> Option<Layer> {
    let of = |step: &Step| quantity(&step.decision).map(f64::from).filter(|value| value.is_finite());
    let mean = |steps: &[&Step]| srex_stats::mean(steps.iter().filter_map(|step| of(step)));
    let places = Some(by_place(inspection, |step| of(step).is_some())).filter(|places| !places.is_empty())?;
    let square = |step: &&Step| step.at.pixel.map(|pixel| pixel.map(|it| usize::from(it) / SQUARE * SQUARE));
    let by_square = |steps: &Vec<&Step>| {
        let mut steps = steps.clone();
        steps.sort_by_key(square);
        let together = steps.chunk_by(|one, other| square(one) == square(other));
        Vec::from_iter(together.filter_map(|steps| Some((square(&steps[0])?, mean(steps)))))
    };
    let maps = Vec::from_iter(places.values().map(by_square));
    let mut sorted = Vec::from_iter(maps.iter().flatten().map(|&(_, mean)| mean));
    sorted.sort_by(f64::total_cmp);
    let beyond = (OUTLIERS * sorted.len() as f64) as usize;
    let ends = sorted.get(beyond).map(|&low| [low, sorted[sorted.len() - 1 - beyond]]);
    let overlay = |((&place, steps), map): ((&u8, &Vec<&Step>), Vec<_>)| {
        let picture = ends.map(|[low, high]| {
            let share = |mean: f64| ((mean - low) / (high - low).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
            squares(
                WIDTH,
                inspection.places.rows.len(),
                SQUARE,
                map.iter().map(|&([x, y], it): &([usize; 2], f64)| (x, y, share(it))),
            )
        });
        (place, Overlay { picture, caption: format!("mean {}", brief(mean(steps), 3)), marks: Vec::new() })
    };
    let scale = ends.map(|[low, high]| [format!("{} or less", brief(low, 3)), format!("{} or more", brief(high, 3))]);
    Some(Layer { name, explanation, scale, overlays: places.iter().zip(maps).map(overlay).collect() })
}
