//! Accepts connections, and speaks HTTP on each for as long as it keeps its place.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::http::Request;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{oneshot, watch};
use tokio::task::yield_now;
use tokio::time::{interval, sleep};

use super::connections::Connections;
use super::guard::Caller;
use super::peer::Peer;

/// Connections beyond those of the verdicts that run and wait.
const SPARE_CONNECTIONS: usize = 1024;
const DESCRIPTORS_FOR_A_CORE: usize = 256;
/// For each connection. A request's headers must fit it.
const BUFFER_BYTES: usize = 32 << 10;
const SWEEP_INTERVAL: Duration = Duration::from_secs(5);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(50);

/// How many connections this process can keep, after it has asked for the descriptors. They never
/// get over half, since a verdict without descriptors is a `judge_error`.
pub(crate) fn room_for_connections(most_waiting: usize, cores: usize) -> usize {
    let wanted = (most_waiting.saturating_add(cores).saturating_mul(4) / 3) + SPARE_CONNECTIONS;
    let needed = (2 * wanted as u64).saturating_add((cores * DESCRIPTORS_FOR_A_CORE) as u64);
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let raised = current.map(|it| it.max(needed.min(maximum.unwrap_or(u64::MAX))));
    let _ = setrlimit(Resource::Nofile, Rlimit { current: raised, maximum });
    getrlimit(Resource::Nofile).current.map_or(wanted, |it| wanted.min(it as usize / 2))
}

/// After `stop`, it ends once the answers that are under way have been sent.
pub(crate) async fn serve(
    listener: TcpListener,
    router: Router,
    connections: Arc<Connections>,
    mut stop: oneshot::Receiver<()>,
) {
    let (stopping, mut sweeps) = (watch::Sender::new(()), interval(SWEEP_INTERVAL));
    loop {
        tokio::select! {
            _ = &mut stop => break,
            _ = sweeps.tick() => connections.drop_overdue(Instant::now()),
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => {
                    let (router, stopping) = (router.clone(), stopping.subscribe());
                    tokio::spawn(converse(stream, router, connections.clone(), stopping));
                    // It must have its turn, and one that it displaces must close, before the next.
                    yield_now().await;
                }
                Err(_) => sleep(PAUSE_AFTER_ERROR).await,
            },
        }
    }
    drop(listener);
    stopping.send_replace(());
    stopping.closed().await;
}

async fn converse(
    stream: TcpStream,
    router: Router,
    connections: Arc<Connections>,
    mut stopping: watch::Receiver<()>,
) {
    let (Ok(ours), Ok(theirs)) = (stream.local_addr(), stream.peer_addr()) else { return };
    let (place, dropped) = connections.admit(Instant::now());
    let caller = Arc::new(Caller { place, peer: Peer { ours, theirs } });
    let router = TowerToHyperService::new(router);
    let answer = service_fn(move |mut request: Request<_>| {
        let caller = caller.clone();
        caller.place.await_client(Instant::now());
        request.extensions_mut().insert(caller.clone());
        let response = router.call(request);
        async move { response.await.inspect(|_| caller.place.await_client(Instant::now())) }
    });
    let mut builder = http1::Builder::new();
    builder.max_buf_size(BUFFER_BYTES);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), answer));
    tokio::select! {
        _ = &mut connection => return,
        _ = dropped => return,
        _ = stopping.changed() => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}
