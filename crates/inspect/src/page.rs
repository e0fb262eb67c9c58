//! The page. It needs no other file, no network and no script: radio buttons choose the layer that the maps show.

use anyhow::Result;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use srex_atari::{Screen, WIDTH};
use srex_media::{HeatMap, Picture, data_uri, gif_bytes, pyramid};
use srex_plot::html_page;

use crate::findings::{DeathSpot, Findings, Route};
use crate::inspection::Inspection;
use crate::layers::{Layer, Mark, MarkKind, layers};
use crate::places::{Pixel, PlaceKind, Places};
use crate::summary::{counted, spot_name, summary};

const CLIPS: usize = 6;
/// The seconds that a clip shows before a life is lost, and after it.
const CLIP_SECONDS: [f64; 2] = [4.0, 0.5];
/// A table lists so many rows, and counts the episodes of the rest.
const ROWS: usize = 8;
/// The console's pixels are this much wider than high.
const PIXEL_ASPECT: f64 = 1.5;

/// `conditions` says how the episodes were played, and each of `notes` is a further line. All are shown as text.
pub fn page(
    inspection: &Inspection,
    findings: &Findings,
    title: &str,
    conditions: &str,
    notes: &[String],
) -> Result<String> {
    let (layers, places) = (layers(inspection), &inspection.places);
    let clips: Vec<Markup> =
        findings.deaths.iter().take(CLIPS).map(|spot| clip(inspection, findings, spot)).collect::<Result<_>>()?;
    let style = html! {
        (PreEscaped(include_str!("page.css")))
        ".screen { aspect-ratio: " (PIXEL_ASPECT * WIDTH as f64) " / " (places.rows.len()) "; }"
        @for n in 0..layers.len() { "body:has(#layer-" (n) ":checked) .layer-" (n) " { display: block; }" }
    };
    let body = html! {
        h1 { (title) }
        p.faint { (conditions) }
        ul.summary { @for line in summary(findings) { li { (line) } } }
        @for note in notes { p.faint { (note) } }
        (maps(places, findings, &layers))
        @if !clips.is_empty() {
            h2 { "The commonest deaths" }
            div.cards { @for clip in clips { (clip) } }
        }
        div.tables { (routes(findings)) (endings(findings)) }
    };
    Ok(html! { (DOCTYPE) (html_page(title, style, body)) }.into_string())
}

fn picture(screen: &Screen, places: &Places) -> Picture {
    Picture::rgb(screen.width, screen.height, &screen.pixels[..]).rows(places.rows.clone())
}

/// The style that puts something at a pixel of a screen.
fn position([x, y]: Pixel, places: &Places) -> String {
    let share = |at: u8, length: usize| 100.0 * f64::from(at) / length as f64;
    format!("--x: {:.1}%; --y: {:.1}%", share(x, WIDTH), share(y, places.rows.len()))
}

fn maps(places: &Places, findings: &Findings, layers: &[Layer]) -> Markup {
    let noun = findings.place_kind.noun();
    let layout = pyramid::layout(places.screens().map(|(place, _)| place.into())).filter(|_| places.is_pyramid);
    let columns = layout.iter().flatten().map(|(column, _)| column + 1).max();
    let mark = |Mark { pixel, label, kind }: &Mark| {
        html! { b.mark.deaths[*kind == MarkKind::Deaths].loss[*kind == MarkKind::Loss] style=(position(*pixel, places)) { (label) } }
    };
    html! {
        section {
            nav {
                @for (n, layer) in layers.iter().enumerate() {
                    label { input type="radio" name="layer" id={"layer-" (n)} checked[n == 0]; (layer.name) }
                }
            }
            @for (n, layer) in layers.iter().enumerate() {
                div class={"legend layer layer-" (n)} {
                    p { (layer.explanation) }
                    @if let Some([low, high]) = layer.scale.as_ref().filter(|_| places.has_player()) {
                        p.scale { (low) img alt="Colour scale" src=(HeatMap::colour_bar().data_uri()); (high) }
                    }
                }
            }
            div.cards.maps.pyramid[layout.is_some()] style=[columns.map(|columns| format!("--columns: {columns}"))] {
                @for (index, (place, screen)) in places.screens().enumerate() {
                    @let cell = layout.as_ref().map(|layout| layout[index]);
                    @let overlays = || layers.iter().enumerate().filter_map(|(n, it)| Some((n, it.overlays.get(&place)?)));
                    @let episodes = findings.places.iter().find(|it| it.place == place).map_or(0, |it| it.episodes);
                    figure style=[cell.map(|(column, row)| format!("--column: {}; --row: {}", column + 1, row + 1))] {
                        div.screen {
                            img.dimmed alt={(noun) " " (place)} src=(picture(screen, places).data_uri());
                            @for (n, overlay) in overlays() {
                                div class={"layer layer-" (n)} {
                                    @if let Some(picture) = &overlay.picture { img alt="" src=(picture.data_uri()); }
                                    // The commonest is drawn last, and so lies on top.
                                    @for each in overlay.marks.iter().rev() { (mark(each)) }
                                }
                            }
                        }
                        figcaption {
                            b.name { (noun) " " (place) } " " span.faint { (counted(episodes, "episode")) }
                            @for (n, overlay) in overlays() { span class={"layer layer-" (n)} { (overlay.caption) } }
                        }
                    }
                }
            }
            @if findings.place_kind == PlaceKind::Scene { p.faint { "A scene lasts until much of the screen changes at once. The player is the colour that follows the joystick." } }
            @if !places.has_player() {
                p.faint { "The player was not found in this game, so each " (noun) " has its totals and no map." }
            }
        }
    }
}

fn clip(inspection: &Inspection, findings: &Findings, spot: &DeathSpot) -> Result<Markup> {
    let (places, (episode, step)) = (&inspection.places, spot.example);
    let (screens, rows) = (inspection.film(spot.example, CLIP_SECONDS)?, &places.rows);
    let shown = screens.iter().map(|screen| &screen.pixels[3 * WIDTH * rows.start..3 * WIDTH * rows.end]);
    let gif = gif_bytes(WIDTH, rows.len(), inspection.steps_per_second(), &Vec::from_iter(shown))?;
    Ok(html! {
        figure {
            div.screen {
                img alt={"A life is lost in " (spot_name(findings, spot))} src=(data_uri("image/gif", &gif));
                @if let Some(pixel) = inspection.episodes[episode].steps[step].at.pixel { i.ring style=(position(pixel, places)) {} }
            }
            figcaption {
                b { (counted(spot.deaths, "life")) } " in " (spot_name(findings, spot))
                br;
                span.faint { "In " (counted(spot.episodes, "episode")) "; " (spot.deaths_after_last_reward) " after the last reward" }
            }
        }
    })
}

/// A table's count of episodes, over a bar of their share.
fn share(episodes: usize, findings: &Findings) -> Markup {
    html! { td.number.share style={"--share: " (100 * episodes / findings.scores.len()) "%"} { (episodes) } }
}

/// The last row of a table whose rows have these counts of episodes.
fn others(episodes: impl Iterator<Item = usize>, findings: &Findings, noun: &str) -> Markup {
    let rest = Vec::from_iter(episodes.skip(ROWS));
    html! {
        @if !rest.is_empty() {
            tr { (share(rest.iter().sum(), findings)) td {} td.faint { (counted(rest.len(), &format!("other {noun}"))) } }
        }
    }
}

fn routes(findings: &Findings) -> Markup {
    let rewards = |Route { rewards, goes_on, .. }: &Route| {
        html! {
            @for same in rewards.chunk_by(|one, other| one == other) {
                span.reward {
                    "+" (same[0].points) @if same.len() > 1 { " ×" (same.len()) }
                    @if let Some(room) = same[0].room { small { " room " (room) } }
                }
                " "
            }
            @if *goes_on { "and more" } @else if rewards.is_empty() { "None" }
        }
    };
    html! {
        section {
            h2 { "Routes" }
            table {
                tr { th.number { "Episodes" } th.number { "Mean score" } th { "Rewards, in order" } }
                @for route in findings.routes.iter().take(ROWS) {
                    tr { (share(route.episodes, findings)) td.number { (format!("{:.0}", route.mean_score)) } td { (rewards(route)) } }
                }
                (others(findings.routes.iter().map(|it| it.episodes), findings, "route"))
            }
        }
    }
}

fn endings(findings: &Findings) -> Markup {
    html! {
        section {
            h2 { "How episodes end" }
            table {
                tr { th.number { "Episodes" } th.number { "Mean score" } th { "End" } th.number { "After the last reward" } }
                @for ending in findings.endings.iter().take(ROWS) {
                    tr {
                        (share(ending.episodes, findings))
                        td.number { (format!("{:.0}", ending.mean_score)) }
                        td { (if ending.truncated { "Cut off" } else { "Game over" }) " in " (findings.place_kind.noun()) " " (ending.place) }
                        td.number { (format!("{:.0} s", ending.seconds_after_last_reward)) }
                    }
                }
                (others(findings.endings.iter().map(|it| it.episodes), findings, "ending"))
            }
        }
    }
}
