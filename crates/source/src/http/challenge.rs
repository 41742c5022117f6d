//! The `WWW-Authenticate` header.

/// How a server wants to be authenticated to.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Challenge {
    Basic,
    /// With a token, to be had at `realm`.
    Bearer {
        realm: String,
        service: Option<String>,
    },
}

impl Challenge {
    pub fn parse(header: &str) -> Option<Self> {
        let (scheme, mut rest) = header.trim().split_once(' ').unwrap_or((header, ""));
        if !scheme.eq_ignore_ascii_case("bearer") {
            return scheme.eq_ignore_ascii_case("basic").then_some(Self::Basic);
        }
        let (mut realm, mut service) = (None, None);
        while let Some((name, after)) = rest.split_once('=') {
            let value;
            (value, rest) = match after.trim_start().strip_prefix('"') {
                Some(quoted) => quoted.split_once('"')?,
                None => after.split_once(',').unwrap_or((after, "")),
            };
            match name.trim_matches([' ', ',']).to_lowercase().as_str() {
                "realm" => realm = Some(value.trim().into()),
                "service" => service = Some(value.trim().into()),
                _ => {}
            }
        }
        Some(Self::Bearer { realm: realm?, service })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_may_be_quoted_and_hold_commas() {
        let header =
            r#"Bearer scope="repository:a:pull,push", Realm="https://auth.example/token?a=b",service=registry"#;
        let expected =
            Challenge::Bearer { realm: "https://auth.example/token?a=b".into(), service: Some("registry".into()) };
        assert_eq!(Challenge::parse(header), Some(expected));
        assert_eq!(Challenge::parse(r#"Basic realm="x""#), Some(Challenge::Basic));
        assert_eq!(["Negotiate", "Bearer", "Bearer realm=\"open"].map(Challenge::parse), [None, None, None]);
    }
}
