//! The URLs of repositories, in every spelling.

use std::fmt;

use percent_encoding::percent_decode_str;
use secrecy::SecretString;
use tiphys_model::redact_url;
use tiphys_snapshot::path;
use url::Url;

use crate::error::{Cause, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scheme {
    Http,
    Https,
    Ssh,
    Oci,
    Local,
}

/// Displays without user, password and query, any of which may be a token.
#[derive(Clone)]
pub(crate) struct Address {
    pub scheme: Scheme,
    pub user: String,
    pub password: SecretString,
    /// In lower case; an IPv6 address is in brackets.
    pub host: String,
    /// Unless it is the scheme's default.
    pub port: Option<u16>,
    /// Percent-encoded over HTTP. Over SSH it may be relative to the user's home.
    pub path: String,
    pub query: Option<String>,
}

/// One key for all spellings of a repository: scheme, user, default port, letter case and `.git` make no difference.
/// It tells repositories apart, and is no basis for deciding who may read one.
pub fn normalize_url(url: &str) -> String {
    match Address::parse(url) {
        Ok(address) if address.scheme == Scheme::Local => path::clean(&address.path),
        Ok(address) => format!("{}/{}", address.authority(), address.name()),
        Err(_) => redact_url(url),
    }
}

impl Address {
    /// Text with no scheme is a path if it starts with `/` or `.`, `user@host:path` for SSH, or else an OCI registry.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        if text.contains(char::is_control) {
            return Err(Cause::Invalid("the URL holds a control character".into()));
        }
        if text.starts_with(['/', '.']) {
            return Ok(Self::local(text.into()));
        }
        if text.contains("://") {
            return Self::from_url(&Url::parse(text).map_err(not_a_url)?);
        }
        let is_port = |rest: &str| rest.split('/').next().is_some_and(|digits| digits.parse::<u16>().is_ok());
        match text.split_once(':') {
            Some((host, path)) if !host.contains('/') && (host.contains('@') || !is_port(path)) => {
                Ok(Self { path: path.into(), ..Self::parse(&format!("ssh://{host}"))? })
            }
            _ => Self::parse(&format!("oci://{text}")),
        }
    }

    pub fn from_url(url: &Url) -> Result<Self> {
        let (scheme, default_port) = match url.scheme() {
            "http" => (Scheme::Http, 80),
            "https" => (Scheme::Https, 443),
            "ssh" | "git+ssh" => (Scheme::Ssh, 22),
            "oci" => (Scheme::Oci, 443),
            "file" if url.host().is_none() => return Ok(Self::local(decode(url.path()))),
            other => {
                return Err(Cause::Invalid(format!("{other}:// is not supported; use https://, ssh:// or oci://")));
            }
        };
        Ok(Self {
            scheme,
            user: decode(url.username()),
            password: decode(url.password().unwrap_or_default()).into(),
            host: url.host_str().ok_or(url::ParseError::EmptyHost).map_err(not_a_url)?.to_lowercase(),
            port: url.port().filter(|port| *port != default_port),
            path: if scheme == Scheme::Ssh { decode(url.path()) } else { url.path().into() },
            query: url.query().map(String::from),
        })
    }

    fn local(path: String) -> Self {
        let (user, password, host) = Default::default();
        Self { scheme: Scheme::Local, user, password, host, port: None, path, query: None }
    }

    pub fn is_web(&self) -> bool {
        matches!(self.scheme, Scheme::Http | Scheme::Https)
    }

    pub fn authority(&self) -> String {
        self.port.map_or_else(|| self.host.clone(), |port| format!("{}:{port}", self.host))
    }

    pub fn is_same_server(&self, other: &Self) -> bool {
        (self.scheme, &self.host, self.port) == (other.scheme, &other.host, other.port)
    }

    /// The path in lower case, without `.git` and outer slashes.
    pub fn name(&self) -> String {
        let path = self.path.trim_matches('/').to_lowercase();
        path.strip_suffix(".git").unwrap_or(&path).trim_end_matches('/').into()
    }

    /// The URL to request, without user and password.
    pub fn url(&self) -> Result<Url> {
        let mut url = Url::parse(&self.to_string()).map_err(not_a_url)?;
        url.set_query(self.query.as_deref());
        Ok(url)
    }

    /// As a project's rules would name it: with the user, and without the password.
    pub fn spelled(&self) -> String {
        let shown = self.to_string();
        let at = shown.find("://").map_or(0, |scheme| scheme + 3);
        if self.user.is_empty() { shown } else { format!("{}{}@{}", &shown[..at], self.user, &shown[at..]) }
    }

    /// Another repository on the same server, as a submodule's `../name` means it.
    pub fn relative(&self, step: &str) -> Self {
        let joined = path::join(&self.path, step);
        let path =
            if self.scheme == Scheme::Local && !joined.starts_with('/') { format!("./{joined}") } else { joined };
        Self { path, ..self.clone() }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = match self.scheme {
            Scheme::Http => "http",
            Scheme::Https => "https",
            Scheme::Oci => "oci",
            Scheme::Ssh if self.path.starts_with('/') => "ssh",
            Scheme::Ssh => return write!(f, "{}:{}", self.host, self.path),
            Scheme::Local => return f.write_str(&self.path),
        };
        write!(f, "{scheme}://{}{}", self.authority(), self.path)
    }
}

/// `name` inside the folder at `base`, whose query is kept.
pub(crate) fn below(base: &Url, name: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{name}", base.path().trim_end_matches('/')));
    url
}

pub(crate) fn not_a_url(error: url::ParseError) -> Cause {
    Cause::Invalid(format!("not a valid URL: {error}"))
}

pub(crate) fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_repository_share_a_key() {
        let spellings = [
            "https://example.com/org/app",
            " https://u:p@Example.com:443/Org/App.git/ ",
            "git@example.com:org/app.git",
            "ssh://git@example.com:22/org/app",
            "example.com:org/app",
        ];
        assert_eq!(spellings.map(normalize_url), ["example.com/org/app"; 5]);
        assert_eq!(["oci://host:5000/a", "host:5000/a"].map(normalize_url), ["host:5000/a"; 2]);
        assert_eq!(["file:///srv/My%20App/", "/srv/My App"].map(normalize_url), ["/srv/My App"; 2]);
    }

    #[test]
    fn no_form_of_a_url_shows_its_password() {
        for url in ["git@example.com:app.git", "https://example.com/app@1/all.yaml", "file:///srv/a@b"] {
            assert_eq!(redact_url(url), url);
        }
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..3000 {
            let noise: String = (0..4).map(|_| *random.choice(b"a1/:@?#% ").unwrap() as char).collect();
            let start = random.choice(["https://", "ssh://", "oci://", "htps://", ""]).unwrap();
            let url = format!("{start}me:{noise}hunter2@example.com/app?signature=hunter2");
            assert!(!redact_url(&url).contains("hunter2"), "{url}");
            assert!(!Address::parse(&url).is_err_and(|cause| cause.to_string().contains("hunter2")), "{url}");
        }
    }

    #[test]
    fn relative_urls_stay_on_their_server() {
        for (base, step, expected) in [
            ("https://example.com/org/app.git", "../lib.git", "https://example.com/org/lib.git"),
            ("https://example.com/org/app/", "./lib", "https://example.com/org/app/lib"),
            ("https://example.com/app", "../../../other.example/lib", "https://example.com/other.example/lib"),
            ("git@example.com:app.git", "../lib.git", "example.com:lib.git"),
        ] {
            assert_eq!(Address::parse(base).unwrap().relative(step).to_string(), expected);
        }
    }
}
