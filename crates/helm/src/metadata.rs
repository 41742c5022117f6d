//! `Chart.yaml`, and the same facts as templates see them in `.Chart`.

use serde_json::Value as Json;
use tiphys_gotemplate::format::is_printable;
use tiphys_gotemplate::{Field, List, ListType, Map, MapType, StructType, Value};
use tiphys_versions::Version;

const CHART: &StructType = &StructType::plain(
    "struct { chart.Metadata; IsRoot bool }",
    &[
        Field::optional("Name", "name"),
        Field::optional("Home", "home"),
        Field::optional("Sources", "sources"),
        Field::optional("Version", "version"),
        Field::optional("Description", "description"),
        Field::optional("Keywords", "keywords"),
        Field::optional("Maintainers", "maintainers"),
        Field::optional("Icon", "icon"),
        Field::optional("APIVersion", "apiVersion"),
        Field::optional("Condition", "condition"),
        Field::optional("Tags", "tags"),
        Field::optional("AppVersion", "appVersion"),
        Field::optional("Deprecated", "deprecated"),
        Field::optional("Annotations", "annotations"),
        Field::optional("KubeVersion", "kubeVersion"),
        Field::optional("Dependencies", "dependencies"),
        Field::optional("Type", "type"),
        Field::untagged("IsRoot"),
    ],
);
const MAINTAINER: &StructType = &StructType::plain(
    "*chart.Maintainer",
    &[Field::optional("Name", "name"), Field::optional("Email", "email"), Field::optional("URL", "url")],
);
const DEPENDENCY: &StructType = &StructType::plain(
    "*chart.Dependency",
    &[
        Field::tagged("Name", "name"),
        Field::optional("Version", "version"),
        Field::tagged("Repository", "repository"),
        Field::optional("Condition", "condition"),
        Field::optional("Tags", "tags"),
        Field::optional("Enabled", "enabled"),
        Field::optional("ImportValues", "import-values"),
        Field::optional("Alias", "alias"),
    ],
);
const MAINTAINERS: [&ListType; 2] = [&ListType::named("[]*chart.Maintainer"), &ListType::nil("[]*chart.Maintainer")];
const DEPENDENCIES: [&ListType; 2] = [&ListType::named("[]*chart.Dependency"), &ListType::nil("[]*chart.Dependency")];

/// A cause, for the caller to put a file name on.
type Result<T> = std::result::Result<T, String>;

#[derive(Clone)]
pub(crate) struct Metadata {
    /// The alias, once sub-charts have been selected.
    pub name: String,
    pub version: String,
    pub kube_version: String,
    pub api_version: String,
    /// Helm treats a chart without the key differently from one with an empty list.
    pub dependencies: Option<Vec<Dependency>>,
    chart_type: String,
    /// The fields that only templates care about, by their name in the file.
    described: Vec<(&'static str, Value)>,
}

#[derive(Clone)]
pub(crate) struct Dependency {
    pub name: String,
    pub version: String,
    pub repository: String,
    pub condition: String,
    pub tags: Vec<String>,
    pub imports: Vec<Import>,
    pub alias: String,
}

/// Paths of tables; the parent's may be `.`.
#[derive(Clone)]
pub(crate) struct Import {
    pub child: String,
    pub parent: String,
}

/// A mapping, read as Go reads one into a struct: any letter case for keys, and any scalar for a string.
struct Fields<'a>(&'a Json);

impl<'a> Fields<'a> {
    fn of(json: &'a Json, what: &str) -> Result<Self> {
        if json.is_object() { Ok(Self(json)) } else { Err(format!("{what} must be a mapping")) }
    }

    fn get(&self, key: &str) -> &'a Json {
        let mut entries = self.0.as_object().into_iter().flatten();
        entries.rfind(|(name, _)| name.eq_ignore_ascii_case(key)).map_or(&Json::Null, |(_, value)| value)
    }

    fn text(&self, key: &str) -> Result<String> {
        scalar_text(self.get(key), key).map(|text| on_one_line(&text))
    }

    fn list<T>(&self, key: &str, read: impl Fn(&'a Json) -> Result<T>) -> Result<Option<Vec<T>>> {
        match self.get(key) {
            Json::Null => Ok(None),
            Json::Array(items) => items.iter().map(read).collect::<Result<_>>().map(Some),
            _ => Err(format!("{key} must be a list")),
        }
    }

    fn texts(&self, key: &str) -> Result<Vec<String>> {
        Ok(self.list(key, |item| scalar_text(item, key).map(|text| on_one_line(&text)))?.unwrap_or_default())
    }
}

fn scalar_text(json: &Json, key: &str) -> Result<String> {
    match json {
        Json::Null => Ok(String::new()),
        Json::String(text) => Ok(text.clone()),
        Json::Number(number) if number.is_f64() => {
            Ok(tiphys_yaml::float_text(number.as_f64().unwrap_or_default() as f32))
        }
        Json::Number(_) | Json::Bool(_) => Ok(json.to_string()),
        _ => Err(format!("{key} must be text, not a list or mapping")),
    }
}

fn on_one_line(text: &str) -> String {
    text.chars().map(|c| if c.is_whitespace() { ' ' } else { c }).filter(|c| is_printable(*c)).collect()
}

/// Of the second type if there are no items, as Go leaves the slice nil.
fn list_or_nil<T: Into<Value>>(types: [&'static ListType; 2], items: Vec<T>) -> Value {
    List::new(types[usize::from(items.is_empty())], items).into()
}

fn strings(items: Vec<String>) -> Value {
    list_or_nil([ListType::STRINGS, ListType::NIL_STRINGS], items)
}

impl Metadata {
    pub fn read(json: &Json) -> Result<Self> {
        let fields = Fields::of(json, "the file")?;
        let mut described = vec![
            ("sources", strings(fields.texts("sources")?)),
            ("keywords", strings(fields.texts("keywords")?)),
            ("maintainers", list_or_nil(MAINTAINERS, fields.list("maintainers", maintainer)?.unwrap_or_default())),
            ("deprecated", (fields.get("deprecated") == true).into()),
            ("annotations", annotations(fields.get("annotations"))?),
        ];
        for key in ["home", "description", "icon", "condition", "tags", "appVersion"] {
            described.push((key, fields.text(key)?.into()));
        }
        let metadata = Self {
            name: fields.text("name")?,
            version: fields.text("version")?,
            kube_version: fields.text("kubeVersion")?,
            api_version: Some(fields.text("apiVersion")?).filter(|given| !given.is_empty()).unwrap_or("v1".into()),
            dependencies: Dependency::read_all(json)?,
            chart_type: fields.text("type")?,
            described,
        };
        metadata.check().map(|()| metadata)
    }

    fn check(&self) -> Result<()> {
        if self.name.is_empty() || self.name.contains('/') {
            return Err("name is required, and cannot contain a slash".into());
        }
        if self.version.is_empty() {
            return Err("version is required".into());
        }
        Version::parse(&self.version).map_err(|error| format!("version: {error}"))?;
        match self.chart_type.as_str() {
            "" | "application" | "library" => Ok(()),
            other => Err(format!("type is {other:?}; it must be application or library")),
        }
    }

    pub fn is_library(&self) -> bool {
        self.chart_type == "library"
    }

    /// `.Chart`
    pub fn to_value(&self, is_root: bool) -> Value {
        let value = |field: &Field| match field.json_name {
            "name" => (&self.name).into(),
            "version" => (&self.version).into(),
            "kubeVersion" => (&self.kube_version).into(),
            "apiVersion" => (&self.api_version).into(),
            "type" => (&self.chart_type).into(),
            "dependencies" => {
                list_or_nil(DEPENDENCIES, self.dependencies.iter().flatten().map(Dependency::to_value).collect())
            }
            "IsRoot" => is_root.into(),
            key => {
                self.described.iter().find(|(name, _)| *name == key).map(|(_, value)| value.clone()).unwrap_or_default()
            }
        };
        CHART.of(CHART.fields.iter().map(value).collect())
    }
}

fn maintainer(json: &Json) -> Result<Value> {
    let fields = Fields::of(json, "each maintainer")?;
    Ok(MAINTAINER.of(MAINTAINER
        .fields
        .iter()
        .map(|field| fields.text(field.json_name).map(Value::from))
        .collect::<Result<_>>()?))
}

fn annotations(json: &Json) -> Result<Value> {
    match json {
        Json::Null => Ok(Map::empty(MapType::NIL_STRINGS).into()),
        Json::Object(entries) => {
            let pairs = entries.iter().map(|(key, value)| Ok((key, scalar_text(value, &format!("annotation {key}"))?)));
            Ok(Map::new(MapType::STRINGS, pairs.collect::<Result<Vec<_>>>()?).into())
        }
        _ => Err("annotations must be a mapping".into()),
    }
}

impl Dependency {
    /// The `dependencies` of a `Chart.yaml`, a `requirements.yaml` or a lock file.
    pub fn read_listed(file: &Json) -> Result<Option<Vec<Self>>> {
        Fields(file).list("dependencies", Self::read)
    }

    /// The same, where each must have a name of its own.
    pub fn read_all(file: &Json) -> Result<Option<Vec<Self>>> {
        let (dependencies, mut names) = (Self::read_listed(file)?, std::collections::BTreeSet::new());
        match dependencies.iter().flatten().map(Self::local_name).find(|name| !names.insert(*name)) {
            Some(name) => Err(format!("more than one dependency has the name or alias {name:?}")),
            None => Ok(dependencies),
        }
    }

    fn read(json: &Json) -> Result<Self> {
        let fields = Fields::of(json, "each dependency")?;
        let import = |item: &Json| match item {
            Json::String(name) => Ok(Import { child: format!("exports.{name}"), parent: ".".into() }),
            _ => Ok(Import { child: Fields(item).text("child")?, parent: Fields(item).text("parent")? }),
        };
        let alias = fields.text("alias")?;
        if !alias.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
            return Err(format!("the alias {alias:?} may have only letters, digits, '-' and '_'"));
        }
        Ok(Self {
            name: fields.text("name")?,
            version: fields.text("version")?,
            repository: fields.text("repository")?,
            condition: fields.text("condition")?,
            tags: fields.texts("tags")?,
            imports: fields.list("import-values", import)?.unwrap_or_default(),
            alias,
        })
    }

    /// The name that its values and templates go by.
    pub fn local_name(&self) -> &str {
        if self.alias.is_empty() { &self.name } else { &self.alias }
    }

    /// Templates see only the dependencies that are enabled.
    fn to_value(&self) -> Value {
        let import =
            |import: &Import| Map::new(MapType::STRINGS, [("child", &import.child), ("parent", &import.parent)]);
        DEPENDENCY.of(vec![
            self.local_name().into(),
            (&self.version).into(),
            (&self.repository).into(),
            (&self.condition).into(),
            strings(self.tags.clone()),
            true.into(),
            list_or_nil([ListType::ANY, ListType::NIL], self.imports.iter().map(import).collect()),
            (&self.alias).into(),
        ])
    }
}
