//! A map of the rooms that runs have reached, and in Montezuma's Revenge of where the player has been in each.

use std::collections::BTreeMap;

use maud::{Markup, html};
use srex_media::HeatMap;
use srex_media::pyramid::{self, ROOMS, ROWS, pixel, place};
use srex_plot::{brief, wrap};

use crate::logs::{RoomLog, SCREEN_HEIGHT, SCREEN_WIDTH};

const HEIGHT: usize = ROWS.end - ROWS.start;
const MARGIN: usize = 12;
const GAP: usize = 6;
/// Two rooms side by side.
const NARROW_WIDTH: usize = 2 * SCREEN_WIDTH + GAP + 2 * MARGIN;
const WIDE_WIDTH: usize = 9 * (SCREEN_WIDTH + GAP) - GAP + 2 * MARGIN;
const PAGE: &str = "#14161c";
const CARD: &str = "#20242e";
const INK: &str = "#eceef3";
const FAINT: &str = "#a3abbb";

/// A room that was reached.
struct RoomCard {
    /// Its screen with the heat map over it.
    picture: Markup,
    caption: Vec<String>,
}

struct RoomMap<'a> {
    title: &'a str,
    cards: BTreeMap<u64, RoomCard>,
    /// The height of a room's picture.
    height: usize,
    /// The top of the colour scale, which all rooms share.
    most: u64,
}

/// An agent's rooms as SVG, for a wide page and for a phone. `runs` is how many runs they are of.
pub fn draw(game: &str, agent: &str, rooms: &BTreeMap<u64, RoomLog>, runs: usize) -> Option<[String; 2]> {
    // The rooms of any other game stand in the order of their numbers.
    let is_pyramid = game == pyramid::GAME;
    let (subject, rows) = if is_pyramid { ("Positions", ROWS) } else { ("Rooms", 0..SCREEN_HEIGHT) };
    let heat = |room: &RoomLog| {
        let visits = room.visits.iter().map(|(&(x, y), &count)| (pixel(x, y), count));
        is_pyramid.then(|| HeatMap::new(SCREEN_WIDTH, HEIGHT, visits.map(|((x, y), count)| (x, y, count))))
    };
    // The pyramid is the first level.
    let rooms = rooms.iter().filter(|(number, _)| !is_pyramid || **number < ROOMS);
    let rooms = Vec::from_iter(rooms.map(|(&number, room)| (number, room, heat(room))));
    let (most, height) = (rooms.iter().map(|(.., heat)| heat.as_ref().map_or(0, HeatMap::most)).max()?, rows.len());
    let card = |(number, room, heat): (u64, &RoomLog, Option<HeatMap>)| {
        let picture = html! {
            rect width=(SCREEN_WIDTH) height=(height) fill="#000" {}
            @if let Some(screen) = room.screen.as_ref().map(|screen| screen.rows(rows.clone())) {
                image width=(SCREEN_WIDTH) height=(height) opacity=[is_pyramid.then_some(0.55)] href=(screen.data_uri()) {}
            }
            @if let Some(heat) = heat { image width=(SCREEN_WIDTH) height=(height) href=(heat.layer(most).data_uri()) {} }
        };
        let first = room.first_reached.map(|frames| format!("from frame {}", brief(frames.0 as f64, 3)));
        let caption = first.into_iter().chain((runs > 1).then(|| format!("{} of {runs} runs", room.runs))).collect();
        (number, RoomCard { picture, caption })
    };
    let map =
        RoomMap { title: &format!("{subject}: {agent}"), cards: rooms.into_iter().map(card).collect(), height, most };
    Some(if is_pyramid { [map.wide(), map.narrow()] } else { [map.grid(9, 17), map.grid(2, 13)] })
}

impl RoomMap<'_> {
    /// Only the rooms that were reached, this many to a row.
    fn grid(&self, columns: usize, font: usize) -> String {
        let columns = columns.min(self.cards.len().max(2));
        let width = columns * (SCREEN_WIDTH + GAP) - GAP + 2 * MARGIN;
        let (height, body) = self.cards_in_rows(columns, font);
        self.document(width, height, font, body)
    }

    /// The cards of the rooms that were reached, and their height together.
    fn cards_in_rows(&self, columns: usize, font: usize) -> (usize, Markup) {
        let step = self.card_height(font) + GAP;
        let cards = html! {
            @for (index, &room) in self.cards.keys().enumerate() {
                (moved(index % columns * (SCREEN_WIDTH + GAP), index / columns * step, self.card(room, font)))
            }
        };
        (self.cards.len().div_ceil(columns) * step - GAP, cards)
    }

    /// The pyramid, with each room in its place.
    fn wide(&self) -> String {
        let (font, step) = (17, self.card_height(17) + GAP);
        let body = html! {
            @for room in 0..ROOMS {
                @let (column, row) = place(room);
                (moved(column * (SCREEN_WIDTH + GAP), row * step, self.card(room, font)))
            }
            (self.colour_bar(font, 420))
        };
        self.document(WIDE_WIDTH, 4 * step - GAP, font, body)
    }

    /// A small pyramid of room numbers, and below it the rooms that were reached.
    fn narrow(&self) -> String {
        let (font, side) = (13, (NARROW_WIDTH - 2 * MARGIN) / 9);
        let (height, cards) = self.cards_in_rows(2, font);
        let (bar, first) = (4 * side + GAP, 4 * side + 6 * font);
        let body = html! {
            @for room in 0..ROOMS {
                @let ((column, row), is_reached) = (place(room), self.cards.contains_key(&room));
                (moved(column * side, row * side, html! {
                    rect width=(side - 2) height=(side - 2) rx="3" fill=(if is_reached { INK } else { CARD }) {}
                    text x=(side / 2 - 1) y=(side / 2 + 4) text-anchor="middle"
                        fill=(if is_reached { PAGE } else { FAINT }) { (room) }
                }))
            }
            (moved(0, bar, self.colour_bar(font, NARROW_WIDTH - 2 * MARGIN)))
            (moved(0, first, cards))
        };
        self.document(NARROW_WIDTH, first + height, font, body)
    }

    fn card_height(&self, font: usize) -> usize {
        let lines = 1 + self.cards.values().map(|card| card.caption.len()).max().unwrap_or(0);
        self.height + lines * (font + 4) + 8
    }

    fn card(&self, room: u64, font: usize) -> Markup {
        let baseline = |line: usize| self.height + (line + 1) * (font + 4);
        html! {
            rect width=(SCREEN_WIDTH) height=(self.card_height(font)) rx="4" fill=(CARD) {}
            @if let Some(RoomCard { picture, caption }) = self.cards.get(&room) {
                g style="image-rendering:pixelated" { (picture) }
                text x="6" y=(baseline(0)) font-weight="bold" { "Room " (room) }
                @for (index, line) in caption.iter().enumerate() { text x="6" y=(baseline(index + 1)) { (line) } }
            } @else {
                text x="6" y=(baseline(0)) fill=(FAINT) { "Room " (room) }
            }
        }
    }

    /// The scale, with a tick at both ends and at powers of ten that have room between them.
    fn colour_bar(&self, font: usize, width: usize) -> Markup {
        let across = |count: u64| ((count as f64).ln() / (self.most as f64).ln() * width as f64).round() as usize;
        let mut ticks = vec![1];
        for power in (1..=self.most.ilog10()).map(|exponent| 10u64.pow(exponent)) {
            if across(power) >= across(ticks[ticks.len() - 1]) + 3 * font && across(power) + 5 * font <= width {
                ticks.push(power);
            }
        }
        html! {
            text y=(font) fill=(FAINT) { "Steps within a pixel of each point" }
            image y=(font + 8) width=(width) height=(font) preserveAspectRatio="none"
                href=(HeatMap::colour_bar().data_uri()) {}
            @for count in ticks.into_iter().chain([self.most]) {
                @let anchor = if count == 1 { "start" } else if count == self.most { "end" } else { "middle" };
                path d={"M" (across(count)) " " (2 * font + 8) "v4"} stroke=(FAINT) {}
                text x=(across(count)) y=(3 * font + 12) text-anchor=(anchor) { (brief(count as f64, 3)) }
            }
        }
    }

    /// A whole SVG document, with the title above a body of this height.
    fn document(&self, width: usize, height: usize, font: usize, body: Markup) -> String {
        // Lines are measured at a font size of 12, and bold letters are a tenth wider.
        let lines = wrap(self.title, (width - 2 * MARGIN) as f64 * 12.0 / (1.1 * font as f64));
        let top = 2 * MARGIN + lines.len() * (font + 4);
        let height = top + height + MARGIN;
        let svg = html! {
            svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) viewBox={"0 0 " (width) " " (height)}
                role="img" aria-label=(self.title) font-family="sans-serif" font-size=(font) fill=(INK) {
                rect width="100%" height="100%" rx="6" fill=(PAGE) {}
                @for (index, line) in lines.iter().enumerate() {
                    text x=(MARGIN) y=(MARGIN + font + index * (font + 4)) font-weight="bold" { (line) }
                }
                (moved(MARGIN, top, body))
            }
        };
        svg.into_string()
    }
}

fn moved(x: usize, y: usize, content: Markup) -> Markup {
    html! { g transform={"translate(" (x) " " (y) ")"} { (content) } }
}
