//! Tells which tasks are one problem at different sizes.

use crate::hash::{as_hashed, hash_texts};
use crate::text::is_in_word;

const DIGITS: usize = 12;

/// The same for baselines that differ only in numbers and white space.
pub(super) fn of(baseline: impl AsRef<[u8]>) -> String {
    let baseline = as_hashed(baseline.as_ref());
    let (mut masked, mut rest) = (String::new(), &*baseline);
    while let Some(first) = rest.chars().next() {
        let is_number = first.is_ascii_digit();
        let length = match is_in_word(first) {
            true => rest.find(|it| !(is_in_word(it) || is_number && it == '.')),
            false => Some(first.len_utf8()),
        };
        let (token, after) = rest.split_at(length.unwrap_or(rest.len()));
        masked += if is_number { "0" } else { token.trim() };
        rest = after;
    }
    hash_texts([&*masked])[..DIGITS].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_layout_make_no_new_family_but_names_do() {
        let family = of("uint32_t n = 0x1Fu;\nf(n, 2.5e3);");
        assert_eq!(of("uint32_t n=7; f(n,\r\n\t1_000);"), family);
        assert_ne!(of("uint64_t n = 0x1Fu;\nf(n, 2.5e3);"), family);
    }
}
