//! Changes to a text, each given in terms of the original.

use std::ops::Range;

use fairlap_task::Code;
use tree_sitter::Node;

#[derive(Default)]
pub(super) struct Edits {
    replaced: Vec<(Range<usize>, String)>,
    /// Each with what opens it, and what closes it.
    wrapped: Vec<(Range<usize>, (String, &'static str))>,
}

impl Edits {
    pub(super) fn replace(&mut self, range: Range<usize>, text: &str) {
        self.replaced.push((range, text.to_owned()));
    }

    pub(super) fn insert(&mut self, at: usize, text: &str) {
        self.replace(at..at, text);
    }

    /// Makes the node the argument of `function`.
    pub(super) fn wrap(&mut self, node: Node, function: &str) {
        self.enclose(node, &format!("{function}("), ")");
    }

    pub(super) fn enclose(&mut self, node: Node, opening: &str, closing: &'static str) {
        self.wrapped.push((node.byte_range(), (opening.to_owned(), closing)));
    }

    /// With the wraps that lie strictly inside it.
    pub(super) fn text_of(&self, node: Node, text: &str) -> String {
        let Range { start, end } = node.byte_range();
        let inside =
            self.wrapped.iter().filter(|(range, _)| start < range.start && range.end <= end);
        let moved =
            inside.map(|(range, ends)| (range.start - start..range.end - start, ends.clone()));
        let own = Self { replaced: Vec::new(), wrapped: moved.collect() };
        own.apply(&text[start..end].into()).to_string()
    }

    pub(super) fn keeps(&self, node: Node) -> bool {
        !self.covers(&node.byte_range())
    }

    fn covers(&self, inner: &Range<usize>) -> bool {
        self.replaced.iter().any(|(outer, _)| outer.start <= inner.start && inner.end <= outer.end)
    }

    /// A change inside a replaced part goes with it.
    pub(super) fn apply(&self, text: &Code) -> Code {
        let ends = self.wrapped.iter().filter(|it| !self.covers(&it.0)).flat_map(
            |(range, (opening, closing))| {
                [(range.start..range.start, &opening[..]), (range.end..range.end, *closing)]
            },
        );
        let replaced = self.replaced.iter().map(|(range, new)| (range.clone(), &new[..]));
        let mut all: Vec<_> = replaced.chain(ends).collect();
        all.sort_by_key(|(range, _)| (range.start, !range.is_empty(), usize::MAX - range.end));
        let mut done = 0;
        all.retain(|(range, _)| {
            let is_kept = range.start >= done;
            if is_kept {
                done = range.end;
            }
            is_kept
        });
        text.edited(all)
    }
}
