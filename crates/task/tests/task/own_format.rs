use std::process::Command;

use fairlap_task::{Code, Domain, Draw, Number, Precision, Values, read_code, read_text};

use crate::{Home, MANIFEST, REFERENCE, outline};

#[test]
fn every_starter_task_loads_with_an_expert() {
    let entries = Home::new().catalog().all();
    assert!(entries.len() >= 24);
    for entry in entries {
        let task = entry.load().unwrap();
        let has_answers = match task.repository() {
            Some(it) => it.expert.is_some() && it.hidden.is_some(),
            None if let Some(function) = task.python() => function.expert.is_some(),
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
    let saved: [&[u8]; 4] = [
        b"\xef\xbb\xbf\xc3\xa9\r\n",
        b"\xff\xfe\xe9\0\r\0\n\0",
        b"\xfe\xff\0\xe9\0\n",
        b"\xc3\xa9\r",
    ];
    for bytes in saved {
        let file = home.write("file", bytes);
        assert_eq!(read_text(&file).unwrap(), "é\n");
        assert_eq!(read_code(&file).unwrap().bytes(), "é\n".as_bytes());
    }
}

#[test]
fn text_in_another_encoding_is_refused_with_a_command_that_converts_it() {
    let home = Home::new();
    let saved: [(&[u8], &str); 2] = [
        (b"a\n\xe9\n", "it's mine:2: this line is not valid UTF-8"),
        (b"a\0\n\0\xe9\0\n\0", "it's mine: this is a binary file"),
    ];
    for (bytes, cause) in saved {
        let file = home.write("it's mine", bytes);
        let error = read_text(&file).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        let line = &error[error.find("iconv").unwrap()..];
        assert!(Command::new("sh").args(["-c", line]).status().unwrap().success(), "{line}");
        assert_eq!(read_text(&file).unwrap(), "a\né\n");
    }
    let broken = home.write("broken", b"\xff\xfea\0\0\xd8");
    assert!(read_code(&broken).unwrap_err().to_string().contains("not valid UTF-16LE"));
}

#[test]
fn code_keeps_its_bytes_and_converting_it_keeps_the_hash() {
    let home = Home::with_task();
    let load = |comment: &[u8]| {
        let code = [comment, REFERENCE.as_bytes()].concat();
        home.write("task/reference.py", &code);
        let task = home.load("task").unwrap();
        assert_eq!(task.original().unwrap().1.bytes(), code);
        task.hash
    };
    let hash = load(b"# caf\xe9 \x80\n");
    assert_eq!(hash, load("# café €\n".as_bytes()));
    assert_ne!(hash, load(b"# caf\xe8 \x80\n"));
}

#[test]
fn code_comes_back_whole_from_json_and_from_an_edit() {
    for bytes in [&b"a \xe9 b"[..], b"a e b"] {
        let code = Code::from(bytes);
        let json = serde_json::to_string(&code).unwrap();
        assert_eq!(serde_json::from_str::<Code>(&json).unwrap().bytes(), bytes);
        let last = code.find('b').unwrap();
        assert_eq!(code.edited([(last..last + 1, "cd")]).bytes(), [&bytes[..4], b"cd"].concat());
    }
    assert_eq!(serde_json::from_str::<Code>(r#""é""#).unwrap().bytes(), "é".as_bytes());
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
