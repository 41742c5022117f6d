//! Applications as the controller holds them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;
use tiphys_cluster::watch::ordinal;
use tiphys_fleet::decide::Owners;
use tiphys_model::{Application, ObjectKey, names, parse_json, unmodelled_fields};
use tiphys_snapshot::Remote;
use tokio::sync::{Notify, watch};

use crate::Consignment;
use crate::claims::Stake;
use crate::meter::Tally;
use crate::standing::Standing;
use crate::target::Prepared;

/// One stored version of an Application.
pub struct Record {
    pub app: Application,
    /// All of it but `managedFields`, so that fields we do not model survive our writes.
    pub json: Box<str>,
    /// What in the spec we cannot honour.
    pub unsupported: Option<String>,
    pub owners: Owners,
    /// Set when it is not stored on the hub.
    pub consignment: Option<Arc<Consignment>>,
}

/// An Application, and what in its spec we cannot honour. `None` if not even its metadata can be read.
pub fn read_application(object: &Value) -> Option<(Application, Option<String>)> {
    match Application::deserialize(object) {
        Ok(app) => {
            let unknown = unmodelled_fields("spec", &object["spec"], &serde_json::to_value(&app.spec).ok()?);
            let unknown = app.spec.source_hydrator.as_ref().map_or(unknown, |_| vec!["spec.sourceHydrator".into()]);
            Some((app, (!unknown.is_empty()).then(|| format!("{} is not supported", unknown.join(", ")))))
        }
        Err(cause) => {
            let metadata = Deserialize::deserialize(&object["metadata"]).ok()?;
            let status = Deserialize::deserialize(&object["status"]).unwrap_or_default();
            let app = Application { metadata, status, ..Application::default() };
            Some((app, Some(format!("cannot read this Application: {cause}"))))
        }
    }
}

/// The name in an Application's marks.
pub fn instance_name(control_namespace: &str, namespace: &str, name: &str) -> String {
    if namespace == control_namespace { name.into() } else { format!("{namespace}_{name}") }
}

impl Record {
    pub fn new(json: &str) -> Option<Self> {
        let mut object = parse_json(json).ok()?;
        object.get_mut("metadata")?.as_object_mut()?.remove("managedFields");
        let (app, unsupported) = read_application(&object)?;
        let owners = Owners::deserialize(&object["metadata"]["ownerReferences"]).unwrap_or_default();
        Some(Self { app, json: object.to_string().into(), unsupported, owners, consignment: None })
    }

    pub(crate) fn consigned(mut app: Application, consignment: Option<Arc<Consignment>>, version: u64) -> Self {
        app.metadata.resource_version = version.to_string();
        Self { app, json: Box::default(), unsupported: None, owners: Owners::default(), consignment }
    }

    pub fn object(&self) -> Value {
        parse_json(&self.json).unwrap_or_default()
    }

    pub fn version(&self) -> u64 {
        ordinal(&self.app.metadata.resource_version)
    }
}

/// One Application, from its creation to its deletion.
pub(crate) struct Delivery {
    /// The name in its marks: `namespace_name` outside the control namespace.
    pub name: Arc<str>,
    record: Mutex<Arc<Record>>,
    pub wake: Notify,
    /// A revision that it follows may have moved, and nothing else has happened.
    pub nudge: Notify,
    /// Its stored version has changed. This comes with a `wake`, for one that is in a queue already.
    pub edited: Notify,
    /// How many pushes have concerned it.
    pub pushes: AtomicU64,
    /// Its last look was given up for a push. The next one is not, so that a busy repository cannot starve it.
    pub skipped: AtomicBool,
    /// When its sources or its destination last changed. Its next fetch must begin after that.
    pub unfetched_since: Mutex<Option<Instant>>,
    /// Every repository that its last render asked for.
    pub remotes: Mutex<Vec<Remote>>,
    /// Its desired states: the current one, and that of a running sync.
    pub prepared: Mutex<Vec<Arc<Prepared>>>,
    pub stake: Mutex<Stake>,
    pub tally: Mutex<Tally>,
    pub standing: Mutex<Option<Standing>>,
    /// The Applications to wake when its standing changes.
    pub dependents: Mutex<Vec<Arc<str>>>,
}

impl Delivery {
    pub fn new(name: Arc<str>, record: Record, unfetched_since: Option<Instant>) -> Self {
        let (wake, nudge, edited, pushes, skipped, remotes, prepared, stake, standing, dependents) = Default::default();
        let (record, unfetched_since) = (Mutex::new(Arc::new(record)), Mutex::new(unfetched_since));
        Self {
            name,
            record,
            unfetched_since,
            wake,
            nudge,
            edited,
            pushes,
            skipped,
            remotes,
            prepared,
            stake,
            tally: Mutex::default(),
            standing,
            dependents,
        }
    }

    pub fn record(&self) -> Arc<Record> {
        self.record.lock().clone()
    }

    /// Returns whether its spec changed, unless the version is not newer.
    pub fn update(&self, new: Arc<Record>) -> Option<bool> {
        let mut record = self.record.lock();
        if new.version() <= record.version() {
            return None;
        }
        let (spec, old) = (&new.app.spec, &record.app.spec);
        if spec.all_sources() != old.all_sources() || spec.destination != old.destination {
            *self.unfetched_since.lock() = Some(Instant::now());
        }
        let changed = new.app.spec != record.app.spec;
        *record = new;
        Some(changed)
    }

    /// Makes the next version of a consigned delivery.
    pub fn amend(&self, change: impl FnOnce(&Record) -> (Application, Option<Arc<Consignment>>)) {
        let mut record = self.record.lock();
        let (app, consignment) = change(&record);
        *record = Arc::new(Record::consigned(app, consignment, record.version() + 1));
    }

    pub fn key(&self) -> ObjectKey {
        let metadata = &self.record().app.metadata;
        ObjectKey::new(names::GROUP, "Application", &metadata.namespace, &metadata.name)
    }
}

/// All Applications, by the name in their marks.
pub(crate) struct Directory {
    control_namespace: String,
    pub all: RwLock<FxHashMap<Arc<str>, Arc<Delivery>>>,
    /// How far the watch of Applications has come.
    pub seen: watch::Sender<u64>,
}

impl Directory {
    pub fn new(control_namespace: String) -> Self {
        Self { control_namespace, all: RwLock::default(), seen: watch::Sender::default() }
    }

    /// Every change to an Application up to this resource version is in the directory.
    pub fn saw(&self, version: u64) {
        self.seen.send_replace(version);
    }

    pub fn name_of(&self, namespace: &str, name: &str) -> String {
        instance_name(&self.control_namespace, namespace, name)
    }

    pub fn get(&self, name: &str) -> Option<Arc<Delivery>> {
        self.all.read().get(name).cloned()
    }

    /// By `namespace/name`, or by a bare name in the control namespace.
    pub fn find(&self, qualified: &str) -> Option<Arc<Delivery>> {
        let (namespace, name) = qualified.split_once('/').unwrap_or((&self.control_namespace, qualified));
        self.get(&self.name_of(namespace, name))
    }

    pub fn list(&self) -> Vec<Arc<Delivery>> {
        self.all.read().values().cloned().collect()
    }

    pub fn wake(&self, name: &str) {
        if let Some(delivery) = self.all.read().get(name) {
            delivery.wake.notify_one();
        }
    }

    pub fn wake_dependents(&self, delivery: &Delivery) {
        let dependents = std::mem::take(&mut *delivery.dependents.lock());
        dependents.iter().for_each(|dependent| self.wake(dependent));
    }

    pub fn wake_all(&self) {
        self.all.read().values().for_each(|delivery| delivery.wake.notify_one());
    }
}
