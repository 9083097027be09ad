//! Integers that name a graph's nodes. Code mostly uses them as indexes of its own arrays, which the
//! walk over its parameters does not see.

use indexmap::IndexMap;

use crate::scaffold::draft::{Draft, DraftArg};

const LISTS: [&str; 6] = ["edge", "adj", "graph", "neighbo", "parent", "prereq"];
const COUNTS: [&str; 4] = ["nodes", "vertices", "num", "count"];
const NODES: [&str; 9] = ["src", "source", "start", "root", "target", "dst", "goal", "s", "t"];

pub(super) fn keep_in_range(args: &mut IndexMap<String, DraftArg>, draft: &mut Draft) {
    let is_integer = |it: &DraftArg| {
        it.dtype.integer_limits().is_some() && it.dtype.bytes() >= 4 && it.role != "return"
    };
    let is_list = |it: &DraftArg| {
        let name = it.name.to_lowercase();
        is_integer(it)
            && !it.shape.is_empty()
            && it.range.is_none()
            && LISTS.iter().any(|word| name.contains(word))
    };
    let Some(list) = args.values().find(|it| is_list(it)) else { return };
    let is_count = |it: &&DraftArg| {
        let name = it.name.to_lowercase();
        let is_named_so =
            ["n", "v"].contains(&&*name) || COUNTS.iter().any(|word| name.contains(word));
        is_integer(it) && it.shape.is_empty() && is_named_so && !name.contains("edge")
    };
    let count = args.values().find(is_count).map_or(&list.shape[0], |it| &it.name).clone();
    let Some(usual) = draft.sizes.values().next().copied() else { return };
    if let Some(arg) = args.get_mut(&count) {
        (arg.range, arg.guesses) = (None, Vec::new());
        draft.sizes.entry(count.clone()).or_insert(usual);
    }
    for arg in args.values_mut() {
        let is_node = is_integer(arg)
            && NODES.contains(&arg.name.as_str())
            && !draft.sizes.contains_key(&arg.name);
        if is_list(arg) || is_node && arg.shape.is_empty() {
            arg.guesses.retain(|it| !it.starts_with("values"));
            arg.guess_range(0, format!("{count} - 1"), "as they seem to name nodes");
        }
    }
}
