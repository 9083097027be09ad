//! Tells the results in what a `bench` prints from its times.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

const NUMBER: &str = r"[0-9]+(?:[.,:][0-9]+)*(?:e[-+]?[0-9]+)?";
const UNITS: &str = "[mµun]?s|[mun]?secs?|(?:milli|micro|nano)?seconds?";
const NAMES: &str = "elapsed|time|took|duration";
const MASK: &[u8] = b"<time>";

/// A number with a unit of time after it, or a word for a time before it.
static TIME: LazyLock<Regex> = LazyLock::new(|| {
    let with_unit = format!(r"{NUMBER} *(?:{UNITS})\b");
    let with_name =
        format!(r#"(?:\b|_)(?:{NAMES})(?:_(?:{UNITS}))?["']?[ :=]+{NUMBER}(?: *(?:{UNITS})\b)?"#);
    Regex::new(&format!(r"(?i){with_name}|\b{with_unit}")).expect("the pattern is valid")
});

/// A rounded time can repeat on the base, and still differ for a faster patch. So none is compared.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Compared {
    AllButTimes,
    /// Such lines may also hold rates.
    AllButLinesWithTimes,
}

impl Compared {
    /// The most that is the same in all these outputs, if that holds a result.
    pub(super) fn repeating_in(outputs: &[Vec<u8>]) -> Option<Self> {
        let holds_result = |part: Self| {
            let is_result = |line: &[u8]| match line.windows(MASK.len()).contains(MASK) {
                true => line.iter().any(u8::is_ascii_digit),
                false => !line.trim_ascii().is_empty(),
            };
            lines(&part.of(&outputs[0])).any(is_result)
        };
        let repeats = |part: Self| outputs.iter().map(|output| part.of(output)).all_equal();
        [Self::AllButTimes, Self::AllButLinesWithTimes]
            .into_iter()
            .find(|&part| repeats(part) && holds_result(part))
    }

    /// Lines keep their numbers.
    pub(super) fn of(self, output: &[u8]) -> Vec<u8> {
        let masked = |line| match self {
            Self::AllButLinesWithTimes if TIME.is_match(line) => MASK.to_vec(),
            _ => TIME.replace_all(line, MASK).into_owned(),
        };
        Vec::from_iter(lines(output).map(masked)).join(&b'\n')
    }
}

fn lines(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == b'\n')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compared(outputs: [&str; 2]) -> Option<Compared> {
        Compared::repeating_in(&outputs.map(Vec::from))
    }

    #[test]
    fn a_result_is_compared_whatever_time_stands_beside_it() {
        let forms = [
            "sum 7\ntime {} s",
            "sum 7 in {}ms",
            "Elapsed: {}, sum=7",
            r#"{"sum": 7, "run_time_ms": {}}"#,
        ];
        for form in forms {
            let [one, other] = ["0.25", "1.5e-3"].map(|time| form.replace("{}", time));
            let part = compared([&one, &other]).unwrap();
            assert_ne!(
                part.of(one.as_bytes()),
                part.of(one.replace('7', "0").as_bytes()),
                "{form}"
            );
        }
        let rates = compared(["abc\n2 s, 50 rows/s", "abc\n4 s, 25 rows/s"]);
        assert_eq!(rates, Some(Compared::AllButLinesWithTimes));
    }

    #[test]
    fn times_alone_and_noise_are_no_result() {
        for outputs in
            [["", ""], ["took 0.3 s\n"; 2], ["done in 2 ms", "done in 3 ms"], ["0.25", "0.26"]]
        {
            assert_eq!(compared(outputs), None, "{outputs:?}");
        }
    }
}
