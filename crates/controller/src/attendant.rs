//! One Application's task: it waits until the Application is this replica's, then for a reason to look, then for a turn.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::OptionFuture;
use tiphys_cluster::urgently;
use tiphys_model::names::annotation;
use tiphys_plan::automation::Familiarity;
use tiphys_render::Reuse;

use crate::Engine;
use crate::automation::fingerprint;
use crate::claims::Claims;
use crate::delivery::Delivery;
use crate::lanes::{Rank, Ticket};
use crate::reconcile::{LONGEST_RETRY, Memory, Pass};
use crate::replicas::Tenure;

const GLANCE_LIMIT: Duration = Duration::from_secs(2);

pub(crate) async fn keep_delivered(engine: Arc<Engine>, delivery: Arc<Delivery>) {
    let mut post = engine.post_of(&delivery.record());
    loop {
        let mut duties = post.duty.subscribe();
        if let Some(fence) = post.fence() {
            let memory = Memory::under(Tenure { post: Some(post.clone()), fence });
            let attendant = Attendant { engine: &engine, delivery: &delivery, memory, again: None };
            tokio::select! {
                biased;
                _ = duties.changed() => {}
                () = attendant.run() => {}
            }
            *delivery.standing.lock() = None;
            delivery.prepared.lock().clear();
            engine.release_watches(&delivery.name);
        } else {
            tokio::select! {
            _ = duties.changed() => {}
            () = delivery.wake.notified() => engine.directory.wake_dependents(&delivery),
            () = delivery.nudge.notified() => Box::pin(engine.restate_if_contested(&delivery)).await}
        }
        let record = delivery.record();
        let before = std::mem::replace(&mut post, engine.post_of(&record));
        // Its new cluster may be another replica's, and then no look of ours would move its claims.
        if !engine.goes_to(&record, &before)
            && ![&post, &before].iter().any(|it| Arc::ptr_eq(it, &engine.replica.leader))
        {
            Claims::leave(&delivery);
        }
    }
}

struct Attendant<'a> {
    engine: &'a Arc<Engine>,
    delivery: &'a Delivery,
    memory: Memory,
    /// When to look again, even if nothing happens.
    again: Option<Instant>,
}

impl Attendant<'_> {
    /// Returns once the Application's destination is another.
    async fn run(mut self) {
        let mut rank = Rank::Routine;
        while self.memory.tenure.covers(&self.engine.post_of(&self.delivery.record())) {
            let ticket = self.queue(rank).await;
            rank = ticket.rank();
            let work = ticket.in_turn(|| async {
                // The pass sees whatever has happened so far.
                self.delivery.wake.notified().now_or_never();
                let pass = Pass::new(self.engine, self.delivery, &mut self.memory).run();
                if rank == Rank::Requested { urgently(Box::pin(pass)).await } else { Box::pin(pass).await }
            });
            self.again = AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|_| {
                let application = &*self.delivery.name;
                tracing::error!(application, "a fault in Tiphys ended this pass; it will be tried again");
                Some(Instant::now() + LONGEST_RETRY)
            });
            // A sync keeps its rank from wave to wave.
            let kept = if self.delivery.record().app.operation.is_some() { rank } else { Rank::Routine };
            rank = self.await_reason().await.max(kept);
        }
    }

    async fn await_reason(&mut self) -> Rank {
        loop {
            let timer = OptionFuture::from(self.again.map(|moment| tokio::time::sleep_until(moment.into())));
            tokio::select! {
                biased;
                () = self.delivery.nudge.notified() => {}
                () = self.delivery.wake.notified() => return Rank::Routine,
                Some(()) = timer => return Rank::Routine,
            }
            // Nobody who asks for a sync waits for the glances that a push sets off.
            let delivery = self.delivery;
            let found = tokio::select! {
                biased;
                found = self.glance() => found,
                () = requested(delivery) => Some(Rank::Requested),
            };
            if let Some(rank) = found {
                return rank;
            }
        }
    }

    /// Returns once its turn has come. What happens meanwhile may move it up.
    async fn queue(&mut self, rank: Rank) -> Ticket {
        let delivery = self.delivery;
        let mut ticket = self.engine.lanes.join(&delivery.record().app.spec, rank.max(rank_of(delivery)));
        loop {
            let pushed = async {
                delivery.nudge.notified().await;
                self.glance().await
            };
            let rank = tokio::select! {
                biased;
                () = ticket.called() => return ticket,
                () = requested(delivery), if ticket.rank() < Rank::Requested => Some(Rank::Requested),
                rank = pushed => rank,
            };
            ticket.raise(rank.unwrap_or_default());
        }
    }

    /// Most commits to a large repository concern few of its Applications, and the rest need no comparison.
    /// Gives the rank of the pass that is needed, if one is.
    async fn glance(&mut self) -> Option<Rank> {
        let (engine, delivery, memory) = (self.engine, self.delivery, &mut self.memory);
        let Some(wanted_before) = memory.wanted else { return Some(Rank::Routine) };
        let (record, pushed) = (delivery.record(), Rank::Pushed(engine.repositories.pushes()));
        let look = || {
            let target =
                async { engine.current_target(delivery, &record.app, &engine.scope(&record)?, Reuse::Allowed).await };
            tokio::time::timeout(GLANCE_LIMIT, AssertUnwindSafe(target).catch_unwind())
        };
        let Ok(Ok(Ok(target))) = engine.glances.join(&record.app.spec, Rank::Routine).in_turn(look).await else {
            return Some(pushed);
        };
        let wanted = *memory.wanted.insert(target.desired().digest);
        memory.calm.take_if(|calm| !Arc::ptr_eq(&calm.prepared, &target.prepared) || calm.warnings != target.warnings);
        let Some(calm) = &mut memory.calm else {
            return Some(if wanted == wanted_before { Rank::Routine } else { pushed });
        };
        if calm.revisions != target.revisions {
            memory.known = Some((fingerprint(&record.app, &target), target.revisions.clone(), Familiarity::Delivered));
            let turn = *memory.quiet_turn.get_or_insert_with(|| engine.pace.next_turn());
            self.again = self.again.into_iter().chain([turn]).min();
            *calm = target;
        }
        None
    }
}

fn rank_of(delivery: &Delivery) -> Rank {
    let app = &delivery.record().app;
    let is_manual = app.operation.as_ref().is_some_and(|operation| !operation.initiated_by.automated);
    if is_manual || app.metadata.annotations.contains_key(annotation::REFRESH) {
        Rank::Requested
    } else {
        Rank::Routine
    }
}

/// Returns once a person has asked for something.
async fn requested(delivery: &Delivery) {
    loop {
        delivery.edited.notified().await;
        if rank_of(delivery) == Rank::Requested {
            return;
        }
    }
}
