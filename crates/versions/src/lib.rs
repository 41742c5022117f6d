//! Semantic versions and ranges, as Helm and Argo CD read them (the dialect of Masterminds/semver 3.4).

mod constraint;
#[cfg(test)]
mod tests;
mod version;

pub use constraint::Constraint;
pub use version::{Part, Version};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("invalid semantic version {text:?}: {cause}")]
    Version { text: String, cause: &'static str },
    #[error("improper constraint {0:?}: write a range such as 1.x, ~1.2.3 or >=1.2 <2")]
    Constraint(String),
}
