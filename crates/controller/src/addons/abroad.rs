//! What profiles want on a cluster, for a replica that does not lead and so does not deliver them.

use std::collections::BTreeMap;

use tiphys_addons::delivery;
use tiphys_cluster::Error;
use tiphys_model::ObjectKey;

use super::summary;
use crate::Engine;
use crate::replicas::Post;

impl Engine {
    /// Each object, with the name of the delivery that wants it.
    pub(crate) async fn wanted_by_profiles(&self, here: &Post) -> Result<BTreeMap<ObjectKey, String>, Error> {
        let mut wanted = BTreeMap::new();
        if self.leads() || self.config.addons.disabled || !self.addons.world.lock().has_profiles() {
            return Ok(wanted);
        }

        for stored in summary::list_at(&self.hub, self.replica.addresses_of(here)).await? {
            let (pair, status) = (stored.pair(), stored.status);
            let app = delivery::restore(&pair, status.delivery.as_ref());
            wanted.extend(delivery::inventory(&app).into_iter().map(|key| (key, pair.delivery_name())));
        }
        Ok(wanted)
    }
}
