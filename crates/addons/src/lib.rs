//! Add-ons by cluster label: which profile goes to which cluster, when, and with which objects.
//!
//! It does no I/O. [`decide`] and [`arbitrate`] are plain functions, and [`assemble`] gets objects, files and renders
//! from a [`Hub`], so it runs alike in the controller and with no cluster.

use tiphys_model::data;

mod assemble;
mod bundle;
mod charts;
mod checks;
mod cluster;
mod conflicts;
mod crds;
mod decide;
pub mod delivery;
mod flux;
mod hub;
mod jsonnet_source;
mod kubeconfig;
mod profile;
pub mod spec;
pub mod status;

pub use assemble::assemble;
pub use bundle::{Bundle, Item};
pub use cluster::{Cluster, ClusterId, ClusterKind};
pub use conflicts::{Contender, Verdict, arbitrate};
pub use crds::crds;
pub use decide::{Decision, Order, PairId, Standing, decide, targets};
pub use flux::unpack_artifact;
pub use hub::{Fetch, Hub, Login};
pub use jsonnet_source::evaluate;
pub use kubeconfig::Kubeconfig;
pub use profile::{Profile, ProfileId, Rules, SyncMode};

pub mod names {
    pub const CONFIG_GROUP: &str = "config.projectsveltos.io";
    pub const CLUSTER_GROUP: &str = "lib.projectsveltos.io";
    pub const EXTENSION_GROUP: &str = "extension.projectsveltos.io";
    pub const CLUSTER_API_GROUP: &str = "cluster.x-k8s.io";
    pub const FLUX_GROUP: &str = "source.toolkit.fluxcd.io";

    /// A Secret of any other type is never a source.
    pub const SECRET_TYPE: &str = "addons.projectsveltos.io/cluster-profile";
    pub const TEMPLATE: &str = "projectsveltos.io/template";
    pub const PAUSED: &str = "profile.projectsveltos.io/paused";
    /// On a source: patterns of the other namespaces whose JsonnetSources may read it.
    pub const READABLE_FROM: &str = "tiphys.dev/readable-from";
    pub const FINALIZER: &str = "tiphys.dev/withdraw-addons";
    /// Tells our ClusterSummaries from those that Sveltos has left.
    pub const SUMMARY_LABEL: &str = "tiphys.dev/addon";

    /// Our ClusterSummaries, in all namespaces.
    pub fn summaries_path() -> String {
        format!("/apis/{CONFIG_GROUP}/v1beta1/clustersummaries?labelSelector={SUMMARY_LABEL}")
    }
}
