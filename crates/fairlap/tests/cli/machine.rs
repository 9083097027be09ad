//! Full disks, damaged files and edited tasks, none of which is a candidate's fault.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use crate::support::programs::{desk_with_suite, text_of};
use crate::support::project::Project;
use crate::support::{
    BINARY, Desk, LOOP, LOOP_IN_C, Outcome, assert_message, assert_status, column_of, skipped,
    words,
};

const JUDGE: &str = "judge task a.c --json --check-only --cores 1";

fn desk_with_loop() -> Desk {
    let desk = Desk::new().with_empty_cache();
    desk.write_task("task", [200, 300], "", LOOP);
    desk.write("a.c", LOOP_IN_C);
    desk
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let below = |it: fs::DirEntry| match it.file_type().unwrap() {
        kind if kind.is_dir() => files_below(&it.path()),
        kind => Vec::from_iter(kind.is_file().then(|| it.path())),
    };
    entries.flat_map(below).collect()
}

fn cut(file: &Path, kept: impl Fn(u64) -> u64) {
    let length = kept(file.metadata().unwrap().len());
    // Git's objects are read-only.
    assert!(Command::new("chmod").arg("u+w").arg(file).status().unwrap().success());
    File::options().write(true).open(file).unwrap().set_len(length).unwrap();
}

/// Each kind of file in turn: those of one name, or of one ending, in one section.
fn damage_each_kind(desk: &Desk, judge: impl Fn() -> serde_json::Value) {
    let cache = desk.path("home/cache");
    let kinds = || {
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        for file in
            files_below(&cache).into_iter().filter(|it| it.iter().all(|part| part != ".git"))
        {
            let within =
                Vec::from_iter(file.strip_prefix(&cache).unwrap().iter().map(|it| it.to_owned()));
            let is_record = file.extension().is_some_and(|it| it == "json");
            let name = if is_record {
                file.file_name()
            } else {
                within.get(3).map(|it| &**it).filter(|it| *it == "base")
            };
            kinds.entry((within[0].clone(), name.map(|it| it.to_owned()))).or_default().push(file);
        }
        kinds
    };
    assert_status(&judge(), "correct");
    let names = Vec::from_iter(kinds().into_keys());
    assert!(names.len() >= 6, "{names:?}");
    for name in names {
        kinds()[&name].iter().for_each(|file| cut(file, |length| length / 2));
        let verdict = judge();
        assert_eq!(verdict["status"], "correct", "{name:?}: {}", verdict["message"]);
    }
}

#[test]
fn each_damaged_file_of_a_function_is_made_again() {
    let desk = desk_with_loop();
    damage_each_kind(&desk, || desk.run_line(JUDGE).json());
}

#[test]
fn each_damaged_file_of_a_program_is_made_again() {
    let (desk, source) =
        (desk_with_suite().with_empty_cache(), text_of("c_pairs/reference/solution.c"));
    damage_each_kind(&desk, || {
        desk.judge("own/executable_tasks/c_pairs", "a.c", &source, &["--check-only"])
    });
}

#[test]
fn each_damaged_file_of_a_repository_is_made_again() {
    let report = r#"printf '<testcase name="whole">%s</testcase>' "$(test $(wc -c <text) -ge 8 || echo '<failure/>')" >$1"#;
    let more = "change = 'refactor'\ntest = 'sh check.sh {junit}'";
    let project =
        Project::new(&[("check.sh", report), ("text", "12345678\n")], more).with_empty_cache();
    let diff = project.diff(&[("text", "123456789\n")]);
    damage_each_kind(&project.desk, || project.judge(&diff, &[]));
}

#[test]
fn a_full_disk_is_the_judges_error() {
    if !Command::new("unshare").args(["-Urm", "true"]).status().is_ok_and(|it| it.success()) {
        return skipped("no small disk can be mounted without user namespaces");
    }
    let desk = desk_with_loop();
    assert_status(&desk.run_line(JUDGE).json(), "correct");
    let on_disk = |folder: &str, size: &str| {
        let mount = format!("mount -t tmpfs -o size={size} none {folder} && exec \"$@\"");
        let launcher = ["unshare", "-Urm", "sh", "-c", &mount, "sh", BINARY];
        Outcome::from(desk.command(&launcher, &words(JUDGE)).output().unwrap()).json()
    };
    for (folder, variable) in [("tmp", "TMPDIR"), ("home/cache", "FAIRLAP_HOME")] {
        assert_message(&on_disk(folder, "16k"), "judge_error", variable);
    }
    desk.write("a.c", format!("char table[24 << 20] = {{1}};\n{LOOP_IN_C}"));
    assert_message(&on_disk("tmp", "20m"), "judge_error", "TMPDIR");
}

#[test]
fn a_module_that_is_edited_during_a_verdict_voids_it() {
    let desk = Desk::new().with_empty_cache();
    let reference = "import pathlib, time\ndef inputs(rng, n):\n    while 'waits' in pathlib.Path(DESK).read_text(): time.sleep(0.05)\n    return {}\n\
                     def kernel(x, y):\n    import scale\n    y[:] = scale.FACTOR * x + 1";
    desk.write_task(
        "task",
        [200, 300],
        "",
        &reference.replace("DESK", &format!("{:?}", desk.path("task/scale.py"))),
    );
    desk.write("task/scale.py", "FACTOR = 0.1  # waits");
    desk.write("a.c", LOOP_IN_C);
    let judging = desk.command(&[BINARY], &words(JUDGE)).stdout(Stdio::piped()).spawn().unwrap();
    while desk.leftovers().is_empty() {
        sleep(Duration::from_millis(10));
    }
    desk.write("task/scale.py", "FACTOR = 0.2");
    assert_message(
        &Outcome::from(judging.wait_with_output().unwrap()).json(),
        "judge_error",
        "scale.py has changed",
    );
}

#[test]
fn the_cache_can_be_seen_and_cleared_and_a_killed_fairlaps_folders_go() {
    let desk = desk_with_loop();
    desk.write("a.c", "void kernel(void) { for (;;); }");
    let mut judging = desk.command(&[BINARY], &words(JUDGE)).stdout(Stdio::null()).spawn().unwrap();
    let is_calling = || {
        desk.leftovers().iter().any(|it| it.join("kernel.so").exists())
            && desk.path("home/cache/candidate-builds").exists()
    };
    while !is_calling() {
        sleep(Duration::from_millis(10));
    }
    desk.run_line("cache clear").expect(3, &["another fairlap is using"]);
    judging.kill().and_then(|()| judging.wait()).unwrap();
    assert!(!desk.leftovers().is_empty());

    desk.run_line("cache").expect(0, &["of 10.00 GiB", "prepared", "task-builds"]);
    desk.write("home/cache/notes/mine/text", "not fairlap's");
    desk.run_line("cache clear").expect(0, &["Removed"]);
    assert_eq!(desk.run_line("cache --json").json()["sections"], serde_json::json!([]));
    assert!(desk.leftovers().is_empty() && desk.path("home/cache/notes/mine/text").exists());
}

#[test]
fn a_run_that_was_cut_says_so_and_resumes_with_what_is_left() {
    let desk = Desk::new();
    desk.copy_task("ramp");
    let line = "run --tasks ./ramp --agent baseline --repeats 12 --check-only --cores 1 --out out";
    desk.run_line(line).expect(0, &[]);
    let file = desk.path("out/run.sqlite");
    for (number, lost) in [(1, 100), (2, 9000)] {
        cut(&file, |length| length - lost);
        desk.run_line("report out").expect(0, &["is damaged, and trials may be lost"]);
        desk.run_line(line).expect(0, &[&format!("run.damaged-{number}.sqlite"), "Resuming"]);
        assert_eq!(column_of(&desk, "out", "SELECT status FROM trials"), ["correct"; 12]);
        assert!(!desk.run_line("report out").err.contains("damaged"));
    }
    cut(&file, |_| 200);
    desk.run_line(line).expect(2, &["damaged, and nothing can be read"]);
}
