//! What `/metrics` tells Prometheus. No label holds a client's text.

use axum::http::StatusCode;
use fairlap_verdict::{Seconds, Status, Verdict};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::connections::Counts;
use crate::service::Service;

pub(super) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Label = [(&'static str, String); 1];

pub(crate) struct Metrics {
    verdicts: Family<Label, Counter>,
    refusals: Family<Label, Counter>,
    stages: Family<Label, Histogram, fn() -> Histogram>,
}

impl Default for Metrics {
    fn default() -> Self {
        // From 4 ms to 17 minutes.
        let histogram: fn() -> _ = || Histogram::new(exponential_buckets(1.0 / 256.0, 4.0, 10));
        let verdicts = Family::<Label, Counter>::default();
        // A rate misses the first count of a series that starts with it.
        for status in Status::ALL {
            verdicts.get_or_create(&[("status", status.to_string())]).inc_by(0);
        }
        Self {
            verdicts,
            refusals: Family::default(),
            stages: Family::new_with_constructor(histogram),
        }
    }
}

impl Metrics {
    /// `elapsed` counts from its entering the queue.
    pub(super) fn count_verdict(&self, verdict: &Verdict, elapsed: f64) {
        self.verdicts.get_or_create(&[("status", verdict.status.to_string())]).inc();
        let Seconds { total, waiting, prepare, build, calls, .. } = verdict.seconds;
        let stages = [
            ("queue", elapsed - total + waiting),
            ("prepare", prepare),
            ("build", build),
            ("calls", calls),
            ("other", total - waiting - prepare - build - calls),
        ];
        for (stage, seconds) in stages {
            self.stages.get_or_create(&[("stage", stage.to_owned())]).observe(seconds.max(0.0));
        }
    }

    pub(super) fn count_answer(&self, status: StatusCode) {
        if !status.is_success() {
            self.refusals.get_or_create(&[("code", status.as_str().to_owned())]).inc();
        }
    }

    pub(super) fn text(&self, service: &Service, connections: Counts) -> String {
        let mut all = Registry::with_prefix("fairlap");
        all.register("verdicts", "Verdicts, by status", self.verdicts.clone());
        all.register("stage_seconds", "A verdict's time, by stage", self.stages.clone());
        all.register("refusals", "Answers that were errors, by HTTP status", self.refusals.clone());
        let dropped = ConstCounter::new(connections.dropped);
        all.register("connections_dropped", "Connections closed for lack of time or room", dropped);
        let (load, budget) = (service.queue.load(), &service.budget);
        let gauges = [
            ("queued", "Requests that wait for cores", load.waiting as u64),
            ("running", "Requests that have cores", load.running as u64),
            ("cores", "Cores for verdicts", service.queue.cores as u64),
            ("memory_budget_bytes", "What all verdicts together may take", budget.total()),
            ("memory_reserved_bytes", "What those that run may take", budget.reserved()),
            ("connections", "Open connections", connections.open as u64),
            ("upload_bytes", "Held for requests that are still arriving", connections.bytes as u64),
        ];
        for (name, help, value) in gauges {
            all.register(name, help, ConstGauge::new(value as i64));
        }
        let mut text = String::new();
        encode(&mut text, &all).expect("a string takes any text");
        text
    }
}
