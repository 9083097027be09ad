//! The helpers of Fortran. A text is the names of the arguments, then the lines that set the result
//! `r`. `$T` is the type, `$K` its kind, `$B` its bits, and `$W` a kind with at least twice as many.

use super::{kind, type_name, wide_kind};
use crate::ir::{Class, Expr, Op, Type};
use crate::print::helpers::{Helper, complex, integer, real};

/// `None` where Fortran's own operator or intrinsic does the job.
pub(super) fn helper_for(
    op: Op,
    ty: Type,
    operands: &[Expr],
    may_wrap: impl Fn() -> bool,
) -> Option<Helper> {
    let constant = operands.get(1).and_then(Expr::as_int);
    let is_within = |from, to| constant.is_some_and(|it| (from..to).contains(&it));
    let (is_integer, is_unsigned) = (ty.is_integer(), ty.is_unsigned());
    let wraps = || is_integer && may_wrap();
    Some(match op {
        // Signed overflow is undefined, whereas a conversion to fewer bits drops the upper ones.
        Op::Add if wraps() => integer("wrapping_add", "a, b\nr = int(int(a, $W) + b, $K)"),
        Op::Sub if wraps() => integer("wrapping_sub", "a, b\nr = int(int(a, $W) - b, $K)"),
        Op::Mul if wraps() => integer("wrapping_mul", "a, b\nr = int(int(a, $W) * b, $K)"),
        Op::Neg if wraps() => integer("wrapping_neg", "a\nr = int(-int(a, $W), $K)"),
        Op::Abs if wraps() => integer("wrapping_abs", "a\nr = int(abs(int(a, $W)), $K)"),
        Op::Square if wraps() => integer("wrapping_square", "a\nr = int(int(a, $W) * a, $K)"),
        Op::Pow if is_integer && (wraps() || !is_within(0, 64)) => integer("power", POWER),
        Op::Pow if ty.class() == Class::Complex => complex("complex_power", COMPLEX_POWER),
        Op::FloorDiv | Op::Quotient if is_unsigned => integer("floor_div", UNSIGNED_DIV),
        Op::FloorDiv if is_integer => integer("floor_div", FLOOR_DIV),
        Op::FloorDiv => real("real_floor_div", REAL_DIV),
        Op::Mod | Op::Remainder if is_unsigned => integer("floor_mod", UNSIGNED_MOD),
        Op::Mod if is_within(1, i128::MAX) => return None,
        Op::Mod if is_integer => integer("floor_mod", FLOOR_MOD),
        Op::Mod => real("real_floor_mod", REAL_MOD),
        Op::ShiftLeft | Op::ShiftRight if is_within(0, ty.bits().into()) => return None,
        Op::ShiftLeft => integer("shift_left", SHIFT_LEFT),
        Op::ShiftRight if is_unsigned => integer("shift_right", UNSIGNED_SHIFT_RIGHT),
        Op::ShiftRight => integer("shift_right", SHIFT_RIGHT),
        Op::Min if is_unsigned => integer("min", "a, b\nr = merge(b, a, blt(b, a))"),
        Op::Max if is_unsigned => integer("max", "a, b\nr = merge(b, a, bgt(b, a))"),
        Op::Min if !is_integer => real("minimum", "a, b\nr = merge(a, b, a < b .or. isnan(a))"),
        Op::Max if !is_integer => real("maximum", "a, b\nr = merge(a, b, a > b .or. isnan(a))"),
        Op::Lesser => real("lesser", "a, b\nr = merge(b, a, b < a)"),
        Op::Greater => real("greater", "a, b\nr = merge(b, a, b > a)"),
        // The intrinsics give integers.
        Op::Math("floor") => real("real_floor", "a\nr = aint(a)\nif (r > a) r = r - 1"),
        Op::Math("ceil") => real("real_ceil", "a\nr = aint(a)\nif (r < a) r = r + 1"),
        Op::Wrap => integer("wrap", "index, extent\nr = merge(index + extent, index, index < 0)"),
        Op::Checked => integer("checked", CHECKED),
        _ => return None,
    })
}

const FLOOR_MOD: &str = "a, b\nr = 0\nif (b /= 0 .and. b /= -1) r = modulo(a, b)";
const SHIFT_LEFT: &str = "a, by\nr = 0\nif (by >= 0 .and. by < $B) r = shiftl(a, by)";
const SHIFT_RIGHT: &str =
    "a, by\nr = shifta(a, $B - 1)\nif (by >= 0 .and. by < $B) r = shifta(a, by)";
const UNSIGNED_SHIFT_RIGHT: &str = "a, by\nr = 0\nif (by >= 0 .and. by < $B) r = shiftr(a, by)";

const POWER: &str = "base, exponent
$T :: factor, rest
r = 1
factor = base
rest = exponent
do while (rest /= 0)
  if (btest(rest, 0)) r = int(int(r, $W) * factor, $K)
  factor = int(int(factor, $W) * factor, $K)
  rest = shiftr(rest, 1)
end do";

const COMPLEX_POWER: &str = "base, exponent
if (exponent == 0) then
  r = 1
else if (base == 0 .and. real(exponent) > 0) then
  r = 0
else
  r = base**exponent
end if";

const FLOOR_DIV: &str = "a, b
if (b == 0) then
  r = 0
else if (b == -1) then
  r = int(-int(a, $W), $K)
else
  r = a / b
  if (r * b /= a .and. (a < 0 .neqv. b < 0)) r = r - 1_$K
end if";

const UNSIGNED_DIV: &str = "a, b
r = 0
if (b /= 0) r = int(ibits(int(a, $W), 0, $B) / ibits(int(b, $W), 0, $B), $K)";

const UNSIGNED_MOD: &str = "a, b
r = 0
if (b /= 0) r = int(mod(ibits(int(a, $W), 0, $B), ibits(int(b, $W), 0, $B)), $K)";

const REAL_DIV: &str = "a, b
$T :: rest, quotient
r = a / b
if (b == 0) return
rest = mod(a, b)
quotient = (a - rest) / b
if (rest /= 0 .and. (rest < 0 .neqv. b < 0)) quotient = quotient - 1
if (quotient == 0) then
  r = sign(0.0_$K, r)
else
  r = aint(quotient)
  if (r > quotient) r = r - 1
  if (quotient - r > 0.5) r = r + 1
end if";

const REAL_MOD: &str = "a, b
r = mod(a, b)
if (r == 0) then
  r = sign(0.0_$K, b)
else if (r < 0 .neqv. b < 0) then
  r = r + b
end if";

const CHECKED: &str = "index, extent
if (index < 0 .or. index >= extent) error stop \"an index is outside its axis\"
r = index";

/// The compiler rejects a constant expression that overflows or is outside a function's domain.
pub(super) const AT_RUN_TIME: Helper = real("at_run_time", "a\nr = a");

pub(super) const INFINITY: Helper =
    real("infinity", "\ninteger :: bits\nbits = int(z'7F800000')\nr = transfer(bits, 1.0)");
pub(super) const NAN: Helper =
    real("nan", "\ninteger :: bits\nbits = int(z'7FC00000')\nr = transfer(bits, 1.0)");

pub(super) fn definition(helper: Helper, name: &str, ty: Type) -> String {
    let (arguments, body) = helper.text.split_once('\n').unwrap_or_default();
    let mut text = format!("  pure function {name}({arguments}) result(r)\n");
    if !arguments.is_empty() {
        text += &format!("    $T, value :: {arguments}\n");
    }
    text += "    $T :: r\n";
    text.extend(body.lines().flat_map(|it| ["    ", it, "\n"]));
    text += "  end function\n";
    (text.replace("$T", &type_name(ty)).replace("$K", kind(ty)))
        .replace("$W", wide_kind(ty))
        .replace("$B", &ty.bits().to_string())
}

/// The body of an interface to a function of C's `math.h`.
pub(super) fn binding(name: &str, symbol: &str, ty: Type, arity: usize) -> String {
    let (arguments, ty) = (["a", "b"][..arity].join(", "), type_name(ty));
    format!(
        "    pure {ty} function {name}({arguments}) bind(C, name=\"{symbol}\")
      import
      {ty}, value :: {arguments}
    end function\n"
    )
}

/// The names that stand before a parenthesis.
pub(super) fn calls(text: &str) -> impl Iterator<Item = &str> {
    let is_outside_name = |it: char| !it.is_ascii_alphanumeric() && it != '_';
    text.split('(').filter_map(move |it| it.rsplit(is_outside_name).next())
}
