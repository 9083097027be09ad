//! A seeded fuzzer for tests: it damages valid samples, and a parser must not panic on any result.
//!
//! `FAIRLAP_FUZZ` multiplies the number of cases, and `FAIRLAP_SEED` picks other ones.

use std::env;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;

const NUMBERS: [&str; 14] = [
    "0",
    "1",
    "-1",
    "63",
    "64",
    "2147483648",
    "4294967296",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "99999999999999999999999",
    "1e308",
    "1e-320",
    "0.5",
];
const ODDITIES: [&str; 22] = [
    "\n", "\r\n", "\t", " ", "\0", "é", "\u{feff}", "\u{2003}", "𝔘", "\"", "'", "\\", "(", ")",
    "[", "]", "{", "}", "null", "[]", "{}", "\"\"",
];
const MOST_CHANGES: usize = 4;
const MOST_BYTES: usize = 64 << 10;

/// `parse` says whether it accepted the text. It must accept every sample, and refuse some damage.
pub fn fuzz(samples: &[impl AsRef<str>], cases: usize, mut parse: impl FnMut(&str) -> bool) {
    let setting = |name| env::var(name).ok().map(|it| it.parse::<u64>().expect("a whole number"));
    let rng = &mut Rng::seed_from_u64(setting("FAIRLAP_SEED").unwrap_or(0));
    let samples: Vec<_> = samples.iter().map(AsRef::as_ref).collect();
    let mut accepts = |text: &str| {
        catch_unwind(AssertUnwindSafe(|| parse(text)))
            .unwrap_or_else(|_| panic!("it panics on {text:?}"))
    };
    samples.iter().for_each(|it| assert!(accepts(it), "it refuses the sample {it:?}"));
    // What is still accepted gets damaged further, which reaches past the first checks.
    let (mut pool, mut refused): (Vec<_>, _) =
        (samples.iter().map(|&it| it.to_owned()).collect(), 0);
    for _ in 0..cases * setting("FAIRLAP_FUZZ").unwrap_or(1) as usize {
        let place = rng.random_range(0..samples.len());
        let mut text =
            if rng.random_ratio(1, 8) { samples[place] } else { &pool[place] }.to_owned();
        for _ in 0..rng.random_range(1..=MOST_CHANGES).min(rng.random_range(1..=MOST_CHANGES)) {
            text = damaged(&text, samples.choose(rng).expect("there are samples"), rng);
        }
        if !accepts(&text) {
            refused += 1;
        } else if text.len() < 4 * samples[place].len() {
            pool[place] = text;
        }
    }
    assert!(refused > 0, "it refuses nothing");
}

/// Words, numbers and single other characters.
fn tokens(text: &str) -> Vec<&str> {
    let (mut tokens, mut rest) = (Vec::new(), text);
    while let Some(first) = rest.chars().next() {
        let word = rest.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(rest.len());
        let (token, after) = rest.split_at(word.max(first.len_utf8()));
        tokens.push(token);
        rest = after;
    }
    tokens
}

fn damaged(text: &str, donor: &str, rng: &mut Rng) -> String {
    let (mut own, donor) = match rng.random_ratio(1, 6) {
        true => (text.split_inclusive('\n').collect(), donor.split_inclusive('\n').collect()),
        false => (tokens(text), tokens(donor)),
    };
    let span = |parts: &[&str], rng: &mut Rng| {
        let start = rng.random_range(0..=parts.len());
        start..parts.len().min(start + [0, 1, 1, 1, 2, 3, 8][rng.random_range(0..7)])
    };
    let mut place = span(&own, rng);
    let any = |kind: fn(char) -> bool, rng: &mut Rng| {
        let places = Vec::from_iter((0..own.len()).filter(|&at| own[at].starts_with(kind)));
        places.choose(rng).map(|&at| at..at + 1)
    };
    let instead = match rng.random_range(0..12) {
        0 => Vec::new(),
        1 => {
            place.end = own.len();
            Vec::new()
        }
        2 => own[place.clone()].repeat([2, 3, 70, 3000][rng.random_range(0..4)]),
        3 | 4 => vec![ODDITIES[rng.random_range(0..ODDITIES.len())]],
        5..8 => {
            place = any(char::is_numeric, rng).unwrap_or(place);
            vec![NUMBERS[rng.random_range(0..NUMBERS.len())]]
        }
        8 | 9 => {
            place = any(char::is_alphabetic, rng).unwrap_or(place);
            let words = donor.iter().copied().filter(|it| it.starts_with(char::is_alphabetic));
            Vec::from_iter(words).choose(rng).copied().into_iter().collect()
        }
        _ => donor[span(&donor, rng)].to_vec(),
    };
    own.splice(place, instead);
    let mut text = own.concat();
    text.truncate(text.floor_char_boundary(MOST_BYTES));
    text
}
