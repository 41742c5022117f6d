//! URLs as Go splits them. The `url` crate follows browsers instead: it normalizes, and refuses relative references.

use percent_encoding::percent_decode_str;

use crate::Param::{self, Str};
use crate::{Function, Map, MapType, Result, Value, fail};

/// The punctuation that each part leaves unescaped, beside `-_.~`.
const IN_PATH: &str = "$&+,/:;=@";
const IN_USER: &str = "$&+,;=";
const IN_HOST: &str = "!$&'()*+,;=:[]<>\"";
const IN_FRAGMENT: &str = "$&+,/:;=?@!()*";

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("urlParse", &[Str], |_, a| parse(&a[0].text())),
    Function::new("urlJoin", &[Param::Map], |_, a| join(a[0].map()?)),
];

fn is_plain(byte: u8, punctuation: &str) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) || punctuation.as_bytes().contains(&byte)
}

fn escape(text: &[u8], punctuation: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for &byte in text {
        if is_plain(byte, punctuation) {
            out.push(byte.into());
        } else {
            out.push_str(percent_encoding::percent_encode_byte(byte));
        }
    }
    out
}

pub(super) fn escape_query(text: &[u8]) -> String {
    escape(text, " ").replace(' ', "+")
}

fn unescape(text: &str) -> Result<Vec<u8>> {
    if !text.split('%').skip(1).all(|after| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2) {
        fail!("the URL has a % that two hexadecimal digits do not follow");
    }
    Ok(percent_decode_str(text).collect())
}

fn parse(url: &str) -> Result<Value> {
    let (url, fragment) = url.split_once('#').unwrap_or((url, ""));
    if url.contains(|c: char| c.is_ascii_control()) {
        fail!("the URL has a control character");
    }
    let is_scheme = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"+-.".contains(&b))
    };
    let (scheme, rest) = url.split_once(':').filter(|(name, _)| is_scheme(name)).unwrap_or(("", url));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (opaque, authority, path) = match rest.strip_prefix("//") {
        Some(after) if !scheme.is_empty() || !after.starts_with('/') => {
            let (authority, path) = after.split_at(after.find('/').unwrap_or(after.len()));
            ("", authority, path)
        }
        _ if !scheme.is_empty() && !rest.starts_with('/') => (rest, "", ""),
        _ if first_segment_has_colon(rest) => fail!("the first path segment of a URL cannot contain a colon"),
        _ => ("", "", rest),
    };
    let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    let parts = [
        ("scheme", scheme.to_ascii_lowercase().into_bytes()),
        ("userinfo", user_info(user)?.into()),
        ("host", unescape(host)?),
        ("hostname", unescape(host_name(host)?)?),
        ("path", unescape(path)?),
        ("query", query.into()),
        ("opaque", opaque.into()),
        ("fragment", unescape(fragment)?),
    ];
    Ok(Map::new(MapType::ANY, parts).into())
}

fn first_segment_has_colon(path: &str) -> bool {
    path.split('/').next().is_some_and(|segment| segment.contains(':'))
}

fn host_name(host: &str) -> Result<&str> {
    let (name, port) = match host.strip_prefix('[') {
        Some(bracketed) => bracketed.rsplit_once(']').unwrap_or(("", host)),
        None => host.split_at(host.rfind(':').unwrap_or(host.len())),
    };
    if !port.is_empty() && !port.strip_prefix(':').is_some_and(|digits| digits.bytes().all(|b| b.is_ascii_digit())) {
        fail!("the URL has an invalid port");
    }
    let escapes_ascii = host.split('%').skip(1).any(|after| after.starts_with(|c| c < '8') && !after.starts_with("25"));
    if escapes_ascii || !host.bytes().all(|byte| !byte.is_ascii() || byte == b'%' || is_plain(byte, IN_HOST)) {
        fail!("the URL has an invalid character in its host name");
    }
    Ok(name)
}

/// `name` or `name:password`, escaped in Go's way.
fn user_info(text: &str) -> Result<String> {
    if !text.bytes().all(|byte| is_plain(byte, ":!$&'()*+,;=%@")) {
        fail!("the URL has an invalid character in its user name or password");
    }
    let parts: Result<Vec<_>> = text.splitn(2, ':').map(|part| Ok(escape(&unescape(part)?, IN_USER))).collect();
    Ok(parts?.join(":"))
}

fn join(parts: &Map) -> Result<Value> {
    let part = |name: &str| match parts.get(name) {
        None => Ok(String::new()),
        Some(Value::Str(text)) => Ok(text.to_string()),
        Some(other) => fail!("{name} has type {}; should be string", other.type_name()),
    };
    let marked =
        |before: &str, text: String, after: &str| if text.is_empty() { text } else { [before, &text, after].concat() };
    let (scheme, host) = (marked("", part("scheme")?, ":"), escape(part("host")?.as_bytes(), IN_HOST));
    let user = marked("", user_info(&part("userinfo")?)?, "@");
    let path = escape(part("path")?.as_bytes(), if part("path")? == "*" { "*" } else { IN_PATH });
    let body = match part("opaque")? {
        opaque if !opaque.is_empty() => opaque,
        _ if !scheme.is_empty() || !host.is_empty() || !user.is_empty() => {
            let path = marked(if host.is_empty() || path.starts_with('/') { "" } else { "/" }, path, "");
            marked("//", user + &host + &path, "")
        }
        _ => marked(if first_segment_has_colon(&path) { "./" } else { "" }, path, ""),
    };
    let fragment = marked("#", escape(part("fragment")?.as_bytes(), IN_FRAGMENT), "");
    Ok([scheme, body, marked("?", part("query")?, ""), fragment].concat().into())
}
