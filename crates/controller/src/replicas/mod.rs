//! Shares the work among replicas through Leases: each cluster has one replica, and one replica leads.

mod allot;
mod identity;
mod lease;
mod member;
mod post;
mod relay;
mod shares;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::future::OptionFuture;
use parking_lot::Mutex;
use serde::Deserialize;
use tiphys_cluster::watch::{self as follow, Event, ordinal};
use tiphys_cluster::{Client, Error, Fence};
use tiphys_model::Metadata;
use tiphys_model::names::IN_CLUSTER_SERVER;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use self::lease::{Lease, Store, Table};

use self::member::Member;
pub(crate) use self::post::{Duty, Post, Posts, Tenure};
pub(crate) use self::relay::Word;
use self::shares::Shares;
use crate::delivery::Record;
use crate::mirror::Mirror;
use crate::{Engine, StartError};

const LONGEST_GOODBYE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct ReplicaOptions {
    /// A process that starts takes over the Leases of this name at once.
    pub name: String,
    /// How long the others wait for a replica that has stopped renewing.
    pub lease: Duration,
}

#[derive(Default)]
pub(crate) struct Replica {
    pub posts: Posts,
    /// For sets, profiles, and Applications that name no registered cluster.
    pub leader: Arc<Post>,
    /// There are no Leases any more, and all that is left is to let go of finalizers. Any replica may.
    is_uninstalling: AtomicBool,
    table: watch::Sender<Table>,
    outbox: Mutex<relay::Outbox>,
    renew: Notify,
    leaving: CancellationToken,
    task: Mutex<Option<AbortOnDropHandle<()>>>,
}

impl Replica {
    pub fn is_uninstalling(&self) -> bool {
        self.is_uninstalling.load(Ordering::SeqCst)
    }

    /// The token of each address that leads to this post's cluster.
    pub fn addresses_of(&self, post: &Post) -> BTreeSet<String> {
        let listed = post.share().and_then(|share| Some(self.table.borrow().leases.get(&*share)?.addresses.clone()));
        listed.unwrap_or_else(|| [post.token.clone()].into())
    }

    pub fn leads(&self) -> bool {
        self.leader.is_ours() && !self.is_uninstalling()
    }
}

impl Engine {
    /// Takes this replica's Lease. Call it once the hub's state is loaded, since others then leave work to us.
    pub(crate) async fn join(self: &Arc<Self>, options: ReplicaOptions) -> Result<(), StartError> {
        let store = Store::new(&self.hub, &self.config.namespace);
        let mut member = Member::new(self.clone(), store.clone(), options);
        let (engine, mut mirror) = (self.clone(), Mirror::new(|object| Lease::read(object).map(Arc::new)));
        let sink = move |event: &Event| {
            let position = match (mirror.receive(event), event) {
                (_, Event::Listed(position)) => *position,
                (true, Event::Present(json) | Event::Deleted(json)) => version_of(json),
                _ => return,
            };
            engine.replica.table.send_replace(Table { leases: mirror.items.clone(), position });
        };
        let refused = |cause| StartError::Lease { namespace: self.config.namespace.clone(), cause };
        member.renew().await.map_err(refused)?;
        self.keep_following(store.ours(), sink).await?;
        self.spawn(relay::listen(self.clone(), member.process.clone()));

        let (engine, mut shares) = (self.clone(), Shares::new(self.clone(), store));
        let work = async move {
            let memberships = member.membership.subscribe();
            let until_drained = async {
                engine.replica.leaving.run_until_cancelled(shares.keep(memberships)).await;
                shares.drain().await;
            };
            tokio::select! {
                () = member.stay() => {}
                () = until_drained => {}
            }
            engine.stop();
            if let Ok(Err(error)) = tokio::time::timeout(LONGEST_GOODBYE, member.leave()).await {
                tracing::warn!("cannot give up our Lease, so the other replicas will wait it out: {error}");
            }
        };
        *self.replica.task.lock() = Some(AbortOnDropHandle::new(tokio::spawn(work)));
        Ok(())
    }

    /// Lets the writes that are under way end, stops, and leaves its clusters to the other replicas at once.
    pub async fn leave(&self) {
        self.replica.leaving.cancel();
        let task = self.replica.task.lock().take();
        OptionFuture::from(task).await;
    }

    /// Whether this replica delivers the Application, and so is the one to report it.
    pub fn is_mine(&self, record: &Record) -> bool {
        self.post_of(record).is_ours()
    }

    /// Whether this replica looks after sets and profiles.
    pub fn leads(&self) -> bool {
        self.replica.leads()
    }

    pub(crate) fn post_of(&self, record: &Record) -> Arc<Post> {
        let (spec, replica, setup) = (&record.app.spec, &self.replica, self.setup());
        match setup.cluster(&spec.destination, spec.project_name()) {
            Ok(cluster) if record.consignment.is_none() && !replica.is_uninstalling() => {
                self.post_at(&cluster.identity.server)
            }
            _ => replica.leader.clone(),
        }
    }

    pub(crate) fn post_at(&self, server: &str) -> Arc<Post> {
        self.replica.posts.at(if server == self.hub_server { IN_CLUSTER_SERVER } else { server })
    }

    pub(crate) fn leader_fence(&self) -> Fence {
        self.replica.leader.fence().unwrap_or_else(Fence::never_open)
    }

    /// The hub, for writes that only the leader may make.
    pub(crate) fn as_leader(&self) -> Client {
        self.hub.behind(&self.leader_fence())
    }

    /// Does the work anew each time that this replica comes to lead.
    pub(crate) async fn while_leading<Work: Future<Output = ()>>(&self, mut start: impl FnMut() -> Work) {
        let mut duties = self.replica.leader.duty.subscribe();
        loop {
            let leads = duties.borrow_and_update().fence.is_some();
            tokio::select! {
                Some(()) = OptionFuture::from(leads.then(&mut start)) => return,
                _ = duties.changed() => {}
            }
        }
    }

    /// Learns what another replica has written, such as the end of a sync that we would otherwise go on with.
    async fn catch_up(&self) -> Result<(), Error> {
        let mut newest = 0;
        let each = |json: &str| newest = newest.max(version_of(json));
        follow::list(&self.hub, &self.applications_watched(), follow::METADATA_LIST, each).await?;
        match self.await_version(newest).await {
            true => Ok(()),
            false => Err(Error::Refused("the watch of Applications is behind".into())),
        }
    }
}

fn version_of(json: &str) -> u64 {
    #[derive(Deserialize)]
    struct Head {
        metadata: Metadata,
    }
    serde_json::from_str::<Head>(json).map_or(0, |head| ordinal(&head.metadata.resource_version))
}
