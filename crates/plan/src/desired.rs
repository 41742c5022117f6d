//! Rendered manifests, made ready for one Application on one cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tiphys_model::names::{annotation, condition};
use tiphys_model::{Application, Condition, KindId, Manifest, NamespaceMetadata, ObjectExt, ObjectKey, parse_json};

use crate::{Directives, Settings, SyncOptions, lenience, path, summary};

const SERVER_FIELDS: [&str; 6] =
    ["creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"];

/// A fingerprint for use within one process.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// One object as it should be in the cluster. Not printable, since it may be a Secret.
pub struct Wanted {
    pub key: ObjectKey,
    pub kind: KindId,
    pub json: Box<str>,
    pub digest: u64,
    /// `file:line`.
    pub origin: String,
    pub directives: Directives,
    pub images: Vec<String>,
    /// JSON pointers of random or time-based values, which keep what is live.
    pub generated: Vec<String>,
    /// The key's name is only a `generateName` prefix.
    pub named_per_run: bool,
    /// For a CRD, the group and kind that it defines.
    pub defines: Option<(String, String)>,
}

impl Wanted {
    pub(crate) fn new(key: ObjectKey, object: &Value, origin: String) -> Self {
        let json: Box<str> = object.to_string().into();
        Self {
            kind: object.kind_id(),
            digest: digest(&json),
            json,
            origin,
            directives: Directives::of(object),
            images: summary::images(object),
            generated: Vec::new(),
            named_per_run: object.name().is_empty(),
            defines: key.is_crd().then(|| defined_kind(object)),
            key,
        }
    }

    /// The object to write, given the live one, whose generated values it takes over.
    pub fn object(&self, live: Option<&Value>) -> Value {
        let mut object = parse_json(&self.json).unwrap_or_default();
        if let Some(live) = live {
            // A checksum over a generated Secret must still follow the Secret's other keys.
            let has_changed =
                |ours: &&str| live.annotation(annotation::CHECKSUM_INPUTS).is_some_and(|theirs| theirs != *ours);
            let renewed =
                object.annotation(annotation::CHECKSUM_INPUTS).filter(has_changed).unwrap_or_default().to_owned();
            for pointer in self.generated.iter().filter(|pointer| !renewed.split(' ').any(|other| other == *pointer)) {
                let Some(path) = path::from_pointer(&object, pointer) else { continue };
                if let Some(value) = path::counterpart(&object, &path, live).cloned() {
                    path::set(&mut object, &path, value);
                }
            }
        }
        object
    }
}

/// Where an Application's objects go, and under which name they are marked.
pub struct Placement<'a> {
    pub application: &'a str,
    pub server: &'a str,
    pub namespace: &'a str,
    pub settings: &'a Settings,
    /// Whether a kind is namespaced, if the cluster knows it.
    pub is_namespaced: &'a (dyn Fn(&KindId) -> Option<bool> + Sync),
    pub keep_generated: bool,
    /// Set when the destination namespace is to be created.
    pub create_namespace: Option<&'a NamespaceMetadata>,
}

impl<'a> Placement<'a> {
    /// What an Application asks for, under these options.
    pub fn of(
        application: &'a str,
        app: &'a Application,
        options: SyncOptions,
        server: &'a str,
        settings: &'a Settings,
        is_namespaced: &'a (dyn Fn(&KindId) -> Option<bool> + Sync),
    ) -> Self {
        static NO_METADATA: NamespaceMetadata =
            NamespaceMetadata { labels: BTreeMap::new(), annotations: BTreeMap::new() };
        let metadata = app.spec.sync_policy.managed_namespace_metadata.as_ref().unwrap_or(&NO_METADATA);
        let rotates = app.metadata.annotations.get(annotation::ROTATE_GENERATED).is_some_and(|value| value == "true");
        Self {
            application,
            server,
            namespace: &app.spec.destination.namespace,
            settings,
            is_namespaced,
            keep_generated: !rotates,
            create_namespace: options.create_namespace().then_some(metadata),
        }
    }

    /// Of all but the settings and the kinds.
    pub fn digest(&self) -> u64 {
        let metadata = self.create_namespace.map(|metadata| (&metadata.labels, &metadata.annotations));
        digest((self.application, self.server, self.namespace, self.keep_generated, metadata))
    }
}

#[derive(Default)]
pub struct Desired {
    /// Sorted by key.
    pub objects: Vec<Arc<Wanted>>,
    /// The destination namespace, where a sync creates it. It is not marked, and so never deleted.
    pub namespace: Option<Arc<Wanted>>,
    pub warnings: Vec<Condition>,
    pub digest: u64,
}

impl Desired {
    pub fn new<'a>(manifests: impl Iterator<Item = &'a Manifest> + Clone, to: &Placement) -> Result<Self, String> {
        let scopes = Self::defined_scopes(manifests.clone())?;
        let mut objects = BTreeMap::<ObjectKey, Arc<Wanted>>::new();
        let mut warnings = BTreeSet::new();
        for manifest in manifests {
            let object = parse(manifest)?;
            let kind = object.kind_id();
            if to.settings.excludes(&kind.group, &kind.kind, to.server) {
                let message =
                    format!("Resource {}/{} {} is excluded in the settings", kind.group, kind.kind, object.name());
                warnings.insert((condition::EXCLUDED_RESOURCE, message));
                continue;
            }
            let from_source = || scopes.get(&(kind.group.clone(), kind.kind.clone())).copied();
            let namespaced = (to.is_namespaced)(&kind).or_else(from_source).unwrap_or(true);
            let wanted =
                place(object, manifest, namespaced, to).map_err(|cause| format!("{}: {cause}", manifest.origin()))?;
            for unknown in &wanted.directives.unknown {
                warnings.insert((condition::RENDER, format!("{}: {unknown} is not understood", wanted.origin)));
            }
            if !wanted.generated.is_empty() && !wanted.named_per_run {
                let message = format!("{} keeps its live values of {}", wanted.key, wanted.generated.join(", "));
                warnings.insert((condition::GENERATED_VALUES, message));
            }
            let (key, origin) = (wanted.key.clone(), wanted.origin.clone());
            if let Some(earlier) = objects.insert(key.clone(), Arc::new(wanted)) {
                let message = format!("{key} appears more than once: {origin} wins over {}", earlier.origin);
                warnings.insert((condition::REPEATED_RESOURCE, message));
            }
        }

        let namespace = to.create_namespace.map(|metadata| Arc::new(namespace(to.namespace, metadata)));
        let namespace = namespace.filter(|namespace| !to.namespace.is_empty() && !objects.contains_key(&namespace.key));
        let objects: Vec<_> = objects.into_values().collect();
        Ok(Self {
            digest: digest(objects.iter().chain(&namespace).map(|wanted| wanted.digest).collect::<Vec<_>>()),
            objects,
            namespace,
            warnings: warnings.into_iter().map(|(kind, message)| Condition::new(kind, message)).collect(),
        })
    }

    /// Whether each group and kind that these manifests define is namespaced.
    pub fn defined_scopes<'a>(
        manifests: impl Iterator<Item = &'a Manifest>,
    ) -> Result<BTreeMap<(String, String), bool>, String> {
        let crds = manifests.filter(|m| m.json.contains(r#""kind":"CustomResourceDefinition""#)).map(parse);
        crds.map(|crd| crd.map(|crd| (defined_kind(&crd), crd["spec"]["scope"] != "Cluster"))).collect()
    }

    pub fn get(&self, key: &ObjectKey) -> Option<&Arc<Wanted>> {
        self.objects.binary_search_by(|wanted| wanted.key.cmp(key)).ok().map(|index| &self.objects[index])
    }
}

fn parse(manifest: &Manifest) -> Result<Value, String> {
    parse_json(&manifest.json).map_err(|cause| format!("{}: {cause}", manifest.origin()))
}

fn defined_kind(crd: &Value) -> (String, String) {
    (crd["spec"]["group"].text().into(), crd["spec"]["names"]["kind"].text().into())
}

fn namespace(name: &str, metadata: &NamespaceMetadata) -> Wanted {
    let mut object = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
    object["metadata"]["name"] = name.into();
    Wanted::new(ObjectKey::new("", "Namespace", "", name), &object, "the CreateNamespace option".into())
}

fn place(mut object: Value, manifest: &Manifest, namespaced: bool, to: &Placement) -> Result<Wanted, String> {
    let kind = object.kind_id();
    let namespace = match (namespaced, object.namespace(), to.namespace) {
        (false, ..) => "",
        (true, "", "") => {
            return Err(format!(
                "{} {} has no namespace; set one here or in the destination",
                kind.kind,
                object.name()
            ));
        }
        (true, "", given) | (true, given, _) => given,
    };
    let prefix = object["metadata"]["generateName"].text();
    let name = if object.name().is_empty() { prefix } else { object.name() };
    let key = ObjectKey::new(&kind.group, &kind.kind, namespace, name);
    if [name, namespace].iter().any(|part| part.contains(['/', '%', '\0']) || matches!(*part, "." | "..")) {
        return Err(format!("{key} has a name that Kubernetes does not allow"));
    }

    let metadata = object.get_mut("metadata").and_then(Value::as_object_mut).filter(|_| !key.name().is_empty());
    let metadata = metadata.ok_or_else(|| format!("{} has no metadata.name", kind.kind))?;
    metadata
        .retain(|field, value| !value.is_null() && !SERVER_FIELDS.contains(&field.as_str()) && field != "namespace");
    if namespaced {
        metadata.insert("namespace".into(), key.namespace().into());
    }
    for field in ["labels", "annotations"] {
        if let Some(map) = metadata.get_mut(field) {
            text_map(map).map_err(|cause| format!("{key}: metadata.{field}{cause}"))?;
        }
    }
    if let Some(annotations) = metadata.get_mut("annotations").and_then(Value::as_object_mut) {
        annotations.remove(annotation::LAST_APPLIED);
    }
    // A status belongs to the object's controller. An Application has no subresource to protect its own.
    object.as_object_mut().and_then(|fields| fields.remove("status"));
    if key.is_secret() {
        fold_string_data(&mut object).map_err(|cause| format!("{key}: {cause}"))?;
    }
    lenience::forgive(&key, &mut object);
    if !key.is_crd() {
        to.settings.tracking.mark(&mut object, &key, to.application, to.namespace);
    }

    let mut wanted = Wanted::new(key, &object, manifest.origin());
    if wanted.named_per_run && wanted.directives.hook.is_none() {
        return Err(format!("{} has a generateName, which only hooks may use; give it a name", wanted.key));
    }
    if to.keep_generated && object.annotation(annotation::ROTATE_GENERATED) != Some("true") {
        let as_stored = |pointer: &String| match pointer.strip_prefix("/stringData") {
            Some(rest) if wanted.key.is_secret() => format!("/data{rest}"),
            _ => pointer.clone(),
        };
        wanted.generated = manifest.generated.iter().map(as_stored).collect();
    }
    Ok(wanted)
}

/// Checks that every value is text, without ever quoting one. Null is empty text, as the API server reads it.
fn text_map(map: &mut Value) -> Result<(), String> {
    for (name, value) in map.as_object_mut().ok_or(" must be a map")? {
        match value {
            Value::String(_) => {}
            Value::Null => *value = "".into(),
            _ => return Err(format!("[{name:?}] must be text; put the value in quotes")),
        }
    }
    Ok(())
}

/// Writes a Secret as the server stores it. Ownership of `stringData` would never remove a key from `data`.
fn fold_string_data(secret: &mut Value) -> Result<(), String> {
    let mut data = serde_json::Map::new();
    for field in ["data", "stringData"] {
        let Some(mut map) = secret.as_object_mut().and_then(|s| s.remove(field)).filter(|map| !map.is_null()) else {
            continue;
        };
        text_map(&mut map).map_err(|cause| format!("{field}{cause}"))?;
        for (name, value) in map.as_object().into_iter().flatten() {
            let stored = if field == "data" {
                value.text().replace(['\r', '\n'], "")
            } else {
                BASE64_STANDARD.encode(value.text())
            };
            data.insert(name.clone(), stored.into());
        }
    }
    if !data.is_empty() {
        secret["data"] = data.into();
    }
    Ok(())
}
