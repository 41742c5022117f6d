//! Who is calling, and what they may do: Argo CD's accounts, tokens, OIDC settings and RBAC policy.
//!
//! It has no clients and reads no clock. Whatever it cannot read grants nothing.

mod accounts;
mod attempts;
mod caller;
mod ended;
mod grants;
mod identity;
mod lines;
mod options;
mod policy;
mod provider;
pub mod role_tokens;
mod rules;
mod signing;
mod vocabulary;

use std::collections::BTreeMap;

pub use accounts::{ADMIN, Account, Field, MOST_PASSWORD_BYTES, hash_password, verify_password};
pub use attempts::Attempts;
pub use caller::{Authority, Caller, Denied};
pub use ended::Ended;
pub use identity::{Identity, Kind, Refusal};
pub use options::Options;
pub use policy::{Policy, check_roles};
pub use provider::{Keys, Provider};
pub use rules::{Rules, SIGNING_KEY, Stored};
pub use signing::{Purpose, SigningKey, random_id, random_text};
pub use vocabulary::{Action, Resource, object_name, scoped_name};

/// Seconds since 1970, as tokens count time.
pub type Seconds = i64;

pub type SecretData = BTreeMap<String, Vec<u8>>;
