//! The manual says what the program does.

use std::fs;
use std::path::Path;

use srex_config::{Config, built_in_names};

use crate::harness::{srex, succeed};
use crate::training::{files, repository};

fn page(path: &str) -> String {
    fs::read_to_string(repository(path)).unwrap()
}

#[test]
fn the_config_reference_has_every_key_with_its_default() {
    let page = page("docs/training.md");
    let (_, rest) = page.split_once("## Every key").unwrap();
    let rows = rest.split("\n## ").next().unwrap().lines().filter(|line| line.starts_with("| `"));
    let listed: Vec<String> =
        rows.map(|row| row.split('|').skip(1).take(3).map(str::trim).collect::<Vec<_>>().join(" ")).collect();
    let row = |(key, value): (String, _)| {
        format!("`{key}` `{value}` {}", if Config::affects_learning(&key) { "" } else { "yes" })
    };
    assert_eq!(listed, Config::default().entries().into_iter().map(row).collect::<Vec<_>>());
    for name in built_in_names() {
        assert!(page.contains(&format!("`{name}`")), "{name}");
    }
}

#[test]
fn the_readmes_examples_run_at_smoke_size() {
    let (readme, home) = (page("README.md"), tempfile::tempdir().unwrap());
    let code = readme.split("```").skip(1).step_by(2).flat_map(str::lines);
    let commands = code.filter_map(|line| line.trim_start_matches("scripts/").strip_prefix("srex "));
    let examples: Vec<Vec<String>> = commands.map(|line| shlex::split(line).unwrap()).collect();
    assert_eq!(examples.len(), 10);
    for words in examples {
        let smaller = match words[0].as_str() {
            "train" => "--config smoke --frames 1100 --set network.channels=8 --set network.features=8",
            "eval" => "--episodes 1",
            "search" => "--frames 1",
            "tabular" => "--runs 2",
            "options" => "--transitions 2k --options 4 --walks 1 --walk-frames 100",
            _ => "",
        };
        succeed(srex().current_dir(&home).args(words).args(smaller.split_whitespace()));
    }
    for made in
        ["checkpoints/montezuma_revenge-smoke-seed0/episodes.csv", "venture.gif", "report/report.html", "options"]
    {
        assert!(home.path().join(made).exists(), "{made}");
    }
}

#[test]
fn links_between_pages_lead_somewhere() {
    let tops =
        ["README.md", "CHANGELOG.md", "roms-README.md", "results/README.md", "checkpoints/README.md"].map(repository);
    for path in
        files(&repository("docs")).into_keys().chain(tops).filter(|path| path.extension().is_some_and(|it| it == "md"))
    {
        let text = fs::read_to_string(&path).unwrap();
        for link in
            text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()).filter(|link| !link.contains("://"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.parent().unwrap().join(file) };
            assert!(
                target.exists() && (anchor.is_empty() || has_heading(&target, anchor)),
                "{}: {link}",
                path.display()
            );
        }
    }
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let text = fs::read_to_string(page).unwrap();
    let mut headings =
        text.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches(['#', ' ']));
    headings.any(|heading| {
        heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-', "") == anchor
    })
}

#[test]
fn every_help_has_examples() {
    let mut commands = vec![Vec::<String>::new()];
    while let Some(command) = commands.pop() {
        let help = succeed(srex().args(&command).arg("--help"));
        assert!(help.contains("Examples:\n"), "srex {}", command.join(" "));
        let listed = help.split("Commands:\n").nth(1).unwrap_or("").lines().take_while(|line| !line.is_empty());
        let names = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
        commands.extend(names.filter(|name| *name != "help").map(|name| [&command[..], &[name.to_owned()]].concat()));
    }
}
