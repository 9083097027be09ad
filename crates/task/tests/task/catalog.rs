use std::fs;
use std::path::Path;
use std::process::Command;

use fairlap_task::{Catalog, Format};

use crate::{Home, MANIFEST, fixture, text};

fn with_checkouts(home: &Home) -> Catalog {
    let mut catalog = home.catalog();
    catalog.add("old", text(&fixture("checkout-earlier")), None).unwrap();
    catalog.add("new", text(&fixture("checkout-later")), None).unwrap();
    catalog
}

fn git(folder: &Path, arguments: &[&str]) -> String {
    let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
    let mut command = Command::new("git");
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    let output = command.current_dir(folder).args(identity).args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

#[test]
fn selectors_pick_by_suite_prefix_glob_tag_and_path() {
    let home = Home::new();
    let catalog = with_checkouts(&home);
    let inside = fixture("checkout-later/hpcagent_bench/benchmarks/scientific_computing");
    for (selector, expected) in [
        ("new", "gather_scale block_sums cube_product damped_walk"),
        ("old/machine_learning/", "block_sums"),
        ("old/damped_walk[csr]", "damped_walk"),
        ("starter/sp", "sparse_product spd_solve"),
        ("*/cube_*", "cube_product cube_product"),
        ("old@lvl1", "gather_scale cube_product"),
        ("old/scientific_computing@lvl1", "cube_product"),
        ("old@sparse@lvl2", "damped_walk"),
        ("new@dense_linear_algebra", "cube_product"),
        ("new@short-list", "gather_scale block_sums"),
        (text(&inside), "cube_product damped_walk"),
        (&format!("{}@lvl2", text(&inside)), "damped_walk"),
    ] {
        let entries = catalog.select(selector).unwrap();
        let stems: Vec<_> = entries.iter().map(|it| it.id.rsplit('/').next().unwrap()).collect();
        assert_eq!(stems.join(" "), expected, "{selector}");
        for entry in entries {
            assert_eq!(catalog.task(&entry.locator()).unwrap().id, entry.id);
        }
    }
}

#[test]
fn a_name_that_matches_nothing_gets_a_suggestion() {
    let home = Home::new();
    let catalog = with_checkouts(&home);
    for (error, expected) in [
        (catalog.task("starter/emma").err(), "did you mean `starter/ema`?"),
        (catalog.task("ema").err(), "did you mean `starter/ema`?"),
        (catalog.task("old").err(), "stands for 5 tasks"),
        (catalog.task("old/damped_walk[coo]").err(), "choose from `csr`"),
        (catalog.select("startr").err(), "did you mean `starter`?"),
        (catalog.select("starter@lops").err(), "did you mean `loops`?"),
        (catalog.select(text(&home.path(""))).err(), "there is no task here"),
    ] {
        let message = error.unwrap().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_broken_task_does_not_hide_the_others() {
    let home = Home::with_task();
    home.write("broken/task.toml", "title = ");
    let entries = home.catalog().select(text(&home.path(""))).unwrap();
    let loads: Vec<_> = entries.iter().map(|it| (it.id.as_str(), it.load().is_ok())).collect();
    assert_eq!(loads, [("broken", false), ("task", true)]);
}

#[test]
fn an_added_folder_is_remembered_and_never_deleted() {
    let home = Home::with_task();
    let suite = home.catalog().add("mine", text(&home.path("")), None).unwrap();
    assert_eq!((suite.format, suite.tasks), (Format::Fairlap, 1));
    assert!(home.catalog().task("mine/task").is_ok());
    assert!(home.catalog().add("mine", text(&home.path("")), None).is_err());
    home.catalog().remove("mine").unwrap();
    assert_eq!(home.catalog().suites().len(), 1);
    assert!(home.path("task/task.toml").exists());
}

#[test]
fn two_catalogs_do_not_lose_each_others_suites() {
    let home = Home::with_task();
    for (name, mut catalog) in [("one", home.catalog()), ("two", home.catalog())] {
        catalog.add(name, text(&home.path("task")), None).unwrap();
    }
    assert_eq!(home.catalog().suites().len(), 3);
}

#[test]
fn a_clone_is_taken_at_its_revision_and_deleted_with_its_suite() {
    let (source, home) = (Home::with_task(), Home::new());
    let repository = source.path("");
    git(&repository, &["init"]);
    git(&repository, &["add", "."]);
    git(&repository, &["commit", "-m", "First"]);
    let first = git(&repository, &["rev-parse", "HEAD"]);
    source.write("task/task.toml", MANIFEST.replace("Scale", "Later"));
    git(&repository, &["commit", "-am", "Second"]);

    let (mut catalog, url) = (home.catalog(), format!("file://{}", repository.display()));
    for (name, rev) in
        [("../out", None), ("-x", None), ("ok", Some("--help")), ("ok", Some("absent"))]
    {
        assert!(catalog.add(name, &url, rev).is_err(), "{name} {rev:?}");
    }
    assert_eq!(catalog.add("ok", &url, Some(&first)).unwrap().commit, Some(first));
    assert_eq!(catalog.task("ok/task").unwrap().title, "Scale");
    catalog.remove("ok").unwrap();
    assert_eq!(fs::read_dir(home.path("checkouts")).unwrap().count(), 0);
}

#[test]
fn a_newer_registry_is_refused() {
    let home = Home::new();
    let error = Catalog::open(home.write("suites.toml", "version = 2\nsuites = 0"), home.path("x"));
    assert!(error.unwrap_err().to_string().contains("upgrade fairlap"));
}
