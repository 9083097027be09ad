//! The draft has a variable for each assignment. Those of one name become one again, wherever no
//! two of their values are needed at the same time.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::uses::{Place, reads};
use crate::ir::{Expr, Function, Label, Stmt, Var, rewrite_exprs};

type Live = BTreeSet<Var>;

struct Analysis<'f> {
    function: &'f Function,
    /// Each variable that an assignment links to a namesake.
    linked: HashSet<Var>,
    clashes: HashSet<(Var, Var)>,
    at_labels: HashMap<Label, Live>,
}

pub(super) fn merge(function: &mut Function, body: &mut [Stmt]) {
    let links = links(function, body);
    let linked = links.iter().flat_map(|it| [it.0, it.1]).collect();
    let mut analysis =
        Analysis { function, linked, clashes: HashSet::new(), at_labels: HashMap::new() };
    analysis.before(body, Live::new(), (&Live::new(), &Live::new()), true);
    let clashes = analysis.clashes;

    // The oldest leads its group, so that an argument stays itself.
    let (mut leaders, mut groups) = (HashMap::<Var, Var>::new(), HashMap::<Var, Vec<Var>>::new());
    for (one, other) in links {
        let mut pair = [one, other].map(|it| leaders.get(&it).copied().unwrap_or(it));
        pair.sort_unstable();
        let [kept, joining] = pair.map(|it| groups.get(&it).cloned().unwrap_or(vec![it]));
        let clashes = |one: Var, other: Var| {
            clashes.contains(&(one, other)) || clashes.contains(&(other, one))
        };
        let clash = |one: &Var| joining.iter().any(|it| clashes(*one, *it));
        if pair[0] != pair[1] && !kept.iter().any(clash) {
            leaders.extend(joining.iter().map(|it| (*it, pair[0])));
            groups.insert(pair[0], [kept, joining].concat());
        }
    }
    let lead = |var: &mut Var| *var = leaders.get(var).copied().unwrap_or(*var);
    rewrite_exprs(function, body, &mut |it| {
        if let Expr::Var(var) = it {
            lead(var);
        }
    });
    for stmt in body {
        stmt.walk_mut(&mut |it| {
            if let Stmt::Assign(var, _) = it {
                lead(var);
            }
        });
    }
}

/// Plain copies first, since merging those saves a statement.
fn links(function: &Function, body: &[Stmt]) -> Vec<(Var, Var)> {
    let (mut links, mut counters) = (Vec::new(), HashSet::new());
    for stmt in body.iter().flat_map(Stmt::nodes) {
        match stmt {
            Stmt::For(it) => counters.extend([it.counter]),
            Stmt::Assign(var, value) => {
                let others =
                    value.vars().filter(|it| it != var && are_namesakes(function, *var, *it));
                links.extend(others.map(|other| (Expr::Var(other) != *value, *var, other)));
            }
            _ => {}
        }
    }
    links.sort_by_key(|it| it.0);
    links.into_iter().map(|it| (it.1, it.2)).filter(|it| !counters.contains(&it.1)).collect()
}

fn are_namesakes(function: &Function, one: Var, other: Var) -> bool {
    one.ty == other.ty && function.var_names[one.id] == function.var_names[other.id]
}

impl Analysis<'_> {
    fn read_by(&self, stmt: &Stmt) -> Vec<Var> {
        let linked = reads(self.function, stmt).into_iter().filter_map(|it| match it {
            Place::Var(var) if self.linked.contains(&var) => Some(var),
            _ => None,
        });
        linked.collect()
    }

    /// `exits` is what is live after `break` and after `continue`. What is live before a loop takes
    /// one pass to find; clashes within it show in a second, final one.
    fn before(
        &mut self,
        body: &[Stmt],
        mut live: Live,
        exits: (&Live, &Live),
        is_final: bool,
    ) -> Live {
        for stmt in body.iter().rev() {
            match stmt {
                Stmt::Assign(var, value) if self.linked.contains(var) => {
                    live.remove(var);
                    let is_rival = |it: &&Var| {
                        *value != Expr::Var(**it) && are_namesakes(self.function, *var, **it)
                    };
                    let rivals = live.iter().filter(|it| is_final && is_rival(it));
                    self.clashes.extend(rivals.map(|it| (*var, *it)));
                }
                Stmt::If(_, then, otherwise) => {
                    let other = self.before(otherwise, live.clone(), exits, is_final);
                    live = &self.before(then, live, exits, is_final) | &other;
                }
                Stmt::For(_) | Stmt::While(..) => {
                    // Bounds count as read in every iteration, as C reads them.
                    let mut head = live.iter().copied().chain(self.read_by(stmt)).collect::<Live>();
                    head =
                        &self.before(stmt.blocks()[0], head.clone(), (&live, &head), false) | &head;
                    if is_final {
                        self.before(stmt.blocks()[0], head.clone(), (&live, &head), true);
                    }
                    live = head;
                }
                Stmt::Block(label, body) => {
                    self.at_labels.insert(*label, live.clone());
                    live = self.before(body, live, exits, is_final);
                }
                Stmt::Exit(label) => live.clone_from(&self.at_labels[label]),
                Stmt::Break => live.clone_from(exits.0),
                Stmt::Continue => live.clone_from(exits.1),
                Stmt::Return => live.clear(),
                _ => {}
            }
            live.extend(self.read_by(stmt));
        }
        live
    }
}
