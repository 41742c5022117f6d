//! Which kinds a cluster serves.

use std::collections::BTreeSet;
use std::sync::Arc;

use http::HeaderValue;
use rustc_hash::FxHashMap;
use serde_json::Value;
use tiphys_model::{KindId, ObjectExt, ObjectKey};

use crate::shared::Shared;
use crate::{Call, Client, Error, encode};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

#[derive(Debug, PartialEq)]
pub struct Resource {
    pub kind: KindId,
    pub plural: String,
    pub namespaced: bool,
    pub watchable: bool,
    /// This is the version that the server prefers.
    pub preferred: bool,
}

impl Resource {
    /// The path of the objects in `namespace`, or of all if it is empty.
    pub fn collection(&self, namespace: &str) -> String {
        let root = if self.kind.group.is_empty() { "api" } else { "apis" };
        let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{}", encode(namespace)) };
        format!("/{root}/{}{scope}/{}", self.kind.api_version(), self.plural)
    }

    pub fn path(&self, key: &ObjectKey) -> String {
        format!("{}/{}", self.collection(key.namespace()), encode(key.name()))
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Discovery {
    /// As in `v1.34.3`.
    pub version: String,
    core: Arc<Catalogue>,
    groups: Arc<Catalogue>,
}

/// The kinds below `/api`, or below `/apis`.
#[derive(Debug, Default, PartialEq)]
struct Catalogue {
    resources: FxHashMap<KindId, Arc<Resource>>,
    /// Groups whose aggregated API server is not answering. Their kinds are unknown, not absent.
    unavailable: BTreeSet<String>,
}

/// What one cluster said last time, with the `ETag` that saves it from saying it again.
#[derive(Default)]
pub(crate) struct Heard([(Option<HeaderValue>, Arc<Catalogue>); 2]);

impl Catalogue {
    async fn fetch(
        client: &Client,
        path: &str,
        heard: &mut (Option<HeaderValue>, Arc<Self>),
    ) -> Result<Arc<Self>, Error> {
        // The clusters of a fleet are mostly alike, so each distinct answer is parsed and kept once.
        static CATALOGUES: Shared<Catalogue> = Shared::new();
        let call = Call::get(path.into()).accepting(AGGREGATED);
        if let Some((body, tag)) = client.if_changed(call, heard.0.clone()).await? {
            *heard = (tag, CATALOGUES.get_or_make(&body, || Self::parse(&body))?);
        }
        Ok(heard.1.clone())
    }

    fn parse(body: &[u8]) -> Result<Self, Error> {
        let list: Value = serde_json::from_slice(body).map_err(Error::unreadable)?;
        if list["kind"] != "APIGroupDiscoveryList" {
            return Err(Error::Refused(
                "the cluster has no aggregated discovery; Kubernetes 1.27 or later is needed".into(),
            ));
        }
        let mut catalogue = Self::default();
        list["items"].items().iter().for_each(|group| catalogue.add(group));
        Ok(catalogue)
    }

    fn add(&mut self, group: &Value) {
        let mut seen = BTreeSet::new();
        for version in group["versions"].items() {
            if version["freshness"] == "Stale" {
                self.unavailable.insert(group.name().into());
            }
            for resource in version["resources"].items() {
                let Some(name) = resource["responseKind"]["kind"].as_str().filter(|name| !name.is_empty()) else {
                    continue;
                };
                let kind =
                    KindId { group: group.name().into(), version: version["version"].text().into(), kind: name.into() };
                let resource = Resource {
                    kind: kind.clone(),
                    plural: resource["resource"].text().into(),
                    namespaced: resource["scope"] == "Namespaced",
                    watchable: resource["verbs"].items().iter().any(|verb| verb == "watch"),
                    preferred: seen.insert(name),
                };
                if resource.watchable || !self.resources.contains_key(&kind) {
                    self.resources.insert(kind, Arc::new(resource));
                }
            }
        }
    }
}

impl Discovery {
    pub async fn fetch(client: &Client) -> Result<Self, Error> {
        Self::fetch_again(client, &mut Heard::default()).await
    }

    pub(crate) async fn fetch_again(client: &Client, Heard([core, groups]): &mut Heard) -> Result<Self, Error> {
        let version = Call::get("/version".into());
        let (version, core, groups) = futures::try_join!(
            client.json::<Value>(&version),
            Catalogue::fetch(client, "/api", core),
            Catalogue::fetch(client, "/apis", groups)
        )?;
        Ok(Self { version: version["gitVersion"].text().into(), core, groups })
    }

    fn catalogue(&self, kind: &KindId) -> &Catalogue {
        if kind.group.is_empty() { &self.core } else { &self.groups }
    }

    fn all(&self) -> impl Iterator<Item = &Arc<Resource>> {
        self.core.resources.values().chain(self.groups.resources.values())
    }

    pub fn get(&self, kind: &KindId) -> Option<&Arc<Resource>> {
        self.catalogue(kind).resources.get(kind)
    }

    /// The kind at this version or else at the preferred one. `None` only if the cluster certainly has no such objects.
    pub fn at_any_version(&self, kind: &KindId) -> Result<Option<&Arc<Resource>>, Error> {
        let same = |resource: &&Arc<Resource>| resource.kind.group == kind.group && resource.kind.kind == kind.kind;
        match self.get(kind).or_else(|| self.preferred().find(same)) {
            None if self.catalogue(kind).unavailable.contains(&kind.group) => {
                Err(Error::Api { code: 503, message: format!("the API group {} is unavailable", kind.group) })
            }
            found => Ok(found),
        }
    }

    /// Each kind once.
    pub fn preferred(&self) -> impl Iterator<Item = &Arc<Resource>> {
        self.all().filter(|resource| resource.preferred)
    }

    /// Every `group/version` and `group/version/Kind`, as charts ask for them.
    pub fn api_versions(&self) -> BTreeSet<String> {
        self.all()
            .map(|resource| &resource.kind)
            .flat_map(|kind| [kind.api_version(), format!("{}/{}", kind.api_version(), kind.kind)])
            .collect()
    }
}
