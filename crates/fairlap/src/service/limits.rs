//! How the server's limits bind the options that a client gives.

use fairlap_task::listed;
use fairlap_verdict::{Confinement, OptionOverrides, Options};

use super::refusal::{Refusal, Result};

/// What a candidate may take where no option says.
pub(super) const USUAL_MEMORY: u64 = 4 << 30;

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
            memory: server.memory.unwrap_or(USUAL_MEMORY),
            any_library: false,
        }
    }

    /// The server's options, with the client's in their place as far as the limits allow.
    pub(crate) fn apply(self, asked: OptionOverrides, server: &Options) -> Result<Options> {
        self.check_rights(&asked, server).map_err(Refusal::BadInput)?;
        let more_libraries =
            asked.libraries.iter().flatten().filter(|name| !server.libraries.contains(name));
        let allowed = OptionOverrides {
            cores: asked.cores.map(|cores| cores.min(self.cores)),
            ranks: asked.ranks.map(|ranks| ranks.min(self.ranks)),
            rounds: asked.rounds.map(|rounds| rounds.min(self.rounds)),
            timeout: asked.timeout.map(|seconds| seconds.min(self.timeout)),
            memory: asked.memory.map(|bytes| bytes.min(self.memory)),
            libraries: Some(server.libraries.iter().chain(more_libraries).cloned().collect()),
            // An empty list would mean any GPU, even one that the server may not use.
            gpus: asked.gpus.filter(|gpus| !gpus.is_empty()),
            sandbox: None,
            ..asked
        };
        Ok(allowed.over(server.clone()))
    }

    fn check_rights(
        self,
        asked: &OptionOverrides,
        server: &Options,
    ) -> std::result::Result<(), String> {
        let (mut libraries, mut gpus) =
            (asked.libraries.iter().flatten(), asked.gpus.iter().flatten());
        if asked.sandbox == Some(Confinement::None) {
            Err("a client cannot turn the sandbox off; leave out `sandbox`".to_owned())
        } else if let Some(name) =
            libraries.find(|it| !self.any_library && !server.libraries.contains(it))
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
            let asked = json!({ "cores": cores, "rounds": rounds, "timeout": timeout, "memory": memory });
            let got = Limits::of(&server, 3).apply(serde_json::from_value(asked).unwrap(), &server).unwrap();
            prop_assert_eq!(
                (got.cores, got.rounds, got.timeout, got.memory),
                (Some(cores.min(3)), Some(rounds.min(20)), Some(timeout.min(5.0)), Some(gibibytes.min(4) << 30))
            );
        }
    }
}
