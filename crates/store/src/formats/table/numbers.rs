//! Numbers as spreadsheets write them. One file has one decimal mark.

/// Between thousands, whatever the decimal mark.
const SPACERS: [char; 3] = [' ', '\u{a0}', '\u{202f}'];
const UNKNOWNS: [&str; 10] = ["", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Decimal {
    Point,
    Comma,
}

/// What a cell means with a decimal point, and with a decimal comma.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Readings([Option<f64>; 2]);

impl Readings {
    pub(super) fn of(cell: &str) -> Self {
        let text = cell.trim_end_matches(['x', 'X', '×']).trim_end();
        Self([read(text, '.', ','), read(text, ',', '.')])
    }

    pub(super) fn with(self, decimal: Decimal) -> Option<f64> {
        self.0[decimal as usize]
    }

    /// The only mark with which it is a number.
    pub(super) fn proven(self) -> Option<Decimal> {
        match self.0 {
            [Some(_), None] => Some(Decimal::Point),
            [None, Some(_)] => Some(Decimal::Comma),
            _ => None,
        }
    }

    pub(super) fn is_ambiguous(self) -> bool {
        matches!(self.0, [Some(a), Some(b)] if a != b)
    }
}

pub(super) fn is_unknown(cell: &str) -> bool {
    UNKNOWNS.iter().any(|it| it.eq_ignore_ascii_case(cell))
}

fn read(text: &str, decimal: char, thousands: char) -> Option<f64> {
    let (whole, rest) = text.split_at(text.find([decimal, 'e', 'E']).unwrap_or(text.len()));
    let groups: Vec<_> = whole.split(|it| it == thousands || SPACERS.contains(&it)).collect();
    if let [first, others @ ..] = &groups[..]
        && !others.is_empty()
    {
        let first = first.trim_start_matches(['+', '-']);
        let is_grouped = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && others.iter().all(|group| group.len() == 3)
            && !rest.starts_with(['e', 'E']);
        is_grouped.then_some(())?;
    }
    let plain =
        (!rest.contains(thousands)).then(|| groups.concat() + &rest.replace(decimal, "."))?;
    plain.parse().ok().filter(|it: &f64| it.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_has_a_reading_for_each_mark_that_makes_it_a_number() {
        let table = [
            ("12", [Some(12.0), Some(12.0)]),
            ("1.5x", [Some(1.5), None]),
            ("0,125", [None, Some(0.125)]),
            ("1,234", [Some(1234.0), Some(1.234)]),
            ("1.234.567,5", [None, Some(1_234_567.5)]),
            ("1\u{202f}234,5", [None, Some(1234.5)]),
            ("9,762E+08", [None, Some(9.762e8)]),
            ("12,34,567", [None, None]),
            ("inf", [None, None]),
            ("12 ms", [None, None]),
        ];
        for (cell, expected) in table {
            assert_eq!(Readings::of(cell), Readings(expected), "{cell}");
        }
    }
}
