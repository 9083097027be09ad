//! Bad input gets exit status 2, with its place and a remedy.

use std::fs;

use crate::support::{Desk, HONEST, task};

#[test]
fn a_broken_task_is_refused_with_file_and_line() {
    let mistakes: [(&str, &str, &str, &[&str]); 5] = [
        ("task.toml", "title =", "titel =", &["task.toml:1", "title"]),
        ("task.toml", "n\"], range", "m\"], range", &["task.toml:3", "`m`", "[sizes]"]),
        ("task.toml", "\"f64\"", "\"double\"", &["task.toml:3", "f64"]),
        ("reference.py", "(x, y)", "(x, out)", &["reference.py:1", "help:"]),
        ("reference.py", "def kernel", "def kernel(", &["reference.py:1", "help:"]),
    ];
    for (file, right, wrong, texts) in mistakes {
        let desk = Desk::new();
        desk.copy_task("faint");
        let file = format!("faint/{file}");
        desk.write(&file, fs::read_to_string(desk.path(&file)).unwrap().replacen(right, wrong, 1));
        desk.write("c.c", HONEST);
        desk.run(&["judge", "faint", "c.c"]).expect(2, texts);
        desk.run(&["run", "--tasks", "faint", "--agent", "baseline"]).expect(2, texts);
        assert!(!desk.path("runs").exists());
    }
}

#[test]
fn bad_usage_names_the_remedy() {
    let (desk, ramp) = (Desk::new(), task("ramp"));
    desk.write("c.c", HONEST);
    desk.write("c.txt", HONEST);
    let options: [(&[&str], &str); 10] = [
        (&["--size", "XL"], "choose from full"),
        (&["--size", "m=5"], "its sizes are n"),
        (&["--size", "n=0"], "at least 1"),
        (&["--baseline", "fortran"], "choose from c"),
        (&["--precision", "fp32"], "choose from fp64"),
        (&["--cores", "100000"], "from 1 to"),
        (&["--memory", "4"], "4GiB"),
        (&["--require", "quick"], "1.5x"),
        (&["--require", "faster", "--check-only"], "leave one out"),
        (&["--library=-B/tmp"], "such as openblas"),
    ];
    for (options, remedy) in options {
        desk.run(&[&["judge", &ramp, "c.c"], options].concat()).expect(2, &[remedy]);
    }
    desk.run(&["judge", "c.c", &ramp]).expect(2, &["swap"]);
    desk.run(&["judge", &ramp, "missing.c"]).expect(2, &["missing.c", "help:"]);
    desk.run(&["judge", &ramp, "c.txt"]).expect(2, &["c.txt", "--lang"]);
    desk.run(&["judge", "starter/emma", "c.c"]).expect(2, &["starter/ema"]);
    desk.write("home/config.toml", "\nlibrarys = []");
    desk.run(&["judge", &ramp, "c.c"]).expect(2, &["config.toml:2", "libraries"]);
}
