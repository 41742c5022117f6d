//! The tokens of a project's roles. Argo CD lists each twice: in the spec, and in the status, which outlives a
//! spec that is applied from Git.

use serde_json::{Value, json};
use tiphys_model::{AppProject, IssuedToken, ProjectRole};

use crate::{Identity, Seconds};

pub fn subject(project: &str, role: &str) -> String {
    crate::policy::role_subject(project, role)
}

/// Those of both lists, newest first.
pub fn listed(project: &AppProject, role: &ProjectRole) -> Vec<IssuedToken> {
    let in_status = project.status.jwt_tokens_by_role.get(&role.name).into_iter().flat_map(|tokens| &tokens.items);
    let mut tokens: Vec<_> = role.jwt_tokens.iter().chain(in_status).cloned().collect();
    tokens.iter_mut().filter(|token| token.id.is_empty()).for_each(|token| token.id = token.iat.to_string());
    tokens.sort_by(|a, b| (b.iat, &b.id).cmp(&(a.iat, &a.id)));
    tokens.dedup_by(|a, b| (a.iat, &a.id) == (b.iat, &b.id));
    tokens
}

/// Makes these the role's tokens in both lists, and leaves the rest of the object as it is.
pub fn store(project: &mut Value, role: &str, tokens: &[IssuedToken]) {
    let roles = project["spec"]["roles"].as_array_mut().into_iter().flatten();
    roles.filter(|listed| listed["name"] == role).for_each(|listed| listed["jwtTokens"] = json!(tokens));
    project["status"]["jwtTokensByRole"][role] = json!({"items": tokens});
}

/// By its id if that is given, and otherwise by when it was issued.
pub fn is_meant(token: &IssuedToken, id: &str, issued_at: Seconds) -> bool {
    if id.is_empty() { token.iat == issued_at } else { token.id == id }
}

/// An id that is used again does not bring an older token back, and an entry with no id of its own goes by the time.
pub(crate) fn vouches_for(entry: &IssuedToken, identity: &Identity) -> bool {
    let id = identity.claim("jti");
    match id.is_empty() || entry.id == entry.iat.to_string() {
        true => entry.iat == identity.issued_at,
        false => entry.id == id && entry.iat <= identity.issued_at,
    }
}
