//! Tables to `\input` in a paper. They need no package.

use srex_plot::Table;

use super::ReportSection;

pub fn tables(sections: &[ReportSection]) -> String {
    let mut blocks = Vec::new();
    for section in sections {
        blocks.push(format!("\\subsection*{{{}}}", escape(&section.title)));
        blocks.extend(section.table.as_ref().map(table));
        blocks.extend(section.paragraphs.iter().map(|paragraph| format!("\\noindent {}", escape(paragraph))));
    }
    blocks.join("\n\n") + "\n"
}

/// The marks, which follow the numbers, go on a line below their row so that the table fits a page.
fn table(table: &Table) -> String {
    let width = table.numeric.end;
    // The empty group keeps a leading `[` or `*` from being read as part of the line break before it.
    let line = |cells: &[String]| {
        format!("{{}}{} \\\\\n", cells.iter().map(|cell| escape(cell)).collect::<Vec<_>>().join(" & "))
    };
    let mark = |text: &String| format!("\\multicolumn{{{width}}}{{l}}{{\\quad\\emph{{{}}}}} \\\\\n", escape(text));
    let row = |cells: &Vec<String>| {
        line(&cells[..width]) + &cells[width..].iter().filter(|text| !text.is_empty()).map(mark).collect::<String>()
    };
    format!(
        "{{\\footnotesize\\setlength{{\\tabcolsep}}{{2.5pt}}\\noindent\\begin{{tabular}}{{{}}}\n\
         \\hline\n{}\\hline\n{}\\hline\n\\end{{tabular}}\\par\\medskip}}",
        (0..width).map(|column| if table.numeric.contains(&column) { 'r' } else { 'l' }).collect::<String>(),
        line(&table.header[..width]),
        table.rows.iter().map(row).collect::<String>()
    )
}

fn escape(text: &str) -> String {
    let escape = |character: char| match character {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{character}"),
        '\\' => "\\textbackslash{}".to_owned(),
        '~' => "\\textasciitilde{}".to_owned(),
        '^' => "\\textasciicircum{}".to_owned(),
        '<' => "\\textless{}".to_owned(),
        '>' => "\\textgreater{}".to_owned(),
        '|' => "\\textbar{}".to_owned(),
        other => other.to_string(),
    };
    text.chars().map(escape).collect::<String>().replace("--", "-{}-")
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_stays_text() {
        assert_eq!(super::escape(r"\input{a_b} 5% & --x"), r"\textbackslash{}input\{a\_b\} 5\% \& -{}-x");
    }
}
