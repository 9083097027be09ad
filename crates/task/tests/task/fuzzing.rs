use fairlap_fuzz::fuzz;
use fairlap_task::patch::Diff;
use fairlap_task::prototype::Outline;
use fairlap_task::{
    Bindings, C, Expr, FORTRAN, Number, Program, RUST, signature, signature_mismatch, starting_code,
};

use crate::{Home, MANIFEST};

#[test]
fn expressions() {
    let samples = [
        "(n + 1) // 2 * m - n % 3",
        "max(n, 2 ** m) if n > 1 and not m == 4 else min(-n, 0.5)",
        "1 <= n < m * 2 or n / m != abs(n)",
    ];
    let sizes = Bindings::from([("n".into(), Number::Int(7)), ("m".into(), Number::Int(i64::MIN))]);
    fuzz(&samples, 5000, |text| {
        let parsed = Expr::parse(text);
        if let Ok(expr) = &parsed {
            let again = Expr::parse(&expr.to_string()).unwrap();
            assert_eq!(format!("{:?}", again.eval(&sizes)), format!("{:?}", expr.eval(&sizes)));
        }
        parsed.is_ok()
    });
}

#[test]
fn diffs() {
    let samples = [
        "--- a/x.py\n+++ b/x.py\n@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n\\ No newline at end of file\n",
        "Here:\n```diff\ndiff --git a/y b/y\nnew file mode 100644\n--- /dev/null\n+++ b/y\n@@ -0,0 +1 @@\n+new\n```\n",
        "  diff --git a/a b/b\n  rename from a\n  rename to b\n  diff --git a/c b/c\n  index 1..2\n  GIT binary patch\n  literal 0\n-- \n",
    ];
    fuzz(&samples, 5000, |text| Diff::parse(&text.into()).map(|it| it.bytes(&|_| true)).is_ok());
}

#[test]
fn manifests() {
    let more = "[min_sizes]\nn = 2\n[tolerance]\nrtol = 1e-6\n";
    let samples = [MANIFEST.to_owned(), MANIFEST.replace("[\"n\"]", "[\"n + 1\", 3]") + more];
    let home = Home::with_task();
    fuzz(&samples, 1000, |text| {
        home.write("task/task.toml", text);
        home.load("task").inspect(|it| drop(signature(it.function().unwrap(), &FORTRAN))).is_ok()
    });
}

#[test]
fn signatures_of_candidates() {
    let task = Home::with_task().load("task").unwrap();
    let kernel = task.function().unwrap();
    for language in [&C, &FORTRAN, &RUST] {
        fuzz(&[starting_code(kernel, language, &|_| None).to_string()], 250, |text| {
            let program = Program { language, text: text.into(), ..kernel.reference.clone() };
            // Damage goes further only in what still parses.
            signature_mismatch(kernel, &program).is_none()
                && !Outline::of(text, language).has_errors
        });
    }
}
