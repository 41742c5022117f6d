//! Looks at Applications on demand, on whichever replica is asked, and leaves their running loops undisturbed.
//!
//! It knows nothing of who asks. Every object that leaves it has its Secret values masked.

mod descent;
mod node;
mod preview;
mod remotes;
mod resource;
mod sets;
pub(crate) mod sides;
mod tree;
mod visit;

use std::sync::Arc;

pub use node::{Networking, Node, Reference, Tree};
pub use preview::{Detail, Managed, Manifests, PlannedStep, Preview, Verb};
pub use resource::{Found, Removal};

use crate::Engine;

pub struct Viewer {
    engine: Arc<Engine>,
    sweeps: descent::Sweeps,
}

impl Viewer {
    pub fn new(engine: Arc<Engine>) -> Self {
        Self { engine, sweeps: descent::Sweeps::default() }
    }

    /// [`Engine::applications`] shows every change up to this resource version.
    pub fn position(&self) -> u64 {
        *self.engine.directory.seen.borrow()
    }
}
