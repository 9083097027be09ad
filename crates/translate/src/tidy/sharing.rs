//! The draft copies some arrays that NumPy would only give a second name. That is wrong only if one
//! of the two is then changed in place and the other is looked at, which this refuses.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem::take;

use super::uses::{Place, reads};
use crate::ir::{Buffer, Draft, Function, Loop, Parameter, Stmt};

#[derive(Clone, Default, PartialEq)]
struct State {
    /// Each pair stands in both orders.
    pairs: BTreeSet<(Buffer, Buffer)>,
    /// Those that have missed a change, with its line and the buffer that got it.
    stale: BTreeMap<Buffer, (usize, Buffer)>,
}

struct Checker<'f> {
    function: &'f Function,
    /// By the jump that they come with.
    arrivals: HashMap<Stmt, State>,
    fault: Option<(usize, Buffer, Buffer)>,
}

pub(super) fn check(function: &Function, body: &[Stmt]) -> Result<(), (usize, String)> {
    let shares = |it: &Stmt| matches!(it, Stmt::Draft(Draft::Shares { of: Some(_), .. }));
    let mut checker = Checker { function, arrivals: HashMap::new(), fault: None };
    if body.iter().flat_map(Stmt::nodes).any(shares) {
        checker.block(body, State::default());
    }
    let Some((line, changed, other)) = checker.fault else { return Ok(()) };
    let [changed, other] = [changed, other].map(|it| &function.buffers[it.id].name);
    let other = if changed == other {
        "an earlier array of that name".to_owned()
    } else {
        format!("`{other}`")
    };
    let remedy = "use a copy, or assign to `[:]`";
    let change = format!("changing `{changed}` in place, where it may share memory with {other}");
    Err((line, format!("{change}, is not supported ({remedy})")))
}

impl State {
    fn merge(&mut self, other: Self) {
        self.pairs.extend(other.pairs);
        for (buffer, change) in other.stale {
            self.stale.entry(buffer).or_insert(change);
        }
    }

    fn renew(&mut self, buffer: Buffer) {
        self.pairs.retain(|it| it.0 != buffer && it.1 != buffer);
        self.stale.remove(&buffer);
    }

    fn partners(&self, buffer: Buffer) -> Vec<Buffer> {
        self.pairs.iter().filter(|it| it.0 == buffer).map(|it| it.1).collect()
    }
}

impl Checker<'_> {
    fn block(&mut self, body: &[Stmt], state: State) -> State {
        body.iter().fold(state, |state, stmt| self.step(stmt, state))
    }

    fn look_at(&mut self, buffer: Buffer, state: &State) {
        if let Some(&(line, changed)) = state.stale.get(&buffer) {
            self.fault.get_or_insert((line, changed, buffer));
        }
    }

    fn step(&mut self, stmt: &Stmt, mut state: State) -> State {
        if !state.stale.is_empty() {
            for place in reads(self.function, stmt) {
                if let Place::Buffer(buffer) = place {
                    self.look_at(buffer, &state);
                }
            }
        }
        match *stmt {
            Stmt::Allocate(buffer) => state.renew(buffer),
            Stmt::Draft(Draft::Shares { copy, of }) => {
                let others = of.into_iter().flat_map(|it| state.partners(it)).chain(of);
                let others: Vec<_> = others.filter(|it| *it != copy).collect();
                state.renew(copy);
                state.pairs.extend(others.into_iter().flat_map(|it| [(copy, it), (it, copy)]));
            }
            Stmt::Draft(Draft::Mutates(buffer, line)) => {
                for other in state.partners(buffer) {
                    state.stale.insert(other, (line, buffer));
                    let is_it = |it: &Parameter| matches!(it, Parameter::Array { buffer, .. } if *buffer == other);
                    if self.function.parameters.iter().any(is_it) {
                        self.look_at(other, &state);
                    }
                }
            }
            Stmt::If(_, ref then, ref otherwise) => {
                let other = self.block(otherwise, state.clone());
                state = self.block(then, state);
                state.merge(other);
            }
            Stmt::Block(label, ref body) => {
                state = self.block(body, state);
                state.merge(self.arrivals.remove(&Stmt::Exit(label)).unwrap_or_default());
            }
            Stmt::For(Loop { ref body, .. }) | Stmt::While(_, ref body) => {
                return self.repeat(body, state);
            }
            Stmt::Break | Stmt::Continue | Stmt::Exit(_) => {
                self.arrivals.entry(stmt.clone()).or_default().merge(take(&mut state));
            }
            _ => {}
        }
        state
    }

    fn repeat(&mut self, body: &[Stmt], mut state: State) -> State {
        let outer = [Stmt::Break, Stmt::Continue].map(|it| self.arrivals.remove_entry(&it));
        loop {
            let (before, after) = (state.clone(), self.block(body, state.clone()));
            state.merge(after);
            state.merge(self.arrivals.remove(&Stmt::Continue).unwrap_or_default());
            if state == before {
                break;
            }
        }
        state.merge(self.arrivals.remove(&Stmt::Break).unwrap_or_default());
        self.arrivals.extend(outer.into_iter().flatten());
        state
    }
}
