//! No crate has an import cycle.
//!
//! The rule: split any module into its parts, which are its own code and each child with all that
//! is below it. Uses between those parts must not form a cycle. So a child may use what its parent
//! defines only if the parent's own code does not use that child, directly or through a sibling.
//!
//! A name belongs to the module that defines it, however it was imported. Declaring a child and
//! re-exporting its names are not uses. Code under `#[cfg(test)]` is left out. Method calls name
//! no module, and are not seen.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::graph::reachable;
use crate::modules::{Files, Segments, Use, uses};

/// The two parts of the innermost module that holds both the user and the owner.
fn parts(used: &Use) -> (Segments, Segments) {
    let shared =
        used.user.iter().zip(&used.owner).take_while(|(left, right)| left == right).count();
    let part = |path: &Segments| {
        let child = path.get(shared).map_or("self", String::as_str);
        [&path[..shared], &[child.to_owned()]].concat()
    };
    (part(&used.user), part(&used.owner))
}

/// One line for each edge that lies on a cycle, with the first use of each name.
fn edges_on_cycles(root: &str, files: Files) -> Vec<String> {
    let mut names_by_edge: BTreeMap<_, BTreeMap<String, String>> = BTreeMap::new();
    for used in uses(root, files) {
        names_by_edge.entry(parts(&used)).or_default().entry(used.name).or_insert(used.place);
    }
    let edges: Vec<_> = names_by_edge.keys().cloned().collect();
    let mut lines = Vec::new();
    for ((from, to), names) in &names_by_edge {
        if reachable(&edges, to).contains(from) {
            let names: Vec<_> =
                names.iter().map(|(name, place)| format!("{name} ({place})")).collect();
            lines.push(format!("{} -> {}: {}", from.join("::"), to.join("::"), names.join(", ")));
        }
    }
    lines
}

#[test]
fn no_crate_has_an_import_cycle() {
    let mut report = String::new();
    let mut checked = 0;
    for (name, folder) in crate::crates() {
        let src = folder.join("src");
        for root in ["lib.rs", "main.rs"] {
            if !src.join(root).exists() {
                continue;
            }
            checked += 1;
            for line in edges_on_cycles(root, &|file| fs::read_to_string(src.join(file)).ok()) {
                report += &format!("{name}: {line}\n");
            }
        }
    }
    assert!(checked > 0, "no crate was found");
    assert!(report.is_empty(), "these uses lie on import cycles:\n{report}");
}

fn cycles_in(files: &[(&str, &str)]) -> Vec<String> {
    edges_on_cycles("lib.rs", &|wanted| {
        let file = files.iter().find(|(name, _)| Path::new(name) == wanted);
        file.map(|(_, text)| (*text).to_owned())
    })
}

/// `b::inner` uses `a`, so any use of `B` in `a` closes a cycle.
fn cycles_where_a_is(code: &str) -> Vec<String> {
    cycles_in(&[
        ("lib.rs", "mod a; mod b; pub use a::A; pub use b::B as Renamed; pub use b::*;"),
        ("a.rs", &format!("pub struct A;\n{code}")),
        ("b/mod.rs", "mod inner; pub use inner::B;"),
        ("b/inner.rs", "use crate::A; pub struct B(A);"),
    ])
}

#[test]
fn a_cycle_is_found_however_the_use_is_written() {
    for code in [
        "use crate::b::B;",
        "use super::b::inner::B as _;",
        "use crate::{A as Same, b::{self, inner::{B}}};",
        "use crate::Renamed;",
        "use crate::B;",
        "use crate::b; fn f(_: b::B) {}",
        "fn f() { use crate::B; }",
        "fn f() { crate::b::B::new(); }",
        "fn f() { println!(\"{}\", super::Renamed::NAME); }",
        "macro_rules! m { () => { $crate::B::new() } }",
        "mod nested { use super::super::B; }",
    ] {
        let expected = ["a -> b: B (a.rs:2)", "b -> a: A (b/inner.rs:1)"];
        assert_eq!(cycles_where_a_is(code), expected, "{code}");
    }
}

#[test]
fn comments_tests_and_other_crates_close_no_cycle() {
    for code in [
        "/// See [`crate::b::B`].\nconst TEXT: &str = \"crate::b::B\";",
        "#[cfg(test)]\nmod tests { use crate::B; }",
        "use other::b::B;",
    ] {
        assert_eq!(cycles_where_a_is(code), [""; 0], "{code}");
    }
}

#[test]
fn a_parent_may_not_use_a_child_that_uses_it() {
    let cycles_where_parent_has = |code: &str| {
        let parent = format!("mod child; pub use child::run; struct Shared; {code}");
        cycles_in(&[("lib.rs", &parent), ("child.rs", "pub fn run(_: super::Shared) {}")])
    };
    assert_eq!(cycles_where_parent_has(""), [""; 0]);
    assert_eq!(
        cycles_where_parent_has("fn start() { run(Shared) }"),
        ["child -> self: Shared (child.rs:1)", "self -> child: run (lib.rs:1)"]
    );
}

#[test]
fn a_long_cycle_is_found_without_the_edges_that_lead_to_it() {
    let code = "mod a { fn f() { crate::b::f() } } mod b { fn f() { crate::c::f() } }
        mod c { fn f() { crate::a::f() } } mod d { fn f() { crate::a::f() } }";
    assert_eq!(
        cycles_in(&[("lib.rs", code)]),
        ["a -> b: f (lib.rs:1)", "b -> c: f (lib.rs:1)", "c -> a: f (lib.rs:2)"]
    );
}
