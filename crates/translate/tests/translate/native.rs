//! What the tables cannot declare: sparse matrices, and arguments with few values. A C program
//! calls each translation and prints `y`.

use std::fs;
use std::process::Command;

use fairlap_translate::{Argument, Kernel, Matrix, Target, Type, translate};

fn argument(name: &str, ty: Type, shape: &[&str]) -> Argument {
    Argument {
        name: name.into(),
        ty,
        shape: (!shape.is_empty()).then(|| shape.iter().map(|&it| it.into()).collect()),
        is_output: name == "y",
        least: None,
        choices: Vec::new(),
    }
}

fn kernel(source: &str, parameters: [&str; 3], arguments: Vec<Argument>) -> Kernel {
    Kernel {
        file: "kernel.py".into(),
        source: format!("import numpy as np\ndef f({}):\n    {source}\n", parameters.join(", ")),
        entry: "f".into(),
        parameters: parameters.map(Into::into).into(),
        symbol: "f".into(),
        arguments,
        ..Kernel::default()
    }
}

/// The three elements of `y`, or what was said before an abort. Both languages have to agree.
fn call(kernel: &Kernel, arguments: &str) -> Result<String, String> {
    let [c, fortran] = [(Target::C, "f.c"), (Target::Fortran, "f.f90")].map(|(target, file)| {
        let folder = tempfile::tempdir().unwrap();
        let main = format!(
            "#include <stdio.h>\nvoid f();\nint main(void) {{ double y[3] = {{0}}; f({arguments}); \
             printf(\"%g %g %g\", y[0], y[1], y[2]); }}"
        );
        fs::write(folder.path().join("main.c"), main).unwrap();
        fs::write(folder.path().join(file), translate(kernel, target).unwrap()).unwrap();
        let mut build = Command::new("gcc");
        build.current_dir(&folder).args(["-c", "-std=gnu11", "main.c"]);
        assert!(build.status().unwrap().success());
        let mut link = Command::new("gfortran");
        assert!(link.current_dir(&folder).args(["main.o", file]).status().unwrap().success());
        let output = Command::new(folder.path().join("a.out")).output().unwrap();
        let [out, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        if output.status.success() { Ok(out) } else { Err(errors) }
    });
    assert_eq!(c.as_ref().ok(), fortran.as_ref().ok());
    c
}

#[test]
fn each_sparse_format_multiplies_from_either_side() {
    // [[1, 0, 2], [0, 3, 0]]
    let formats = [
        ("csr", ["indptr", "indices"], "3", "{1, 2, 3}, (int[]){0, 2, 3}, (int[]){0, 2, 1}"),
        ("csc", ["indptr", "indices"], "4", "{1, 3, 2}, (int[]){0, 1, 2, 3}, (int[]){0, 1, 0}"),
        ("coo", ["row", "col"], "3", "{3, 2, 1}, (int[]){1, 0, 0}, (int[]){1, 2, 0}"),
    ];
    for (format, [major, minor], length, buffers) in formats {
        let arguments = vec![
            argument("data", Type::F64, &["3"]),
            argument(major, Type::I32, &[length]),
            argument(minor, Type::I32, &["3"]),
            argument("x", Type::F64, &["3"]),
            argument("y", Type::F64, &["3"]),
        ];
        let source = "y[:] = A.T @ (A @ x) + x[:2] @ A + A.toarray()[0]";
        let mut kernel = kernel(source, ["A", "x", "y"], arguments);
        kernel.matrices.push(Matrix {
            name: "A".into(),
            format: format.into(),
            shape: vec!["2".into(), "3".into()],
            buffers: ["data", major, minor].map(|it| (it.to_owned(), it.to_owned())).into(),
        });
        let outcome = call(&kernel, &format!("(double[]){buffers}, (double[]){{1, 10, 100}}, y"));
        assert_eq!(outcome.as_deref(), Ok("203 120 406"), "{format}");
    }
}

#[test]
fn an_axis_that_is_an_argument_gives_a_version_for_each_of_its_values() {
    let axis = Argument { choices: vec![0, -1], ..argument("axis", Type::I64, &[]) };
    let arrays = [argument("a", Type::F64, &["3", "3"]), argument("y", Type::F64, &["3"])];
    let mut kernel =
        kernel("y[:] = a.sum(axis)", ["a", "axis", "y"], [&arrays[..], &[axis]].concat());
    let with =
        |axis| call(&kernel, &format!("(double[]){{1, 2, 3, 4, 5, 6, 7, 8, 9}}, y, {axis}L"));
    assert_eq!(with(0).as_deref(), Ok("12 15 18"));
    assert_eq!(with(-1).as_deref(), Ok("6 15 24"));
    assert!(with(1).unwrap_err().contains("no version for this `axis`"));

    kernel.arguments[2].choices.clear();
    assert!(translate(&kernel, Target::C).unwrap_err().reason.contains("known in advance"));
}
