//! The hub's Applications as the API reads them: the stored versions, and word of each change.

use std::sync::Arc;

use tokio::sync::broadcast;

use crate::Engine;
use crate::delivery::{Delivery, Record};

/// A reader that falls further behind is told so, and lists again.
const MOST_UNREAD: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoticeKind {
    Added,
    Modified,
    Deleted,
}

#[derive(Clone)]
pub struct Notice {
    pub kind: NoticeKind,
    pub record: Arc<Record>,
}

pub(crate) struct Feed(broadcast::Sender<Notice>);

impl Feed {
    pub fn new() -> Self {
        Self(broadcast::Sender::new(MOST_UNREAD))
    }

    pub fn tell(&self, kind: NoticeKind, record: Arc<Record>) {
        if record.consignment.is_none() {
            drop(self.0.send(Notice { kind, record }));
        }
    }
}

impl Engine {
    /// All of them, whichever replica delivers them, in no order.
    pub fn applications(&self) -> Vec<Arc<Record>> {
        let all = self.directory.all.read();
        all.values().map(|delivery| delivery.record()).filter(|record| record.consignment.is_none()).collect()
    }

    /// By `namespace/name`, or by a bare name in the control namespace.
    pub fn application(&self, name: &str) -> Option<Arc<Record>> {
        self.directory.find(name).map(|delivery| delivery.record()).filter(|record| record.consignment.is_none())
    }

    pub fn follow(&self) -> broadcast::Receiver<Notice> {
        self.feed.0.subscribe()
    }

    /// Takes a newer version of an Application.
    pub(crate) fn update(&self, delivery: &Delivery, record: Arc<Record>) {
        let Some(has_new_spec) = delivery.update(record.clone()) else { return };
        if has_new_spec {
            self.note_change();
        }
        self.feed.tell(NoticeKind::Modified, record);
    }
}
