use std::fs;

use proptest::prelude::*;

use crate::{Home, MANIFEST, spliced};

/// Text of the valid manifest, its replacement, and what the message must say.
#[rustfmt::skip]
const EDITS: [(&str, &str, &str); 30] = [
    ("title", "titel", ":1: unknown key `titel`\n  help: did you mean `title`?"),
    ("[\"n\"]", "[n]", ":3: `n` is not in quotes"),
    ("\"f64\"", "\"double\"", ":3: unknown value `double`\n  help: did you mean `f64`?"),
    ("\"f64\"", "\"int\"", ":3: unknown value `int`\n  help: did you mean `i32`?"),
    ("\"f64\"", "\"np.float32\"", ":3: unknown value `np.float32`\n  help: did you mean `f32`?"),
    ("title", "```toml\ntitle", ":1: this line is a Markdown fence"),
    ("  { name", "\u{a0} { name", ":3: this line has a no-break"),
    ("role", "rol", ":4: unknown key `rol`\n  help: did you mean `role`?"),
    ("\"f64\"", "\"f46\"", ":3: unknown value `f46`\n  help: did you mean `f64`?"),
    ("type = \"f64\", ", "", ":3: the key `type` is missing"),
    ("title", "format = 2\nfuture", ":1: the task has format 2"),
    ("title", "repo", ":1: unknown key `repo`\n  help: add kind = \"patch\""),
    ("[\"n\"]", "[\"m\"]", ":3: `m` is not a size\n  help: did you mean `n`?"),
    ("[\"n\"]", "[\"n / 3\"]", ":3: the extent `n / 3` comes to 33.3"),
    ("[\"n\"]", "[\"n +\"]", ":3: `n +` is not an expression"),
    ("[\"n\"]", "\"n\"", ":3: invalid type: string \"n\", expected a list"),
    ("\"alpha\"", "\"x\"", ":5: two arguments are named `x`"),
    ("\"alpha\"", "\"2nd\"", ":5: `2nd` is not a valid name"),
    ("\"alpha\"", "\"n\"", ":5: `n` is also a size"),
    ("0.1, 0.9", "0.9, 0.1", ":5: the range of `alpha` is inverted"),
    ("\"f64\", range", "\"i32\", range", ":5: the range of `alpha` reaches 0.1, which i32"),
    ("0.1, 0.9", "0.1", ":5: the range of `alpha` does not have two ends"),
    (", role = \"out\"", "", ":2: no argument is an output"),
    ("shape = [\"n\"], role", "role", ":4: the scalar `y` cannot be an output"),
    ("\"out\"", "\"return\"", ":4: the return value `y` has a shape"),
    ("100, 200", "200, 100", ":9: the range of `n` is inverted"),
    ("[100, 200]", "1.5", ":9: `n` is not a valid size"),
    ("200]", "200]\nsymbol = \"f\"", ":10: `symbol` is inside [sizes]"),
    ("200]", "200]\n[min_sizes]\nn = 101", ":11: the minimum of `n` is 101"),
    ("200]", "200]\n[tolerance]\nrtol = -1", ":10: a tolerance is negative"),
];

/// A file added to the valid task, and what the message must say.
#[rustfmt::skip]
const FILES: [(&str, &str, &str); 6] = [
    ("reference.py", "\ndef kernel(y, x, alpha): pass", "reference.py:2: `kernel(y, x, alpha)` disagrees"),
    ("reference.py", "def kernal(x, y, alpha): pass", "reference.py:1: no function `kernel`\n  help: did you mean `kernal`?"),
    ("reference.py", "x = 1\ndef kernel(x y): pass", "reference.py:2: invalid Python"),
    ("reference.c", "void kernel() {}", "reference.py:1: the task has two references"),
    ("baseline.c", "\nvoid kernel(double *x) {}", "baseline.c:2: `kernel` takes 1 parameter, but is passed 4"),
    ("expert.c", "void kernel(float *x, double *y, double a, long n) {}", "expert.c:1: parameter 1 of `kernel` is `float *x`"),
];

fn assert_refused(home: &Home, expected: &str) {
    let message = home.load("task").unwrap_err().to_string();
    let is_helpful = message.contains(expected) && message.contains("\n  help: ");
    assert!(is_helpful, "{message}\nlacks {expected}");
}

#[test]
fn a_bad_manifest_is_refused_with_its_line_and_a_remedy() {
    let home = Home::with_task();
    for (before, after, expected) in EDITS {
        home.write("task/task.toml", MANIFEST.replacen(before, after, 1));
        assert_refused(&home, &format!("task.toml{expected}"));
    }
}

#[test]
fn a_bad_source_file_is_refused_with_its_line_and_a_remedy() {
    for (name, text, expected) in FILES {
        let home = Home::with_task();
        home.write(&format!("task/{name}"), text);
        assert_refused(&home, expected);
    }
}

#[test]
fn a_misnamed_reference_is_pointed_out() {
    let home = Home::with_task();
    fs::rename(home.path("task/reference.py"), home.path("task/refrence.py")).unwrap();
    assert_refused(&home, "has no reference (is `refrence.py` misnamed?)");
}

#[test]
fn a_whole_float_is_a_size() {
    let home = Home::with_task();
    home.write("task/task.toml", MANIFEST.replace("100, 200", "1e4, 2e4"));
    home.load("task").unwrap();
}

#[test]
fn misplaced_arguments_get_the_right_command() {
    let home = Home::with_task();
    let error = home.catalog().add("./t", "mine", None).err().unwrap();
    assert!(error.to_string().contains("suite add mine ./t"), "{error}");
}

proptest! {
    #![proptest_config(crate::seeded(128))]

    #[test]
    fn no_damage_to_a_manifest_panics(at in 0..999_usize, length in 0..9_usize, patch in r#"[-0-9n"\[\]{},=é\n]{0,3}"#) {
        let home = Home::with_task();
        home.write("task/task.toml", spliced(MANIFEST, at, length, &patch));
        let _ = home.load("task");
    }
}
