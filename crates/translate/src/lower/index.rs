//! Indexing by integers, slices, index arrays and masks.

use itertools::Itertools;

use super::value::{Array, Origin, Value, reads};
use super::{Lowerer, Result};
use crate::facts::neat;
use crate::ir::{Class, Expr, Op, Type};

enum Key<'a> {
    NewAxis,
    Ellipsis,
    Slice([Value<'a>; 3]),
    /// An integer has no axes.
    Pick(Array),
    Mask(Array),
}

impl Key<'_> {
    fn axes_taken(&self) -> usize {
        match self {
            Self::NewAxis | Self::Ellipsis => 0,
            Self::Slice(_) | Self::Pick(_) => 1,
            Self::Mask(mask) => mask.rank(),
        }
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn slice(&mut self, mut parts: [Value<'a>; 3]) -> Result<Value<'a>> {
        for (part, wish) in parts.iter_mut().zip(["start", "stop", "step"]) {
            if let Some(it) = part.as_scalar() {
                *part = Array::scalar(self.steady(wish, it.element.clone()), it.origin).into();
            }
        }
        Ok(Value::Slice(parts.into()))
    }

    /// The first index, how many there are, and the step. The first is in range if there are any.
    pub(super) fn slice_span(
        &mut self,
        slice: &[Value<'a>; 3],
        extent: &Expr,
    ) -> Result<(Expr, Expr, Expr)> {
        let mut part =
            |at: usize| (!slice[at].is(&Value::None)).then(|| self.integer(&slice[at])).transpose();
        let (start, stop, step) = (part(0)?, part(1)?, part(2)?.unwrap_or(Expr::index(1)));
        if start.is_none() && stop.is_none() && step.as_int() == Some(1) {
            return Ok((Expr::index(0), extent.clone(), step));
        }
        self.expect_that(&step, Op::Ne, 0, "a slice's step is zero")?;
        let [start, stop] =
            [start, stop].map(|it| it.map(|it| self.facts.apply(Op::Wrap, it, extent.clone())));
        let bounds = [start, stop];
        let (first, count) = match self.is_positive(&step) {
            Some(ascends) => self.span_towards(ascends, &bounds, &step, extent),
            None => {
                let [up, down] =
                    [true, false].map(|it| self.span_towards(it, &bounds, &step, extent));
                let ascends = step.clone().with(Op::Gt, 0);
                let either = |up, down| Expr::new(Op::Select, vec![ascends.clone(), up, down]);
                (either(up.0, down.0), either(up.1, down.1))
            }
        };
        Ok((self.steady("first", first), self.steady("count", count), step))
    }

    /// Each bound is clamped on one side only: beyond the other, the count is 0 anyway.
    fn span_towards(
        &mut self,
        ascends: bool,
        [start, stop]: &[Option<Expr>; 2],
        step: &Expr,
        extent: &Expr,
    ) -> (Expr, Expr) {
        let mut clamped = |bound: &Option<Expr>, op, limit: Expr| match bound {
            Some(bound) => self.facts.apply(op, limit, bound),
            None => limit,
        };
        if ascends {
            let first = clamped(start, Op::Max, Expr::index(0));
            let end = clamped(stop, Op::Min, extent.clone());
            return (first.clone(), self.steps_within(end - first, step));
        }
        let first = clamped(start, Op::Min, neat(extent.clone() - 1));
        let end = clamped(stop, Op::Max, Expr::index(-1));
        (first.clone(), self.steps_within(first - end, &step.clone().under(Op::Neg)))
    }

    /// A view, unless arrays are among the keys. A target's elements are always in memory.
    pub(super) fn index(
        &mut self,
        array: &Array,
        key: &Value<'a>,
        is_target: bool,
    ) -> Result<Array> {
        let keys = self.keys(array, key, is_target)?;
        let is_pick = |key: &Key| matches!(key, Key::Pick(_));
        let picks =
            keys.iter().filter_map(|key| if let Key::Pick(it) = key { Some(it) } else { None });
        let picked_shape = self.broadcast_shape(&picks.cloned().collect::<Vec<_>>())?;
        let is_view = picked_shape.is_empty();
        // The axes of index arrays stand in their place if they are neighbours, else in front.
        let first_pick = keys.iter().position(is_pick).unwrap_or(0);
        let are_neighbours = !keys[first_pick..].iter().skip_while(|it| is_pick(it)).any(is_pick);
        let leading = keys[..first_pick].iter().filter(|it| !matches!(it, Key::Ellipsis));
        let picked_at = if are_neighbours { leading.count() } else { 0 };
        let is_boxed = keys.iter().any(|it| matches!(it, Key::Ellipsis));
        let is_element = keys.iter().all(is_pick) && is_view;

        let (mut shape, mut position) = (Vec::new(), Vec::new());
        for key in keys {
            let axis = shape.len() + if shape.len() >= picked_at { picked_shape.len() } else { 0 };
            match key {
                Key::NewAxis => shape.push(Expr::index(1)),
                Key::Slice(slice) => {
                    let (first, count, step) =
                        self.slice_span(&slice, &array.shape[position.len()])?;
                    position.push(neat(Expr::Axis(axis) * step + first));
                    shape.push(count);
                }
                Key::Pick(pick) => {
                    let is_trusted = self.is_library() && pick.rank() == 0;
                    let mut index =
                        self.element_within(&pick, &picked_shape, picked_at).cast(Type::I64);
                    if !is_trusted {
                        index = self.in_range(index, &array.shape[position.len()])?;
                    }
                    position.push(if is_element { index } else { self.steady("index", index) });
                }
                Key::Ellipsis | Key::Mask(_) => {}
            }
        }
        shape.splice(picked_at..picked_at, picked_shape);
        let result = array.rearranged(shape, &position);
        let origin = match result.rank() {
            0 if is_boxed => Origin::Boxed,
            _ if is_view => result.origin,
            _ => Origin::Computed,
        };
        Ok(Array { origin, ..result })
    }

    pub(super) fn in_range(&mut self, index: Expr, extent: &Expr) -> Result<Expr> {
        if let Some((index, extent)) = index.as_int().zip(extent.as_int())
            && !(-extent..extent).contains(&index)
        {
            return self.raise(&format!("the index {index} is out of range"));
        }
        let index = self.facts.apply(Op::Wrap, index, extent);
        Ok(if self.is_checked { self.facts.apply(Op::Checked, index, extent) } else { index })
    }

    /// Without masks, and with a slice for each axis that is left out.
    fn keys(&mut self, array: &Array, key: &Value<'a>, is_target: bool) -> Result<Vec<Key<'a>>> {
        let given =
            if let Value::Tuple(keys) = key { &keys[..] } else { std::slice::from_ref(key) };
        let mut given: Vec<_> = given.iter().map(|it| self.key(it)).try_collect()?;
        let Some(spare) = array.rank().checked_sub(given.iter().map(Key::axes_taken).sum()) else {
            return self.raise(&format!("too many indices for an array of {} axes", array.rank()));
        };
        let whole = (0..spare).map(|_| Key::Slice([Value::None, Value::None, Value::None]));
        let at = given.iter().position(|it| matches!(it, Key::Ellipsis)).unwrap_or(given.len());
        given.splice(at..at, whole);

        let reads_array = |pick: &Array| array.viewed().is_some_and(|it| reads(&pick.element, it));
        let (mut keys, mut axis) = (Vec::new(), 0);
        for key in given {
            let taken = key.axes_taken();
            match key {
                Key::Mask(mask) => {
                    self.check_mask(&mask, &array.shape[axis..])?;
                    let places = self.call_library("np_nonzero", vec![mask.into()])?;
                    for places in self.items(&places)? {
                        let places = self.array(&places)?;
                        self.facts.nonnegative_buffers.extend(places.viewed());
                        keys.push(Key::Pick(places));
                    }
                }
                Key::Pick(pick) if is_target && pick.rank() > 0 && reads_array(&pick) => {
                    keys.push(Key::Pick(self.copied(&pick)));
                }
                key => keys.push(key),
            }
            axis += taken;
        }
        Ok(keys)
    }

    fn key(&mut self, value: &Value<'a>) -> Result<Key<'a>> {
        let array = match value {
            Value::None => return Ok(Key::NewAxis),
            Value::Ellipsis => return Ok(Key::Ellipsis),
            Value::Slice(slice) => return Ok(Key::Slice(<[Value; 3]>::clone(slice))),
            _ => self.array(value)?,
        };
        match array.ty().class() {
            Class::Integer => Ok(Key::Pick(array)),
            Class::Bool if array.rank() > 0 => Ok(Key::Mask(array)),
            Class::Bool => self.unsupported("a single `True` or `False` as an index"),
            _ => self.invalid(format!("{} cannot be an index", value.describe())),
        }
    }

    pub(super) fn check_mask(&mut self, mask: &Array, shape: &[Expr]) -> Result<()> {
        const MISFIT: &str = "a mask does not have the shape of its array";
        self.expect(Expr::bool(mask.rank() <= shape.len()), MISFIT)?;
        mask.shape.iter().zip(shape).try_for_each(|it| self.expect_that(it.0, Op::Eq, it.1, MISFIT))
    }
}
