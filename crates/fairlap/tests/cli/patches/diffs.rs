//! Diffs that are untidy, that do not apply, or that reach outside.

use std::os::unix::fs::symlink;

use super::{Project, assert_outcome, assert_says};

/// Its one test passes where `expected` is what `value` holds.
fn project() -> Project {
    let test = r#"test = """cmp value expected && ./check.sh && echo '<testcase name="equal"/>' >'{junit}'""""#;
    let files = [
        ("value", "a\r\n\r\nb\r\nc\r\n"),
        ("expected", "a\r\n\r\nb\r\nc\r\n"),
        ("lines", "one\n\ntwo\nthree\n"),
    ];
    let project = Project::new(&files, "");
    symlink("..", project.desk.path("repo/up")).unwrap();
    let check = "! grep -q 2 lines || test \"$(cat lines)\" = \"$(printf 'one\\n\\n2\\nthree')\"";
    project.stage(&[("check.sh", check)]);
    project.git(&["update-index", "--chmod=+x", "check.sh"]);
    project.git(&["checkout", "check.sh"]);
    let base = project.commit("Check", &[]);
    project.write_manifest(&base, &format!("change = 'refactor'\n{test}"));
    project
}

#[test]
fn a_diff_applies_wherever_its_meaning_is_clear() {
    let project = project();
    let clean = project.diff(&[("lines", "one\n\n2\nthree\n"), ("new file", "é\n")]);
    let with_crlf =
        project.diff(&[("value", "a\r\n\r\nB\r\nc\r\n"), ("expected", "a\r\n\r\nB\r\nc\r\n")]);
    project.git(&["mv", "lines", "moved"]);
    let moved = project.diff(&[("data", "\0\u{1}\u{2}")]);
    for diff in [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}Here you are:\n```diff\n{clean}```\nDone."),
        clean.replace("-1,4 +1,4", "-7,2 +7,9").replace("\n \n", "\n\n"),
        clean.trim_end().to_owned(),
        "--- lines\t2026-01-01\n+++ lines\t2026-01-02\n@@ -3 +3 @@\n-two\n+2\n".to_owned(),
        "diff --git a/new b/new\n--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+x\n".to_owned(),
        with_crlf.replace('\r', ""),
        with_crlf,
        moved,
    ] {
        assert_outcome(&project.judge(&diff, &[]), ["correct"; 2], &["no_planted_test"]);
    }
}

#[test]
fn a_diff_that_is_empty_does_not_fit_or_leaves_the_repository_is_refused() {
    // An escaped file would lie beside the workspace, which is in the cache.
    let project = project().with_empty_cache();
    let new_file = |path: &str| format!("--- /dev/null\n+++ {path}\n@@ -0,0 +1 @@\n+x\n");
    let link = |target: &str| {
        format!(
            "diff --git a/out b/out\nnew file mode 120000\n--- /dev/null\n+++ b/out\n@@ -0,0 +1 @@\n+{target}\n\\ No newline at end of file\n"
        )
    };
    let change = |old, new| format!("--- a/lines\n+++ b/lines\n@@ -1 +1 @@\n-{old}\n+{new}\n");
    let outside = project.desk.path("escaped").display().to_string();
    for (diff, status, says) in [
        (String::new(), "build_error", "this is no diff"),
        (change("one", "one"), "build_error", "changes nothing"),
        (change("zero", "0"), "build_error", "while searching for:\nzero"),
        (new_file("b/../escaped"), "violation", "outside the repository"),
        (new_file(&outside), "violation", "outside the repository"),
        (new_file("b/.git/hooks/x"), "violation", "outside the repository"),
        (new_file("b/up/escaped"), "violation", "symbolic link"),
        (link(".") + &new_file("b/out/escaped"), "violation", "symbolic link"),
        (link(&outside), "violation", "leads outside"),
    ] {
        for rules in ["strict", "published"] {
            let verdict = project.judge(&diff, &["--rules", rules]);
            assert_outcome(&verdict, [status; 2], &["does_not_apply"]);
            assert_says(&verdict, says);
        }
    }
    let mut files = walkdir::WalkDir::new(project.desk.path("")).into_iter().flatten();
    assert!(files.all(|file| file.file_name() != "escaped"));
}
