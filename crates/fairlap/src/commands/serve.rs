use std::io::{self, IsTerminal};
use std::net::{SocketAddr, ToSocketAddrs};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;
use std::{env, thread};

use fairlap_task::{Error, read_text};
use fairlap_verdict::{Confinement, OptionOverrides, Options, parse_bytes};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::oneshot;

use crate::failure::{Exit, Failure, Result};
use crate::http::{self, Connections, Guard, Server, router};
use crate::output::{self, count};
use crate::service::{self, Limits, Service, Signals, Stop};

const TOKEN_VARIABLE: &str = "FAIRLAP_TOKEN";
/// For the last answers to reach their clients.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);
/// Uploads that have not ended may take this many times the largest request, and at least so much.
const UPLOADS: (u64, u64) = (32, 64 << 20);
/// Connections that the kernel holds until they are accepted.
const BACKLOG: u32 = 4096;

#[derive(clap::Args)]
#[command(after_help = "The judge options are defaults for clients. --cores, --ranks, --rounds, \
                        --timeout and --memory are also the most that a client gets.")]
pub(crate) struct Arguments {
    /// Port 0 takes a free one. An address beyond loopback needs a token
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8750", value_parser = parse_address)]
    listen: SocketAddr,
    /// A file with the token that clients must send [default: $FAIRLAP_TOKEN; without one, it serves
    /// only your own user]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Most requests that wait for cores; more get status 429
    #[arg(long, value_name = "N", default_value = "256")]
    queue: NonZero<usize>,
    /// The largest request; a larger one gets status 413
    #[arg(long, value_name = "SIZE", default_value = "4MiB", value_parser = parse_bytes)]
    max_request: u64,
    /// What all verdicts together may take; the others wait [default: FAIRLAP_TOTAL_MEMORY, or what is free at the start]
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    total_memory: Option<u64>,
    /// Print a line for each verdict [default: on a terminal]
    #[arg(long)]
    verbose: bool,
    /// For HPCAgent-Bench's agents: refuse requests for a judge of another rank
    #[arg(long, value_name = "N")]
    rank: Option<u64>,
    /// For HPCAgent-Bench's agents: the folder in which they may name a `source_file`
    #[arg(long, value_name = "DIR")]
    shared: Option<PathBuf>,
    /// For HPCAgent-Bench's current agents: answer /submit with yes or no, and print its score as
    /// a line of JSON
    #[arg(long)]
    receipts: bool,
    /// For the Python package: be silent, set no limits, and stop when standard input ends
    #[arg(long, hide = true)]
    private: bool,
    #[command(flatten)]
    flags: OptionOverrides,
}

pub(crate) fn run(arguments: Arguments) -> Result {
    let Arguments {
        listen,
        token_file,
        queue,
        max_request,
        total_memory,
        verbose,
        rank,
        shared,
        receipts,
        private,
        flags,
    } = arguments;
    let (options, token) = (flags.over(Options::default()), token(token_file.as_deref())?);
    if token.is_none() && !listen.ip().to_canonical().is_loopback() {
        return Err(Failure::bad_input(format!(
            "whoever reaches {listen} could run code here, so it needs a token; \
             set {TOKEN_VARIABLE} to a long secret, or pass --token-file"
        )));
    } else if options.sandbox == Confinement::None {
        output::note("Without a sandbox, every client can do all that you can on this machine.");
    }
    let real =
        |folder: PathBuf| folder.canonicalize().map_err(|it| Error::io("open", &folder, &it));
    let shared = shared.map(real).transpose()?;
    let of_variable = std::env::var("FAIRLAP_TOTAL_MEMORY").ok().filter(|it| !it.is_empty());
    let of_variable = of_variable.map(|text| parse_bytes(&text)).transpose();
    let of_variable =
        of_variable.map_err(|it| Failure::bad_input(format!("FAIRLAP_TOTAL_MEMORY: {it}")))?;
    let total_memory = total_memory.or(of_variable);
    let service =
        Service::new(options, private.then_some(Limits::NONE), queue.get(), total_memory)?;
    let connections = Connections::new(
        http::room_for_connections(queue.get(), service.queue.cores),
        max_request.saturating_mul(UPLOADS.0).max(UPLOADS.1) as usize,
    );
    let is_verbose = verbose || !private && io::stderr().is_terminal();
    let server = Arc::new(Server {
        service,
        gives_receipts: receipts,
        rank,
        shared,
        is_verbose,
        jobs: Default::default(),
        connections: connections.clone(),
        metrics: Default::default(),
    });
    let guard = Guard::new(token.as_deref(), max_request as usize);

    let runtime = service::runtime(0)?;
    let outcome = runtime.block_on(async {
        let mut signals = Signals::catch()?;
        let (close, closed) = oneshot::channel::<()>();
        let listener = open(listen, &server, private)?;
        let router = router(server.clone(), guard);
        let serving = tokio::spawn(http::serve(listener, router, connections, closed));
        tokio::spawn(server.clone().forget_abandoned_jobs());

        let mut owner_has_left = pin!(end_of_input());
        let stop = tokio::select! {
            stop = signals.next() => stop,
            () = &mut owner_has_left, if private => Stop::AtOnce,
        };
        let is_drained = stop == Stop::AfterWork && {
            let load = server.service.queue.load();
            let work = count(load.running + load.waiting, "verdict");
            output::note(&format!("Stopping after {work}. Another signal cancels them."));
            tokio::select! {
                () = server.drain() => true,
                _ = signals.next() => false,
                () = owner_has_left, if private => false,
            }
        };
        server.service.cancel_all().await;
        drop(close);
        let _ = tokio::time::timeout(SHUTDOWN_GRACE, serving).await;
        Ok(if is_drained || private { Exit::Done } else { Exit::Interrupted })
    });
    runtime.shutdown_timeout(SHUTDOWN_GRACE);
    outcome
}

fn open(address: SocketAddr, server: &Server, is_private: bool) -> Result<TcpListener> {
    let remedy = "choose another with --listen";
    let failed =
        |error| Failure::bad_input(format!("cannot listen on {address}: {error}; {remedy}"));
    let listener = bind(address).map_err(failed)?;
    output::print(&format!("Listening on http://{}", listener.local_addr().map_err(failed)?))?;
    let (at_once, cores) = (server.service.verdicts_at_once(), server.service.queue.cores);
    let room = server.service.room_in_memory();
    let hint = if room < at_once {
        format!(", or {at_once} with a smaller --memory or a larger --total-memory")
    } else if at_once < cores.min(room) {
        format!(", or {} with --cores 1", cores.min(room))
    } else {
        String::new()
    };
    if !is_private {
        let at_once = count(at_once.min(room), "candidate");
        output::note(&format!("It judges {at_once} at once{hint}."));
    }
    Ok(listener)
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// However the process that holds the other end has ended.
async fn end_of_input() {
    let (open, ended) = oneshot::channel::<()>();
    thread::spawn(move || drop((io::copy(&mut io::stdin(), &mut io::sink()), open)));
    let _ = ended.await;
}

fn token(file: Option<&Path>) -> Result<Option<String>> {
    let from_variable = || env::var(TOKEN_VARIABLE).ok().filter(|it| !it.is_empty());
    let Some(text) = file.map(read_text).transpose()?.or_else(from_variable) else {
        return Ok(None);
    };
    let token = text.trim();
    if token.is_empty() || !token.bytes().all(|it| it.is_ascii_graphic()) {
        return Err(Failure::bad_input(
            "the token must be one word of ASCII characters; `openssl rand -hex 16` makes one",
        ));
    }
    Ok(Some(token.to_owned()))
}

fn parse_address(text: &str) -> std::result::Result<SocketAddr, &'static str> {
    let on_loopback = text.parse::<u16>().ok().map(|port| ([127, 0, 0, 1], port).into());
    on_loopback
        .or_else(|| text.to_socket_addrs().ok()?.min_by_key(SocketAddr::is_ipv6))
        .ok_or("write a host and a port, such as 127.0.0.1:8750")
}
