//! One page that needs no other file, no network and no script.

use maud::{Markup, PreEscaped, html};
use srex_plot::Table;

use crate::report::document::{ReportSection, TITLE};

const STYLE: &str = "\
body{font:15px/1.45 system-ui,sans-serif;color:#222;background:#fff;max-width:1320px;margin:2em auto;padding:0 1em}\
h2{margin-top:1.8em}p{max-width:60em;overflow-wrap:anywhere}nav{display:flex;flex-wrap:wrap;gap:.2em 1.2em}\
.scroll{overflow-x:auto}table{border-collapse:collapse;font-variant-numeric:tabular-nums}\
th,td{padding:.25em .7em;text-align:left;border-bottom:1px solid #e4e4e4}th{border-color:#222}\
.number{text-align:right;white-space:nowrap}\
.figures{display:flex;flex-wrap:wrap;gap:1em;align-items:flex-start}svg{max-width:100%;height:auto}";

pub fn page(sections: &[ReportSection]) -> String {
    let page = html! {
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (TITLE) }
                link rel="icon" href="data:,";
                style { (PreEscaped(STYLE)) }
            }
            body {
                h1 { (TITLE) }
                nav { @for (index, section) in sections.iter().enumerate() { a href={"#s" (index)} { (section.title) } } }
                @for (index, section) in sections.iter().enumerate() {
                    h2 id={"s" (index)} { (section.title) }
                    @if let Some(own) = &section.table { div.scroll { (table(own)) } }
                    @for paragraph in &section.paragraphs { p { (paragraph) } }
                    div.figures { @for figure in &section.figures { (PreEscaped(&figure.svg)) } }
                }
            }
        }
    };
    page.into_string()
}

fn table(table: &Table) -> Markup {
    let class = |column: usize| table.numeric.contains(&column).then_some("number");
    html! {
        table {
            thead { tr { @for (column, name) in table.header.iter().enumerate() { th class=[class(column)] { (name) } } } }
            tbody {
                @for row in &table.rows {
                    tr { @for (column, cell) in row.iter().enumerate() { td class=[class(column)] { (cell) } } }
                }
            }
        }
    }
}
