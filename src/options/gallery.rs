//! The gallery: one HTML page with every option, and nothing to fetch.

use std::collections::HashMap;

use anyhow::Result;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use srex_atari::Screen;
use srex_media::{HeatMap, Picture, squares};
use srex_options::pixels::{CELL, EigenvectorMaps, Prediction};
use srex_options::{AvatarPosition, OptionResult, Rollout, World};
use srex_plot::html_page;
use srex_spaces::SIDE;

use super::findings::{Findings, ending};

pub fn page(
    findings: &Findings,
    world: &World,
    predictions: &[Prediction],
    maps: Option<&EigenvectorMaps>,
) -> Result<String> {
    let evaluation = &findings.evaluation;
    let Screen { width, height, pixels } = world.screen(&findings.start)?;
    let writer = GalleryWriter { findings, world, width, height };
    let screen = Picture::rgb(width, height, pixels).data_uri();
    let groups = evaluation.groups.iter().map(|group| writer.group(group)).collect::<Result<Vec<_>>>()?;
    let style = html! { (PreEscaped(include_str!("gallery.css"))) ":root { --screen: url(" (screen) ") }" };
    let body = html! {
        h1 { (findings.title()) }
        (writer.overview(&screen))
        @if !predictions.is_empty() { (compare(predictions)) }
        @if let Some((maps, start)) = maps.zip(findings.start.position) { (writer.eigenvectors(maps, start.room)) }
        h2 { "Options, best first" }
        p {
            "An option's reach is its greatest distance from the start, " (findings.unit())
            @if findings.start.position.is_some() { ", until a second before it loses a life" }
            ". The order is by how far that goes beyond the mean reach of random walks of as many frames. "
            @if findings.start.position.is_some() {
                "Blue marks one visit, pale yellow the most, and the ring where the option ended. "
            } @else {
                "The picture is the screen on which the option ended. "
            }
            "To watch one, run this in the folder of this page: "
            code { "srex options replay . --option " (findings.first + evaluation.groups[0][0]) " --video option.gif" }
        }
        div.cards { @for group in groups { (group) } }
    };
    Ok(html! { (DOCTYPE) (html_page(&findings.title(), style, body)) }.into_string())
}

fn compare(predictions: &[Prediction]) -> Markup {
    let uri = |pixels: &[u8]| Picture::grey(SIDE, SIDE, pixels).data_uri();
    html! {
        h2 { "One-step predictions" }
        p { "The true next frame on the left and the network's on the right, in random play that it did not learn from." }
        div.predictions {
            @for prediction in predictions {
                figure {
                    img src=(uri(&prediction.actual)) alt="The true frame";
                    img src=(uri(&prediction.predicted)) alt="The predicted frame";
                    figcaption { "After " (prediction.action.name()) }
                }
            }
        }
    }
}

struct GalleryWriter<'a> {
    findings: &'a Findings,
    world: &'a World,
    width: usize,
    height: usize,
}

impl GalleryWriter<'_> {
    fn overview(&self, screen: &str) -> Markup {
        let evaluation = &self.findings.evaluation;
        html! {
            div.overview {
                figure { div.screen { img src=(screen) alt="The start"; } figcaption { "The start" } }
                @if self.findings.start.position.is_some() {
                    figure { (self.map(&evaluation.walks, None)) figcaption { (evaluation.walks.len()) " random walks" } }
                    figure {
                        (self.map(evaluation.options.iter().map(|tried| &tried.trial), None))
                        figcaption { "All options" }
                    }
                }
                dl { @for (name, value) in self.findings.facts() { dt { (name) } dd { (value) } } }
            }
        }
    }

    fn eigenvectors(&self, maps: &EigenvectorMaps, room: u8) -> Markup {
        let card = |index: usize| {
            let cells = maps.in_room(room, index);
            let (low, high) =
                cells.iter().fold((f32::MAX, f32::MIN), |(low, high), it| (it.2.min(low), it.2.max(high)));
            let share = |value: f32| f64::from((value - low) / (high - low).max(f32::MIN_POSITIVE));
            let shares = cells.iter().map(|&(x, y, value)| (x.into(), y.into(), share(value)));
            let layer = squares(self.width, self.height, CELL.into(), shares);
            html! {
                figure.group {
                    div.screen.map { img src=(layer.data_uri()) alt="An eigenvector by position" width=(self.width); }
                    h3 { "Eigenvector " (index + 1) }
                    @if !cells.is_empty() {
                        div.scale {
                            (format!("{low:.2}")) img src=(HeatMap::colour_bar().data_uri()) alt="to"; (format!("{high:.2}"))
                        }
                    }
                    figcaption { "Option " (2 * index) " climbs it, and " (2 * index + 1) " descends it." }
                }
            }
        };
        html! {
            h2 { "Eigenvectors, smoothest first" }
            p {
                "Each one's mean by position, over " (self.findings.rows) " steps of following options at random. \
                 They have a standard deviation of 1 in training. One that varies much less here follows something else, \
                 such as the lives or an enemy."
            }
            div.cards { @for index in 0..maps.eigenvectors { (card(index)) } }
        }
    }

    /// A group's best option, with the others folded under it. Options that played the same actions share a card.
    fn group(&self, group: &[usize]) -> Result<Markup> {
        let mut cards: Vec<Vec<usize>> = Vec::new();
        let mut card_of = HashMap::new();
        for &option in group {
            let card =
                *card_of.entry(&self.findings.evaluation.options[option].longest().actions).or_insert(cards.len());
            cards.resize(cards.len().max(card + 1), Vec::new());
            cards[card].push(option);
        }
        Ok(html! {
            section.group {
                (self.card(&cards[0])?)
                @if cards.len() > 1 {
                    details {
                        summary { "Near-duplicates: " (group.len() - cards[0].len()) }
                        div.cards { @for card in &cards[1..] { (self.card(card)?) } }
                    }
                }
            }
        })
    }

    fn card(&self, options: &[usize]) -> Result<Markup> {
        let OptionResult { trial, beyond, full } = &self.findings.evaluation.options[options[0]];
        let number = |option: &usize| (self.findings.first + option).to_string();
        let twins: Vec<String> = options[1..].iter().map(number).collect();
        let room = |position: AvatarPosition| Some(position.room);
        let left_the_room = trial.positions.iter().any(|&at| room(at) != self.findings.start.position.and_then(room));
        Ok(html! {
            article id={ "option-" (number(&options[0])) } {
                @if trial.end.position.is_some() {
                    (self.map([trial], trial.end.position))
                } @else {
                    @let screen = Picture::rgb(self.width, self.height, self.world.screen(&trial.end)?.pixels);
                    div.screen { img src=(screen.data_uri()) alt="The last screen" loading="lazy"; }
                }
                h3 { "Option " (number(&options[0])) }
                dl {
                    dt { "Beyond a walk" } dd { (format!("{beyond:+.1}")) }
                    dt { "Reach" } dd { (format!("{:.1}", trial.reach())) }
                    dt { "Length" } dd { (trial.frames()) " frames" }
                    dt { "Score" } dd { (trial.score()) }
                    dt { "End" } dd { (ending(trial)) }
                    @if let Some(full) = full {
                        dt { "Full length" } dd { (full.frames()) " frames" }
                        dt { "Full score" } dd { (full.score()) }
                    }
                }
                @if trial.lost_a_life() { p.note { "Loses a life." } }
                @if left_the_room { p.note { "Leaves this room; the map shows only this one." } }
                @if !twins.is_empty() { p.note { "The same actions: " (twins.join(", ")) } }
            }
        })
    }

    /// Where some rollouts went in the start's room, over the start's screen.
    fn map<'r>(&self, rollouts: impl IntoIterator<Item = &'r Rollout>, end: Option<AvatarPosition>) -> Markup {
        let here = |at: &AvatarPosition| self.findings.start.position.is_some_and(|start| start.room == at.room);
        let visits = rollouts.into_iter().flat_map(|rollout| &rollout.positions).filter(|at| here(at));
        let heat = HeatMap::new(self.width, self.height, visits.map(|at| (at.x.into(), at.y.into(), 1)));
        let percent = |pixel: u8, size: usize| (f32::from(pixel) + 0.5) * 100.0 / size as f32;
        html! {
            div.screen.map {
                img src=(heat.layer(heat.most()).data_uri()) alt="A heat map of positions" width=(self.width);
                @if let Some(end) = end.filter(here) {
                    @let (left, top) = (percent(end.x, self.width), percent(end.y, self.height));
                    span.end style=(format!("left: {left:.1}%; top: {top:.1}%")) {}
                }
            }
        }
    }
}
