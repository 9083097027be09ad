//! Where paths meet. A name that has other values on each gets a variable or buffer of its own, and
//! each path fills that before it arrives.

use super::form::{Edge, Form, Join, Number, is_older};
use super::value::{Array, Origin, Value};
use super::{Cause, Lowerer, Refusal};
use crate::ir::{Buffer, Draft, Expr, Op, Stmt, Type, Var};

/// The name of a conditional expression's value.
pub(super) const CHOICE: &str = "choice";

/// Where a name's value is kept.
pub(super) enum Slot<'a> {
    Nowhere(Option<Value<'a>>),
    Scalar(Var, Origin),
    /// With the variables for its varying extents, by axis.
    Array(Buffer, Vec<(usize, Var)>),
    Tuple(Vec<Slot<'a>>),
}

impl<'a> Lowerer<'a> {
    pub(super) fn open_join(&mut self, names: Vec<&'a str>, jump: Option<Stmt>) -> usize {
        let horizon = (self.function.var_names.len(), self.function.buffers.len());
        self.joins.push(Join { names, jump, edges: Vec::new(), horizon });
        self.joins.len() - 1
    }

    pub(super) fn edge_counts(&self) -> Vec<usize> {
        self.joins.iter().map(|it| it.edges.len()).collect()
    }

    pub(super) fn rewind_joins(&mut self, edge_counts: &[usize]) {
        self.joins.truncate(edge_counts.len());
        self.joins.iter_mut().zip(edge_counts).for_each(|(it, &count)| it.edges.truncate(count));
    }

    /// Takes the present path to a join.
    pub(super) fn arrive(&mut self, join: usize, result: Option<Value<'a>>) {
        let names = &self.frames[self.frame].names;
        let mut values: Vec<_> =
            self.joins[join].names.iter().map(|it| names.get(it).cloned()).collect();
        values.push(result);
        let horizon = self.joins[join].horizon;
        let forms = values.iter().map(|it| self.form(it.as_ref(), horizon)).collect();
        let hole = self.holes.len();
        self.holes.push(Vec::new());
        self.emit(Stmt::Draft(Draft::Hole(hole)));
        self.block.extend(self.joins[join].jump.clone());
        self.joins[join].edges.push(Edge { hole, values, forms });
    }

    /// Binds the names of a join that no path comes back to, and gives its result. Call this where
    /// the paths part.
    pub(super) fn merge(&mut self, join: &Join<'a>, result_name: &'a str) -> Option<Value<'a>> {
        let names = join.names.iter().chain([&result_name]);
        let mut slots = Vec::new();
        for (at, name) in names.enumerate() {
            let first = &join.edges[0].values[at];
            let is_same = |edge: &Edge<'a>| {
                first.as_ref().zip(edge.values[at].as_ref()).is_some_and(|(first, it)| {
                    let is_steady = it.as_array().is_none_or(|it| {
                        it.origin == Origin::View || it.rank() == 0 && !it.element.reads_memory()
                    });
                    it.is(first) && is_steady && is_older(it, join.horizon)
                })
            };
            if join.edges.iter().all(is_same) {
                slots.push(Slot::Nowhere(first.clone()));
                continue;
            }
            let forms = join.edges.iter().map(|it| &it.forms[at]);
            let form = forms.fold(Form::Unbound, |all, it| self.widen(join, &all, it));
            let is_partial = join.edges.iter().any(|it| it.values[at].is_none());
            slots.push(self.slot(name, &form, is_partial));
        }
        self.fill_edges(&slots, &join.edges);
        self.bind_slots(&join.names, &slots, false);
        let result = self.slot_value(slots.last()?, false);
        if let Some(Slot::Scalar(var, _)) = slots.last() {
            self.nameless_vars.insert(*var);
        }
        result
    }

    pub(super) fn slot(&mut self, name: &str, form: &Form<'a>, is_partial: bool) -> Slot<'a> {
        match form {
            Form::Unbound => Slot::Nowhere(None),
            Form::Known(value) => Slot::Nowhere(Some(value.clone())),
            Form::View(view) => Slot::Nowhere(Some(Value::Array(view.clone()))),
            Form::Conflict => {
                let what = match name {
                    CHOICE => "a conditional expression".to_owned(),
                    _ => format!("`{name}`"),
                };
                let reason = format!("the type or rank of {what} depends on the data");
                let refusal = Refusal { line: self.line, reason, cause: Cause::Conflict };
                Slot::Nowhere(Some(Value::Refused(refusal.into())))
            }
            &Form::Scalar(Number { ty, origin, least }) => {
                let var = self.function.new_var(name, ty);
                if let Some(least) = least.filter(|_| ty.is_integer()) {
                    self.facts.bound(var, Some(&Expr::index(least)), None);
                }
                self.block.extend(is_partial.then(|| Stmt::Assign(var, Expr::number(0, ty))));
                Slot::Scalar(var, origin)
            }
            Form::Array(ty, extents) => {
                let mut varying = Vec::new();
                let mut extent = |(axis, extent): (usize, &Option<Expr>)| {
                    // A size may make no sense on a path that makes no array.
                    extent.clone().filter(|_| !is_partial).unwrap_or_else(|| {
                        let var = self.function.new_var(&format!("{name}_size"), Type::I64);
                        self.facts.bound(var, Some(&Expr::index(0)), None);
                        self.emit(Stmt::Assign(var, Expr::index(0)));
                        varying.push((axis, var));
                        Expr::Var(var)
                    })
                };
                let mut extents: Vec<_> = extents.iter().enumerate().map(&mut extent).collect();
                for extent in &mut extents {
                    // It may be valid only on the path that made the array.
                    *extent = self.facts.apply(Op::Max, 0, &*extent);
                }
                let buffer = self.new_buffer(name, *ty, extents);
                self.emit(Stmt::Allocate(buffer));
                Slot::Array(buffer, varying)
            }
            Form::Tuple(forms) => {
                Slot::Tuple(forms.iter().map(|it| self.slot(name, it, is_partial)).collect())
            }
        }
    }

    /// `will_change` where paths fill the slots again while their present values are in use.
    pub(super) fn bind_slots(&mut self, names: &[&'a str], slots: &[Slot<'a>], will_change: bool) {
        for (name, slot) in names.iter().zip(slots) {
            let value = self.slot_value(slot, will_change);
            self.rebind(name, value);
        }
    }

    fn slot_value(&mut self, slot: &Slot<'a>, will_change: bool) -> Option<Value<'a>> {
        Some(match slot {
            Slot::Nowhere(value) => value.clone()?,
            Slot::Scalar(var, origin) => Array::scalar(Expr::Var(*var), *origin).into(),
            Slot::Array(buffer, varying) => {
                let mut shape = self.function.extents(*buffer).to_vec();
                for (axis, var) in varying.iter().filter(|_| will_change) {
                    shape[*axis] = self.snapshot(&Expr::Var(*var));
                }
                Array::whole(*buffer, shape).into()
            }
            Slot::Tuple(slots) => {
                slots.iter().map(|it| self.slot_value(it, will_change)).collect::<Option<_>>()?
            }
        })
    }

    fn snapshot(&mut self, value: &Expr) -> Expr {
        let name = match value {
            Expr::Var(var) => self.function.var_names[var.id].clone(),
            _ => "value".to_owned(),
        };
        let copy = self.function.new_var(&name, value.ty());
        self.facts.define(copy, value);
        self.emit(Stmt::Assign(copy, value.clone()));
        Expr::Var(copy)
    }

    pub(super) fn fill_edges(&mut self, slots: &[Slot<'a>], edges: &[Edge<'a>]) {
        for edge in edges {
            let mut moves = Vec::new();
            for (slot, value) in slots.iter().zip(&edge.values) {
                pair_up(slot, value.as_ref(), &mut moves);
            }
            self.holes[edge.hole] = self.captured(|this| this.move_at_once(moves)).0;
        }
    }

    /// As if all were read before any is written.
    fn move_at_once(&mut self, mut moves: Vec<(&Slot<'a>, Array)>) {
        moves.retain(|(slot, value)| match slot {
            Slot::Scalar(var, _) => value.element != Expr::Var(*var),
            Slot::Array(buffer, _) => self.entire(value) != Some(*buffer),
            _ => false,
        });
        let targets: Vec<_> = moves.iter().map(|it| it.0).collect();
        let is_target = |expr: &Expr| {
            targets.iter().any(|slot| match (slot, expr) {
                (Slot::Scalar(var, _), Expr::Var(other)) => var == other,
                (Slot::Array(buffer, _), Expr::Load(access)) => *buffer == access.buffer,
                _ => false,
            })
        };
        for (_, value) in moves.iter_mut().filter(|it| it.1.element.contains(&is_target)) {
            match value.rank() {
                0 => value.element = self.snapshot(&value.element),
                _ => *value = self.copied_for_view(value, value.viewed()),
            }
        }
        // Arrays first, since their shapes may use the variables.
        moves.sort_by_key(|it| it.1.rank() == 0);
        for (slot, value) in moves {
            match *slot {
                Slot::Scalar(var, _) => self.emit(Stmt::Assign(var, value.element.cast(var.ty))),
                Slot::Array(buffer, ref varying) => {
                    for (axis, var) in varying {
                        self.emit(Stmt::Assign(*var, value.shape[*axis].clone()));
                    }
                    self.block.extend((!varying.is_empty()).then_some(Stmt::Resize(buffer)));
                    self.fill(&Array::whole(buffer, value.shape.clone()), &value.cast(buffer.ty));
                    self.emit(Stmt::Draft(Draft::Shares { copy: buffer, of: value.viewed() }));
                }
                _ => {}
            }
        }
    }
}

fn pair_up<'s, 'a>(
    slot: &'s Slot<'a>,
    value: Option<&Value<'a>>,
    moves: &mut Vec<(&'s Slot<'a>, Array)>,
) {
    match (slot, value) {
        (Slot::Tuple(slots), Some(Value::Tuple(items))) => {
            slots.iter().zip(items.iter()).for_each(|(slot, it)| pair_up(slot, Some(it), moves));
        }
        (_, Some(Value::Array(array))) => moves.push((slot, Array::clone(array))),
        _ => {}
    }
}
