//! What has no translation is named, with its line.

use fairlap_translate::{Argument, Kernel, Target, Type, translate};

/// The body of `def f(x, n)`, the line within it, and what the reason must hold.
const REFUSALS: &[(&str, usize, &str)] = &[
    ("x[0] = 1\nx[:] = np.fft.rfftn(x)", 2, "np.fft"),
    ("x[:] = np.random.rand(n)", 1, "np.random"),
    ("x[:] = np.no_such_function(x)", 1, "np.no_such_function"),
    ("x[0] = x.tobytes()", 1, "tobytes"),
    ("x[0] = missing", 1, "missing"),
    ("x[0] = np.sum(x, colour=1)", 1, "colour"),
    ("x[:] = x.astype(np.float16)", 1, "float16"),
    ("x[:] = np.sqrt(x.astype(np.int8))", 1, "float16"),
    ("try:\n    x[0] = 1\nexcept ValueError:\n    pass", 1, "try"),
    ("x[0] = 1\nyield x", 2, "yield"),
    ("x[0] = open('file').read()", 1, "open"),
    ("def g(k):\n    return g(k - 1) if k else 0\nx[0] = g(n)", 2, "recurs"),
    ("found = []\nfor i in range(n):\n    found.append(i)\nx[0] = len(found)", 3, "list"),
    ("y = x\nif x[0] > 0:\n    y = x[:, None]\nx[0] = y.sum()", 3, "`y`"),
    ("x[0] = (", 1, ""),
    ("first = x[0, ...]\nfirst += 1", 2, "without axes"),
    ("total = np.zeros(())\ntotal += 1", 2, "without axes"),
    ("later = (x[0] * it for it in (1, 2))\nx[0] = sum(later)", 1, "iterator"),
    ("x[0] = (n > 1 and x[0] > 0) + (x[0] > 1)", 1, "`bool()`"),
    ("pairs = zip(x, x)", 1, "iterator"),
    ("k = np.int16(x[0]) if x[0] > 0 else 0\nx[0] = k + 1", 2, "`int()`"),
    ("x[:] = x.astype(np.int8) * max(np.int32(x[0]), 1)", 1, "`int()`"),
    ("x[0] = max(np.uint64(x[0]), -1)", 1, "uint64"),
    ("x[0] = (x[0] if x[0] > 0 else None) is None", 1, "conditional"),
    ("def g():\n    x[0] = 1\nprint(g())", 3, "print"),
    ("np.sum(x[None].astype(np.uint64), axis=0, out=x)", 1, "`out`"),
    ("x[0] = (x[0], 1) < (x[0], 2)", 1, "tuple"),
    ("x[:] = np.fmod(x.astype(int), 3)", 1, "fmod"),
    ("a = np.outer(x, x)\nt = np.zeros_like(a.T)\nt.ravel()[0] = 1\nx[0] = t.sum()", 3, "share"),
    ("y = x.copy()\nwhile y[0] > 0:\n    x, y = y, x\n    y -= 1", 4, "share"),
    ("from config import LIMIT\nx[0] = LIMIT is None", 2, "config.LIMIT"),
];

pub(crate) fn kernel(body: &str) -> Kernel {
    let argument = |name: &str, ty, shape: Option<Vec<String>>| Argument {
        name: name.into(),
        ty,
        is_output: shape.is_some(),
        shape,
        least: None,
        choices: Vec::new(),
    };
    Kernel {
        file: "kernel.py".into(),
        source: format!("import numpy as np\ndef f(x, n):\n    {}", body.replace('\n', "\n    ")),
        entry: "f".into(),
        parameters: vec!["x".into(), "n".into()],
        symbol: "f".into(),
        arguments: vec![
            argument("x", Type::F64, Some(vec!["n".into()])),
            argument("n", Type::I64, None),
        ],
        ..Kernel::default()
    }
}

#[test]
fn a_refusal_gives_the_file_the_line_and_the_name() {
    let mut failures = Vec::new();
    for (body, line, name) in REFUSALS {
        let place = format!("kernel.py:{}: ", line + 2);
        match translate(&kernel(body), Target::C).map_err(|it| it.to_string()) {
            Err(message) if message.starts_with(&place) && message.contains(name) => {}
            outcome => failures.push(format!("{body}\nexpected {place}{name}, got {outcome:?}")),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn what_the_module_may_have_changed_is_refused() {
    let modules = [
        "from numpy import *\nT = 1.0",
        "T = 1.0\ndef configure():\n    global T\n    T = 3.0\nconfigure()",
        "BASE = np.zeros(4)\nT = BASE[:1]\nnp.put(BASE, [0], 5.0)",
    ];
    let translated = |module: &str| {
        let mut kernel = kernel("x[:] = T");
        kernel.source += &format!("\n{module}\n");
        translate(&kernel, Target::C)
    };
    for module in modules {
        assert!(translated(module).is_err(), "{module}");
    }
    assert!(translated("T = 1.0\nUNUSED = {'a': open('file')}").is_ok());
}
