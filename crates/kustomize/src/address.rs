//! The addresses of remote bases: `https://host/org/repo//folder?ref=v1`, `git@host:org/repo.git/folder` and others.

use tiphys_snapshot::path;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct GitAddress {
    pub url: String,
    /// Empty for the default branch.
    pub revision: String,
    /// The folder within the repository.
    pub path: String,
}

fn without_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.split_at_checked(prefix.len()).filter(|(start, _)| start.eq_ignore_ascii_case(prefix)).map(|(_, rest)| rest)
}

pub(crate) fn is_http(entry: &str) -> bool {
    without_prefix(entry, "https://").or_else(|| without_prefix(entry, "http://")).is_some()
}

/// What an HTTP address looks like. Kustomize tries each as a file and then as a repository.
#[derive(PartialEq, Eq)]
pub(crate) enum Look {
    File,
    Repository,
    Either,
}

pub(crate) fn look_of(entry: &str) -> Look {
    let (address, query) = entry.split_once('?').unwrap_or((entry, ""));
    let has = |marks: &[&str]| marks.iter().any(|mark| address.contains(mark));
    let is_marked = address.matches("//").count() > 1 || address.ends_with(".git") || has(&[".git/", "/_git/"]);
    let has_ref = query.split('&').any(|pair| pair.starts_with("ref="));
    if [".yaml", ".yml", ".json"].iter().any(|extension| address.ends_with(extension)) {
        Look::File
    } else if is_marked || (has_ref || has(&["//github.com/"])) && !has(&["/api/", "/raw/", "/releases/"]) {
        Look::Repository
    } else {
        Look::Either
    }
}

impl GitAddress {
    /// `None` for what can only be a path.
    pub fn parse(entry: &str) -> Option<Self> {
        let (address, query) = entry.split_once('?').unwrap_or((entry, ""));
        let (host, rest) = split_host(without_prefix(address, "git::").unwrap_or(address))?;
        let (repository, folder) = split_repository(rest, host == "file://")?;
        let folder = folder.trim_start_matches('/');
        if repository.is_empty() || path::clean(folder).split('/').next() == Some("..") {
            return None;
        }
        let parameter = |name: &str| {
            let mut pairs = url::form_urlencoded::parse(query.as_bytes());
            pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned()).filter(|value| !value.is_empty())
        };
        let revision = parameter("ref").or_else(|| parameter("version")).unwrap_or_default();
        Some(Self { url: host + repository, revision, path: folder.into() })
    }
}

/// The part up to and including the separator after the host, and the rest.
fn split_host(address: &str) -> Option<(String, &str)> {
    let schemes = ["ssh://", "https://", "http://", "file://"];
    let (scheme, rest) =
        schemes.iter().find_map(|scheme| Some((*scheme, without_prefix(address, scheme)?))).unwrap_or(("", address));
    if scheme == "file://" {
        return Some((scheme.into(), rest));
    }
    let is_user = |user: &str| {
        user.starts_with(|c: char| c.is_ascii_alphabetic())
            && user.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let (user, rest) = rest.split_at(rest.find('@').filter(|at| is_user(&rest[..*at])).map_or(0, |at| at + 1));
    let is_github = without_prefix(rest, "github.com").is_some_and(|rest| rest.starts_with(['/', ':']));
    let separators = match scheme {
        "" if user.is_empty() && !is_github => return None,
        "" => &['/', ':'][..],
        _ => &['/'],
    };
    let (host, rest) = rest.split_at(rest.find(separators)? + 1);
    Some(match is_github {
        true if scheme == "ssh://" || !user.is_empty() => (format!("{user}github.com:"), rest),
        true => ("https://github.com/".into(), rest),
        false => ([scheme, user, host].concat(), rest),
    })
}

/// Without a mark, a repository is the first two segments; on disk, all of them.
fn split_repository(rest: &str, is_local: bool) -> Option<(&str, &str)> {
    let segment_end = |from: usize| rest[from..].find('/').map_or(rest.len(), |at| from + at);
    let end = (rest.find("_git/").map(|at| segment_end(at + "_git/".len())))
        .or_else(|| rest.find("//"))
        .or_else(|| rest.find(".git").map(|at| at + ".git".len()))
        .or_else(|| if is_local { Some(rest.len()) } else { rest.find('/').map(|at| segment_end(at + 1)) })?;
    Some(rest.split_at(end))
}
