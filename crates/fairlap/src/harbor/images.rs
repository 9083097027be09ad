//! The two images of an exported task. They start alike, and so share their layers.

use fairlap_task::{FORTRAN, GO, JAVA, Language, RUST, Task, Work};

/// Beyond C and C++, by language.
const COMPILERS: [(&Language, &str); 4] =
    [(&FORTRAN, "gfortran"), (&RUST, "rustc"), (&GO, "golang-go"), (&JAVA, "default-jdk-headless")];

fn base(task: &Task, language: &Language) -> String {
    let own = task.function().into_iter().flat_map(|it| [&it.reference, it.own_baseline()]);
    let used: Vec<_> = own.map(|it| it.language).chain([language]).collect();
    let compilers = COMPILERS.iter().filter(|it| used.contains(&it.0)).map(|it| it.1);
    let packages: Vec<_> = ["build-essential", "cmake"].into_iter().chain(compilers).collect();
    let for_python = match &task.work {
        Work::Module(_) => "torch numpy ninja setuptools einops transformers",
        Work::Python(function) if function.is_algotune() => {
            "'numpy<2' scipy numba cython setuptools pandas cvxpy ecos highspy ortools python-sat \
             networkx scikit-learn hdbscan faiss-cpu pot sympy cryptography"
        }
        Work::Python(_) => "numpy scipy numba cython setuptools hypothesis",
        _ => "numpy scipy numba pytest",
    };
    include_str!("Dockerfile")
        .replace("@PACKAGES@", &packages.join(" "))
        .replace("@PYTHON_PACKAGES@", for_python)
}

pub(super) fn for_agent(task: &Task, language: &Language) -> String {
    let mut text = base(task, language) + "COPY app /app\n";
    if task.repository().is_some() {
        text += "RUN git init --quiet && git add --all --force \\\n    \
                 && git -c user.name=fairlap -c user.email= commit --quiet --message Base\n";
    }
    text
}

pub(super) fn for_verifier(task: &Task, language: &Language) -> String {
    base(task, language) + "ENV FAIRLAP_PYTHON=/opt/python/bin/python\nCOPY . /tests\n"
}
