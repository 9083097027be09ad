//! Shows that a polynomial is never negative, by replacing its atoms with their bounds, the latest
//! first.

use super::{Atom, Facts, Meaning, Poly};
use crate::ir::{Op, Type};

/// Steps for one question. Nearly all proofs take a tenth of this.
const EFFORT: usize = 160;

impl Facts {
    pub(super) fn proves(&mut self, goal: &Poly) -> bool {
        self.effort_left = EFFORT;
        self.holds(goal)
    }

    fn holds(&mut self, goal: &Poly) -> bool {
        let Some(atom) = goal.highest() else { return goal.as_constant() >= Some(0) };
        if self.effort_left == 0 || !goal.is_small() {
            return false;
        }
        self.effort_left -= 1;
        let is_about = |fact: &&Poly| fact.highest() == Some(atom);
        let mut facts: Vec<_> = self.assumed.iter().rev().filter(is_about).cloned().collect();
        if facts.iter().any(|fact| (goal.clone() - fact).as_constant() >= Some(0)) {
            return true;
        }
        // With a positive factor the atom's lower bounds matter, else its upper ones.
        let (factor, rest) = goal.split(atom);
        let Some(sign) = [1, -1].into_iter().find(|&sign| self.holds(&scaled(&factor, sign)))
        else {
            return false;
        };
        if let Meaning::Op(op @ (Op::Min | Op::Max | Op::Select), _, operands) = self.meaning(atom)
        {
            let is_one_enough = *op == if sign > 0 { Op::Max } else { Op::Min };
            let mut cases = [operands[0].clone(), operands[1].clone()].into_iter();
            let holds = |it: Poly| it.is_small() && self.holds(&(&factor * &it + &rest));
            if if is_one_enough { cases.any(holds) } else { cases.all(holds) } {
                return true;
            }
        }
        facts.extend(self.atoms[atom].clone());
        facts.extend(self.implied_bounds(atom));
        facts.iter().filter(|it| it.is_small()).any(|fact| {
            let weight = scaled(&fact.split(atom).0, sign);
            // From `weight * goal > -weight`, since the goal is whole.
            weight.highest() < Some(atom)
                && self.holds(&(weight.clone() + -1))
                && self.holds(&(&weight * goal - &(&scaled(&factor, sign) * fact) + &weight + -1))
        })
    }

    /// What an operation says of its result, given what is known of its operands.
    fn implied_bounds(&mut self, atom: Atom) -> Vec<Poly> {
        let Meaning::Op(op, ty, operands) = self.meaning(atom).clone() else { return Vec::new() };
        let (result, left) = (Poly::atom(atom), &operands[0]);
        let right = &operands[operands.len() - 1];
        if !left.is_small() || !right.is_small() {
            return Vec::new();
        }
        let up_to = |high: Poly| vec![result.clone(), high - &result];
        let is_positive = |facts: &mut Self, it: &Poly| facts.holds(&(it.clone() + -1));
        match op {
            Op::FloorDiv if is_positive(self, right) => {
                let remainder = left.clone() - &(right * &result);
                let mut bounds = vec![right.clone() + -1 - &remainder, remainder];
                if right.as_constant().is_none() && self.holds(left) {
                    bounds.splice(0..0, up_to(left.clone()));
                }
                bounds
            }
            Op::Mod if is_positive(self, right) => up_to(right.clone() + -1),
            Op::BitAnd if self.holds(right) => up_to(right.clone()),
            Op::BitAnd | Op::ShiftRight if self.holds(left) => up_to(left.clone()),
            Op::BitOr | Op::BitXor if self.holds(left) && self.holds(right) => vec![result],
            Op::Pow | Op::ShiftLeft if ty == Type::I64 && self.holds(left) => {
                vec![if is_positive(self, left) { result + -1 } else { result }]
            }
            Op::Abs if ty == Type::I64 => vec![result],
            _ => Vec::new(),
        }
    }
}

fn scaled(poly: &Poly, sign: i8) -> Poly {
    if sign > 0 { poly.clone() } else { -poly.clone() }
}
