//! `generators`, `transformers` and `validators`: the built-in ones, set up by objects of `apiVersion: builtin`.

use serde::de::DeserializeOwned;
use serde_json::json;
use tiphys_snapshot::path;

use crate::error::{Context, Result, refuse};
use crate::field_path::FieldPath;
use crate::field_spec::{FieldSpec, steps};
use crate::generate::{Product, generate};
use crate::id::or;
use crate::layer::{Layer, Work};
use crate::object::Object;
use crate::objects::Objects;
use crate::patch;
use crate::provenance::Origin;
use crate::select::Selector;
use crate::settings::{
    Field, Generator, GeneratorOptions, HelmGlobals, Image, Pairs, Patch, Replacement, Replicas, Target, settings,
};
use crate::steps::absorb_all;
use crate::transform::fields::{Side, add_affix, add_pairs, set_replicas};
use crate::transform::namespace::{Move, Subjects};
use crate::transform::{hash, images, replacements};
use crate::yaml::{Blank, Dialect, Located, Node, Tag, decode, parse_first};

settings! {
    /// The settings of all the transformers. Each uses a few.
    struct Transformer {
        field_specs: Option<Vec<Field>>,
        labels: Pairs,
        annotations: Pairs,
        prefix: String,
        suffix: String,
        image_tag: Image,
        replica: Replicas,
        unset_only: bool,
        set_role_binding_subjects: String,
        paths: Vec<Located<String>>,
        patches: Located<String>,
        json_op: String,
        replacements: Vec<Located<Replacement>>,
    }

    struct ValueAdd {
        value: String,
        targets: Vec<ValueTarget>,
        target_file_path: String,
    }

    struct ValueTarget {
        selector: Target,
        field_path: String,
        file_path_position: i64,
    }

    struct IamPolicy {
        cloud: String,
        kubernetes_service: Account,
        service_account: Account,
    }

    struct Account {
        name: String,
        namespace: String,
        project_id: String,
    }
}

fn settings_of<T: DeserializeOwned>(plugin: &Object) -> Result<T> {
    decode(&plugin.node, Dialect::Plugin)
}

impl Layer<'_> {
    /// Runs each plugin of a list. Inline entries come before files and folders.
    fn each_plugin(&self, entries: &[Located<String>], mut run: impl FnMut(&Object) -> Result<()>) -> Result<()> {
        let mut plugins = Work::default();
        let (inline, paths): (Vec<_>, Vec<_>) =
            entries.iter().cloned().partition(|entry| patch::is_inline(&entry.value));
        self.each(&inline, |text, place| {
            let mut objects =
                Object::read_all(text, &self.schema(), |_| place.clone()).within(|| "the inline plugin".into())?;
            self.note_origin(&mut objects, self.file_name)?;
            self.add_objects(&mut plugins, objects)
        })?;
        self.each(&paths, |entry, _| self.add_resource(&mut plugins, entry))?;
        plugins.objects.iter().try_for_each(|(_, plugin)| {
            if plugin.node.text_at("apiVersion") != "builtin" {
                let cause = format!(
                    "{} is an exec or container plugin, which Tiphys does not run; run kustomize in a config management plugin instead",
                    plugin.id.gvk.kind
                );
                return Err(cause).at(&plugin.place);
            }
            // The lines of an inline plugin count within its text.
            let is_inline = plugin.place.file == self.file.file;
            if is_inline { run(plugin).within(|| plugin.id.to_string()) } else { run(plugin) }.at(&plugin.place)
        })
    }

    pub fn run_generator_plugins(&self, objects: &mut Objects) -> Result<()> {
        self.each_plugin(&self.settings.generators, |plugin| {
            absorb_all(objects, self.generated_by(plugin)?, Origin::of_configuration(plugin))
        })
    }

    pub fn run_transformer_plugins(&self, objects: &mut Objects) -> Result<()> {
        self.each_plugin(&self.settings.transformers, |plugin| {
            self.transform_by(objects, plugin)?;
            self.note(objects, Origin::of_configuration(plugin))
        })
    }

    /// A validator is a transformer that may change nothing but the label `validated-by`.
    pub fn run_validators(&self, objects: &mut Objects) -> Result<()> {
        let contents = |objects: &Objects| -> Result<Vec<_>> {
            let content = |mut object: Object| {
                let mut labels = object.pairs("labels");
                labels.remove("validated-by");
                object.set_pairs("labels", labels)?;
                object.node.to_value()
            };
            objects.iter().map(|(_, object)| content(object.clone())).collect()
        };
        self.each_plugin(&self.settings.validators, |plugin| {
            let before = contents(objects)?;
            self.transform_by(objects, plugin)?;
            if contents(objects)? == before { Ok(()) } else { refuse!("a validator must not change the objects") }
        })
    }

    fn generated_by(&self, plugin: &Object) -> Result<Vec<Object>> {
        let product = match plugin.id.gvk.kind.as_str() {
            "ConfigMapGenerator" => Product::ConfigMap,
            "SecretGenerator" => Product::Secret,
            "IAMPolicyGenerator" => {
                let node = service_account(&settings_of(plugin)?)?;
                return Ok(vec![Object::new(node, plugin.place.clone(), &self.schema())]);
            }
            "HelmChartInflationGenerator" => {
                let globals: HelmGlobals = settings_of(plugin)?;
                return self.inflate(&settings_of(plugin)?, &globals.chart_home, "");
            }
            kind => refuse!("{kind} is not a built-in generator"),
        };
        let mut generator: Generator = settings_of(plugin)?;
        generator.name = or(&generator.name, &plugin.id.name).into();
        generator.namespace = or(&generator.namespace, plugin.namespace()).into();
        Ok(vec![generate(product, &generator, &GeneratorOptions::default(), self.folder, plugin.place.clone())?])
    }

    fn transform_by(&self, objects: &mut Objects, plugin: &Object) -> Result<()> {
        let given: Transformer = settings_of(plugin)?;
        let specs = FieldSpec::all(given.field_specs.as_deref().unwrap_or_default());
        let place = &plugin.place;
        match plugin.id.gvk.kind.as_str() {
            "LabelTransformer" => add_pairs(objects, &given.labels, &specs),
            "AnnotationsTransformer" => add_pairs(objects, &given.annotations, &specs),
            kind @ ("PrefixTransformer" | "SuffixTransformer" | "PrefixSuffixTransformer") => {
                given.field_specs.as_ref().ok_or("this transformer needs fieldSpecs")?;
                let sides = [("Prefix", Side::Prefix, &given.prefix), ("Suffix", Side::Suffix, &given.suffix)];
                let mut sides = sides.into_iter().filter(|(word, ..)| kind.contains(word));
                sides.try_for_each(|(_, side, affix)| add_affix(objects, side, affix, &specs))
            }
            "NamespaceTransformer" => {
                let subjects = match given.set_role_binding_subjects.as_str() {
                    "" | "defaultOnly" => Subjects::NamedDefault,
                    "allServiceAccounts" => Subjects::ServiceAccounts,
                    "none" => Subjects::None,
                    _ => refuse!("setRoleBindingSubjects must be defaultOnly, allServiceAccounts or none"),
                };
                Move { subjects, unset_only: given.unset_only, ..Move::new(plugin.namespace(), &specs) }
                    .apply_to_all(objects)
            }
            "ImageTagTransformer" => images::set_images(objects, &[&given.image_tag], &specs),
            "ReplicaCountTransformer" => set_replicas(objects, &given.replica, &specs),
            "HashTransformer" => hash::add_hashes(objects),
            "PatchTransformer" => self.patch(objects, &settings_of(plugin)?, place),
            "PatchJson6902Transformer" => {
                patch::apply_json6902(objects, &Patch { patch: given.json_op, ..settings_of(plugin)? }, self.folder)
            }
            "PatchStrategicMergeTransformer" => {
                let entries = given.paths.iter().chain([&given.patches]);
                patch::apply_merges(objects, entries.map(|entry| (&*entry.value, place.clone())), self.folder)
            }
            "ReplacementTransformer" => replacements::replace(objects, &given.replacements, self.folder, place),
            "ValueAddTransformer" => self.add_value(objects, settings_of(plugin)?),
            kind => refuse!("{kind} is not a built-in transformer"),
        }
    }

    /// Writes a value, by default the folder's name, into fields or into the file paths that they hold.
    fn add_value(&self, objects: &mut Objects, mut given: ValueAdd) -> Result<()> {
        let value = or(given.value.trim(), path::name(&self.folder.root));
        if !given.target_file_path.is_empty() {
            let (text, file) = self.folder.read_text(&given.target_file_path)?;
            let more: ValueAdd = parse_first(&text).and_then(|node| decode(&node, Dialect::Loose)).at(&file)?;
            given.targets.extend(more.targets);
        }
        if given.targets.is_empty() {
            refuse!("this transformer needs targets");
        }
        for ValueTarget { selector, field_path, file_path_position } in &given.targets {
            let Some(position) = usize::try_from(*file_path_position).ok().filter(|_| !field_path.is_empty()) else {
                refuse!("a target needs a fieldPath, and a filePathPosition of 0 or more");
            };
            let path = FieldPath::of(steps(field_path, b'/'))?;
            let mut write = |field: &mut Node, _| field.assign(inserted(field.spelling(), position, value), Tag::Open);
            for slot in Selector::new(selector)?.select(objects) {
                objects.edit(slot, |object| match field_path.as_str() {
                    "metadata/namespace" => Move::new(value, &[]).apply(object),
                    _ => path.write(&mut object.node, Some(Blank::Scalar), &mut write).map(drop),
                })?;
            }
        }
        Ok(())
    }
}

/// `part` as the segment at `position`, from 1, of a file path. Position 0 stands for the whole path.
fn inserted(file_path: &str, position: usize, part: &str) -> String {
    if position == 0 {
        return part.into();
    }
    let mut segments: Vec<&str> = file_path.split('/').filter(|segment| !segment.is_empty()).collect();
    segments.insert((position - 1).min(segments.len()), part);
    path::clean(&[if file_path.starts_with('/') { "/" } else { "" }, &segments.join("/")].concat())
}

fn service_account(policy: &IamPolicy) -> Result<Node> {
    let IamPolicy { cloud, kubernetes_service: own, service_account: google } = policy;
    if cloud != "gke" {
        refuse!("cloud must be gke");
    }
    let address = format!("{}@{}.iam.gserviceaccount.com", google.name, google.project_id);
    let mut metadata = json!({ "name": own.name, "annotations": { "iam.gke.io/gcp-service-account": address } });
    if !own.namespace.is_empty() {
        metadata["namespace"] = own.namespace.as_str().into();
    }
    Ok(Node::from(&json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata })))
}
