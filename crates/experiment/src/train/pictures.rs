//! The pictures of play in TensorBoard: a clip of one emulator, and a map of the player's visits.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use srex_actor::RunStats;
use srex_atari::Screen;
use srex_config::Config;
use srex_media::{HeatMap, Picture, gif_bytes, pyramid};
use srex_runs::TensorBoardWriter;

/// The map has the most visited rooms, up to so many. Outside the pyramid they stand in rows.
const MOST_ROOMS: usize = 24;
const ROOMS_IN_A_ROW: usize = 6;

/// Logs both, for a `clip` of at least one screen.
pub fn log_play(tensorboard: &mut TensorBoardWriter, config: &Config, stats: &RunStats, clip: &[Screen]) -> Result<()> {
    let (last, rate) = (&clip[clip.len() - 1], Screen::steps_per_second(config.env.frame_skip));
    let gif = gif_bytes(last.width, last.height, rate, &Vec::from_iter(clip.iter().map(|screen| &screen.pixels[..])))?;
    tensorboard.image("play/clip", stats.frames.0, [last.width, last.height, 3], &gif)?;
    let Some(map) = map_of_visits(config.game == pyramid::GAME, stats, last) else { return Ok(()) };
    tensorboard.image("play/visits", stats.frames.0, map.shape(), &map.png())
}

/// `latest` stands for the one room of a game that has none. `None` if the player has not been seen.
fn map_of_visits(is_pyramid: bool, stats: &RunStats, latest: &Screen) -> Option<Picture> {
    let (counts, rows) =
        if is_pyramid { (&stats.visits, pyramid::ROWS) } else { (&stats.footage.pixels, 0..latest.height) };
    let mut visits = BTreeMap::<u8, Vec<_>>::new();
    for ([room, x, y], count) in counts.iter() {
        let (x, y) = if is_pyramid { pyramid::pixel(x.into(), y.into()) } else { (x.into(), y.into()) };
        visits.entry(room).or_default().push((x, y, count));
    }
    let screens = BTreeMap::from_iter(stats.rooms().map(|room| (room.number, room.screen)));
    let with_screen = |(room, visits)| Some((room, screens.get(&room).map_or(Some(latest), |it| *it)?, visits));
    let mut rooms: Vec<(u8, &Screen, Vec<_>)> = visits.into_iter().filter_map(with_screen).collect();
    rooms.sort_by_cached_key(|(.., visits)| Reverse(visits.iter().map(|visit| visit.2).sum::<u64>()));
    rooms.truncate(MOST_ROOMS);
    rooms.sort_by_key(|&(room, ..)| room);

    let heat = Vec::from_iter(rooms.iter().map(|(.., visits)| HeatMap::new(latest.width, rows.len(), visits.clone())));
    let most = heat.iter().map(HeatMap::most).max()?;
    let in_rows = || (0..rooms.len()).map(|index| (index % ROOMS_IN_A_ROW, index / ROOMS_IN_A_ROW)).collect();
    let layout = pyramid::layout(rooms.iter().map(|it| it.0.into())).filter(|_| is_pyramid).unwrap_or_else(in_rows);
    let pictures = rooms.iter().zip(&heat).map(|((_, screen, _), heat)| {
        heat.over(&Picture::rgb(screen.width, screen.height, &screen.pixels[..]).rows(rows.clone()), most)
    });
    Some(Picture::grid(&Vec::from_iter(layout.into_iter().zip(pictures))))
}
