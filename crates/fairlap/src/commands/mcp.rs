use std::fs;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use fairlap_task::Error;
use fairlap_verdict::{OptionOverrides, Options};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use crate::failure::{Exit, Failure, Result};
use crate::mcp::Tools;
use crate::output;
use crate::service::{self, Service, Signals};

const MOST_WAITING: usize = 64;
/// One reads standard input, and one writes standard output.
const STREAM_THREADS: usize = 2;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Keep each task's last submission in this folder, as `run --agent folder` reads it
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    flags: OptionOverrides,
}

pub(crate) fn run(Arguments { out, flags }: Arguments) -> Result {
    let service = Service::new(flags.over(Options::default()), None, MOST_WAITING, None)?;
    if let Some(folder) = &out {
        fs::create_dir_all(folder).map_err(|error| Error::io("make", folder, &error))?;
    }
    if io::stdin().is_terminal() {
        output::note("Waiting for an MCP client. Give yours the command `fairlap mcp` to start.");
    }
    let runtime = service::runtime(STREAM_THREADS)?;
    let session = async {
        match (Tools { service: service.clone(), out }).serve(rmcp::transport::stdio()).await {
            Ok(running) => drop(running.waiting().await),
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            Err(error) => {
                return Err(Failure::bad_input(format!("the client does not speak MCP: {error}")));
            }
        }
        Ok(Exit::Done)
    };
    let outcome = runtime.block_on(async {
        let mut signals = Signals::catch()?;
        let outcome = tokio::select! {
            outcome = session => outcome,
            _ = signals.next() => Ok(Exit::Interrupted),
        };
        service.cancel_all().await;
        outcome
    });
    // A read of standard input cannot be cancelled.
    runtime.shutdown_background();
    outcome
}
