//! Which crates may depend on which.

use std::collections::BTreeSet;
use std::fs;

use crate::graph::reachable;

/// Our crates that `name` is built from, directly or not.
fn dependencies_of(name: &str) -> BTreeSet<String> {
    let crates = crate::crates();
    assert!(crates.contains_key(name), "crates/{name} is missing");
    let mut edges = Vec::new();
    for (user, folder) in crates {
        let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap();
        let manifest: toml::Table = manifest.parse().unwrap();
        let Some(dependencies) = manifest.get("dependencies") else { continue };
        for dependency in dependencies.as_table().unwrap().keys() {
            if let Some(ours) = dependency.strip_prefix("fairlap-") {
                edges.push((user.clone(), ours.to_owned()));
            }
        }
    }
    reachable(&edges, &name.to_owned())
}

#[test]
fn indirect_dependencies_are_seen() {
    assert!(dependencies_of("fairlap").contains("translate"));
}

#[test]
fn report_needs_neither_the_judge_nor_the_agents() {
    let needed = dependencies_of("report");
    assert!(!needed.contains("judge") && !needed.contains("agent"), "report needs {needed:?}");
}

#[test]
fn the_engine_does_not_need_the_judge() {
    let needed = dependencies_of("engine");
    assert!(!needed.contains("judge"), "engine needs {needed:?}");
}
