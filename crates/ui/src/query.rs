//! A page's address. All that a viewer has chosen is in it, so a link shows the same to someone else.

use url::form_urlencoded;

/// A query string or a form's fields. An empty value is no value.
#[derive(Clone, Debug, Default)]
pub struct Query(Vec<(String, String)>);

impl Query {
    pub fn parse(text: impl AsRef<[u8]>) -> Self {
        Self(form_urlencoded::parse(text.as_ref()).into_owned().filter(|(_, value)| !value.is_empty()).collect())
    }

    pub fn of(name: &str, value: impl ToString) -> Self {
        Self::default().with(name, value)
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Empty if it is absent.
    pub fn get(&self, name: &str) -> &str {
        self.0.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    pub fn with(&self, name: &str, value: impl ToString) -> Self {
        let others = self.0.iter().filter(|(key, _)| key != name).cloned();
        Self(others.chain([(name.to_owned(), value.to_string())]).filter(|(_, value)| !value.is_empty()).collect())
    }

    pub fn without(&self, name: &str) -> Self {
        self.with(name, "")
    }

    /// A link to the current path with this query.
    pub fn href(&self) -> String {
        format!("?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish())
    }

    pub fn at(&self, path: &str) -> String {
        if self.0.is_empty() { path.to_owned() } else { format!("{path}{}", self.href()) }
    }
}
