//! Walks a function's body, and notes how far into each array it reaches.

use std::collections::{HashMap, HashSet};

use fairlap_task::prototype::Function;
use fairlap_task::prototype::tokens::{Token, enclosed, find, from, has, split, text_at, until};
use fairlap_task::{C, CPP, FORTRAN, Language};
use indexmap::{IndexMap, IndexSet};

use super::interval::{Interval, LONGEST_EXPRESSION, Scope, View};

/// Before an array's name, the symbol for its largest element.
pub(super) const ELEMENT: &str = "@";
const STEPS: [&str; 6] = ["++", "--", "+=", "-=", "*=", "/="];
const NEED_POSITIVE: [&str; 8] = ["sqrt", "sqrtf", "log", "logf", "log2", "log10", "pow", "powf"];
/// Bounds the work on recursive and much-called helpers.
const MOST_CALLS: usize = 64;

#[derive(Default)]
pub(super) struct Usage {
    pub arrays: IndexMap<String, ArrayUse>,
    /// The symbols that decide how long a loop runs.
    pub loop_bounds: IndexSet<String>,
}

#[derive(Default)]
pub(super) struct ArrayUse {
    /// For each axis in row-major order, every index counted from 0; `None` where it is unknown.
    pub axes: Vec<Vec<Option<Interval>>>,
    /// The names in its index expressions, in order: those among them that are sizes are strides.
    pub in_indexes: IndexSet<String>,
    /// Whether it is used other than by index.
    pub escapes: bool,
    pub is_written: bool,
    /// Whether it is a divisor, or under a root or logarithm.
    pub wants_positive: bool,
}

impl Usage {
    pub(super) fn of(
        function: &Function,
        helpers: &[Function],
        scope: Scope,
        language: &Language,
    ) -> Self {
        let mut walk = Walk {
            helpers,
            is_fortran: *language == FORTRAN,
            has_braces: *language == C || *language == CPP,
            calls: 0,
            usage: Self::default(),
        };
        walk.function(function, scope);
        walk.usage
    }
}

struct Walk<'a> {
    helpers: &'a [Function],
    is_fortran: bool,
    /// Whether an `if` is written as in C.
    has_braces: bool,
    calls: usize,
    usage: Usage,
}

/// The state of one function's walk.
struct Frame<'a> {
    scope: Scope<'a>,
    /// Variables that are incremented somewhere, which only a loop's condition can bound.
    stepped: HashSet<&'a str>,
    /// What each variable was last set to.
    starts: HashMap<String, Interval>,
}

impl Walk<'_> {
    fn function<'a>(&mut self, function: &'a Function, scope: Scope<'a>) {
        let body = &function.body;
        let is_stepped = |at: usize| {
            let before = text_at(body, at.wrapping_sub(1));
            let is_stored_through = before == "*" && text_at(body, at + 1).ends_with('=');
            (STEPS.contains(&text_at(body, at + 1)) && !is_stored_through)
                || (["++", "--"].contains(&before) && text_at(body, at + 1) != "[")
                || (text_at(body, at + 1) == "=" && text_at(body, at + 2) == text_at(body, at))
        };
        let stepped =
            (0..body.len()).filter(|at| is_stepped(*at)).map(|at| text_at(body, at)).collect();
        let mut frame = Frame { scope, stepped, starts: HashMap::new() };
        self.tokens(body, &mut frame);
    }

    fn tokens(&mut self, body: &[Token], frame: &mut Frame) {
        let mut at = 0;
        // Where each guard's reach ends, and how many guards there were before it.
        let mut open: Vec<(usize, usize)> = Vec::new();
        let outer = frame.scope.guards.len();
        while at < body.len() {
            while let Some((_, count)) = open.pop_if(|(end, _)| *end <= at) {
                frame.scope.guards.truncate(count);
            }
            if text_at(body, at) == "if" && text_at(body, at + 1) == "(" && self.has_braces {
                let (condition, start) = enclosed(body, at + 1);
                let end = statement_end(body, start);
                let action = &body[start..end];
                let action = from(action, usize::from(text_at(action, 0) == "{"));
                let leaves = ["continue", "break", "return"].contains(&text_at(action, 0));
                let clamps = text_at(action, 0) == text_at(condition, 0)
                    && text_at(action, 1) == "="
                    && text_at(condition, 1).starts_with(['<', '>'])
                    && !has(condition, "[")
                    && from(action, until(action, &[";"]).len()).len() <= 2;
                if leaves || clamps {
                    let block = from(body, end);
                    let mut depth = 0;
                    let close = block.iter().position(|it| {
                        depth += i32::from(it.text == "{") - i32::from(it.text == "}");
                        depth < 0
                    });
                    self.tokens(condition, frame);
                    // A clamp's assignment is replaced by its guard, but may read an array.
                    self.tokens(from(action, if leaves { 0 } else { 2 }), frame);
                    open.push((end + close.unwrap_or(block.len()), frame.scope.guards.len()));
                    at = end;
                } else {
                    open.push((end, frame.scope.guards.len()));
                    at += 1;
                }
                let guards = frame.scope.guards_from(condition, !(leaves || clamps));
                frame.scope.guards.extend(guards);
                continue;
            }
            let window = &body[at..body.len().min(at + LONGEST_EXPRESSION)];
            let before = [2, 1].map(|back| text_at(body, at.wrapping_sub(back)));
            at += self.step(window, before, frame);
        }
        frame.scope.guards.truncate(outer);
    }

    /// Looks at the construct that `rest` starts with, and says how many tokens to pass over.
    fn step(&mut self, rest: &[Token], before: [&str; 2], frame: &mut Frame) -> usize {
        let name = text_at(rest, 0);
        let is_declared =
            before[0].ends_with(char::is_alphanumeric) && !["else", "return"].contains(&before[0]);
        let is_dereferenced = before[1] == "*"
            && !is_declared
            && before[0] != ","
            && frame.scope.views.contains_key(name);
        match (name, text_at(rest, 1), text_at(rest, 2)) {
            _ if [".", "->"].contains(&before[1]) => {}
            ("for", "(", _) if has(enclosed(rest, 1).0, ";") => {
                let header: Vec<_> = enclosed(rest, 1).0.split(|it| it.text == ";").collect();
                for part in split(header[0], ",") {
                    if let Some(equals @ 1..) = find(part, &["="]) {
                        assign(&part[equals - 1..], frame);
                    }
                }
                self.condition(header.get(1).copied().unwrap_or_default(), frame);
                // The start is assigned already, but may read an array.
                return 2 + header[0].iter().rposition(|it| it.text == "=").map_or(0, |at| at + 1);
            }
            ("while", "(", _) => self.condition(enclosed(rest, 1).0, frame),
            ("while", ..) => self.condition(until(&rest[1..], &[":", "{"]), frame),
            ("for", variable, "in") => {
                self.counted_loop(variable, range_ends(until(&rest[3..], &[":", "{"])), frame)
            }
            ("do", variable, "=") if self.is_fortran => {
                let ends = match split(until(&rest[3..], &[";"]), ",")[..] {
                    [first, last, step] if text_at(step, 0) == "-" => Some((last, first, 0)),
                    [first, last, ..] => Some((first, last, 0)),
                    _ => None,
                };
                self.counted_loop(variable, ends, frame);
                return 3;
            }
            (_, "=", _) if !is_dereferenced && rest[0].is_name() => return assign(rest, frame),
            _ if frame.scope.views.contains_key(name) => {
                self.access(rest, before, is_dereferenced, frame)
            }
            (_, "(", _) => return self.call(rest, frame),
            _ => {}
        }
        1
    }

    /// `ends` holds the first value, the bound, and what to add to the bound for the last value.
    fn counted_loop(
        &mut self,
        variable: &str,
        ends: Option<(&[Token], &[Token], i64)>,
        frame: &mut Frame,
    ) {
        let scope = &mut frame.scope;
        let bounds = ends.and_then(|(first, bound, shift)| {
            let low = scope.evaluate(first).unwrap_or_default().low;
            Some(Interval { low, high: scope.evaluate(bound)?.high.shifted(shift) })
        });
        self.usage.loop_bounds.extend(bounds.iter().flat_map(|it| it.high.symbols()).cloned());
        set(&mut scope.values, variable, bounds);
    }

    fn condition(&mut self, condition: &[Token], frame: &mut Frame) {
        for test in split(condition, "&&") {
            let variable = text_at(test, 0);
            let is_size = |it: &&Interval| it.low == it.high && it.high.degree() > 0;
            if let Some(size) = frame.scope.values.get(variable).filter(is_size)
                && !frame.starts.contains_key(variable)
            {
                // A parameter that is counted down.
                self.usage.loop_bounds.extend(size.high.symbols().cloned());
                continue;
            }
            let Some(at @ 1..) = find(test, &["<", "<=", "!=", ">", ">="]) else { continue };
            let limit = frame.scope.evaluate(&test[at + 1..]);
            let Some(limit) = limit.filter(|_| text_at(test, 1) != "[") else { continue };
            let start = frame.starts.get(variable).cloned();
            let operator = text_at(test, at);
            let strict = i64::from(!["<=", ">="].contains(&operator));
            let bounds = if operator.starts_with('>') {
                let early = i64::from(text_at(test, 1) == "--");
                let low = limit.low.shifted(strict - early);
                start.map(|it| Interval { low, high: it.high.shifted(-early) })
            } else {
                let ahead = frame.scope.evaluate(from(&test[..at], 2));
                let ahead = ahead.filter(|_| text_at(test, 1) == "+").unwrap_or_default();
                let high = limit.high.minus(&ahead.low).shifted(-strict);
                Some(Interval { low: start.unwrap_or_default().low, high })
            };
            let symbols = bounds.iter().flat_map(|it| it.high.symbols());
            // An element that is counted down is data, not an offset into another array.
            let bounding =
                symbols.filter(|it| !(operator.starts_with('>') && it.starts_with(ELEMENT)));
            self.usage.loop_bounds.extend(bounding.cloned());
            set(&mut frame.scope.values, variable, bounds);
        }
    }

    fn access(&mut self, rest: &[Token], before: [&str; 2], is_dereferenced: bool, frame: &Frame) {
        let name = text_at(rest, 0);
        let moved =
            view_of(until(rest, &[",", ")", ";"]), &frame.scope).filter(|_| !is_dereferenced);
        let Some(view) = moved.as_ref().or(frame.scope.views.get(name)) else { return };
        let (mut indexes, mut at) = (Vec::new(), 1);
        if text_at(rest, 1) == "." && text_at(rest, 2) == "add" {
            at = 3;
        }
        while text_at(rest, at) == "[" || (text_at(rest, at) == "(" && (self.is_fortran || at == 3))
        {
            let (inside, next) = enclosed(rest, at);
            let axes = split(inside, ",").into_iter();
            indexes.extend(axes.filter(|it| !has(it, "None") && !has(it, "newaxis")));
            at = next;
        }
        let origin = Interval::constant(-i64::from(self.is_fortran));
        let mut reached: Vec<_> =
            indexes.iter().map(|it| Some(frame.scope.evaluate(it)?.plus(&origin))).collect();
        if self.is_fortran {
            reached.reverse();
        }
        if reached.is_empty() && is_dereferenced {
            reached.push(Some(Interval::default()));
        }
        let usage = self.reach(view, reached, frame.stepped.contains(name));
        usage.in_indexes.extend(indexes.concat().into_iter().map(|it| it.text));
        usage.is_written |= text_at(rest, at) == "="
            || STEPS.contains(&text_at(rest, at))
            || before == ["out", "="];
        usage.wants_positive |=
            before[1] == "/" || (before[1] == "(" && NEED_POSITIVE.contains(&before[0]));
    }

    fn reach(
        &mut self,
        view: &View,
        indexes: Vec<Option<Interval>>,
        has_moved: bool,
    ) -> &mut ArrayUse {
        let usage = self.usage.arrays.entry(view.array.clone()).or_default();
        usage.escapes |= indexes.is_empty();
        usage.in_indexes.extend(view.in_offset.iter().cloned());
        // Whatever is done with a row, the array reaches the start of the last one.
        if view.offset.as_ref().is_some_and(|it| it.low != it.high) {
            usage.axes.resize(usage.axes.len().max(1), Vec::new());
            usage.axes[0].push(view.offset.clone());
        }
        usage.axes.resize(usage.axes.len().max(indexes.len()), Vec::new());
        for (axis, index) in indexes.into_iter().enumerate() {
            let offset = match axis {
                0 => view.offset.clone().filter(|_| !has_moved),
                _ => Some(Interval::default()),
            };
            usage.axes[axis].push(index.zip(offset).map(|(index, offset)| index.plus(&offset)));
        }
        usage
    }

    fn call(&mut self, rest: &[Token], frame: &mut Frame) -> usize {
        let (name, scope) = (text_at(rest, 0), &frame.scope);
        let arguments = split(enclosed(rest, 1).0, ",");
        if ["memcpy", "memmove", "memset", "from_raw_parts", "from_raw_parts_mut"].contains(&name) {
            let count = arguments.last().and_then(|it| scope.evaluate(it));
            let last_index = count.map(|it| Interval::up_to(it.high.shifted(-1)));
            for view in arguments.iter().filter_map(|it| view_of(it, scope)) {
                self.reach(&view, vec![last_index.clone()], false);
            }
        }
        let helper =
            self.helpers.iter().find(|it| it.name == name).filter(|_| self.calls < MOST_CALLS);
        let Some(helper) = helper else { return 1 };
        self.calls += 1;
        let mut inner = Scope::new(scope.constants);
        for (parameter, argument) in helper.parameters.iter().zip(&arguments) {
            set(&mut inner.views, &parameter.name, view_of(argument, scope));
            set(&mut inner.values, &parameter.name, scope.evaluate(argument));
        }
        self.function(helper, inner);
        // The helper has shown how the pointers are used.
        for argument in arguments {
            if view_of(argument, &frame.scope).is_none() {
                self.tokens(argument, frame);
            }
        }
        enclosed(rest, 1).1
    }
}

/// The index after the statement or block that starts at `start`.
fn statement_end(body: &[Token], start: usize) -> usize {
    match find(from(body, start), &[";", "{"]).map(|at| start + at) {
        Some(at) if text_at(body, at) == "{" => enclosed(body, at).1,
        Some(at) => at + 1,
        None => body.len(),
    }
}

fn set<T>(map: &mut HashMap<String, T>, name: &str, value: Option<T>) {
    match value {
        Some(value) => map.insert(name.into(), value),
        None => map.remove(name),
    };
}

/// Follows `name = value`, and says how many tokens to pass over.
fn assign(statement: &[Token], frame: &mut Frame) -> usize {
    let (name, written) = (text_at(statement, 0), until(from(statement, 2), &[";", ","]));
    if let Some(view) = view_of(written, &frame.scope) {
        frame.scope.views.insert(name.into(), view);
        return if frame.scope.views.contains_key(text_at(written, 0)) { 3 } else { 2 };
    }
    let value = frame.scope.evaluate(written);
    let is_parameter = frame.scope.values.contains_key(name) && !frame.starts.contains_key(name);
    if !(is_parameter && frame.stepped.contains(name)) {
        frame.starts.insert(name.into(), value.clone().unwrap_or_default());
        set(&mut frame.scope.values, name, value.filter(|_| !frame.stepped.contains(name)));
    }
    2
}

/// `a`, `a + offset` or `&a[offset]`.
fn view_of(tokens: &[Token], scope: &Scope) -> Option<View> {
    let (name, offset) = match (text_at(tokens, 0), text_at(tokens, 1), text_at(tokens, 2)) {
        (name, "", _) => (name, Some(Interval::default())),
        (name, "+", _) => (name, scope.evaluate(&tokens[2..])),
        ("&", name, "[") => (name, scope.evaluate(enclosed(tokens, 2).0)),
        _ => return None,
    };
    let base = scope.views.get(name)?;
    Some(View {
        offset: base.offset.as_ref().zip(offset).map(|(base, more)| base.plus(&more)),
        in_offset: base.in_offset.iter().chain(tokens.iter().map(|it| &it.text)).cloned().collect(),
        ..base.clone()
    })
}

/// Python's `range(...)` or Rust's `a..b`, as `counted_loop` takes it.
fn range_ends(tokens: &[Token]) -> Option<(&[Token], &[Token], i64)> {
    if let Some(at) = find(tokens, &[".."]) {
        let equals = usize::from(text_at(tokens, at + 1) == "=");
        return Some((&tokens[..at], from(tokens, at + 1 + equals), equals as i64 - 1));
    }
    let open = find(tokens, &["("])?;
    let inside = enclosed(tokens, open).0;
    match (text_at(tokens, open.wrapping_sub(1)), &split(inside, ",")[..]) {
        ("" | "reversed", _) => range_ends(inside),
        ("range" | "prange", &[bound]) => Some((&[], bound, -1)),
        ("range" | "prange", &[first, _, step]) if text_at(step, 0) == "-" => Some((&[], first, 0)),
        ("range" | "prange", &[first, bound, ..]) => Some((first, bound, -1)),
        _ => None,
    }
}
