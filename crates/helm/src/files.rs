//! `.Files`: a map from paths to bytes, whose methods read only the files that they need.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use rustc_hash::FxHashMap;
use tiphys_gotemplate::{Deferred, Error, Function, Map, MapType, Param, Result, Run, Str, Value, fail};
use tiphys_model::Pattern;
use tiphys_snapshot::path;

use crate::chart::Chart;
use crate::folder::Folder;
use crate::functions::yaml_fragment;

static FILES: MapType = MapType { name: "engine.files", is_nil: false, zero: no_bytes, methods: METHODS };

const METHODS: &[Function] = &[
    Function::new("Get", &[Param::Str], |_, a| Ok(content(a)?.unwrap_or_default().into())),
    Function::new("GetBytes", &[Param::Str], |_, a| Ok(Value::Bytes(content(a)?.unwrap_or_default()))),
    Function::new("Lines", &[Param::Str], |_, a| match content(a)? {
        Some(text) if text.is_empty() => fail!("{} is empty", a[1].text()),
        Some(text) => Ok(Value::strings(text.strip_suffix(b"\n").unwrap_or(&text).split(|byte| *byte == b'\n'))),
        None => Ok(Value::strings::<&str>([])),
    }),
    Function::new("Glob", &[Param::Str], |_, a| remembered_glob(a[0].map()?, &a[1].text())),
    Function::new("AsConfig", &[], |run, a| by_file_name(run, &a[0], |content| content.into())),
    Function::new("AsSecrets", &[], |run, a| {
        by_file_name(run, &a[0], |content| BASE64_STANDARD.encode(content).into())
    }),
];

fn no_bytes() -> Value {
    Value::Bytes(Str::default())
}

/// The files of a chart that are not its templates, sub-charts or own description.
pub(crate) struct ChartFiles {
    folder: Folder,
    /// In the first chart format, the list of dependencies is an ordinary file too.
    shows_requirements: bool,
    /// Results by pattern, as templates glob inside loops and helpers.
    globbed: RefCell<FxHashMap<String, Value>>,
    /// Why the files could not all be read, for the engine to report: a template that ranges over them cannot be told.
    pub failure: RefCell<Option<crate::Error>>,
}

impl ChartFiles {
    pub fn of(chart: &Chart) -> Rc<Self> {
        let shows_requirements = chart.metadata.api_version == "v1";
        Rc::new(Self {
            folder: chart.folder.clone(),
            shows_requirements,
            globbed: RefCell::default(),
            failure: RefCell::default(),
        })
    }

    pub fn to_value(self: &Rc<Self>) -> Value {
        Map::deferred(&FILES, self.clone()).into()
    }

    fn behind(map: &Map) -> Option<&Self> {
        (map.source()? as &dyn Any).downcast_ref()
    }

    fn shows(&self, name: &str) -> bool {
        match name {
            "Chart.yaml" | "Chart.lock" | "values.yaml" | "values.schema.json" => false,
            "requirements.yaml" | "requirements.lock" => self.shows_requirements,
            _ => !name.starts_with("templates/") && !name.starts_with("charts/"),
        }
    }

    fn read(&self, name: &str) -> crate::Result<Option<Str>> {
        let file = if self.shows(name) { self.folder.file(name)? } else { None };
        file.map(|file| Ok(self.folder.load(&file)?[..].into())).transpose()
    }

    /// The files that are `wanted`, all of whose names start with `prefix`.
    fn read_all(&self, prefix: &str, wanted: impl Fn(&str) -> bool) -> crate::Result<Vec<(Str, Value)>> {
        let enters = |folder: &str| {
            let inside = format!("{folder}/");
            folder.is_empty() || self.shows(&inside) && (inside.starts_with(prefix) || prefix.starts_with(&inside))
        };
        let names = self.folder.walk("", enters)?.into_iter().filter(|name| self.shows(name) && wanted(name));
        names.map(|name| Ok((name.as_str().into(), Value::Bytes(self.read(&name)?.unwrap_or_default())))).collect()
    }
}

impl Deferred for ChartFiles {
    fn entries(&self) -> Vec<(Str, Value)> {
        self.read_all("", |_| true).unwrap_or_else(|failure| {
            self.failure.replace(Some(failure));
            Vec::new()
        })
    }
}

/// The file that a method's argument names.
fn content(arguments: &[Value]) -> Result<Option<Str>> {
    let (files, name) = (arguments[0].map()?, &arguments[1]);
    match ChartFiles::behind(files) {
        Some(files) => files.read(&name.text()).map_err(Error::new),
        None => Ok(files.get(name.bytes()).map(|content| content.bytes().into())),
    }
}

fn remembered_glob(files: &Map, pattern: &str) -> Result<Value> {
    let Some(ChartFiles { globbed, .. }) = ChartFiles::behind(files) else { return glob(files, pattern) };
    if let Some(found) = globbed.borrow().get(pattern) {
        return Ok(found.clone());
    }
    glob(files, pattern).inspect(|found| drop(globbed.borrow_mut().insert(pattern.into(), found.clone())))
}

fn glob(files: &Map, pattern: &str) -> Result<Value> {
    // Helm and Argo CD share a glob dialect, but here even a lone `*` stops at a slash.
    let matcher = Pattern::for_urls(if pattern == "*" { "?*" } else { pattern }).ok();
    // Helm takes a malformed pattern to match everything.
    let matches = |name: &str| matcher.as_ref().is_none_or(|matcher| matcher.matches(name));
    let prefix = pattern.split(['*', '?', '[', '{', '\\']).next().filter(|_| matcher.is_some()).unwrap_or_default();
    let found = match ChartFiles::behind(files) {
        Some(files) => files.read_all(prefix, matches).map_err(Error::new)?,
        None => files.pairs().into_iter().filter(|(name, _)| matches(&name.text())).collect(),
    };
    Ok(Map::new(&FILES, found).into())
}

fn by_file_name(run: &Run, files: &Value, encode: fn(&[u8]) -> Value) -> Result<Value> {
    let pairs = files
        .map()?
        .pairs()
        .into_iter()
        .map(|(name, content)| (Str::from(path::name(&name.text())), encode(content.bytes())));
    yaml_fragment(run, &Map::new(MapType::ANY, pairs).into())
}
