//! The judge options as a client gives them, and how the server's limits bind them.

use fairlap_task::{Bindings, Precision, listed};
use fairlap_verdict::{Confinement, Device, Options, Residency, Rules, SizeChoice, parse_bytes};
use schemars::JsonSchema;
use serde::Deserialize;

use super::refusal::{Refusal, Result};

/// Each that is left out is the server's. `check_only` is read as `check-only`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Options")]
pub(crate) struct Wishes {
    pub(crate) rules: Option<Rules>,
    pub(crate) baseline: Option<String>,
    pub(crate) precision: Option<Precision>,
    pub(crate) size: Option<Size>,
    pub(crate) device: Option<Device>,
    pub(crate) residency: Option<Residency>,
    pub(crate) gpus: Option<Vec<u32>>,
    pub(crate) cores: Option<usize>,
    pub(crate) ranks: Option<usize>,
    pub(crate) rounds: Option<usize>,
    pub(crate) width: Option<f64>,
    #[serde(alias = "check_only")]
    pub(crate) check_only: Option<bool>,
    /// Seconds for one call.
    pub(crate) timeout: Option<f64>,
    pub(crate) memory: Option<Memory>,
    /// A client cannot ask for `none`.
    pub(crate) sandbox: Option<Confinement>,
    /// Each must be one that the server allows.
    pub(crate) libraries: Option<Vec<String>>,
}

/// A preset, `NAME=N,...`, or an object of names and values.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "give a preset's name, \"n=1000,m=64\" or {\"n\": 1000}")]
pub(crate) enum Size {
    Text(String),
    Values(Bindings),
}

/// Bytes, or a size such as `4GiB`.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "give a number of bytes, or a size such as \"4GiB\"")]
pub(crate) enum Memory {
    Bytes(u64),
    Text(String),
}

/// The most that a client gets.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    cores: usize,
    ranks: usize,
    rounds: usize,
    timeout: f64,
    pub(super) memory: u64,
    any_library: bool,
}

impl Limits {
    /// For a judge whose one client started it.
    pub(crate) const NONE: Self = Self {
        cores: usize::MAX,
        ranks: usize::MAX,
        rounds: usize::MAX,
        timeout: f64::MAX,
        memory: u64::MAX,
        any_library: true,
    };

    /// `cores` is what the server gives a verdict.
    pub(crate) fn of(server: &Options, cores: usize) -> Self {
        Self {
            cores,
            ranks: server.ranks.unwrap_or(cores.max(2)),
            rounds: server.rounds.unwrap_or(256),
            timeout: server.timeout.unwrap_or(300.0),
            memory: server.memory.unwrap_or(4 << 30),
            any_library: false,
        }
    }
}

impl Wishes {
    pub(crate) fn over(self, server: &Options, limits: Limits) -> Result<Options> {
        self.check_rights(server, limits).map_err(Refusal::BadInput)?;
        let unreadable =
            |name, remedy| Refusal::BadInput(format!("`{name}` cannot be read; {remedy}"));
        let size = self.size.map(|size| match size {
            Size::Text(text) => text.parse().map_err(|it| unreadable("size", it)),
            Size::Values(values) => Ok(SizeChoice::Values(values)),
        });
        let memory = self.memory.map(|memory| match memory {
            Memory::Text(text) => parse_bytes(&text).map_err(|it| unreadable("memory", it)),
            Memory::Bytes(bytes) => Ok(bytes),
        });
        let mut libraries = server.libraries.clone();
        libraries.extend(
            self.libraries.into_iter().flatten().filter(|it| !server.libraries.contains(it)),
        );
        let server = server.clone();
        Ok(Options {
            rules: self.rules.unwrap_or(server.rules),
            baseline: self.baseline.or(server.baseline),
            precision: self.precision.or(server.precision),
            size: size.transpose()?.or(server.size),
            device: self.device.unwrap_or(server.device),
            residency: self.residency.or(server.residency),
            gpus: self.gpus.filter(|it| !it.is_empty()).unwrap_or(server.gpus),
            cores: self.cores.map(|it| it.min(limits.cores)).or(server.cores),
            ranks: self.ranks.map(|it| it.min(limits.ranks)).or(server.ranks),
            rounds: self.rounds.map(|it| it.min(limits.rounds)).or(server.rounds),
            width: self.width.or(server.width),
            check_only: self.check_only.unwrap_or(server.check_only),
            timeout: self.timeout.map(|it| it.min(limits.timeout)).or(server.timeout),
            memory: memory.transpose()?.map(|it| it.min(limits.memory)).or(server.memory),
            libraries,
            ..server
        })
    }

    fn check_rights(&self, server: &Options, limits: Limits) -> std::result::Result<(), String> {
        let (mut libraries, mut gpus) =
            (self.libraries.iter().flatten(), self.gpus.iter().flatten());
        if self.sandbox == Some(Confinement::None) {
            Err("a client cannot turn the sandbox off; leave out `sandbox`".to_owned())
        } else if let Some(name) =
            libraries.find(|it| !limits.any_library && !server.libraries.contains(it))
        {
            let allowed = listed(&server.libraries);
            Err(format!("this judge does not allow the library `{name}`; it allows {allowed}"))
        } else if let Some(gpu) =
            gpus.find(|it| !server.gpus.is_empty() && !server.gpus.contains(it))
        {
            Err(format!("this judge does not use GPU {gpu}; it has {:?}", server.gpus))
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), ..Default::default() })]
        #[test]
        fn a_client_gets_what_it_asks_for_up_to_the_servers_limit(
            asked in (1..8_usize, 1..99_usize, 0.1..20.0_f64, 1..9_u64),
        ) {
            let server = Options { rounds: Some(20), timeout: Some(5.0), ..Options::default() };
            let (cores, rounds, timeout, gibibytes) = asked;
            let memory = format!("{gibibytes}GiB");
            let wishes = json!({ "cores": cores, "rounds": rounds, "timeout": timeout, "memory": memory });
            let wishes: Wishes = serde_json::from_value(wishes).unwrap();
            let got = wishes.over(&server, Limits::of(&server, 3)).unwrap();
            prop_assert_eq!(
                (got.cores, got.rounds, got.timeout, got.memory),
                (Some(cores.min(3)), Some(rounds.min(20)), Some(timeout.min(5.0)), Some(gibibytes.min(4) << 30))
            );
        }
    }
}
