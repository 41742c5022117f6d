//! From a profile's references to the objects that it wants on one cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use tiphys_model::names::annotation::SYNC_OPTIONS;
use tiphys_model::{KustomizePatch, KustomizeSource, Manifest, ObjectExt, Source, Strings, parse_json};
use tiphys_render::{AppFacts, Capabilities, Job, Rendered, Task};
use tiphys_snapshot::Fetched;

use crate::bundle::{Bundle, Handling, Item};
use crate::hub::{check_secret_type, entries, files, is_flux, tree};
use crate::names::{CLUSTER_API_GROUP, EXTENSION_GROUP, TEMPLATE};
use crate::profile::DEFAULT_TIER;
use crate::spec::{KustomizationRef, Patch, PolicyRef, Reference, TemplateResource, ValuesFrom};
use crate::{Cluster, Hub, Login, Profile, SyncMode};

const LUA: &str = "projectsveltos.io/lua";
const IGNORE_DRIFT: &str = "projectsveltos.io/driftDetectionIgnore";
/// Marks each object with its place in the list while it is being patched.
const INDEX: &str = "tiphys.dev/patch-index";

pub(crate) struct Assembly<'a, H> {
    pub hub: &'a H,
    pub bundle: Bundle,
    profile: &'a Profile,
    cluster: &'a Cluster,
    capabilities: Arc<Capabilities>,
    /// What templates see.
    context: Value,
    /// The entry of the spec that is being worked on.
    place: String,
}

/// Any failure fails the whole, so that nothing is taken to have left the profile.
pub async fn assemble(
    profile: &Profile,
    cluster: &Cluster,
    capabilities: Arc<Capabilities>,
    hub: &impl Hub,
) -> Result<Bundle, String> {
    let rules = profile.rules.as_ref()?;
    let id = &cluster.id;
    let context = json!({"Cluster": cluster.object, "ClusterNamespace": id.namespace, "ClusterName": id.name, "MgmtResources": {}});
    let mut assembly =
        Assembly { hub, bundle: Bundle::default(), profile, cluster, capabilities, context, place: String::new() };
    if let Err(cause) = assembly.run().await {
        return Err(format!("{}: {cause}", assembly.place));
    }
    let mut bundle = assembly.bundle;
    if rules.mode == SyncMode::DriftDetection {
        bundle.exclude_drift(&rules.spec.drift_exclusions)?;
        let is_exempt = |item: &&Item| {
            item.manifest.json.contains(IGNORE_DRIFT) && item.object().annotation(IGNORE_DRIFT).is_some()
        };
        if let Some(item) = bundle.items.iter().find(is_exempt) {
            return Err(format!("{}: {IGNORE_DRIFT} is not supported; use driftExclusions", item.manifest.origin()));
        }
    }
    Ok(bundle)
}

impl<H: Hub> Assembly<'_, H> {
    async fn run(&mut self) -> Result<(), String> {
        let spec = &self.profile.rules.as_ref()?.spec;
        self.place = format!("cluster {}", self.cluster.id);
        self.add_providers().await?;
        for (index, entry) in spec.template_resource_refs.iter().enumerate() {
            self.place = format!("spec.templateResourceRefs[{index}]");
            self.add_resource(entry).await?;
        }
        for (index, policy) in spec.policy_refs.iter().enumerate() {
            self.place = format!("spec.policyRefs[{index}]");
            self.add_policy(policy).await?;
        }
        for (index, chart) in spec.helm_charts.iter().enumerate() {
            self.place = format!("spec.helmCharts[{index}]");
            self.add_chart(chart).await?;
        }
        for (index, kustomization) in spec.kustomization_refs.iter().enumerate() {
            self.place = format!("spec.kustomizationRefs[{index}]");
            self.add_kustomization(kustomization).await?;
        }
        self.place = "spec".into();
        self.bundle.items = without_repeats(std::mem::take(&mut self.bundle.items), spec.continue_on_conflict)?;
        self.place = "spec.patches".into();
        self.patch(&spec.patches).await
    }

    /// A Profile's author may be a tenant, who gets none of the operator's credentials.
    pub fn login(&self) -> Login {
        if self.profile.id.namespace.is_empty() { Login::Operator } else { Login::Anonymous }
    }

    pub fn job(&self, task: Task, path: &str, files: Fetched) -> Job {
        // Unique, so that each use has its own entry in the cache of renders, and its own random values.
        let name = format!("{:?} {:?} {}", self.profile.id, self.cluster.id, self.place);
        let source = Source { path: path.trim_start_matches('/').into(), ..Source::default() };
        let app = AppFacts { name, ..AppFacts::default() };
        Job { task: Some(task), app, cluster: self.capabilities.clone(), ..Job::new(source, files) }
    }

    pub async fn render(&self, mut job: Job, context: Option<&Value>) -> Result<Arc<Rendered>, String> {
        if let Some(context) = context {
            job.refs.insert(Task::CONTEXT.into(), tree([(Task::CONTEXT, context.to_string())])?);
        }
        self.hub.render(job).await
    }

    /// `name` stands for the template in errors.
    pub async fn expand(&self, name: &str, text: &str) -> Result<String, String> {
        if !text.contains("{{") {
            return Ok(text.into());
        }
        let mut job = self.job(Task::Texts, "", tree([(name, text)])?);
        job.app.name.push_str(name);
        Ok(Task::texts(&*self.render(job, Some(&self.context)).await?).concat())
    }

    /// An empty namespace is the cluster's, and a Profile's references never leave its own.
    pub async fn source(
        &self,
        kind: &str,
        namespace: &str,
        name: &str,
        optional: bool,
    ) -> Result<Option<Arc<Value>>, String> {
        let namespace = match (self.profile.id.namespace.as_str(), namespace) {
            ("", "") => self.cluster.id.namespace.clone(),
            ("", given) => self.expand("namespace", given).await?,
            (home, _) => home.into(),
        };
        let found =
            self.find(&Reference::source(kind, &namespace, &self.expand("name", name).await?)?, optional).await?;
        found.as_deref().map(check_secret_type).transpose()?;
        Ok(found)
    }

    async fn find(&self, wanted: &Reference, optional: bool) -> Result<Option<Arc<Value>>, String> {
        match self.hub.object(wanted).await? {
            None if !optional => Err(format!("{wanted} not found")),
            found => Ok(found),
        }
    }

    /// The entries of `valuesFrom`: those of plain objects, and then those of templates.
    pub async fn values_from(&self, sources: &[ValuesFrom]) -> Result<Vec<(String, String)>, String> {
        let (mut plain, mut templated) = (Vec::new(), Vec::new());
        for ValuesFrom { kind, namespace, name, optional } in sources {
            crate::spec::one_of("valuesFrom[].kind", kind, &["ConfigMap", "Secret"])?;
            let Some(source) = self.source(kind, namespace, name, *optional).await? else { continue };
            for (key, content) in entries(&source)? {
                let text = String::from_utf8(content).map_err(|_| format!("{kind} {name}: {key} is not text"))?;
                match source.annotation(TEMPLATE) {
                    Some(_) => {
                        templated.push((key.clone(), self.expand(&format!("{}/{key}", source.name()), &text).await?))
                    }
                    None => plain.push((key, text)),
                }
            }
        }
        plain.append(&mut templated);
        Ok(plain)
    }

    /// Cluster API's objects behind the cluster.
    async fn add_providers(&mut self) -> Result<(), String> {
        for (field, name) in
            [("infrastructureRef", "InfrastructureProvider"), ("controlPlaneRef", "KubeadmControlPlane")]
        {
            let named = &self.cluster.object["spec"][field];
            let group = named["apiGroup"].as_str().map_or_else(|| named.kind_id().group, String::from);
            // Whoever writes the Cluster must not choose what else templates can read.
            if !group.ends_with(&format!(".{CLUSTER_API_GROUP}")) {
                continue;
            }
            let object = Reference::core(named["kind"].text(), &self.cluster.id.namespace, named["name"].text());
            if let Some(found) = self.hub.object(&Reference { api_version: format!("{group}/"), ..object }).await? {
                self.context[name] = Value::clone(&found);
            }
        }
        Ok(())
    }

    async fn add_resource(&mut self, entry: &TemplateResource) -> Result<(), String> {
        let (named, home) = (&entry.resource, &self.profile.id.namespace);
        let namespace = match named.namespace.as_str() {
            "" => self.cluster.id.namespace.clone(),
            given => self.expand("namespace", given).await?,
        };
        let wanted = Reference { namespace, name: self.expand("name", &named.name).await?, ..named.clone() };
        let confined = || format!("a Profile may read only objects in its own namespace, and {wanted} is not one");
        if !home.is_empty() && wanted.namespace != *home {
            return Err(confined());
        }
        let Some(found) = self.find(&wanted, entry.optional).await? else { return Ok(()) };
        if !home.is_empty() {
            (found.namespace() == home).then_some(()).ok_or_else(confined)?;
            check_secret_type(&found)?;
        }
        let mut object = Value::clone(&found);
        if object.kind_id().group == EXTENSION_GROUP && object["kind"] == "JsonnetSource" {
            // No output must never read as no objects, however the template asks for it.
            let output = match (object["status"]["resources"].text(), object["status"]["failureMessage"].text()) {
                ("", "") => crate::evaluate(&found, self.hub).await,
                (output, "") => Ok(output.into()),
                (_, failure) => Err(failure.into()),
            };
            object["status"] = json!({"resources": output.map_err(|cause| format!("{wanted}: {cause}"))?});
        }
        if let Some(fields) = object.as_object_mut().filter(|_| entry.ignore_status_changes) {
            fields.remove("status");
            fields.get_mut("metadata").and_then(Value::as_object_mut).and_then(|it| it.remove("resourceVersion"));
        }
        self.context["MgmtResources"][&entry.identifier] = object;
        Ok(())
    }

    async fn add_policy(&mut self, policy: &PolicyRef) -> Result<(), String> {
        let Some(source) = self.source(&policy.kind, &policy.namespace, &policy.name, policy.optional).await? else {
            return Ok(());
        };
        if source.annotation(LUA).is_some() {
            return Err(format!("the annotation {LUA} is not supported"));
        }
        let task = Task::Documents { skip_what_flux_ignores: is_flux(&source) };
        let job = if is_flux(&source) {
            self.job(task, &self.expand("path", &policy.path).await?, files(&source, "", self.hub).await?)
        } else {
            let named = |(key, content)| (format!("{}/{key}", source.name()), content);
            self.job(task, "", tree(entries(&source)?.into_iter().map(named))?)
        };
        let rendered = self.render(job, source.annotation(TEMPLATE).map(|_| &self.context)).await?;
        let handling = handling(policy.tier, policy.skip_namespace_creation);
        self.add(&rendered.manifests, handling, |object| forced(object, policy.force));
        Ok(())
    }

    async fn add_kustomization(&mut self, entry: &KustomizationRef) -> Result<(), String> {
        let Some(source) = self.source(&entry.kind, &entry.namespace, &entry.name, entry.optional).await? else {
            return Ok(());
        };
        let files = files(&source, "kustomize.tar.gz", self.hub).await?;
        let mut job = self.job(Task::Kustomize, &self.expand("path", &entry.path).await?, files);
        let (namespace, components) = (entry.target_namespace.clone(), entry.components.clone());
        job.source.kustomize = Some(Box::new(KustomizeSource { namespace, components, ..KustomizeSource::default() }));
        // As Sveltos builds. The source's own tree is still the limit.
        job.settings =
            Arc::new([("kustomize.buildOptions".into(), "--load-restrictor LoadRestrictionsNone".into())].into());
        let mut rendered = self.render(job, None).await?;

        let mut values = Strings::new();
        for (key, text) in &entry.values {
            values.insert(key.clone(), self.expand(&format!("values.{key}"), text).await?);
        }
        values.extend(self.values_from(&entry.values_from).await?);
        if !values.is_empty() {
            let as_yaml = |(index, manifest): (usize, &Manifest)| {
                // Unfolded, so that no line break falls inside an action.
                let text = tiphys_yaml::to_pretty_string(&parse_json(&manifest.json).unwrap_or_default());
                (format!("object {index:05}"), text)
            };
            let objects = tree(rendered.manifests.iter().enumerate().map(as_yaml))?;
            let job = self.job(Task::Documents { skip_what_flux_ignores: false }, "", objects);
            rendered = self.render(job, Some(&json!(values))).await?;
        }
        let handling = handling(entry.tier, entry.skip_namespace_creation);
        self.add(&rendered.manifests, handling, |object| forced(object, entry.force));
        Ok(())
    }

    /// `adjust` may leave an object out.
    pub fn add(&mut self, manifests: &[Manifest], handling: Handling, adjust: impl Fn(Value) -> Option<Value>) {
        let item =
            |manifest: &Manifest| Some(Item::new(&adjust(parse_json(&manifest.json).ok()?)?, manifest, handling));
        self.bundle.items.extend(manifests.iter().filter_map(item));
    }

    async fn patch(&mut self, patches: &[Patch]) -> Result<(), String> {
        if patches.is_empty() || self.bundle.items.is_empty() {
            return Ok(());
        }
        let mut settings = KustomizeSource::default();
        for (index, Patch { patch, target }) in patches.iter().enumerate() {
            let patch = self.expand(&format!("patch {index}"), patch).await?;
            settings.patches.push(KustomizePatch { patch, target: target.clone(), ..KustomizePatch::default() });
        }
        let items = std::mem::take(&mut self.bundle.items);
        let mut objects = String::new();
        for (index, item) in items.iter().enumerate() {
            let mut object = item.object();
            object["metadata"]["annotations"][INDEX] = index.to_string().into();
            objects.push_str("---\n");
            tiphys_yaml::write_document(&object, &mut objects);
        }
        let files = tree([("kustomization.yaml", "resources: [objects.yaml]"), ("objects.yaml", &objects)])?;
        let mut job = self.job(Task::Kustomize, "", files);
        job.source.kustomize = Some(Box::new(settings));
        for manifest in &self.render(job, None).await?.manifests {
            let mut object = parse_json(&manifest.json).map_err(|error| error.to_string())?;
            let annotations = object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut);
            let index = annotations.and_then(|all| all.remove(INDEX)?.text().parse::<usize>().ok());
            // A patch may have replaced all annotations.
            let same = |item: &&Item| item.kind == object.kind_id() && item.name == object.name();
            let before = index.and_then(|index| items.get(index)).or_else(|| items.iter().find(same));
            let (origin, handling) = before.map_or((manifest, handling(None, false)), |it| (&it.manifest, it.handling));
            if let Some(metadata) = object["metadata"].as_object_mut() {
                metadata.retain(|field, value| field != "annotations" || *value != json!({}));
            }
            self.bundle.items.push(Item::new(&object, origin, handling));
        }
        Ok(())
    }
}

pub(crate) fn handling(tier: Option<i64>, skip_namespace_creation: bool) -> Handling {
    Handling { is_from_chart: false, creates_namespace: !skip_namespace_creation, tier: tier.unwrap_or(DEFAULT_TIER) }
}

fn forced(mut object: Value, force: bool) -> Option<Value> {
    if force {
        let options: Vec<_> = object.annotation(SYNC_OPTIONS).into_iter().chain(["Force=true"]).collect();
        object["metadata"]["annotations"][SYNC_OPTIONS] = options.join(",").into();
    }
    Some(object)
}

/// Of two entries that give one object, the lower tier wins. A tie between different contents is a conflict.
fn without_repeats(items: Vec<Item>, first_wins_ties: bool) -> Result<Vec<Item>, String> {
    let mut kept = BTreeMap::<_, Item>::new();
    for item in items {
        let key = item.key(true);
        match kept.get(&key).map(|first| (first, first.handling.tier.cmp(&item.handling.tier))) {
            Some((first, order)) if order.is_eq() && !first_wins_ties && first.manifest.json != item.manifest.json => {
                let places = format!("{} and {}", first.manifest.origin(), item.manifest.origin());
                return Err(format!("conflict: {key} comes from both {places}; give one entry a lower tier"));
            }
            Some((_, order)) if order.is_le() => {}
            _ => drop(kept.insert(key, item)),
        }
    }
    Ok(kept.into_values().collect())
}
