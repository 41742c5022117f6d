//! `chartfile.yaml`: where the charts that are not committed come from.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use tiphys_snapshot::{Remote, Snapshot, path};

use crate::decode::{decode, respell};
use crate::layout::below;
use crate::{Error, Result};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Chartfile {
    version: Option<u32>,
    repositories: Vec<Repository>,
    requires: Vec<Requirement>,
    directory: Option<String>,
    #[serde(skip)]
    path: String,
}

#[derive(Deserialize)]
struct Repository {
    name: String,
    url: String,
    #[serde(flatten)]
    rest: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Requirement {
    chart: String,
    /// YAML reads `2` as a number.
    version: Value,
    directory: Option<String>,
}

impl Chartfile {
    pub fn read(files: &Snapshot, folder: &str) -> Result<Option<Self>> {
        let path = path::join(folder, "chartfile.yaml");
        if files.kind(&path)?.is_none() {
            return Ok(None);
        }
        let mut written = tiphys_yaml::parse(&files.read_text(&path)?)
            .map_err(|error| Error::at(format!("{path}:{}:{}", error.line, error.column), error.cause))?;
        respell(&mut written, "version repositories requires directory");
        let chartfile: Self = if written.is_null() { Self::default() } else { decode(&path, written)? };
        if let Some(version @ 2..) = chartfile.version {
            return Err(Error::at(path, format!("version {version} is not supported; the newest is 1")));
        }
        Ok(Some(Self { path, ..chartfile }))
    }

    /// The chart that would be vendored at or above `wanted`: its folder, and where it comes from.
    pub fn chart_holding(&self, wanted: &str) -> Result<Option<(String, Remote)>> {
        let home = path::join(path::parent(&self.path), self.directory.as_deref().unwrap_or("charts"));
        for Requirement { chart, version, directory } in &self.requires {
            let refuse = |cause: &str| Error::at(&self.path, format!("the chart {chart} {cause}"));
            let (repository, name) = chart.split_once('/').ok_or_else(|| refuse("is not written repository/name"))?;
            let folder = path::join(&home, directory.as_deref().filter(|given| !given.is_empty()).unwrap_or(name));
            if below(&folder, wanted).is_none() {
                continue;
            }
            let Repository { url, rest, .. } = (self.repositories.iter().find(|known| known.name == repository))
                .ok_or_else(|| refuse("is from a repository that is not listed under repositories"))?;
            if let Some((field, _)) = rest.iter().find(|(_, value)| !value.is_null() && *value != "") {
                let cause =
                    format!("is from a repository with {field}, which is not supported; use a repository Secret");
                return Err(refuse(&cause));
            }
            let version = match version {
                Value::String(text) => text.clone(),
                Value::Number(whole) if whole.is_u64() => whole.to_string(),
                _ => return Err(refuse("needs a version in quotes")),
            };
            return Ok(Some((folder, Remote::Chart { repository: url.clone(), name: name.into(), version })));
        }
        Ok(None)
    }
}
