//! The values of options, read as people write them.

use std::fmt;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use fairlap_task::{Bindings, Expr};
use schemars::JsonSchema;
use serde::de::{DeserializeOwned, Error, IntoDeserializer, value};
use serde::{Deserialize, Deserializer, Serialize};

const TIMED_PRESETS: [(&str, f64); 2] = [("small", 0.005), ("tiny", 0.001)];

/// Reads an enum by the name under which it is stored.
pub(crate) fn by_name<T: DeserializeOwned>(name: &str) -> Result<T, value::Error> {
    T::deserialize(name.into_deserializer())
}

/// Reads an enum from a flag, whose `--help` lists these names.
pub fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &[&'static str],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names).try_map(|name| by_name(&name))
}

/// Bytes, or a size such as `4GiB`.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "give a number of bytes, or a size such as \"4GiB\"")]
#[schemars(rename = "Memory")]
pub(crate) enum WrittenBytes {
    Bytes(u64),
    Text(String),
}

pub(crate) fn read_bytes<'a, D: Deserializer<'a>>(from: D) -> Result<Option<u64>, D::Error> {
    let read = |written| match written {
        WrittenBytes::Bytes(bytes) => Ok(bytes),
        WrittenBytes::Text(text) => parse_bytes(&text).map_err(D::Error::custom),
    };
    Option::deserialize(from)?.map(read).transpose()
}

/// Reads a size such as `4GiB`, `500 MB` or `2g`.
pub fn parse_bytes(text: &str) -> Result<u64, String> {
    let split = text.find(|it: char| it.is_alphabetic()).unwrap_or(text.len());
    let (number, unit) = (text[..split].trim().parse::<f64>(), text[split..].trim().to_lowercase());
    let scale = (1..).zip(["k", "m", "g", "t"]).find_map(|(power, prefix)| {
        match unit.strip_prefix(prefix)? {
            "b" => Some(1000_f64.powi(power)),
            "" | "i" | "ib" => Some(1024_f64.powi(power)),
            _ => None,
        }
    });
    match (number, scale.or(matches!(&*unit, "" | "b").then_some(1.0))) {
        (Ok(number), Some(scale)) if number >= 0.0 => Ok((number * scale) as u64),
        _ => Err("write a number and a unit, such as 4GiB or 500MB".to_owned()),
    }
}

/// A preset, `NAME=N,...`, or an object of names and values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "give a preset's name, or values such as \"n=1000,m=64\"")]
#[schemars(rename = "Size")]
pub enum SizeChoice {
    Preset(String),
    Values(Bindings),
}

impl SizeChoice {
    /// As [`Self::call_seconds`], and for the presets `small` and `tiny`.
    pub fn aimed_seconds(&self) -> Option<f64> {
        let Self::Preset(name) = self else { return None };
        let preset = TIMED_PRESETS.iter().find(|(preset, _)| preset.eq_ignore_ascii_case(name));
        preset.map(|(_, seconds)| *seconds).or(self.call_seconds())
    }

    /// For a size such as `2ms`: how long a call of the baseline is to take.
    pub fn call_seconds(&self) -> Option<f64> {
        let Self::Preset(text) = self else { return None };
        let units = [("us", 1e-6), ("µs", 1e-6), ("ms", 1e-3), ("s", 1.0)];
        let in_unit = |(unit, seconds): (&str, f64)| {
            Some(text.to_lowercase().strip_suffix(unit)?.trim().parse::<f64>().ok()? * seconds)
        };
        units.into_iter().find_map(in_unit)
    }
}

/// Text may hold values too, as it may in the flag.
pub(crate) fn read_size<'a, D: Deserializer<'a>>(from: D) -> Result<Option<SizeChoice>, D::Error> {
    match Option::deserialize(from)? {
        Some(SizeChoice::Preset(text)) => text.parse().map(Some).map_err(D::Error::custom),
        values => Ok(values),
    }
}

impl FromStr for SizeChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if !text.contains('=') {
            return Ok(Self::Preset(text.trim().to_owned()));
        }
        let read = |item: &str| {
            let (name, value) = item.split_once('=')?;
            let number = Expr::parse(value.trim()).ok()?.eval(&Bindings::new()).ok()?;
            Some((name.trim().to_owned(), number))
        };
        let values = text.split(',').map(read).collect::<Option<_>>();
        let remedy = "write a preset's name, or values such as n=1000,m=64";
        values.map(Self::Values).ok_or_else(|| remedy.to_owned())
    }
}

/// What `--require` asks of the speedup's interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Requirement {
    Faster,
    NotSlower,
    Speedup(f64),
}

impl FromStr for Requirement {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (text, text.trim_end_matches(['x', 'X', '×']).parse::<f64>()) {
            ("faster", _) => Ok(Self::Faster),
            ("not-slower", _) => Ok(Self::NotSlower),
            (_, Ok(speedup)) if speedup.is_finite() && speedup > 0.0 => Ok(Self::Speedup(speedup)),
            _ => Err("write faster, not-slower, or a speedup such as 1.5x".to_owned()),
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Faster => formatter.write_str("faster"),
            Self::NotSlower => formatter.write_str("not-slower"),
            Self::Speedup(speedup) => write!(formatter, "{speedup}x"),
        }
    }
}

#[cfg(test)]
mod tests {
    use fairlap_task::Number;

    use super::*;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        let read =
            ["4GiB", "4g", "1.5 MB", "512", "lots", "-1G", "4GiBs"].map(|it| parse_bytes(it).ok());
        assert_eq!(
            read,
            [Some(4 << 30), Some(4 << 30), Some(1_500_000), Some(512), None, None, None]
        );

        let values = [("n".to_owned(), Number::Int(1000)), ("m".to_owned(), Number::Int(64))];
        assert_eq!("n=1_000, m = 2**6".parse(), Ok(SizeChoice::Values(values.into())));
        assert!("n=1,000".parse::<SizeChoice>().is_err());
    }
}
