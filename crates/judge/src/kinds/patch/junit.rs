//! Reads JUnit XML, as pytest, cargo-nextest and ctest write it.

use std::collections::BTreeMap;

use roxmltree::{Document, Node};

const MOST_MESSAGE_CHARS: usize = 200;
const MOST_DETAILS_BYTES: usize = 3000;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outcome {
    Passed,
    Skipped,
    Failed,
    /// In pytest, a file that could not be imported. Its id is its module's name.
    Uncollected,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Test {
    pub(super) outcome: Outcome,
    pub(super) message: String,
    /// The end of what it printed as it failed.
    pub(super) details: String,
}

/// By their ids. Of two tests with one id, the worse counts.
pub(super) fn read(xml: &str) -> Result<BTreeMap<String, Test>, String> {
    let document = Document::parse(xml).map_err(|error| error.to_string())?;
    let mut tests = BTreeMap::<_, Test>::new();
    for case in document.descendants().filter(|it| it.has_tag_name("testcase")) {
        let [class, name] = ["classname", "name"].map(|it| case.attribute(it).unwrap_or_default());
        let has_class = !class.is_empty() && class != name;
        let id = if has_class { format!("{class}::{name}") } else { name.to_owned() };
        let test = test(case);
        if tests.get(&id).is_none_or(|it| it.outcome < test.outcome) {
            tests.insert(id, test);
        }
    }
    Ok(tests)
}

fn test(case: Node) -> Test {
    let child = |names: &[&str]| case.children().find(|it| names.contains(&it.tag_name().name()));
    let (failure, skip) = (child(&["failure", "error"]), child(&["skipped"]));
    let summary = failure.or(skip).and_then(|it| it.attribute("message")).unwrap_or_default();
    let outcome = match case.attribute("status") {
        _ if summary == "collection failure" => Outcome::Uncollected,
        status if failure.is_some() || status == Some("fail") => Outcome::Failed,
        // To ctest, a test whose program was not built is skipped.
        Some("notrun") if !summary.starts_with("SKIP_") && skip.is_some() => Outcome::Failed,
        status if skip.is_some() || matches!(status, Some("notrun" | "disabled")) => {
            Outcome::Skipped
        }
        _ => Outcome::Passed,
    };
    let details = failure.and_then(|it| it.text()).unwrap_or_default();
    let raised = details.lines().rev().find_map(|it| it.strip_prefix("E "));
    let raised = raised.filter(|_| outcome == Outcome::Uncollected);
    let lines = raised.into_iter().chain(summary.lines()).chain(details.lines());
    let line = lines.map(str::trim).find(|it| !it.is_empty());
    let message = line.unwrap_or_default().chars().take(MOST_MESSAGE_CHARS).collect();
    let printed = failure.and(child(&["system-out"])).and_then(|it| it.text()).unwrap_or_default();
    Test { outcome, message, details: end_of(&format!("{printed}\n{details}")) }
}

/// In whole lines, where there are any.
pub(super) fn end_of(text: &str) -> String {
    let text = text.trim_matches('\n').trim_end();
    let start = text.floor_char_boundary(text.len().saturating_sub(MOST_DETAILS_BYTES));
    let whole = text[start..].split_once('\n').filter(|_| start > 0);
    whole.map_or(&text[start..], |it| it.1).to_owned()
}

/// An id without its parameters.
pub(super) fn family(id: &str) -> &str {
    id.split('[').next().unwrap_or(id)
}

/// The name by which its source declares it.
pub(super) fn bare_name(id: &str) -> &str {
    family(id).rsplit([':', '.']).next().unwrap_or(id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runners_words_for_an_outcome_are_understood() {
        let tests = read(
            r#"<testsuites><testsuite>
            <testcase classname="t.a" name="test_x[1.5]"/>
            <testcase classname="t.a" name="twice"><error message="in teardown"/></testcase>
            <testcase classname="t.a" name="twice"/>
            <testcase classname="t.a" name="xfail"><skipped type="pytest.xfail" message=""/></testcase>
            <testcase classname="" name="t.b"><error message="collection failure">x&#10;E   ImportError: y</error></testcase>
            <testcase classname="lib" name="m::retried"><flakyFailure type="test failure"/></testcase>
            <testcase classname="off" name="off" status="disabled"/>
            <testcase classname="unbuilt" name="unbuilt" status="notrun"><skipped message="Unable to find executable"/></testcase>
            </testsuite></testsuites>"#,
        )
        .unwrap();
        let seen: Vec<_> =
            tests.iter().map(|(id, it)| format!("{} {:?}", bare_name(id), it.outcome)).collect();
        let expected = [
            "retried Passed",
            "off Skipped",
            "test_x Passed",
            "twice Failed",
            "xfail Skipped",
            "b Uncollected",
            "unbuilt Failed",
        ];
        assert_eq!(seen, expected);
        assert_eq!(tests["t.b"].message, "ImportError: y");
        assert!(
            read("<testsuite><testcase").is_err()
                && read("<!DOCTYPE a [<!ENTITY b 'c'>]><a/>").is_err()
        );
    }

    #[test]
    fn fuzzing_test_reports() {
        let sample = r#"<testsuites><testsuite name="s"><testcase classname="a.b" name="c[1]"/>
            <testcase name="d"><failure message="no">at 3</failure></testcase>
            <testcase name="e"><skipped/></testcase></testsuite></testsuites>"#;
        fairlap_fuzz::fuzz(&[sample], 2000, |it| {
            read(it).is_ok_and(|tests| tests.keys().all(|id| bare_name(id).len() <= id.len()))
        });
    }
}
