//! Where each delivery learns whether it is this replica's.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tiphys_cluster::Fence;
use tokio::sync::{Notify, watch};

use super::lease::token;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Duty {
    /// The Lease of the cluster behind the address, once that is known.
    pub share: Option<Arc<str>>,
    /// Set while the work is ours.
    pub fence: Option<Fence>,
}

/// One address that deliveries go to, or the leader's part.
#[derive(Default)]
pub(crate) struct Post {
    pub server: String,
    pub token: String,
    pub duty: watch::Sender<Duty>,
    /// The Lease that the leader has found for it, until that lists it.
    pub located: Mutex<Option<String>>,
    /// The address has turned out to lead to another cluster than its Lease says.
    pub is_misplaced: AtomicBool,
}

impl Post {
    pub fn share(&self) -> Option<Arc<str>> {
        self.duty.borrow().share.clone()
    }

    pub fn fence(&self) -> Option<Fence> {
        self.duty.borrow().fence.clone()
    }

    pub fn is_ours(&self) -> bool {
        self.duty.borrow().fence.is_some()
    }

    pub fn set(&self, new: Duty) {
        self.duty.send_if_modified(|duty| std::mem::replace(duty, new) != *duty);
    }
}

/// A post that is ours, with the fence for its writes.
#[derive(Clone, Default)]
pub(crate) struct Tenure {
    /// `None` for one who only looks.
    pub post: Option<Arc<Post>>,
    pub fence: Fence,
}

impl Tenure {
    pub fn covers(&self, post: &Arc<Post>) -> bool {
        self.post.as_ref().is_none_or(|own| Arc::ptr_eq(own, post))
    }
}

/// The addresses in use.
#[derive(Default)]
pub(crate) struct Posts {
    by_server: Mutex<FxHashMap<String, Weak<Post>>>,
    /// Something that no Lease shows calls for a look at the shares.
    pub(super) news: Notify,
}

impl Posts {
    pub fn at(&self, server: &str) -> Arc<Post> {
        let mut all = self.by_server.lock();
        all.get(server).and_then(Weak::upgrade).unwrap_or_else(|| {
            let post = Arc::new(Post { server: server.into(), token: token(server), ..Post::default() });
            all.insert(server.into(), Arc::downgrade(&post));
            self.news.notify_one();
            post
        })
    }

    pub fn list(&self) -> Vec<Arc<Post>> {
        let mut all = self.by_server.lock();
        all.retain(|_, post| post.strong_count() > 0);
        all.values().filter_map(Weak::upgrade).collect()
    }
}
