//! The connections to one API server, and which of them a request takes.
//!
//! A cluster keeps one HTTP/2 connection for its requests and its first 80 watches. HTTP/1.1 costs an API server less
//! for each request but takes a connection for each, so only a few busy clusters at a time get it.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_util::client::legacy::Builder;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::ConfigExt;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceBuilder, ServiceExt};

use crate::connector::{CONNECT_TIMEOUT, Connector, Connectors, KEEP_ALIVE};
use crate::error::{describe, root_cause};
use crate::throttle::MOST_REQUESTS_AT_ONCE;

/// An API server allows 100 streams on a connection, and would hold back the next one for good.
const WATCHES_PER_CONNECTION: usize = 80;
/// A cluster is busy when it has more requests under way than this.
const BUSY: usize = 4;
/// How long a cluster keeps its HTTP/1.1 connections after it was last busy: this, or up to twice this.
const WIDE_LINGER: Duration = Duration::from_secs(10);
/// The clusters, in the whole process, that have HTTP/1.1 connections.
static WIDE_PLACES: Semaphore = Semaphore::const_new(8);

pub(crate) type Outgoing = Request<Full<Bytes>>;
/// Adds the address and the credentials, and sends over the pool that the request carries.
type Dispatch = BoxCloneSyncService<Outgoing, Response<Incoming>, BoxError>;
pub(crate) type Pool = hyper_util::client::legacy::Client<Connector, Full<Bytes>>;

/// Held by the one request that finds out whether the server is there.
type Probe<'a> = Option<tokio::sync::MutexGuard<'a, ()>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Request,
    Watch,
    /// A body whose reader may stall, which on a shared connection would stall the others.
    Stream,
}

pub(crate) struct Transport {
    pub built: Instant,
    dispatch: Dispatch,
    connectors: Connectors,
    /// Whoever uses a pool holds a reference to it, which counts them. Requests take the first.
    shared: Mutex<Vec<Arc<Pool>>>,
    wide: Arc<Mutex<Option<Wide>>>,
    contact: Mutex<Contact>,
    probing: tokio::sync::Mutex<()>,
}

struct Wide {
    pool: Arc<Pool>,
    was_busy: bool,
    _place: SemaphorePermit<'static>,
}

enum Contact {
    Untried,
    Made,
    /// When and why no connection could be made.
    Failed(Instant, String),
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct NoConnection(String);

impl Transport {
    /// Blocks while a credential command runs.
    pub fn new(config: &kube::Config) -> Result<Self, String> {
        let connectors = Connectors::new(config)?;
        let dispatch = ServiceBuilder::new()
            .layer(config.base_uri_layer())
            .option_layer(config.auth_layer().map_err(describe)?)
            .layer(config.extra_headers_layer().map_err(describe)?)
            .service_fn(|mut request: Outgoing| async move {
                let pool = request.extensions_mut().remove::<Arc<Pool>>().ok_or("no connection was chosen")?;
                pool.request(request).await.map_err(|error| match error.is_connect() {
                    true => BoxError::from(NoConnection(root_cause(&error))),
                    false => BoxError::from(root_cause(&error)),
                })
            });
        Ok(Self {
            built: Instant::now(),
            dispatch: BoxCloneSyncService::new(dispatch),
            connectors,
            shared: Mutex::default(),
            wide: Arc::default(),
            contact: Mutex::new(Contact::Untried),
            probing: tokio::sync::Mutex::default(),
        })
    }

    /// `under_way` counts the requests to this server, this one included.
    pub fn pool(&self, purpose: Purpose, under_way: usize) -> Arc<Pool> {
        match purpose {
            Purpose::Request => self.wide_pool(under_way > BUSY).unwrap_or_else(|| self.shared_pool(usize::MAX)),
            Purpose::Watch => self.shared_pool(WATCHES_PER_CONNECTION),
            Purpose::Stream => Arc::new(builder(0).build(self.connectors.http1.clone())),
        }
    }

    fn shared_pool(&self, most_users: usize) -> Arc<Pool> {
        let mut pools = self.shared.lock();
        // The first stays. Others close with their last watch.
        let mut is_first = true;
        pools.retain(|pool| std::mem::take(&mut is_first) || Arc::strong_count(pool) > 1);
        pools.iter().find(|pool| Arc::strong_count(pool) <= most_users).cloned().unwrap_or_else(|| {
            let new = Arc::new(builder(BUSY).build(self.connectors.multiplexing.clone()));
            pools.push(new.clone());
            new
        })
    }

    fn wide_pool(&self, is_busy: bool) -> Option<Arc<Pool>> {
        let mut wide = self.wide.lock();
        if wide.is_none() && is_busy && matches!(*self.contact.lock(), Contact::Made) {
            let place = WIDE_PLACES.try_acquire().ok()?;
            let pool = Arc::new(builder(MOST_REQUESTS_AT_ONCE).build(self.connectors.http1.clone()));
            *wide = Some(Wide { pool, was_busy: true, _place: place });
            tokio::spawn(close_when_quiet(Arc::downgrade(&self.wide)));
        }
        let wide = wide.as_mut()?;
        wide.was_busy |= is_busy;
        Some(wide.pool.clone())
    }

    /// While the server has not answered, one request at a time tries to connect. Its failure is also that of all
    /// requests that were `asked` for before it, so a cluster that is down costs one connection and one wait.
    pub async fn await_contact(&self, asked: Instant) -> Result<Probe<'_>, String> {
        if self.is_in_contact(asked)? {
            return Ok(None);
        }
        // The wait has a limit because the one that went first may be a slow request on a good connection.
        let probe = tokio::time::timeout(CONNECT_TIMEOUT + Duration::from_secs(1), self.probing.lock()).await.ok();
        Ok(if self.is_in_contact(asked)? { None } else { probe })
    }

    pub async fn send(
        &self,
        pool: &Arc<Pool>,
        mut request: Outgoing,
        probe: Probe<'_>,
    ) -> Result<Response<Incoming>, String> {
        request.extensions_mut().insert(pool.clone());
        let outcome = self.dispatch.clone().oneshot(request).await;
        match outcome.as_ref().map_err(|error| error.downcast_ref::<NoConnection>()) {
            Ok(_) => *self.contact.lock() = Contact::Made,
            Err(Some(cause)) => *self.contact.lock() = Contact::Failed(Instant::now(), cause.to_string()),
            Err(None) => {}
        }
        drop(probe);
        outcome.map_err(|error| match error.downcast() {
            Ok(error) => describe(kube::Error::Auth(*error)),
            Err(other) => other.to_string(),
        })
    }

    fn is_in_contact(&self, asked: Instant) -> Result<bool, String> {
        match &*self.contact.lock() {
            Contact::Failed(when, cause) if *when >= asked => Err(cause.clone()),
            contact => Ok(matches!(contact, Contact::Made)),
        }
    }
}

async fn close_when_quiet(wide: Weak<Mutex<Option<Wide>>>) {
    let stays =
        |wide: Arc<Mutex<Option<Wide>>>| wide.lock().take_if(|wide| !std::mem::take(&mut wide.was_busy)).is_none();
    while wide.upgrade().is_some_and(stays) {
        tokio::time::sleep(WIDE_LINGER).await;
    }
}

fn builder(most_idle: usize) -> Builder {
    let mut builder = Builder::new(TokioExecutor::new());
    // With a timeout the pool would let go of a connection that watches still use, and open another beside it.
    builder.timer(TokioTimer::new()).pool_idle_timeout(None).pool_max_idle_per_host(most_idle);
    // Pings notice a server that went away without closing, which a quiet watch never would.
    builder.http2_keep_alive_interval(KEEP_ALIVE).http2_keep_alive_timeout(Duration::from_secs(15));
    builder.http2_keep_alive_while_idle(true);
    builder
}
