//! How a ratio or a time is shown, wherever it is.

/// With three significant digits.
pub fn rounded(value: f64) -> String {
    if value > 0.0 && !(1e-6..1e9).contains(&value) {
        return format!("{value:.0e}");
    }
    let decimals =
        if value == 0.0 { 0.0 } else { (2.0 - value.max(1e-6).log10().floor()).max(0.0) } as usize;
    format!("{value:.decimals$}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_small_speedup_keeps_its_digits() {
        let texts = [0.0072, 0.5, 2.0, 41.26, 1234.5].map(super::rounded);
        assert_eq!(texts, ["0.00720", "0.500", "2.00", "41.3", "1234"]);
    }
}
