//! `args`, checked against the sizes.

use std::ops::Range;

use toml::{Spanned, Value};

use super::manifest::{ArgEntry, Manifest, RoleEntry};
use crate::Document;
use crate::signature::is_python_keyword;
use crate::text::is_identifier;
use crate::{Arg, Bindings, DType, Draw, Expr, Number, Result, Role, Sizes, Values};

const LARGEST_F16: f64 = 65504.0;

pub(super) struct Args {
    /// Those that are written, then the sizes that are not among them.
    pub all: Vec<Arg>,
    pub written: usize,
    pub returns: Option<usize>,
}

pub(super) fn read(manifest: &Manifest, sizes: &Sizes, document: &Document) -> Result<Args> {
    let Some(entries) = &manifest.args else {
        let remedy =
            "add args = [{ name = \"x\", type = \"f64\", shape = [\"n\"], role = \"inout\" }]";
        return Err(document.error(0..0, "the key `args` is missing", remedy));
    };
    let reader = Reader { document, ends: timed_ends(sizes) };
    let (mut all, mut returns) = (Vec::<Arg>::new(), None);
    for entry in entries.get_ref() {
        let ArgEntry { name, role, .. } = entry.get_ref();
        check_name(name, entry.span(), document)?;
        if all.iter().any(|arg| arg.name == *name) {
            let cause = format!("two arguments are named `{name}`");
            return Err(document.error(entry.span(), cause, "rename one"));
        }
        if *role == RoleEntry::Return && returns.replace(all.len()).is_some() {
            let cause = "only one argument can be the return value";
            let remedy = "make the others arrays, with shape = [1] and role = \"out\"";
            return Err(document.error(entry.span(), cause, remedy));
        }
        let is_size = manifest.sizes.contains_key(name);
        all.push(if is_size { reader.size(entry)? } else { reader.data(entry)? });
    }
    if !all.iter().any(Arg::is_output) {
        let remedy = "give an array role = \"out\" or \"inout\", or a scalar role = \"return\"";
        return Err(document.error(entries.span(), "no argument is an output", remedy));
    }
    let written = all.len();
    for name in manifest.sizes.keys().cloned() {
        if !all.iter().any(|arg| arg.name == name) {
            let values = Values::Symbol;
            all.push(Arg { name, dtype: DType::I64, shape: None, role: Role::In, values });
        }
    }
    Ok(Args { all, written, returns })
}

pub(super) fn check_name(name: &str, span: Range<usize>, document: &Document) -> Result<()> {
    if is_identifier(name) && !is_python_keyword(name) {
        return Ok(());
    }
    let remedy = "use letters, digits and `_`, with no digit first, and no Python keyword";
    Err(document.error(span, format!("`{name}` is not a valid name"), remedy))
}

struct Reader<'a> {
    document: &'a Document,
    /// Where expressions are tried out.
    ends: [Bindings; 2],
}

impl Reader<'_> {
    /// A size at a position of the author's choosing: by value, or with `shape = [1]` by address.
    fn size(&self, entry: &Spanned<ArgEntry>) -> Result<Arg> {
        let ArgEntry { name, dtype, shape, role, range } = entry.get_ref();
        let error = |cause: String, remedy: &str| self.document.error(entry.span(), cause, remedy);
        let shape = shape.as_deref().map(|it| self.shape(it)).transpose()?;
        let is_single = shape.as_ref().is_none_or(|it| *it == [Number::Int(1).into()]);
        let is_plain = is_single && range.is_none() && *role == RoleEntry::In;
        let Some((_, most)) = dtype.integer_limits().filter(|_| is_plain) else {
            let remedy = "give it an integer type and no shape, role or range, or rename it";
            return Err(error(format!("`{name}` is also a size"), remedy));
        };
        let largest = self.ends[1].get(name).and_then(|it| it.as_int());
        if largest.is_some_and(|it| i128::from(it) > most) {
            let cause = format!("the size `{name}` does not fit in {dtype}");
            return Err(error(cause, "lower it, or widen the type"));
        }
        let itself = Expr::parse(name).map_err(|cause| error(cause, "rename it"))?;
        let values =
            if shape.is_some() { Values::Range(itself.clone(), itself) } else { Values::Symbol };
        Ok(Arg { name: name.clone(), dtype: *dtype, shape, role: Role::In, values })
    }

    fn data(&self, entry: &Spanned<ArgEntry>) -> Result<Arg> {
        let ArgEntry { name, dtype, shape, role, range } = entry.get_ref();
        let error =
            |cause: String, remedy: &str| Err(self.document.error(entry.span(), cause, remedy));
        let shape = match (shape.as_deref(), role) {
            (Some([]), _) => {
                let remedy = "leave it out for a scalar";
                return error(format!("the shape of `{name}` is empty"), remedy);
            }
            (Some(_), RoleEntry::Return) => {
                let remedy = "remove the shape, or use role = \"out\"";
                return error(format!("the return value `{name}` has a shape"), remedy);
            }
            (Some(extents), _) => Some(self.shape(extents)?),
            (None, _) if dtype.is_half() => {
                let remedy = "use f32, or give it shape = [1]";
                return error(
                    format!("`{name}` is no array, and only those can be {dtype}"),
                    remedy,
                );
            }
            (None, RoleEntry::Return) => Some(vec![Number::Int(1).into()]),
            (None, RoleEntry::In) => None,
            (None, _) => {
                let remedy = "give it shape = [1], or role = \"return\"";
                return error(format!("the scalar `{name}` cannot be an output"), remedy);
            }
        };
        let role = match role {
            RoleEntry::In => Role::In,
            RoleEntry::InOut => Role::InOut,
            RoleEntry::Out | RoleEntry::Return => Role::Out,
        };
        let values = range.as_ref().map_or(Ok(Values::Any), |it| self.range(it, name, *dtype))?;
        Ok(Arg { name: name.clone(), dtype: *dtype, shape, role, values })
    }

    /// The expression, and its value at both ends of the timed sizes.
    fn tried(&self, value: &Spanned<Value>) -> Result<(Expr, [Number; 2])> {
        let expr = self.document.expression(value, &self.ends[0])?;
        let at = |end| {
            expr.eval(end)
                .map_err(|cause| self.document.error(value.span(), cause, "correct the expression"))
        };
        let values = [at(&self.ends[0])?, at(&self.ends[1])?];
        Ok((expr, values))
    }

    fn shape(&self, extents: &[Spanned<Value>]) -> Result<Vec<Expr>> {
        let extent = |value: &Spanned<Value>| {
            let (expr, values) = self.tried(value)?;
            let Some(bad) = values.iter().find(|it| !matches!(it, Number::Int(0..))) else {
                return Ok(expr);
            };
            let cause = format!("the extent `{expr}` comes to {bad}");
            let remedy = "an extent is a whole number that is not negative; divide with `//`";
            Err(self.document.error(value.span(), cause, remedy))
        };
        extents.iter().map(extent).collect()
    }

    fn range(
        &self,
        range: &Spanned<Vec<Spanned<Value>>>,
        name: &str,
        dtype: DType,
    ) -> Result<Values> {
        let error = |fault: String, remedy: &str| {
            Err(self.document.error(range.span(), format!("the range of `{name}` {fault}"), remedy))
        };
        let [low, high] = range.get_ref().as_slice() else {
            return error("does not have two ends".into(), "write [low, high]");
        };
        let ((low, lows), (high, highs)) = (self.tried(low)?, self.tried(high)?);
        let fits = |end: &Number| match dtype.integer_limits() {
            Some((least, most)) => {
                end.as_int().is_some_and(|it| (least..=most).contains(&it.into()))
            }
            None if dtype == DType::F16 => end.as_f64().abs() <= LARGEST_F16,
            None => dtype.float_part() == Some(DType::F64) || end.as_f64().abs() <= f32::MAX.into(),
        };
        if let Some(end) = lows.iter().chain(&highs).find(|end| !fits(end)) {
            let remedy = "change the range or the type";
            return error(format!("reaches {end}, which {dtype} cannot hold"), remedy);
        }
        if lows.iter().zip(highs).any(|(low, high)| low.as_f64() > high.as_f64()) {
            return error("is inverted".into(), "write [low, high]");
        }
        Ok(Values::Range(low, high))
    }
}

/// All sizes at the low end of their timed range, then all at the high end.
fn timed_ends(sizes: &Sizes) -> [Bindings; 2] {
    [0, 1].map(|end| {
        let draws = sizes.presets.values().flatten();
        let values = draws.filter_map(|(name, draw)| match draw {
            Draw::Range { low, high, .. } => Some((name.clone(), Number::Int([*low, *high][end]))),
            Draw::Fixed(value) => Some((name.clone(), *value)),
            _ => None,
        });
        values.collect()
    })
}
