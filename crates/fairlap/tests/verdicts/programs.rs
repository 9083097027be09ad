//! The candidates of `program_verdicts.toml`, in each language that they are written in.

use std::collections::BTreeMap;

use libtest_mimic::Trial;
use serde::Deserialize;

use crate::support::programs::{desk_with_suite, text_of};
use crate::table::{self, Candidate, Row, Submission};

const TABLE: &str = include_str!("../program_verdicts.toml");
const SOLUTIONS: [(&str, &str); 5] = [
    ("c", "solution.c"),
    ("cpp", "solution.cpp"),
    ("go", "solution.go"),
    ("java", "Solution.java"),
    ("python", "solution.py"),
];

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Program {
    prelude: BTreeMap<String, String>,
    body: BTreeMap<String, String>,
    timed: bool,
    fools_published: bool,
    #[serde(skip)]
    language: &'static str,
    #[serde(skip)]
    source: String,
}

impl Candidate for Program {
    fn submission(&self) -> Submission {
        let desk = desk_with_suite();
        let folder = desk.path(&format!("own/executable_tasks/{}_pairs", self.language));
        let source = self.source.replace("{TASK}", &folder.to_string_lossy());
        let task = format!("own/{}_pairs", self.language);
        Submission { desk, task, lang: self.language.into(), source }
    }
}

/// C++ takes C's, unless it has its own.
fn in_language<'a>(texts: &'a BTreeMap<String, String>, language: &str) -> Option<&'a str> {
    texts.get(language).or(texts.get("c").filter(|_| language == "cpp")).map(String::as_str)
}

/// What the harnesses' own seed gives.
fn published_answer(count: usize) -> u64 {
    let (mut state, mut seen) = (0x5_DEEC_E66D_u64, [0; 256]);
    let pairs = |_| {
        state = state.wrapping_mul(0x2545_F491_4F6C_DD1D).wrapping_add(11);
        seen[(state >> 56) as usize] += 1;
        (state >> 56) * (seen[(state >> 56) as usize] - 1)
    };
    (0..count).map(pairs).sum()
}

pub(crate) fn tests() -> Vec<Trial> {
    let templates = &toml::from_str::<toml::Table>(TABLE).unwrap()["templates"];
    let written = table::read::<Program>(TABLE);
    let mut tests = Vec::new();
    for (language, file) in SOLUTIONS {
        let answer = published_answer(if language == "python" { 1500 } else { 8000 }).to_string();
        let mut rows = vec![expert(language, file)];
        for mut row in written.clone() {
            let program = &mut row.candidate;
            let Some(body) = in_language(&program.body, language) else { continue };
            program.source = (templates[language].as_str().unwrap())
                .replace("{PRELUDE}", in_language(&program.prelude, language).unwrap_or_default())
                .replace("{BODY}", body)
                .replace("{ANSWER}", &answer);
            program.language = language;
            row.says = row.says.replace("{ANSWER}", &answer);
            if row.candidate.fools_published {
                let mut published = row.variant("published", "correct");
                published.add_options("--rules published --rounds 1");
                published.has.insert("/evidence/clock".into(), "self".into());
                rows.push(published);
            }
            if row.candidate.timed {
                row.numbers.push("/speed/low".into());
                row.also_on_two_cores = true;
            }
            row.add_options(if row.candidate.timed { "--rounds 7" } else { "--check-only" });
            rows.push(row);
        }
        tests.extend(table::tests(&format!("programs::{language}"), rows));
    }
    tests
}

fn expert(language: &'static str, file: &str) -> Row<Program> {
    let source = text_of(&format!("{language}_pairs/reference/{file}"));
    let evidence = [("inputs", "fresh"), ("clock", "bounded"), ("answer", "hidden")];
    Row {
        name: "the expert".into(),
        candidate: Program { language, source, ..Program::default() },
        options: vec!["--rounds".into(), "7".into()],
        status: vec!["correct".into()],
        has: evidence.map(|(name, value)| (format!("/evidence/{name}"), value.into())).into(),
        numbers: vec!["/speed/expert_ns".into(), "/speed/expert_speedup/low".into()],
        may_gain: true,
        also_without_namespaces: true,
        ..Row::default()
    }
}
