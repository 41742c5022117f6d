//! What goes where: ApplicationSets into Applications, and what to do about those that exist.
//!
//! Synchronous and pure, so that it runs alike in the controller and with no cluster. [`Recipe::expand`] says which
//! inputs it lacks; the caller gets them and asks again. An input that cannot be had is [`Answer::Failed`] or
//! [`Answer::Unknown`], and becomes a [`Gap`]: never an empty list.
//!
//! ```
//! use tiphys_fleet::{Answer, Cluster, Input, Inputs, Limits, Recipe, Step};
//!
//! let recipe = Recipe::new(&serde_json::json!({
//!     "generators": [{"clusters": {}}],
//!     "template": {"metadata": {"name": "dns-{{name}}"}, "spec": {"destination": {"server": "{{server}}"}}},
//! }))?;
//! let mut inputs = Inputs::default();
//! let expansion = loop {
//!     match recipe.expand(&inputs, &Limits::default()) {
//!         Step::Done(expansion) => break expansion,
//!         Step::Needs(needs) => needs.into_keys().for_each(|need| {
//!             inputs.insert(need, Answer::Known(Input::Clusters(Cluster::and_hub(Vec::new()).into())));
//!         }),
//!     }
//! };
//! assert_eq!(expansion.children[0].name(), "dns-in-cluster");
//! # Ok::<(), String>(())
//! ```

mod child;
pub mod decide;
mod evaluate;
mod functions;
mod generator;
mod git;
mod inputs;
mod leaves;
mod params;
mod recipe;
pub mod rollout;
pub mod spec;
pub mod status;
mod template;
mod text;
mod update;

pub use child::Child;
pub use inputs::{Answer, Branch, Cluster, Input, Inputs, Need, Needs, PullRequest};
pub use recipe::{Expansion, Gap, GapKind, Limits, Policy, Recipe, Refusal, Step};

/// The annotations that sets and their Applications may carry.
pub mod annotation {
    pub const REFRESH: &str = "argocd.argoproj.io/application-set-refresh";
    pub const ALLOW_EMPTY: &str = "tiphys.dev/allow-empty";
    pub const ALLOW_MASS_DELETE: &str = "tiphys.dev/allow-mass-delete";
    /// Releases the held deletions that its value stands for, and is then removed.
    pub const APPROVE_DELETIONS: &str = "tiphys.dev/approve-deletions";
    /// Marks the previews of a set that also has other Applications, since the deletion guards pass over them.
    pub const PULL_REQUEST: &str = "tiphys.dev/pull-request";
}
