//! Addresses of our own pages, and of the places outside that users' text names.

use maud::{Markup, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tiphys_model::{Metadata, ObjectKey, Source};
use url::Url;

use crate::Query;

const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
const PATH: &AsciiSet = &SEGMENT.remove(b'/');
pub const FLEET: &str = "/applications";

pub fn application(metadata: &Metadata) -> String {
    let [namespace, name] = [&metadata.namespace, &metadata.name].map(|text| utf8_percent_encode(text, SEGMENT));
    format!("{FLEET}/{namespace}/{name}")
}

pub fn set(name: &str) -> String {
    format!("/applicationsets/{}", utf8_percent_encode(name, SEGMENT))
}

pub(crate) fn fleet_where(filter: &str, value: &str) -> String {
    Query::of(filter, value).at(FLEET)
}

/// An object in a query, in the form that Argo CD's links have.
pub(crate) fn node(key: &ObjectKey) -> String {
    [key.group(), key.kind(), key.namespace(), key.name()].join("/")
}

pub fn parse_node(text: &str) -> Option<ObjectKey> {
    let mut parts = text.split('/');
    Some(ObjectKey::new(parts.next()?, parts.next()?, parts.next()?, parts.next()?))
}

/// A link if `address` is a web address, and else only the label.
pub fn external(address: &str, label: Markup) -> Markup {
    match Url::parse(address) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => html! {
            a href=(url) target="_blank" rel="noopener noreferrer" { (label) }
        },
        _ => label,
    }
}

/// A Git repository on a host whose pages have known addresses.
struct Hosted {
    home: String,
    commit: &'static str,
    file: &'static str,
    line: &'static str,
}

impl Hosted {
    fn new(source: &Source) -> Option<Self> {
        let address = match source.repo_url.contains("://") {
            true => source.repo_url.clone(),
            false => format!("ssh://{}", source.repo_url.replacen(':', "/", 1)),
        };
        let url = Url::parse(&address).ok().filter(|url| source.chart.is_empty() && url.scheme() != "oci")?;
        let host = url.host_str()?;
        let (commit, file, line) = match host.split('.').next()? {
            "github" => ("commit", "blob", "L"),
            "gitlab" => ("-/commit", "-/blob", "L"),
            "bitbucket" if host == "bitbucket.org" => ("commits", "src", "lines-"),
            _ => return None,
        };
        let port = url.port().filter(|_| url.scheme() == "https").map(|port| format!(":{port}")).unwrap_or_default();
        let home = format!("https://{host}{port}{}", url.path().trim_end_matches('/').trim_end_matches(".git"));
        Some(Self { home, commit, file, line })
    }
}

pub(crate) fn short(revision: &str) -> &str {
    let digest = revision.strip_prefix("sha256:").unwrap_or(revision);
    if digest.len() >= 40 && digest.bytes().all(|byte| byte.is_ascii_hexdigit()) { &digest[..7] } else { revision }
}

/// One revision for each source.
pub(crate) fn revisions(sources: &[Source], revisions: &[String]) -> Markup {
    html! {
        @for (at, revision) in revisions.iter().enumerate() {
            @let hosted = sources.get(at).and_then(Hosted::new);
            @let page = hosted.map(|it| format!("{}/{}/{}", it.home, it.commit, utf8_percent_encode(revision, PATH)));
            (external(&page.unwrap_or_default(), html! { code title=(revision) { (short(revision)) } })) " "
        }
    }
}

/// The file and the line, if `word` is `file:line` or `file:line:column`.
fn place(word: &str) -> Option<(&str, u32)> {
    let (file, rest) = word.split_once(':')?;
    let (_, ending) = file.rsplit_once('.')?;
    let is_source = ["yaml", "yml", "json", "jsonnet", "libsonnet", "tpl", "txt", "env"].contains(&ending);
    Some((file, rest.split(':').next()?.parse().ok().filter(|_| is_source)?))
}

/// A message whose `file:line` places stand out, and lead to that line where the repository's host is known.
pub(crate) fn message(text: &str, sources: &[Source]) -> Markup {
    // With several sources, nothing says whose file it is.
    let only = sources.first().filter(|_| sources.len() == 1);
    let page = |(file, line): (&str, u32)| {
        let (source, hosted) = only.and_then(|source| Some((source, Hosted::new(source)?)))?;
        let revision = if source.target_revision.is_empty() { "HEAD" } else { &source.target_revision };
        let [revision, file] = [revision, file].map(|text| utf8_percent_encode(text, PATH));
        Some(format!("{}/{}/{revision}/{file}#{}{line}", hosted.home, hosted.file, hosted.line))
    };
    html! {
        @for piece in text.split_inclusive([' ', '\n', '\t', '(', ')', '"', ',']) {
            @let word = piece.trim_end_matches([' ', '\n', '\t', '(', ')', '"', ',', ':']);
            @if let Some(place) = place(word) {
                (external(&page(place).unwrap_or_default(), html! { code.place { (word) } })) (&piece[word.len()..])
            } @else { (piece) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(address: &str) -> [Source; 1] {
        [Source { repo_url: address.into(), target_revision: "main".into(), ..Source::default() }]
    }

    #[test]
    fn only_web_addresses_become_links() {
        for address in ["javascript:alert(1)", " JavaScript:x", "java\nscript:x", "data:text/html,x", "//a.test", ""] {
            assert_eq!(external(address, html! { "label" }).0, "label", "{address}");
        }
        assert!(external("https://a.test/\"x", html! {}).0.starts_with(r#"<a href="https://a.test/%22x""#));
    }

    #[test]
    fn an_error_leads_to_its_line() {
        let text = "shop/web.yaml:12:3: bad <indent> near example.com:443";
        for (address, page) in [
            ("git@github.com:acme/fleet.git", "https://github.com/acme/fleet/blob/main/shop/web.yaml#L12"),
            ("https://me:pw@gitlab.acme.test/a/b/", "https://gitlab.acme.test/a/b/-/blob/main/shop/web.yaml#L12"),
        ] {
            assert!(message(text, &source(address)).0.starts_with(&format!("<a href=\"{page}\"")), "{address}");
        }
        assert_eq!(
            message(text, &source("https://git.acme.test/fleet")).0,
            r#"<code class="place">shop/web.yaml:12:3</code>: bad &lt;indent&gt; near example.com:443"#
        );
    }
}
