//! Counts and times the requests to each Git repository.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prometheus_client::metrics::histogram::Histogram;

const BUCKETS: [f64; 8] = [0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0, 20.0];
/// A repository that nobody has asked for in this long is no longer reported.
const LONGEST_IDLE: Duration = Duration::from_secs(24 * 3600);

/// The requests of one kind to one repository.
#[derive(Clone)]
pub struct Requests {
    pub count: u64,
    pub failures: u64,
    pub seconds: Histogram,
    last: Instant,
}

/// By the repository's URL, which holds no credentials, and `ls-remote` or `fetch`.
pub type RequestCounts = BTreeMap<(String, &'static str), Requests>;

#[derive(Default)]
pub(crate) struct Meter(Mutex<RequestCounts>);

/// The meter, for one repository.
pub(crate) struct Timer {
    pub meter: Arc<Meter>,
    pub url: String,
}

impl Meter {
    pub fn read(&self) -> RequestCounts {
        let mut counts = self.0.lock();
        counts.retain(|_, requests| requests.last.elapsed() < LONGEST_IDLE);
        counts.clone()
    }
}

impl Timer {
    pub async fn time<T, E>(&self, kind: &'static str, request: impl Future<Output = Result<T, E>>) -> Result<T, E> {
        let began = Instant::now();
        let outcome = request.await;
        let mut counts = self.meter.0.lock();
        let first = || Requests { count: 0, failures: 0, seconds: Histogram::new(BUCKETS), last: began };
        let requests = counts.entry((self.url.clone(), kind)).or_insert_with(first);
        requests.count += 1;
        requests.failures += u64::from(outcome.is_err());
        requests.seconds.observe(began.elapsed().as_secs_f64());
        requests.last = began;
        outcome
    }
}
