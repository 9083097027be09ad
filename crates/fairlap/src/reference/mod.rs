//! Generates the manual's reference pages from the code, and tests that they are current.

mod commands;
mod comments;
mod page;
mod pages;

use std::path::{Path, PathBuf};
use std::{env, fs};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

#[test]
fn the_reference_pages_are_current() {
    let pages = [
        ("commands", commands::page()),
        ("verdict", pages::verdict()),
        ("task-files", pages::task_files()),
        ("experiment-files", pages::experiment_files()),
        ("scores", pages::scores()),
        ("server", pages::server()),
    ];
    for (name, page) in pages {
        let file = repository().join(format!("docs/reference/{name}.md"));
        if env::var_os("FAIRLAP_UPDATE_REFERENCE").is_some() {
            fs::write(&file, page.text()).unwrap();
        }
        assert!(
            fs::read_to_string(&file).is_ok_and(|stored| stored == page.text()),
            "docs/reference/{name}.md is out of date; run this test with FAIRLAP_UPDATE_REFERENCE=1"
        );
    }
}
