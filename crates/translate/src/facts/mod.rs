//! What is known about integers: enough to drop most tests for negative indices, most clamping of
//! slices and most comparisons of shapes. "Not proved" is always a safe answer.

mod poly;
mod prove;
mod simplify;

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use poly::{Atom, Poly};
pub(crate) use simplify::{neat, stride_along};

use crate::ir::{Buffer, Expr, Op, Type, Var};

/// An integer that is no sum or product of others.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Meaning {
    Var(Var),
    Axis(usize),
    Op(Op, Type, Vec<Poly>),
    /// Equal to nothing else, as what is read from memory is.
    Unique(usize),
}

#[derive(Default)]
pub(crate) struct Facts {
    /// Each with the polynomials, highest in it, that are never negative. An atom comes after
    /// those that it is defined by.
    atoms: IndexMap<Meaning, Vec<Poly>>,
    definitions: HashMap<Var, Poly>,
    /// Not negative at this point of the program.
    assumed: Vec<Poly>,
    pub(crate) nonnegative_buffers: HashSet<Buffer>,
    effort_left: usize,
}

/// Where `Facts::forget` goes back to.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark(usize);

/// What `Facts::forget` took away.
pub(crate) struct Forgotten(Vec<Poly>);

impl Facts {
    pub(crate) fn mark(&self) -> Mark {
        Mark(self.assumed.len())
    }

    pub(crate) fn forget(&mut self, mark: Mark) -> Forgotten {
        Forgotten(self.assumed.split_off(mark.0.min(self.assumed.len())))
    }

    pub(crate) fn recall(&mut self, forgotten: Forgotten) {
        self.assumed.extend(forgotten.0);
    }

    /// For a variable that is assigned once.
    pub(crate) fn define(&mut self, var: Var, value: &Expr) {
        if var.ty.is_integer() {
            let value = self.poly(value);
            self.definitions.insert(var, value);
        }
    }

    /// Wherever the variable is used, it lies between these, both included.
    pub(crate) fn bound(&mut self, var: Var, low: Option<&Expr>, high: Option<&Expr>) {
        let (low, high) = (low.map(|it| self.poly(it)), high.map(|it| self.poly(it)));
        let (atom, _) = self.atoms.insert_full(Meaning::Var(var), Vec::new());
        let above = low.map(|low| Poly::atom(atom) - &low);
        self.atoms[atom].extend(above.into_iter().chain(high.map(|it| it - &Poly::atom(atom))));
    }

    pub(crate) fn assume(&mut self, condition: &Expr) {
        let Expr::Op(op, _, sides) = condition else { return };
        match (op, &sides[..]) {
            (Op::And | Op::BitAnd, _) => sides.iter().for_each(|it| self.assume(it)),
            (Op::Not, [Expr::Op(Op::Or | Op::BitOr, _, either)]) => {
                either.iter().for_each(|it| self.assume(&it.clone().under(Op::Not)));
            }
            (_, [left, right]) if left.ty().is_integer() && !condition.reads_memory() => {
                let excess = self.poly(left) - &self.poly(right);
                let facts = match op {
                    Op::Ge => vec![excess],
                    Op::Gt => vec![excess + -1],
                    Op::Le => vec![-excess],
                    Op::Lt => vec![-excess + -1],
                    Op::Eq => vec![excess.clone(), -excess],
                    Op::Ne if self.proves(&excess) => vec![excess + -1],
                    _ => Vec::new(),
                };
                self.assumed.extend(facts.into_iter().filter(Poly::is_small));
            }
            _ => {}
        }
    }

    pub(crate) fn at_most(&mut self, low: &Expr, high: &Expr) -> bool {
        let gap = self.poly(high) - &self.poly(low);
        self.proves(&gap)
    }

    pub(crate) fn at_least(&mut self, value: &Expr, least: i128) -> bool {
        self.at_most(&Expr::index(least), value)
    }

    pub(crate) fn below(&mut self, low: &Expr, high: &Expr) -> bool {
        let gap = self.poly(high) - &self.poly(low);
        self.proves(&(gap + -1))
    }

    pub(crate) fn equal(&mut self, one: &Expr, other: &Expr) -> bool {
        self.identical(one, other) || self.at_most(one, other) && self.at_most(other, one)
    }

    /// Equal by their definitions alone, and so at every point of the program.
    pub(crate) fn identical(&mut self, one: &Expr, other: &Expr) -> bool {
        one == other || self.poly(one) == self.poly(other)
    }

    pub(crate) fn constant(&mut self, value: &Expr) -> Option<i128> {
        value.as_int().or_else(|| self.poly(value).as_constant())
    }

    /// The undefined variables that a value is made of.
    pub(crate) fn sources(&mut self, value: &Expr) -> Vec<Var> {
        let vars = self.ingredients(value).into_iter().filter_map(|it| match it {
            Meaning::Var(var) => Some(*var),
            _ => None,
        });
        vars.collect()
    }

    /// Whether it is made of sizes and counters, by sums, products and clamping.
    pub(crate) fn is_plain(&mut self, value: &Expr) -> bool {
        self.ingredients(value).iter().all(|it| {
            matches!(it, Meaning::Var(_) | Meaning::Op(Op::Min | Op::Max | Op::Select, ..))
        })
    }

    fn ingredients(&mut self, value: &Expr) -> Vec<&Meaning> {
        let (mut open, mut seen, mut found) = (vec![self.poly(value)], HashSet::new(), Vec::new());
        while let Some(poly) = open.pop() {
            let atoms = poly.terms().iter().flat_map(|term| &term.0);
            for meaning in atoms.filter(|atom| seen.insert(**atom)).map(|it| self.meaning(*it)) {
                if let Meaning::Op(_, _, operands) = meaning {
                    open.extend(operands.iter().cloned());
                }
                found.push(meaning);
            }
        }
        found
    }

    fn meaning(&self, atom: Atom) -> &Meaning {
        self.atoms.get_index(atom).expect("atoms are never removed").0
    }

    fn poly(&mut self, expr: &Expr) -> Poly {
        let is_natural = expr.ty().limits().0 == 0;
        let unique = Meaning::Unique(self.atoms.len());
        match expr {
            Expr::Int(value, _) => Poly::constant(*value),
            Expr::Var(var) if let Some(value) = self.definitions.get(var) => value.clone(),
            Expr::Var(var) => self.intern(Meaning::Var(*var), is_natural),
            Expr::Axis(axis) => self.intern(Meaning::Axis(*axis), true),
            Expr::Load(access) => {
                self.intern(unique, is_natural || self.nonnegative_buffers.contains(&access.buffer))
            }
            Expr::Op(Op::Cast, ty, operands) => {
                // A cast to the same type marks a value that may have wrapped around.
                let from = operands[0].ty();
                match from != *ty && from.promote(*ty) == *ty {
                    true => self.poly(&operands[0]),
                    false => self.intern(unique, is_natural),
                }
            }
            Expr::Op(Op::Select | Op::Where, ty, operands) => {
                // The condition is not kept, so no two are known to be equal.
                let mut operands = vec![self.poly(&operands[1]), self.poly(&operands[2])];
                operands.push(Poly::constant(self.atoms.len() as i128));
                self.intern(Meaning::Op(Op::Select, *ty, operands), is_natural)
            }
            Expr::Op(op, ty, operands) if ty.is_integer() && operands[0].ty().is_integer() => {
                let operands: Vec<_> = operands.iter().map(|it| self.poly(it)).collect();
                let is_exact = *ty == Type::I64 && operands.iter().all(Poly::is_small);
                let op = match (op, &operands[..]) {
                    (Op::Add, [left, right]) if is_exact => return left.clone() + right,
                    (Op::Sub, [left, right]) if is_exact => return left.clone() - right,
                    (Op::Mul, [left, right]) if is_exact => return left * right,
                    (Op::Neg, [only]) if is_exact => return -only.clone(),
                    (Op::Square, [only]) if is_exact => return only * only,
                    (Op::Checked, [index, _]) => return index.clone(),
                    (Op::Quotient, _) => Op::FloorDiv,
                    (Op::Remainder, _) => Op::Mod,
                    _ => *op,
                };
                self.intern(Meaning::Op(op, *ty, operands), is_natural)
            }
            _ => self.intern(unique, is_natural),
        }
    }

    fn intern(&mut self, meaning: Meaning, is_natural: bool) -> Poly {
        let entry = self.atoms.entry(meaning);
        let atom = Poly::atom(entry.index());
        entry.or_insert_with(|| is_natural.then(|| atom.clone()).into_iter().collect());
        atom
    }
}
