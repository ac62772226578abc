//! The gauges are rebuilt from the store by every dispatcher. The counters are only what this one saw.

use std::sync::LazyLock;

use prometheus::{IntCounterVec, IntGauge, register_int_counter_vec, register_int_gauge};

pub struct Metrics {
    pub open_loads: IntGauge,
    pub oldest_open_load: IntGauge,
    pub jobs_left: IntGauge,
    pub workers: IntGauge,
    pub dead_letters: IntGauge,
    pub ended_loads: IntCounterVec,
    pub requeued_jobs: IntCounterVec,
}

pub static METRICS: LazyLock<Metrics> = LazyLock::new(|| {
    let gauge = |name, help| register_int_gauge!(name, help).expect("a new name");
    let counter = |name, help, label| register_int_counter_vec!(name, help, &[label]).expect("a new name");
    Metrics {
        open_loads: gauge("trommel_open_loads", "Loads that have not ended."),
        oldest_open_load: gauge("trommel_oldest_open_load_seconds", "The age of the oldest open load."),
        jobs_left: gauge("trommel_jobs_left", "Jobs that open loads are known to need, queued or not."),
        workers: gauge("trommel_workers", "Workers that take jobs from the queue; 0 if the broker is out."),
        dead_letters: gauge(
            "trommel_dead_letters",
            "Jobs given up, and messages that no worker could read, within a day.",
        ),
        ended_loads: counter("trommel_ended_loads_total", "Loads that ended.", "outcome"),
        requeued_jobs: counter("trommel_requeued_jobs_total", "Jobs that were queued again.", "reason"),
    }
});
