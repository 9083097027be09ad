//! What the routes share.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fairlap_verdict::{Candidate, Verdict};
use tokio::time::{sleep, timeout};

use super::connections::Connections;
use super::jobs::Jobs;
use super::metrics::Metrics;
use crate::service::{Case, Result, Service, Ticket};
use crate::{output, verdict_text};

const CLEANUP_INTERVAL: Duration = Duration::from_secs(10);
/// How long a stopping judge holds finished jobs for their clients.
const COLLECTING_TIME: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub(crate) struct Server {
    pub(crate) service: Arc<Service>,
    /// This, `rank` and `shared`, a real path, are for HPCAgent-Bench's agents.
    pub(crate) gives_receipts: bool,
    pub(crate) rank: Option<u64>,
    pub(crate) shared: Option<PathBuf>,
    pub(crate) is_verbose: bool,
    pub(crate) jobs: Jobs,
    pub(crate) connections: Arc<Connections>,
    pub(crate) metrics: Metrics,
}

impl Server {
    /// Never ends.
    pub(crate) async fn forget_abandoned_jobs(self: Arc<Self>) {
        loop {
            sleep(CLEANUP_INTERVAL).await;
            self.jobs.forget_abandoned(Instant::now());
        }
    }

    /// Takes no more work, and ends once all that was taken is answered.
    pub(crate) async fn drain(&self) {
        self.service.queue.close();
        self.service.queue.emptied().await;
        let collected = async {
            while !self.jobs.are_collected() {
                sleep(POLL_INTERVAL).await;
            }
        };
        let _ = timeout(COLLECTING_TIME, collected).await;
    }

    pub(super) async fn verdict(
        &self,
        ticket: Ticket,
        case: Case,
        candidate: Candidate,
    ) -> Result<Verdict> {
        let entered = Instant::now();
        let verdict = self.service.verdict(ticket, case, candidate).await?;
        self.metrics.count_verdict(&verdict, entered.elapsed().as_secs_f64());
        if self.is_verbose {
            let headline = verdict_text::headline(&verdict).for_stderr();
            let (task, time) = (
                output::plain(&verdict.task),
                output::duration(verdict.seconds.total - verdict.seconds.waiting),
            );
            output::note(&format!("{task}  {headline}, in {time}"));
        }
        Ok(verdict)
    }
}
