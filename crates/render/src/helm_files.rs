//! Where a `helm` block's value files and file parameters are: beside the chart, in another source, or at a URL.

use std::fmt;

use bytes::Bytes;
use globset::GlobBuilder;
use tiphys_model::HelmSource;
use tiphys_snapshot::{EntryKind, Kind, Snapshot, path};

use crate::Error;
use crate::context::Context;

const DEFAULT_SCHEMES: &str = "https,http";

pub(crate) enum Location {
    /// `reference` is the `ref` name of another source.
    File {
        reference: Option<String>,
        files: Snapshot,
        path: String,
    },
    Url(String),
}

impl Location {
    pub fn of(given: &str, context: &Context) -> Result<Self, Error> {
        let (first, rest) = given.split_once('/').unwrap_or((given, ""));
        if let Some(name) = first.strip_prefix('$') {
            if let Some(files) = context.reference(name) {
                let path = path::clean(context.substitute(rest).trim_start_matches('/'));
                return Ok(Self::File { reference: Some(name.into()), files, path });
            }
            // Argo CD would drop the name and read the rest from this repository, or skip it as missing.
            if !rest.is_empty() && context.substitute(first).is_empty() && !first.contains("ARGOCD_") {
                return Err(Error::at(given, 0, format!("no source of this Application has `ref: {name}`")));
            }
        }
        let given = context.substitute(given);
        let Some((scheme, _)) = given.split_once("://") else {
            return Ok(Self::File { reference: None, files: context.files.clone(), path: context.resolve(&given) });
        };
        let allowed = context.setting("helm.valuesFileSchemes").unwrap_or(DEFAULT_SCHEMES);
        if !allowed.split(',').any(|name| name.trim().eq_ignore_ascii_case(scheme)) {
            return Err(Error::new(format!("value files over {scheme} are not allowed by helm.valuesFileSchemes")));
        }
        if !DEFAULT_SCHEMES.split(',').any(|name| name.eq_ignore_ascii_case(scheme)) {
            return Err(Error::new(format!("value files over {scheme} need a Helm plugin, which is not supported")));
        }
        Ok(Self::Url(given))
    }

    pub fn read(&self, context: &Context) -> Result<Bytes, Error> {
        match self {
            Self::File { reference: None, files, path } => Ok(files.read(path)?),
            Self::File { reference: Some(name), files, path } => {
                files.read(path).map_err(|error| Error::new(format!("in ${name}, {error}")))
            }
            Self::Url(url) => Ok(tiphys_helm::download(url, context)?),
        }
    }

    fn is_pattern(&self, context: &Context) -> bool {
        !context.is_local() && matches!(self, Self::File { path, .. } if is_pattern(path))
    }

    fn key(&self) -> (Option<&str>, &str) {
        match self {
            Self::File { reference, path, .. } => (reference.as_deref(), path),
            Self::Url(url) => (None, url),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { reference: Some(name), path, .. } => write!(f, "${name}/{path}"),
            Self::File { path, .. } => f.write_str(path),
            // The rest may hold a password or a token.
            Self::Url(url) => {
                write!(f, "the downloaded {}", path::name(url.split(['?', '#']).next().unwrap_or_default()))
            }
        }
    }
}

/// Each file once. One that is named outright keeps that place, even if an earlier pattern matches it.
pub(crate) fn value_files(settings: &HelmSource, context: &Context) -> Result<Vec<Location>, Error> {
    let listed = || settings.value_files.iter().map(|given| Location::of(given, context));
    let named: Vec<Location> = listed().collect::<Result<_, _>>()?;
    let mut found: Vec<Location> = Vec::new();
    for location in listed() {
        let location = location?;
        let candidates = match &location {
            Location::File { reference, files, path } if location.is_pattern(context) => {
                let paths = matching(files, "", &path.split('/').collect::<Vec<_>>())?;
                if paths.is_empty() && !settings.ignore_missing_value_files {
                    return Err(Error::at(&location.to_string(), 0, "no value file matches this pattern"));
                }
                let matches = paths.into_iter().map(|path| Location::File {
                    reference: reference.clone(),
                    files: files.clone(),
                    path,
                });
                matches.filter(|matched| named.iter().all(|other| other.key() != matched.key())).collect()
            }
            Location::File { files, path, .. }
                if settings.ignore_missing_value_files && files.kind(path)?.is_none() =>
            {
                continue;
            }
            _ => vec![location],
        };
        for candidate in candidates {
            // On the command line, as for Helm, a file that is given again is applied again.
            if context.is_local() || found.iter().all(|earlier| earlier.key() != candidate.key()) {
                found.push(candidate);
            }
        }
    }
    Ok(found)
}

fn is_pattern(path: &str) -> bool {
    path.contains(['*', '?', '['])
}

/// The files below `at` that match `segments`, by name, with a folder's own files before those deeper in `**`.
fn matching(files: &Snapshot, at: &str, segments: &[&str]) -> Result<Vec<String>, Error> {
    let (segment, rest) = match (segments.split_first(), files.kind(at)?) {
        (None, Some(Kind::File)) => return Ok(vec![at.into()]),
        (Some((&"**", [])), Some(Kind::Folder)) => return matching(files, at, &["**", "*"]),
        (Some((segment, rest)), Some(Kind::Folder)) => (*segment, rest),
        _ => return Ok(Vec::new()),
    };
    if !is_pattern(segment) && !segment.contains('{') {
        return matching(files, &path::join(at, segment), rest);
    }
    let (is_deep, glob) = (segment == "**", GlobBuilder::new(segment).build().map_err(Error::new)?.compile_matcher());
    let mut found = if is_deep { matching(files, at, rest)? } else { Vec::new() };
    for child in files.list(at)? {
        if if is_deep { child.kind == EntryKind::Folder } else { glob.is_match(&child.name) } {
            found.extend(matching(files, &path::join(at, &child.name), if is_deep { segments } else { rest })?);
        }
    }
    Ok(found)
}
