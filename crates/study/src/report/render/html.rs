//! One page that needs no other file, no network and no script.

use maud::{Markup, PreEscaped, html};
use srex_plot::html_page;

use super::figure;
use crate::report::section::{Layout, ReportSection, ReportTable, TITLE};
use crate::report::titles::typeset;

pub fn page(sections: &[ReportSection]) -> String {
    let body = html! {
        h1 { (TITLE) }
        @for (index, section) in sections.iter().enumerate() {
            @if index > 0 || section.tables.is_empty() { h2 id={"s" (index)} { (section.title) } }
            @for own in &section.tables { div.scroll { (table(own)) } }
            @for paragraph in &section.paragraphs { p { (text(paragraph)) } }
            @if !section.figures.is_empty() { (figures(section)) }
            @if index == 0 {
                nav { @for (at, later) in sections.iter().enumerate().skip(1) { a href={"#s" (at)} { (later.title) } } }
            }
        }
    };
    html_page(TITLE, html! { (PreEscaped(include_str!("page.css"))) }, body).into_string()
}

fn text(plain: &str) -> Markup {
    let escaped = html! { (plain) }.into_string();
    PreEscaped(typeset(&escaped, ["_e", "^MMC"], "<sub>e</sub><sup>MMC</sup>", "<sup>MMC</sup>"))
}

fn figures(section: &ReportSection) -> Markup {
    let svg = |svg: &str| PreEscaped(figure::typeset_titles(svg));
    html! {
        div.figures {
            @for figure in &section.figures {
                @if let Some(narrow) = &figure.narrow {
                    div.wide { (svg(&figure.svg)) }
                    div.narrow { (svg(narrow)) }
                } @else {
                    (svg(&figure.svg))
                }
            }
        }
    }
}

fn table(ReportTable { table, bold, footer, layout }: &ReportTable) -> Markup {
    let class = |column: usize| table.numeric.contains(&column).then_some("number");
    let cell = |row: usize, column: usize| {
        let content = &table.rows[row][column];
        html! {
            td class=[class(column)] {
                @if column > 0 && !content.is_empty() { span.label { (text(&table.header[column])) } }
                @if bold.contains(&(row, column)) { b { (text(content)) } } @else { (text(content)) }
            }
        }
    };
    html! {
        table class=[matches!(layout, Layout::Agents { .. }).then_some("overview")] {
            thead { tr { @for (column, name) in table.header.iter().enumerate() { th class=[class(column)] { (text(name)) } } } }
            tbody {
                @for row in 0..table.rows.len() {
                    tr class=[(*footer == Some(row)).then_some("footer")] { @for column in 0..table.header.len() { (cell(row, column)) } }
                }
            }
        }
    }
}
