use fairlap_task::{Domain, Draw, Number, Precision, Values, read_text};

use crate::{Home, MANIFEST, REFERENCE, outline};

#[test]
fn every_starter_task_loads_with_an_expert() {
    let entries = Home::new().catalog().all();
    assert!(entries.len() >= 24);
    for entry in entries {
        let task = entry.load().unwrap();
        let has_answers = match task.repository() {
            Some(it) => it.expert.is_some() && it.hidden.is_some(),
            None => task.function().unwrap().expert.is_some(),
        };
        assert!(has_answers && task.title == entry.title, "{}", entry.id);
    }
}

#[test]
fn sizes_follow_the_arguments_and_are_checked_down_to_their_minimum() {
    let kernel = Home::new().catalog().task("starter/heat").unwrap().function().unwrap().clone();
    assert_eq!(outline(&kernel), "grid:f64[rows,cols]! rate:f64 rows:i64 cols:i64 steps:i64");
    assert_eq!(kernel.python.parameters, ["grid", "rate", "steps"]);
    assert!(matches!(kernel.sizes.presets["full"]["rows"], Draw::Range { step: 1, .. }));
    assert!(
        matches!(kernel.sizes.domain, Domain::Declared(least) if least["rows"] == 1 && least["cols"] == 2)
    );
}

#[test]
fn a_native_reference_may_place_its_sizes_return_a_value_and_have_hooks() {
    let home = Home::new();
    let manifest = r#"symbol = "total"
cflags = "-ffast-math -DN=2"
args = [
  { name = "n", type = "i32" },
  { name = "sum", type = "f32", role = "return" },
  { name = "x", type = "f32", shape = ["n"] },
]
sizes = { n = 9, unused = [1, 2] }"#;
    home.write("task/task.toml", manifest);
    home.write(
        "task/reference.c",
        "float total(int n, const float *x, long unused) { return *x; }",
    );
    home.write("task/reference.py", "def inputs(rng, n, unused):\n    return {}\n");
    home.write("task/shared.h", "");
    let kernel = home.load("task").unwrap().function().unwrap().clone();
    assert_eq!(outline(&kernel), "n:i32 sum:f32[1]! x:f32[n] unused:i64");
    assert_eq!((kernel.returns, &kernel.args[0].values), (Some(1), &Values::Symbol));
    assert_eq!(kernel.python.parameters, ["n", "x"]);
    assert_eq!(kernel.python.returns, ["sum"]);
    assert_eq!(kernel.sizes.presets["full"]["n"], Draw::Fixed(Number::Int(9)));
    assert_eq!(kernel.cflags, ["-ffast-math", "-DN=2"]);
    assert_eq!(kernel.precisions, [Precision::Fp32]);
    assert!(kernel.initializer.is_some() && kernel.headers.contains_key("shared.h"));
}

#[test]
fn a_python_reference_may_return_its_pure_outputs() {
    let home = Home::with_task();
    home.write("task/reference.py", "def kernel(x, alpha):\n    return alpha * x\n");
    assert_eq!(home.load("task").unwrap().function().unwrap().clone().python.returns, ["y"]);
}

#[test]
fn the_hash_covers_what_decides_a_verdict_and_nothing_else() {
    let (home, elsewhere) = (Home::with_task(), Home::with_task());
    let mut hash = elsewhere.load("task").unwrap().hash;
    for (name, text, matters) in [
        ("expert.py", REFERENCE.into(), false),
        ("attempt.c", "void kernel() {}".into(), false),
        ("helper.py", "import deeper\n".into(), false),
        ("task.toml", MANIFEST.replace('\n', "\r\n"), false),
        ("reference.py", format!("import helper\n{REFERENCE}"), true),
        ("deeper.py", "LIMIT = 1\n".into(), true),
        ("baseline.py", REFERENCE.into(), true),
        ("shared.h", String::new(), true),
    ] {
        home.write(&format!("task/{name}"), text);
        let before = std::mem::replace(&mut hash, home.load("task").unwrap().hash);
        assert_eq!(before != hash, matters, "{name}");
    }
}

#[test]
fn text_reads_the_same_however_it_was_saved() {
    let home = Home::new();
    let saved: [&[u8]; 4] =
        [b"\xef\xbb\xbf\xc3\xa9\r\n", b"\xff\xfe\xe9\0\r\0\n\0", b"\xfe\xff\0\xe9\0\n", b"\xe9\r"];
    for bytes in saved {
        assert_eq!(read_text(&home.write("file", bytes)).unwrap(), "é\n");
    }
}

#[test]
fn what_is_not_text_is_refused() {
    let home = Home::new();
    for (path, cause) in [
        (home.path(""), "is a folder"),
        (home.path("absent"), "no such file"),
        (home.write("binary", b"\x7fELF\0"), "binary file"),
        (home.write("huge", vec![b' '; 17 << 20]), "16 MiB"),
    ] {
        assert!(read_text(&path).unwrap_err().to_string().contains(cause), "{cause}");
    }
}
