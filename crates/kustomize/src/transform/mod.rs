//! The changes that a kustomization makes to its objects, other than patches.

pub(crate) mod fields;
pub(crate) mod hash;
pub(crate) mod images;
pub(crate) mod namespace;
pub(crate) mod references;
pub(crate) mod replacements;
pub(crate) mod vars;
