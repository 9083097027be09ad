//! Turns wishes into names that are legal, and distinct wherever both are in scope.

use std::collections::{HashMap, HashSet};

use crate::ir::{Buffer, Function, Var};

/// Fortran's limit, less room for a suffix.
const LONGEST: usize = 56;
const COUNTERS: [&str; 10] = ["i", "j", "k", "l", "m", "n", "p", "q", "r", "s"];
/// From U+03B1 on.
const GREEK: &str = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi \
    omicron pi rho sigma sigma tau upsilon phi chi psi omega";

pub(super) struct Spelling {
    pub(super) ignores_case: bool,
    pub(super) is_reserved: fn(&str) -> bool,
}

/// The names made for one wish and one kind of declaration. The first `in_scope` are in use.
#[derive(Default)]
struct Pool {
    names: Vec<String>,
    in_scope: usize,
}

pub(super) struct Names<'a> {
    function: &'a Function,
    spelling: &'static Spelling,
    /// Of the functions that the file calls, as far as they are known from an earlier attempt.
    avoided: HashSet<String>,
    called: HashSet<String>,
    taken: HashSet<String>,
    last_suffix: HashMap<String, usize>,
    pools: HashMap<(String, String), Pool>,
    in_scope: Vec<(String, String)>,
    vars: Vec<String>,
    buffers: Vec<String>,
    /// Each name that was handed out, with its kind of declaration.
    pub(super) declared: Vec<(String, String)>,
}

/// What a file calls is known once it is printed. Should a variable hide one of those functions,
/// the file is printed again.
pub(super) fn without_hiding<'a>(
    function: &'a Function,
    spelling: &'static Spelling,
    print: impl Fn(Names<'a>) -> (String, Names<'a>),
) -> String {
    let (text, names) = print(Names::new(function, spelling, HashSet::new()));
    if names.called.is_disjoint(&names.taken) {
        return text;
    }
    print(Names::new(function, spelling, names.called)).0
}

impl<'a> Names<'a> {
    fn new(function: &'a Function, spelling: &'static Spelling, avoided: HashSet<String>) -> Self {
        Self {
            function,
            spelling,
            avoided,
            called: HashSet::new(),
            taken: HashSet::new(),
            last_suffix: HashMap::new(),
            pools: HashMap::new(),
            in_scope: Vec::new(),
            vars: vec![String::new(); function.var_names.len()],
            buffers: vec![String::new(); function.buffers.len()],
            declared: Vec::new(),
        }
    }

    pub(super) fn var(&self, var: Var) -> &str {
        &self.vars[var.id]
    }

    pub(super) fn buffer(&self, buffer: Buffer) -> &str {
        &self.buffers[buffer.id]
    }

    pub(super) fn note_call(&mut self, name: &str) {
        self.called.insert(name.to_owned());
    }

    /// A mark for `leave`.
    pub(super) fn enter(&self) -> usize {
        self.in_scope.len()
    }

    pub(super) fn leave(&mut self, mark: usize) {
        for key in self.in_scope.drain(mark..) {
            self.pools.entry(key).or_default().in_scope -= 1;
        }
    }

    /// Disjoint scopes share a name only where `kind` is the same.
    pub(super) fn declare(&mut self, wish: &str, kind: &str) -> String {
        let key = (legal(wish), kind.to_owned());
        let mut pool = self.pools.remove(&key).unwrap_or_default();
        if pool.in_scope == pool.names.len() {
            pool.names.push(self.unique(&key.0));
            self.declared.push((pool.names[pool.in_scope].clone(), key.1.clone()));
        }
        let name = pool.names[pool.in_scope].clone();
        pool.in_scope += 1;
        self.pools.insert(key.clone(), pool);
        self.in_scope.push(key);
        name
    }

    pub(super) fn declare_var(&mut self, var: Var, kind: &str) -> String {
        self.vars[var.id] = self.declare(&self.function.var_names[var.id], kind);
        self.vars[var.id].clone()
    }

    pub(super) fn declare_buffer(&mut self, buffer: Buffer, kind: &str) -> String {
        self.buffers[buffer.id] = self.declare(&self.function.buffers[buffer.id].name, kind);
        self.buffers[buffer.id].clone()
    }

    pub(super) fn declare_counter(&mut self, counter: Var, kind: &str) -> String {
        let mut wish = self.function.var_names[counter.id].as_str();
        if matches!(wish, "i" | "_") {
            let is_free = |letter: &&str| match self.pools.get(&((*letter).into(), kind.into())) {
                Some(pool) => pool.in_scope == 0 && pool.names[0] == *letter,
                None => self.is_free(letter),
            };
            wish = COUNTERS.into_iter().find(is_free).unwrap_or("i");
        }
        self.vars[counter.id] = self.declare(wish, kind);
        self.vars[counter.id].clone()
    }

    /// A name that nothing else in the function has, or will have.
    pub(super) fn unique(&mut self, wish: &str) -> String {
        let stem = legal(wish);
        let mut name = stem.clone();
        while !self.is_free(&name) {
            let suffix = self.last_suffix.entry(stem.clone()).or_insert(1);
            *suffix += 1;
            name = format!("{stem}_{suffix}");
        }
        self.taken.insert(self.folded(&name));
        name
    }

    fn is_free(&self, name: &str) -> bool {
        let name = self.folded(name);
        !(self.taken.contains(&name)
            || self.avoided.contains(&name)
            || (self.spelling.is_reserved)(&name))
    }

    fn folded(&self, name: &str) -> String {
        if self.spelling.ignores_case { name.to_ascii_lowercase() } else { name.to_owned() }
    }
}

fn legal(wish: &str) -> String {
    let mut name = String::new();
    for letter in wish.trim_start_matches('_').chars() {
        let lower = letter.to_lowercase().next().unwrap_or(letter);
        match lower {
            _ if letter.is_ascii_alphanumeric() => name.push(letter),
            _ if letter.is_ascii() => name.push('_'),
            'α'..='ω' => name.extend(GREEK.split(' ').nth(lower as usize - 'α' as usize)),
            _ => name += &format!("u{:x}", u32::from(letter)),
        }
    }
    if !name.starts_with(|it: char| it.is_ascii_alphabetic()) {
        name.insert(0, 't');
    }
    name.truncate(LONGEST);
    name
}
