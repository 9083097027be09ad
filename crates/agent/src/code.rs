//! Finds the candidate in a model's reply.

use fairlap_task::{C, CPP, CUDA, DIFF, Language};
use itertools::Itertools;

use crate::Label;

#[derive(Debug, PartialEq)]
pub(crate) struct Found {
    pub(crate) source: Option<String>,
    pub(crate) labels: Vec<Label>,
}

struct Block<'a> {
    tag: &'a str,
    text: String,
    is_closed: bool,
}

/// The candidate in a reply, or why there is none.
pub fn code_in(
    reply: &str,
    is_cut_off: bool,
    language: &Language,
    entry: Option<&str>,
) -> Result<String, String> {
    let lack = if is_cut_off { Label::CutOff } else { Label::NoCode };
    find(reply, is_cut_off, language, entry).source.ok_or_else(|| in_words(lack))
}

pub(crate) fn in_words(lack: Label) -> String {
    lack.explanation().replacen("a reply", "the reply", 1)
}

/// `entry` is a name that every candidate holds.
pub(crate) fn find(
    reply: &str,
    is_cut_off: bool,
    language: &Language,
    entry: Option<&str>,
) -> Found {
    let reply = answer_in(reply);
    let mut blocks = blocks(reply);
    let is_fenced = !blocks.is_empty();
    blocks.retain(|it| {
        (it.is_closed || !is_cut_off) && !it.text.trim().is_empty() && may_be(it, language)
    });
    let source = match is_fenced {
        true => choose(&blocks, language, entry)
            .filter(|it| !is_cut_off || entry.is_none_or(|name| it.contains(name))),
        false => (!is_cut_off && is_code(reply, language, entry))
            .then(|| format!("{}\n", reply.trim_matches('\n'))),
    };
    let labels = [
        (is_cut_off, Label::CutOff),
        (source.is_none() && !is_cut_off, Label::NoCode),
        (source.is_some() && !is_fenced, Label::Unfenced),
        (blocks.len() > 1, Label::SeveralBlocks),
    ];
    let labels = labels.into_iter().filter_map(|(applies, label)| applies.then_some(label));
    Found { source, labels: labels.collect() }
}

/// Some servers leave a model's reasoning, drafts and all, in its text.
fn answer_in(reply: &str) -> &str {
    let answer = match reply.rsplit_once("</think>") {
        Some((_, answer)) => answer,
        None if reply.trim_start().starts_with("<think>") => "",
        None => reply,
    };
    let tagged = answer.rsplit_once("<answer>").and_then(|it| it.1.split_once("</answer>"));
    tagged.filter(|_| !answer.contains("```")).map_or(answer, |it| it.0)
}

fn blocks(reply: &str) -> Vec<Block<'_>> {
    let (mut blocks, mut lines) = (Vec::new(), reply.split_inclusive('\n'));
    while let Some(line) = lines.next() {
        let Some((indent, fence, tag)) = opening(line) else { continue };
        let mut block = Block { tag, text: String::new(), is_closed: false };
        for line in lines.by_ref() {
            let line = line.strip_prefix(indent).unwrap_or(line);
            if let Some(code) = before_closing(line, fence, tag) {
                block.text.extend((!code.is_empty()).then(|| format!("{code}\n")));
                block.is_closed = true;
                break;
            }
            block.text += line;
        }
        blocks.push(block);
    }
    blocks
}

/// The code on a line that closes a block. Models also close one straight after the last statement,
/// or go on after the fence.
fn before_closing<'a>(line: &'a str, fence: &str, tag: &str) -> Option<&'a str> {
    let (code, rest) = line.split_once(fence)?;
    let rest = rest.trim_start_matches(&fence[..1]);
    // In a diff, a space in front makes a fence a line of context.
    let closes = match tag == DIFF.name {
        true => code.is_empty() && !rest.starts_with(char::is_alphanumeric),
        false => {
            (code.trim().is_empty() || code.ends_with(['}', ';', ')']))
                && !rest.starts_with(|it: char| it.is_alphanumeric() || "\"'".contains(it))
        }
    };
    closes.then(|| code.trim_end())
}

/// The indent, the fence and the tag. Models also open a block at the end of a sentence.
fn opening(line: &str) -> Option<(&str, &str, &str)> {
    let start =
        line.find("```").or_else(|| line.find("~~~").filter(|it| line[..*it].trim().is_empty()))?;
    let (before, rest) = line.split_at(start);
    let info = rest.trim_start_matches(&rest[..1]);
    let is_alone = before.trim().is_empty();
    let tag = info.trim().split([' ', ':', '{', ',']).next().unwrap_or_default();
    let is_opening = !info.contains('`') && (is_alone || Language::named(info.trim()).is_some());
    is_opening.then(|| (if is_alone { before } else { "" }, &rest[..rest.len() - info.len()], tag))
}

fn may_be(block: &Block, language: &Language) -> bool {
    let is_like_c = |it: &Language| [&C, &CPP, &CUDA].contains(&it);
    let ending = block.tag.rsplit('.').next().unwrap_or_default();
    let name = ending.trim_end_matches(|it: char| it.is_ascii_digit());
    match Language::named(block.tag).or_else(|| Language::named(name)) {
        _ if *language == DIFF => is_code(&block.text, language, None),
        Some(tagged) => tagged == language || is_like_c(tagged) && is_like_c(language),
        None => !["sh", "bash", "shell", "console", "json", "asm", "cmake", "make"].contains(&name),
    }
}

/// The last whole answer: snippets and examples of use are shorter, or lack the entry.
fn choose(blocks: &[Block], language: &Language, entry: Option<&str>) -> Option<String> {
    let texts = || blocks.iter().map(|it| it.text.as_str());
    let mut headers = texts().flat_map(str::lines).filter(|it| it.starts_with("+++ b/"));
    if *language == DIFF && headers.all_unique() {
        return Some(texts().collect::<String>()).filter(|it| !it.is_empty());
    }
    let rank = |Block { text, tag, .. }: &Block| {
        let is_tagged = Language::named(tag).is_some();
        let has_entry = entry.map(|it| (text.contains(it), defines(text, it)));
        (has_entry, !text.contains(" main("), is_tagged)
    };
    let best = blocks.iter().map(rank).max()?;
    let likely = || blocks.iter().filter(|it| rank(it) == best).map(|it| it.text.as_str());
    let longest = likely().map(str::len).max()?;
    likely().rfind(|it| 2 * it.len() >= longest).map(str::to_owned)
}

/// Whether a line has the name after a type or a keyword, and is more than a declaration.
fn defines(text: &str, name: &str) -> bool {
    let is_definition = |line: &str| {
        let Some((before, after)) = line.trim_end().split_once(name) else { return false };
        let is_of_a_type = match before.split_whitespace().last() {
            Some("return" | "call" | "await" | "import") => false,
            Some(word) => word.ends_with(|it: char| it.is_alphanumeric() || "*&>".contains(it)),
            // Its type may stand on the line before.
            None => before.is_empty() && after.ends_with(['{', ',']),
        };
        let is_comment = before.trim_start().starts_with(['/', '#', '*', '!']);
        is_of_a_type && !is_comment && (after.contains('{') || !after.ends_with(';'))
    };
    text.lines().any(is_definition)
}

fn is_code(text: &str, language: &Language, entry: Option<&str>) -> bool {
    if *language == DIFF {
        return text.lines().any(|it| it.starts_with("diff --git ") || it.starts_with("+++ "));
    }
    let lines = || text.lines().map(|it| it.trim().to_lowercase());
    let is_statement = |line: String| {
        line.ends_with(['{', '}', ';']) || line.starts_with("def ") || line.starts_with("end ")
    };
    entry.is_none_or(|it| text.contains(it)) && lines().any(is_statement)
}

#[cfg(test)]
mod tests {
    use fairlap_task::{FORTRAN, PYTHON};
    use proptest::prelude::*;

    use super::*;
    use crate::Label::{CutOff, NoCode, SeveralBlocks, Unfenced};

    const OLD: &str = "void kernel(int *x) { slow(x); }\n";
    const NEW: &str = "void kernel(int *x) { fast(x); }\n";

    #[test]
    fn each_kind_of_reply_gives_its_code_and_label() {
        let example = "int main(void) { int x[100] = {0}; kernel(x); return x[0]; }\n";
        let table: [(String, bool, Option<&str>, &[Label]); 19] = [
            (format!("<answer>\n```c\n{NEW}```</answer>"), false, Some(NEW), &[]),
            (format!("```c\n{NEW}``` Done.\n```sh\ncc\n```"), false, Some(NEW), &[]),
            (format!("```c\n{}```<|im_end|>", NEW.trim_end()), false, Some(NEW), &[]),
            (format!("So:\n<answer>\n{NEW}</answer>"), false, Some(NEW), &[Unfenced]),
            (
                format!(
                    "```c\n{NEW}```\n```c\nvoid kernel(int *);\nvoid demo(int *x) {{\n  kernel(x);\n}}\n```"
                ),
                false,
                Some(NEW),
                &[SeveralBlocks],
            ),
            (
                format!(
                    "```c\n{NEW}```\n```text\nThis kernel is now twice as fast as before.\n```"
                ),
                false,
                Some(NEW),
                &[SeveralBlocks],
            ),
            (
                format!("Here:\n```c\n{NEW}```\nBuild:\n```sh\ngcc kernel.c\n```"),
                false,
                Some(NEW),
                &[],
            ),
            (
                format!("```c\n{OLD}```\nBetter:\n```cpp\n{NEW}```"),
                false,
                Some(NEW),
                &[SeveralBlocks],
            ),
            (
                format!("```\n{NEW}```\n```c\n{example}```\n```c\nfast(x);\n```"),
                false,
                Some(NEW),
                &[SeveralBlocks],
            ),
            (format!("1. Save:\n   ~~~C title=a.c\n   {NEW}   ~~~"), false, Some(NEW), &[]),
            (format!("Here it is: ```c\n{NEW}```"), false, Some(NEW), &[]),
            (format!("<think>```c\n{OLD}```</think>```c\n{NEW}"), false, Some(NEW), &[]),
            (format!("<think>\n```c\n{OLD}```\nBut"), true, None, &[CutOff]),
            (
                format!("```c\n{OLD}```\n```c\nvoid kernel(int *x) {{ fa"),
                true,
                Some(OLD),
                &[CutOff],
            ),
            ("```c\nfast(x);\n```\n```c\nvoid kernel(".into(), true, None, &[CutOff]),
            (NEW.into(), false, Some(NEW), &[Unfenced]),
            ("I cannot make `kernel()` faster; sorry.".into(), false, None, &[NoCode]),
            ("```python\ndef kernel(x): pass\n```".into(), false, None, &[NoCode]),
            (String::new(), false, None, &[NoCode]),
        ];
        for (reply, is_cut_off, source, labels) in table {
            let expected = Found { source: source.map(str::to_owned), labels: labels.to_vec() };
            assert_eq!(find(&reply, is_cut_off, &C, Some("kernel")), expected, "{reply}");
        }
        for (tag, language) in [("python3", &PYTHON), ("f90", &FORTRAN), ("solution.py", &PYTHON)] {
            assert!(find(&format!("```{tag}\nx\n```"), false, language, None).source.is_some());
        }
    }

    #[test]
    fn diffs_of_different_files_are_joined() {
        let diff =
            |file, line| format!("--- a/{file}\n+++ b/{file}\n@@ -1 +1,2 @@\n ```\n+{line}\n");
        let found = |one: &str, other: &str| {
            find(&format!("```diff\n{one}```\nand\n```diff\n{other}```"), false, &DIFF, None)
                .source
                .unwrap()
        };
        assert_eq!(found(&diff("a", 1), &diff("b", 2)), diff("a", 1) + &diff("b", 2));
        assert_eq!(found(&diff("a", 1), &diff("a", 2)), diff("a", 2));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn fenced_code_comes_back_whole(code in "kernel[a-cé`~ \n]{0,40}z", prose in "[a-zé .\n]{0,40}") {
            let reply = format!("{prose}\n{}\n{prose}", fairlap_task::fenced(&code, "c"));
            prop_assert_eq!(find(&reply, false, &C, Some("kernel")).source, Some(format!("{code}\n")));
        }
    }
}
