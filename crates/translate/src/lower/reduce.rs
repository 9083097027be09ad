//! Reductions. Products of matrices and tensors are sums over one element-wise product.

use itertools::Itertools;

use super::emit::place;
use super::ufuncs;
use super::value::{Array, Origin, axes};
use super::{Lowerer, Result};
use crate::facts::stride_along;
use crate::ir::{Class, Expr, Op, Stmt, Type};

impl Lowerer<'_> {
    /// `ufunc.reduce` in the array's own type.
    pub(super) fn reduce(
        &mut self,
        ufunc: &str,
        array: &Array,
        reduced: &[usize],
    ) -> Result<Array> {
        let ty = array.ty();
        let op = ufuncs::named(ufunc).map(|it| it.0);
        let Some((op, start)) = op.and_then(|op| Some((op, identity(op, ty)?))) else {
            return self.unsupported(format!("reducing {} by `np.{ufunc}`", ty.numpy_name()));
        };
        if reduced.is_empty() {
            return Ok(array.cast(ty));
        }
        for &axis in reduced.iter().filter(|_| matches!(op, Op::Min | Op::Max)) {
            let reason = "an empty array has no minimum or maximum";
            self.expect_that(&array.shape[axis], Op::Gt, 0, reason)?;
        }
        let kept: Vec<_> = (0..array.rank()).filter(|it| !reduced.contains(it)).collect();
        let pick = |all: &[Expr]| kept.iter().map(|&it| all[it].clone()).collect::<Vec<_>>();
        let name = match op {
            Op::Add => "sum",
            Op::Mul => "product",
            Op::Min => "least",
            Op::Max => "greatest",
            _ => "so_far",
        };
        let result = (!kept.is_empty()).then(|| self.allocate(name, ty, &pick(&array.shape)));
        let innermost = self.best_innermost(array, &kept);
        let with_innermost_last = |axes: &[usize]| {
            axes.iter().copied().sorted_by_key(|&it| (Some(it) == innermost, it)).collect_vec()
        };

        if let Some(result) = &result
            && innermost.is_some_and(|it| kept.contains(&it))
        {
            self.each(&result.shape, |at| Stmt::Store(place(result, at), start.clone()));
            let order = with_innermost_last(&(0..array.rank()).collect_vec());
            self.loops(&array.shape, &order, &mut Vec::new(), &mut |this, at| {
                let step = this.operate(op, vec![result.at(&pick(at)), array.at(at)], false);
                this.emit(Stmt::Store(place(result, &pick(at)), step));
            });
            return Ok(result.clone());
        }
        // NumPy adds in pairs. One long sum needs more digits to be as accurate.
        let is_sum = op == Op::Add && ty.class() >= Class::Real;
        let wide = if is_sum { ty.promote(Type::F64) } else { ty };
        let total = self.nameless_var(name, wide);
        let order = with_innermost_last(reduced);
        self.loops(&array.shape, &kept, &mut Vec::new(), &mut |this, at| {
            this.emit(Stmt::Assign(total, start.clone().cast(wide)));
            this.loops(&array.shape, &order, at, &mut |this, at| {
                let step = this.operate(op, vec![Expr::Var(total), array.at(at).cast(wide)], false);
                this.emit(Stmt::Assign(total, step));
            });
            if let Some(result) = &result {
                this.emit(Stmt::Store(place(result, &pick(at)), Expr::Var(total).cast(ty)));
            }
        });
        let is_of_bools =
            matches!(&array.element, Expr::Op(Op::Cast, _, it) if it[0].ty() == Type::Bool);
        if ty == Type::I64 && op == Op::Add && is_of_bools {
            self.facts.bound(total, Some(&Expr::index(0)), Some(&Expr::product(&array.shape)));
        }
        Ok(result.unwrap_or_else(|| Array::scalar(Expr::Var(total).cast(ty), Origin::Computed)))
    }

    /// The axis along which the fewest arrays jump through memory.
    fn best_innermost(&self, array: &Array, kept: &[usize]) -> Option<usize> {
        let offsets = array.element.loads().map(|it| self.function.offset(it)).collect_vec();
        let is_long = |axis: &usize| array.shape[*axis].as_int() != Some(1);
        let last_kept = kept.iter().copied().rfind(is_long);
        let jumps = |&axis: &usize| {
            let is_near = |it: &&Expr| {
                matches!(stride_along(it, axis).and_then(|it| it.as_int()), Some(-1..=1))
            };
            offsets.len() - offsets.iter().filter(is_near).count()
                + usize::from(kept.contains(&axis) && Some(axis) != last_kept)
        };
        (0..array.rank()).rev().filter(is_long).min_by_key(jumps)
    }

    pub(super) fn einsum(&mut self, subscripts: &str, operands: &[Array]) -> Result<Array> {
        let subscripts = subscripts.replace(' ', "");
        let (inputs, output) =
            subscripts.split_once("->").map_or((&*subscripts, None), |it| (it.0, Some(it.1)));
        let terms: Vec<_> = inputs.split(',').collect();
        if subscripts.contains('.') {
            return self.unsupported("`...` among the subscripts");
        } else if terms.len() != operands.len()
            || terms.iter().zip(operands).any(|it| it.0.chars().count() != it.1.rank())
        {
            return self.raise("the subscripts do not fit the operands");
        }
        let lone = inputs.chars().filter(|&it| it != ',' && inputs.matches(it).count() == 1);
        let output = output.map_or(lone.sorted().collect_vec(), |it| it.chars().collect());
        let mentioned = terms.iter().flat_map(|it| it.chars());
        let letters = output.iter().copied().chain(mentioned).unique().collect_vec();
        let spread = terms.iter().zip(operands).map(|(term, operand)| {
            let mut shape = vec![Expr::index(1); letters.len()];
            let mut position = axes(operand.rank());
            for (own, letter) in term.chars().enumerate() {
                let axis = letters.iter().position(|it| *it == letter).unwrap_or_default();
                if term.matches(letter).count() > 1 && shape[axis].as_int() != Some(1) {
                    let reason = "a diagonal's axes differ";
                    self.expect_that(&shape[axis], Op::Eq, &operand.shape[own], reason)?;
                }
                (shape[axis], position[own]) = (operand.shape[own].clone(), Expr::Axis(axis));
            }
            Ok(operand.rearranged(shape, &position))
        });
        let mut spread = spread.collect::<Result<Vec<_>>>()?;
        if let [only] = &spread[..]
            && letters.len() == output.len()
        {
            return Ok(only.clone());
        }
        let shape = self.broadcast_shape(&spread)?;
        let ty = super::arithmetic::common_type(&spread);
        spread = spread.iter().map(|it| self.stretch(&it.cast(ty), &shape)).collect();
        let factors = spread.into_iter().map(|it| it.element);
        let product = factors.reduce(|one, other| self.operate(Op::Mul, vec![one, other], false));
        let product = Array::computed(shape, product.unwrap_or(Expr::number(1, ty)));
        self.reduce("add", &product, &(output.len()..letters.len()).collect::<Vec<_>>())
    }
}

fn identity(op: Op, ty: Type) -> Option<Expr> {
    Some(match (op, ty.class()) {
        (Op::Add, _) | (Op::BitOr | Op::BitXor, Class::Bool | Class::Integer) => {
            Expr::number(0, ty)
        }
        (Op::Mul, _) => Expr::number(1, ty),
        (Op::BitAnd, Class::Bool | Class::Integer) => Expr::int(-1, ty),
        (Op::Min, Class::Real) => Expr::real(f64::INFINITY, ty),
        (Op::Max, Class::Real) => Expr::real(f64::NEG_INFINITY, ty),
        (Op::Min, Class::Bool | Class::Integer) => Expr::int(ty.limits().1, ty),
        (Op::Max, Class::Bool | Class::Integer) => Expr::int(ty.limits().0, ty),
        _ => return None,
    })
}
