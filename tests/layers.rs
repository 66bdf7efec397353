//! Modules depend on each other in one direction only.

use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

type Graph = BTreeMap<String, BTreeSet<String>>;

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The modules that each module names with `crate::`, also through what `lib.rs` exports.
fn dependencies(source: &Path) -> Graph {
    let [export, comment, path] =
        [r"use (\w+)::([^;]*);", r"//.*", r"\bcrate::(\{[^;]*|\w+)"].map(|pattern| Regex::new(pattern).unwrap());
    let root = std::fs::read_to_string(source.join("lib.rs")).unwrap();
    let mut homes = BTreeMap::new();
    for (_, [module, names]) in export.captures_iter(&root).map(|found| found.extract()) {
        homes.extend(words(names).map(|name| (name, module)));
    }
    let mut graph = Graph::new();
    for file in walkdir::WalkDir::new(source).into_iter().map(|entry| entry.unwrap().into_path()) {
        if file.extension().is_some_and(|extension| extension == "rs") {
            let top = file.strip_prefix(source).unwrap().iter().next().unwrap();
            let module = top.to_str().unwrap().trim_end_matches(".rs");
            let code = comment.replace_all(&std::fs::read_to_string(&file).unwrap(), "").into_owned();
            let named = path.captures_iter(&code).flat_map(|found| words(found.get(1).unwrap().as_str()));
            let others = named.map(|name| *homes.get(name).unwrap_or(&name)).filter(|other| *other != module);
            graph.entry(module.to_owned()).or_default().extend(others.map(str::to_owned));
        }
    }
    graph
}

#[track_caller]
fn assert_no_cycle(name: &str, mut graph: Graph) {
    assert!(graph.values().flatten().any(|used| graph.contains_key(used)), "{name}: no dependency was read");
    let is_lowest = |module: &String, graph: &Graph| graph[module].iter().all(|used| !graph.contains_key(used));
    while let Some(lowest) = graph.keys().find(|module| is_lowest(module, &graph)).cloned() {
        graph.remove(&lowest);
    }
    assert!(graph.is_empty(), "{name} has a cycle among {graph:#?}");
}

#[test]
fn modules_form_no_cycle() {
    for name in ["compile-db", "gpu-model", "tooling-core", "tidy-checks"] {
        assert_no_cycle(name, dependencies(&Path::new(env!("CARGO_MANIFEST_DIR")).join(name).join("src")));
    }
}

/// The child modules of a folder, each with the siblings that it names by `super::` or by their full path.
fn siblings(folder: &Path, path: &str) -> Graph {
    let [comment, tests] = [r"//.*", r"(?s)#\[cfg\(test\)\].*"].map(|pattern| Regex::new(pattern).unwrap());
    let mut graph = Graph::new();
    for file in walkdir::WalkDir::new(folder).min_depth(1).into_iter().map(|entry| entry.unwrap().into_path()) {
        let inner = file.strip_prefix(folder).unwrap();
        if file.extension().is_none_or(|extension| extension != "rs") || inner == Path::new("mod.rs") {
            continue;
        }
        let module = inner.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        let levels = inner.iter().count() - usize::from(file.ends_with("mod.rs"));
        let named = Regex::new(&format!(r"(?:[^:](?:super::){{{levels}}}|\b{path}::)(\w+)")).unwrap();
        let text = std::fs::read_to_string(&file).unwrap();
        let code = comment.replace_all(&tests.replace(&text, ""), "").into_owned();
        let others = named.captures_iter(&code).map(|found| found[1].to_owned()).filter(|other| other != module);
        graph.entry(module.to_owned()).or_default().extend(others);
    }
    graph
}

#[test]
fn the_parts_of_the_audit_form_no_cycle() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tidy-checks/src/audit");
    assert_no_cycle("audit", siblings(&folder, "crate::audit"));
}

#[test]
fn each_floor_stands_only_on_lower_ones() {
    let floors = ["base", "syntax", "ir", "analysis", "check", "matcher", "report", "python", "engine", "lsp", "cli"];
    let graph = dependencies(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tooling-core/src"));
    for (height, floor) in floors.iter().enumerate() {
        let higher: Vec<_> = floors[height..].iter().filter(|other| graph[*floor].contains(**other)).collect();
        assert!(higher.is_empty(), "{floor} uses {higher:?}");
    }
}
