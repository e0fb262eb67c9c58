//! No two source files import each other.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::training::{files, repository};

/// A path of Rust, such as `crate::disk::rename`, in parts.
type ItemPath = Vec<String>;

/// The code of each file of a crate, without comments and tests, by the file's module path.
struct Sources(BTreeMap<ItemPath, String>);

impl Sources {
    fn read(src: &Path) -> Sources {
        let mut sources = BTreeMap::new();
        for (path, bytes) in files(src).into_iter().filter(|(path, _)| path.extension().is_some_and(|it| it == "rs")) {
            let name = path.strip_prefix(src).unwrap().with_extension("");
            let parts = name.iter().map(|part| part.to_str().unwrap().to_owned());
            let module: ItemPath = parts.filter(|part| !["lib", "main", "mod"].contains(&part.as_str())).collect();
            let text = String::from_utf8(bytes).unwrap();
            let lines = text.lines().take_while(|line| !line.ends_with("mod tests {"));
            let code: Vec<&str> = lines.map(|line| line.split("//").next().unwrap()).collect();
            if !module.contains(&"tests".to_owned()) {
                sources.insert(module, code.join("\n"));
            }
        }
        Sources(sources)
    }

    /// The module that defines what `path` names in `module`, through any re-exports.
    fn definer(&self, module: &[String], path: &[String]) -> ItemPath {
        let Some((first, rest)) = path.split_first() else { return module.to_vec() };
        let child = [module, &path[..1]].concat();
        match first.as_str() {
            "crate" => self.definer(&[], rest),
            "super" => self.definer(&module[..module.len().saturating_sub(1)], rest),
            _ if self.0.contains_key(&child) => self.definer(&child, rest),
            _ => {
                let exports = self.0[module].split(';').filter(|statement| is_re_export(statement)).flat_map(paths);
                let mut found = exports.filter(|export| self.is_own(module, export)).filter_map(|export| {
                    let (name, target) = (export.last().unwrap(), self.definer(module, &export));
                    (name == first || name == "*" && self.0[&target].contains(&format!(" {first} "))).then_some(target)
                });
                found.next().unwrap_or(module.to_vec())
            }
        }
    }

    /// Whether `path`, written in `module`, leads into this crate.
    fn is_own(&self, module: &[String], path: &[String]) -> bool {
        ["crate", "super"].contains(&path[0].as_str()) || self.0.contains_key(&[module, &path[..1]].concat())
    }

    /// A re-export uses nothing, so it does not count as an import.
    fn pairs_that_import_each_other(&self) -> Vec<String> {
        let mut imports = BTreeSet::new();
        for (module, code) in &self.0 {
            let used = code.split(';').filter(|statement| !is_re_export(statement)).flat_map(paths);
            let own = used.filter(|path| self.is_own(module, path));
            imports.extend(own.map(|path| (module.clone(), self.definer(module, &path))));
        }
        let mutual = imports.iter().filter(|(a, b)| a < b && imports.contains(&(b.clone(), a.clone())));
        mutual.map(|(a, b)| format!("::{} and ::{}", a.join("::"), b.join("::"))).collect()
    }
}

fn is_re_export(statement: &str) -> bool {
    statement.contains("pub use ") || statement.contains(") use ")
}

/// Every path of two parts or more in `code`, with `a::{b, c}` as `a::b` and `a::c`.
fn paths(code: &str) -> Vec<ItemPath> {
    let (mut prefixes, mut found) = (vec![String::new()], Vec::new());
    let ends_word = |c: char| !(c.is_alphanumeric() || "_:*".contains(c));
    for piece in code.split_inclusive(ends_word) {
        let word = piece.trim_end_matches(ends_word);
        let path = prefixes.last().unwrap().clone() + word;
        if piece.ends_with("::{") {
            prefixes.push(path);
        } else if !word.is_empty() && path.contains("::") {
            found.push(path.split("::").map(str::to_owned).collect());
        }
        if piece.ends_with('}') && prefixes.len() > 1 {
            prefixes.pop();
        }
    }
    found
}

#[test]
fn a_pair_is_found_through_re_exports() {
    let sources = [
        ("", "mod a; mod b; mod c; pub use a::{A, Other}; pub use b::*;"),
        ("a", "use crate::{B, c::C}; pub struct A;"),
        ("b", "pub struct B { a: super::A }"),
        ("c", "use crate::B;"),
    ];
    let module = |name: &str| name.split_terminator("::").map(str::to_owned).collect();
    let sources = Sources(sources.map(|(name, code)| (module(name), code.to_owned())).into());
    assert_eq!(sources.pairs_that_import_each_other(), ["::a and ::b"]);
}

#[test]
fn no_two_files_import_each_other() {
    let crates = fs::read_dir(repository("crates")).unwrap().map(|entry| entry.unwrap().path());
    let mut pairs = Vec::new();
    for folder in crates.chain([repository("")]) {
        let found = Sources::read(&folder.join("src")).pairs_that_import_each_other();
        pairs.extend(found.iter().map(|pair| format!("{}: {pair}", folder.file_name().unwrap().display())));
    }
    assert_eq!(pairs, [""; 0]);
}
