//! Asks a compiler which loops it vectorized, and cuts its answer down to the candidate's lines.

use std::collections::BTreeMap;

use super::compiler::Installed;
use crate::syntax::quote;

const MOST_LINES: usize = 40;
const MOST_REMARKS_FOR_A_LINE: usize = 3;
const LONGEST_REMARK: usize = 160;
/// GCC says these of nearly every statement.
const IDLE: [&str; 3] =
    ["statement clobbers memory", "couldn't vectorize loop", "splitting region"];

/// Gives the flags, and has the compiler's whole answer kept.
pub(crate) fn report_flags(compiler: &mut Installed) -> Vec<String> {
    compiler.kept_bytes = 4 << 20;
    let flags: &[&str] = match &compiler.version {
        version if version.starts_with("rustc") => &["-Cremark=loop-vectorize"],
        version if version.contains("clang") => {
            &["-Rpass=loop-vectorize", "-Rpass-analysis=loop-vectorize"]
        }
        _ => &["-fopt-info-vec-optimized-missed"],
    };
    flags.iter().map(|&it| it.to_owned()).collect()
}

pub(crate) fn summary(remarks: &str, file: &str, source: &str) -> String {
    let mut by_line = BTreeMap::<usize, Vec<String>>::new();
    let parse = |line: &'_ str| {
        let (number, rest) = line.split_once(&format!("{file}:"))?.1.split_once(':')?;
        let text = rest.trim_start_matches(|it: char| it.is_ascii_digit() || ": ".contains(it));
        Some((number.parse().ok()?, text.chars().take(LONGEST_REMARK).collect::<String>()))
    };
    let telling = remarks.lines().filter(|line| !IDLE.iter().any(|it| line.contains(it)));
    for (number, text) in telling.filter_map(parse) {
        let known = by_line.entry(number).or_default();
        if known.len() < MOST_REMARKS_FOR_A_LINE && !known.contains(&text) {
            known.push(text);
        }
    }
    if by_line.is_empty() {
        return "The compiler says nothing of vectorizing this file's loops.".to_owned();
    }
    let entry = |(&number, texts): (&usize, &Vec<String>)| {
        format!("{}\n    {}\n", quote(source, number), texts.join("\n    "))
    };
    by_line.iter().take(MOST_LINES).map(entry).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remarks_are_grouped_under_the_candidates_own_lines() {
        let remarks = "a.c:2:21: optimized: loop vectorized\na.c:2:21: optimized: loop vectorized\n\
                       /usr/include/b.h:1:1: missed: not ours\na.c:1:5: missed: statement clobbers memory: f ();";
        assert_eq!(
            summary(remarks, "a.c", "f();\n  for (;;);"),
            "line 2: for (;;);\n    optimized: loop vectorized\n"
        );
    }
}
