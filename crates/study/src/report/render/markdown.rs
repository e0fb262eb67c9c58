//! Markdown with GitHub's tables. The figures are files beside it.

use crate::report::section::{ReportSection, ReportTable, TITLE};

pub fn page(sections: &[ReportSection]) -> String {
    let mut blocks = vec![format!("# {TITLE}")];
    for section in sections {
        blocks.push(format!("## {}", escape(&section.title)));
        blocks.extend(section.tables.iter().map(table));
        blocks.extend(section.paragraphs.iter().map(|paragraph| escape(paragraph)));
        blocks.extend(section.figures.iter().map(|figure| format!("![{0}]({0}.svg)", figure.name)));
    }
    blocks.join("\n\n") + "\n"
}

fn table(table: &ReportTable) -> String {
    let table = table.formatted(escape, |cell| format!("**{cell}**"));
    let line = |cells: &Vec<String>| format!("| {} |", cells.join(" | "));
    let rule = (0..table.header.len()).map(|column| if table.numeric.contains(&column) { "--:|" } else { "---|" });
    let head = [line(&table.header), format!("|{}", rule.collect::<String>())];
    head.into_iter().chain(table.rows.iter().map(line)).collect::<Vec<_>>().join("\n")
}

fn escape(text: &str) -> String {
    let characters: Vec<char> = text.chars().collect();
    let is_letter = |index: usize| characters.get(index).is_some_and(|character| character.is_alphanumeric());
    let mut escaped = String::new();
    for (index, &character) in characters.iter().enumerate() {
        let special = match character {
            // Neither an underscore within a word nor an interval is markup, and they read better bare.
            '_' => !(is_letter(index.wrapping_sub(1)) && is_letter(index + 1)),
            '(' | ':' => index > 0 && characters[index - 1] == ']',
            _ => "\\`*<>|&~$#".contains(character),
        };
        if special {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_stays_text() {
        assert_eq!(super::escape("private_eye 1.0 [0.5, 2.0]"), "private_eye 1.0 [0.5, 2.0]");
        assert_eq!(super::escape("_a_|<b>![c](d)*`"), r"\_a\_\|\<b\>![c]\(d)\*\`");
    }
}
