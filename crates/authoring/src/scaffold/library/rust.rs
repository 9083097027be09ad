//! The crate around a Rust file.

use std::path::Path;

use fairlap_task::prototype::tokens::{text_at, tokenize};
use fairlap_task::text::words;
use fairlap_task::{Language, RUST, Result, listed, read_code, read_text};
use toml::{Table, Value};

use super::gathered::{Gathered, MOST_FILES, files_below};

pub(super) fn add_crate(gathered: &mut Gathered, text: &str) -> Result<()> {
    let main = gathered.main.clone();
    let package = main.ancestors().skip(1).find_map(|folder| {
        let manifest: Table = read_text(&folder.join("Cargo.toml")).ok()?.parse().ok()?;
        manifest.contains_key("package").then_some((folder, manifest))
    });
    let before_tests = text.split("#[cfg(test)]\nmod ").next().unwrap_or(text);
    let tokens = tokenize(before_tests, &RUST);
    let needs_others = (0..tokens.len()).any(|at| {
        matches!(
            [at, at + 1, at + 2].map(|it| text_at(&tokens, it)),
            ["crate" | "super" | "alloc", "::", _]
                | ["mod", _, ";"]
                | ["include" | "include_str", "!", _]
        )
    });
    let mut root = main.clone();
    if let Some((folder, manifest)) = &package {
        let edition = manifest["package"].get("edition");
        gathered.edition = Some(edition.map_or("2015", |it| it.as_str().unwrap_or("2021")).into());
        gathered.features = default_features(manifest);
        let declared = manifest.get("lib").and_then(|it| it.get("path")?.as_str());
        let roots =
            declared.into_iter().chain(["src/lib.rs", "src/main.rs"]).map(|it| folder.join(it));
        let roots = Vec::from_iter(roots.filter(|it| it.is_file()));
        let is_within =
            |it: &&std::path::PathBuf| it.parent().is_some_and(|it| main.starts_with(it));
        if needs_others && !roots.contains(&main) {
            root = roots.iter().find(is_within).unwrap_or(&main).clone();
        }
    }
    if needs_others {
        gathered.edition.get_or_insert("2021".into());
        let folder = root.parent().unwrap_or(&root);
        let modules = files_below(folder, 6).filter(|it| Language::of_file(it) == Some(&RUST));
        let is_declared = |path: &std::path::PathBuf| {
            let first = path
                .strip_prefix(folder)
                .ok()
                .and_then(|it| Path::new(it.iter().next()?).file_stem());
            package.is_some() || first.is_some_and(|name| words(text).any(|it| name == it))
        };
        for path in modules.filter(is_declared).filter(|it| *it != main).take(MOST_FILES) {
            let text = read_code(&path)?;
            add_included(gathered, &path, &text)?;
            gathered.files.insert(path, text);
        }
        add_included(gathered, &main, text)?;
    }
    gathered.root = (root != main).then_some(root);
    let needed = package.iter().flat_map(|(_, manifest)| dependencies(manifest));
    let texts = || gathered.files.values().map(|it| &**it).chain([before_tests]);
    let is_used =
        |name: &String| texts().any(|it| it.contains(&format!("{}::", name.replace('-', "_"))));
    let used = Vec::from_iter(needed.filter(|it| !it.1).map(|it| it.0).filter(is_used));
    if !used.is_empty() {
        gathered.notes.push(format!(
            "the code uses {}, and no other crate is linked: copy what it needs into the file, or use `fairlap diff`",
            listed(&used)
        ));
    }
    Ok(())
}

/// What `include_str!` and `include!` read.
fn add_included(gathered: &mut Gathered, file: &Path, text: &str) -> Result<()> {
    let rests =
        ["include_str!(\"", "include!(\""].into_iter().flat_map(|it| text.split(it).skip(1));
    let paths =
        rests.filter_map(|it| file.with_file_name(it.split('"').next()?).canonicalize().ok());
    for path in paths.filter(|it| it.is_file()) {
        gathered.files.insert(path.clone(), read_code(&path)?);
    }
    Ok(())
}

/// Each name, and whether it is optional.
fn dependencies(manifest: &Table) -> Vec<(String, bool)> {
    let all = manifest.get("dependencies").and_then(Value::as_table).into_iter().flatten();
    all.map(|(name, it)| (name.clone(), it.get("optional").and_then(Value::as_bool) == Some(true)))
        .collect()
}

/// Without those that bring in another crate.
fn default_features(manifest: &Table) -> Vec<String> {
    let implied = |name: &str| {
        let list = manifest.get("features").and_then(|it| it.get(name)?.as_array());
        list.map(|it| Vec::from_iter(it.iter().filter_map(Value::as_str)))
    };
    let (mut features, mut pending) =
        (Vec::<String>::new(), implied("default").unwrap_or_default());
    while let Some(name) = pending.pop() {
        let more = implied(name).filter(|more| !more.iter().any(|it| it.starts_with("dep:")));
        if let Some(more) = more.filter(|_| !features.iter().any(|it| it == name)) {
            features.push(name.into());
            pending.extend(more);
        }
    }
    features
}
