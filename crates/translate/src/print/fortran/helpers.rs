//! The helpers of Fortran. A text is the names of the arguments, then the lines that set the result
//! `r`. `$T` is the type, `$K` its kind, `$B` its bits, and `$W` a kind with at least twice as many.

use super::{kind, type_name, wide_kind};
use crate::ir::Type;
use crate::print::helpers::Helper;

// Signed overflow is undefined, whereas a conversion to fewer bits drops the upper ones.
pub(super) const ADD: Helper = Helper::integer("wrapping_add", "a, b\nr = int(int(a, $W) + b, $K)");
pub(super) const SUB: Helper = Helper::integer("wrapping_sub", "a, b\nr = int(int(a, $W) - b, $K)");
pub(super) const MUL: Helper = Helper::integer("wrapping_mul", "a, b\nr = int(int(a, $W) * b, $K)");
pub(super) const NEG: Helper = Helper::integer("wrapping_neg", "a\nr = int(-int(a, $W), $K)");
pub(super) const ABS: Helper = Helper::integer("wrapping_abs", "a\nr = int(abs(int(a, $W)), $K)");
pub(super) const SQUARE: Helper =
    Helper::integer("wrapping_square", "a\nr = int(int(a, $W) * a, $K)");

pub(super) const POWER: Helper = Helper::integer(
    "power",
    "base, exponent
$T :: factor, rest
r = 1
factor = base
rest = exponent
do while (rest /= 0)
  if (btest(rest, 0)) r = int(int(r, $W) * factor, $K)
  factor = int(int(factor, $W) * factor, $K)
  rest = shiftr(rest, 1)
end do",
);

pub(super) const COMPLEX_POWER: Helper = Helper::complex(
    "complex_power",
    "base, exponent
if (exponent == 0) then
  r = 1
else if (base == 0 .and. real(exponent) > 0) then
  r = 0
else
  r = base**exponent
end if",
);

pub(super) const FLOOR_DIV: Helper = Helper::integer(
    "floor_div",
    "a, b
if (b == 0) then
  r = 0
else if (b == -1) then
  r = int(-int(a, $W), $K)
else
  r = a / b
  if (r * b /= a .and. (a < 0 .neqv. b < 0)) r = r - 1_$K
end if",
);

pub(super) const FLOOR_MOD: Helper =
    Helper::integer("floor_mod", "a, b\nr = 0\nif (b /= 0 .and. b /= -1) r = modulo(a, b)");

pub(super) const UNSIGNED_DIV: Helper = Helper::integer(
    "floor_div",
    "a, b
r = 0
if (b /= 0) r = int(ibits(int(a, $W), 0, $B) / ibits(int(b, $W), 0, $B), $K)",
);

pub(super) const UNSIGNED_MOD: Helper = Helper::integer(
    "floor_mod",
    "a, b
r = 0
if (b /= 0) r = int(mod(ibits(int(a, $W), 0, $B), ibits(int(b, $W), 0, $B)), $K)",
);

pub(super) const REAL_DIV: Helper = Helper::real(
    "real_floor_div",
    "a, b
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
end if",
);

pub(super) const REAL_MOD: Helper = Helper::real(
    "real_floor_mod",
    "a, b
r = mod(a, b)
if (r == 0) then
  r = sign(0.0_$K, b)
else if (r < 0 .neqv. b < 0) then
  r = r + b
end if",
);

pub(super) const SHIFT_LEFT: Helper =
    Helper::integer("shift_left", "a, by\nr = 0\nif (by >= 0 .and. by < $B) r = shiftl(a, by)");

pub(super) const SHIFT_RIGHT: Helper = Helper::integer(
    "shift_right",
    "a, by\nr = shifta(a, $B - 1)\nif (by >= 0 .and. by < $B) r = shifta(a, by)",
);

pub(super) const UNSIGNED_SHIFT_RIGHT: Helper =
    Helper::integer("shift_right", "a, by\nr = 0\nif (by >= 0 .and. by < $B) r = shiftr(a, by)");

pub(super) const UNSIGNED_MIN: Helper = Helper::integer("min", "a, b\nr = merge(b, a, blt(b, a))");
pub(super) const UNSIGNED_MAX: Helper = Helper::integer("max", "a, b\nr = merge(b, a, bgt(b, a))");
pub(super) const LESSER: Helper = Helper::real("lesser", "a, b\nr = merge(b, a, b < a)");
pub(super) const GREATER: Helper = Helper::real("greater", "a, b\nr = merge(b, a, b > a)");
pub(super) const MINIMUM: Helper =
    Helper::real("minimum", "a, b\nr = merge(a, b, a < b .or. isnan(a))");
pub(super) const MAXIMUM: Helper =
    Helper::real("maximum", "a, b\nr = merge(a, b, a > b .or. isnan(a))");

// The intrinsics give integers.
pub(super) const FLOOR: Helper = Helper::real("real_floor", "a\nr = aint(a)\nif (r > a) r = r - 1");
pub(super) const CEIL: Helper = Helper::real("real_ceil", "a\nr = aint(a)\nif (r < a) r = r + 1");

pub(super) const WRAP: Helper =
    Helper::integer("wrap", "index, extent\nr = merge(index + extent, index, index < 0)");

pub(super) const CHECKED: Helper = Helper::integer(
    "checked",
    "index, extent
if (index < 0 .or. index >= extent) error stop \"an index is outside its axis\"
r = index",
);

/// The compiler rejects a constant expression that overflows or is outside a function's domain.
pub(super) const AT_RUN_TIME: Helper = Helper::real("at_run_time", "a\nr = a");

pub(super) const INFINITY: Helper =
    Helper::real("infinity", "\ninteger :: bits\nbits = int(z'7F800000')\nr = transfer(bits, 1.0)");
pub(super) const NAN: Helper =
    Helper::real("nan", "\ninteger :: bits\nbits = int(z'7FC00000')\nr = transfer(bits, 1.0)");

pub(super) fn definition(helper: &Helper, name: &str, ty: Type) -> String {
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
