//! `.Release`, `.Capabilities`, and the type of `.Values`.

use tiphys_gotemplate::Param::Str;
use tiphys_gotemplate::{Field, Function, List, ListType, Map, MapType, StructType, Text, Value, fail};

use crate::Options;
use crate::functions::to_yaml;
use crate::options::KubeVersion;
use crate::values::{at_path, table_at};

/// The type of `.`, `.Values` and `.Template`. The maps inside them are plain.
pub(crate) static VALUES: MapType = MapType { name: "chartutil.Values", methods: VALUES_METHODS, ..*MapType::ANY };

const VALUES_METHODS: &[Function] = &[
    Function::new("AsMap", &[], |_, a| Ok(a[0].map()?.retyped(MapType::ANY).into())),
    Function::new("YAML", &[], |run, a| Ok(to_yaml(run, &a[0])?.into())),
    Function::new("Table", &[Str], |_, a| match table_at(a[0].map()?, &a[1].text()) {
        Some(table) => Ok(table.retyped(&VALUES).into()),
        None => fail!("{:?} is not a table", a[1].text()),
    }),
    Function::new("PathValue", &[Str], |_, a| match at_path(a[0].map()?, &a[1].text()) {
        None | Some(Value::Map(_)) => fail!("{:?} is not a value", a[1].text()),
        Some(value) => Ok(value),
    }),
];

const CAPABILITIES: &StructType = &StructType {
    methods: &[Function::new("Copy", &[], |_, a| Ok(a[0].clone()))],
    ..StructType::plain(
        "*chartutil.Capabilities",
        &[Field::untagged("KubeVersion"), Field::untagged("APIVersions"), Field::untagged("HelmVersion")],
    )
};

const KUBE_VERSION: &StructType = &StructType {
    name: "chartutil.KubeVersion",
    fields: &[Field::untagged("Version"), Field::untagged("Major"), Field::untagged("Minor")],
    methods: &[
        Function::new("GitVersion", &[], |_, a| Ok(a[0].part(0))),
        Function::new("String", &[], |_, a| Ok(a[0].part(0))),
    ],
    text: Text::OnlyInActions(|version| version.field("Version").map(|text| text.text().into()).unwrap_or_default()),
};

const API_VERSIONS: &ListType = &ListType {
    methods: &[Function::new("Has", &[Str], |_, a| {
        Ok(a[0].items()?.iter().any(|known| known.bytes() == a[1].bytes()).into())
    })],
    ..ListType::named("chartutil.VersionSet")
};

const HELM_VERSION: &StructType = &StructType::plain(
    "version.BuildInfo",
    &[
        Field::optional("Version", "version"),
        Field::optional("GitCommit", "git_commit"),
        Field::optional("GitTreeState", "git_tree_state"),
        Field::optional("GoVersion", "go_version"),
    ],
);

/// The release whose behaviour this crate follows. Charts test it, and some detect Helm 3.3 by its shape.
const HELM_BUILD: [&str; 4] = ["v3.19.0", "3d8990f0836691f0229297773f3524598f46bda6", "clean", "go1.24.7"];

/// `helm template` reports these whatever the cluster serves.
const BUILT_IN_APIS: [(&str, &str); 23] = [
    ("", "v1"),
    ("admissionregistration.k8s.io/", "v1 v1alpha1 v1beta1"),
    ("internal.apiserver.k8s.io/", "v1alpha1"),
    ("apps/", "v1 v1beta1 v1beta2"),
    ("authentication.k8s.io/", "v1 v1alpha1 v1beta1"),
    ("authorization.k8s.io/", "v1 v1beta1"),
    ("autoscaling/", "v1 v2 v2beta1 v2beta2"),
    ("batch/", "v1 v1beta1"),
    ("certificates.k8s.io/", "v1 v1beta1 v1alpha1"),
    ("coordination.k8s.io/", "v1alpha2 v1beta1 v1"),
    ("discovery.k8s.io/", "v1 v1beta1"),
    ("events.k8s.io/", "v1 v1beta1"),
    ("extensions/", "v1beta1"),
    ("flowcontrol.apiserver.k8s.io/", "v1 v1beta1 v1beta2 v1beta3"),
    ("networking.k8s.io/", "v1 v1beta1"),
    ("node.k8s.io/", "v1 v1alpha1 v1beta1"),
    ("policy/", "v1 v1beta1"),
    ("rbac.authorization.k8s.io/", "v1 v1beta1 v1alpha1"),
    ("resource.k8s.io/", "v1 v1beta2 v1beta1 v1alpha3"),
    ("scheduling.k8s.io/", "v1alpha1 v1beta1 v1"),
    ("storage.k8s.io/", "v1beta1 v1 v1alpha1"),
    ("storagemigration.k8s.io/", "v1alpha1"),
    ("apiextensions.k8s.io/", "v1beta1 v1"),
];

pub(crate) fn capabilities(version: &KubeVersion, served: Vec<String>) -> Value {
    let built_in =
        BUILT_IN_APIS.iter().flat_map(|(group, versions)| versions.split(' ').map(move |v| format!("{group}{v}")));
    CAPABILITIES.of(vec![
        KUBE_VERSION.of([version.text()].into_iter().chain(version.major_and_minor()).map(Value::from).collect()),
        List::new(API_VERSIONS, built_in.chain(served)).into(),
        HELM_VERSION.of(HELM_BUILD.map(Value::from).into()),
    ])
}

pub(crate) fn release(options: &Options) -> Value {
    let facts: [(_, Value); 6] = [
        ("Name", (&options.release_name).into()),
        ("Namespace", if options.namespace.is_empty() { "default" } else { &options.namespace }.into()),
        ("Service", "Helm".into()),
        ("Revision", Value::int(1)),
        ("IsInstall", true.into()),
        ("IsUpgrade", false.into()),
    ];
    Map::new(MapType::ANY, facts).into()
}
