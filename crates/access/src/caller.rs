//! Someone whose login has been checked, with the rights that they have now.

use std::sync::Arc;

use tiphys_model::{ObjectKey, ProjectRole};

use crate::grants::{Grants, Verb};
use crate::policy::unquoted;
use crate::{Action, Identity, Kind, Refusal, Resource, Rules, Seconds};

/// Where a [`Caller`] learns that time has passed and the rules have changed.
pub trait Authority: Send + Sync {
    fn rules(&self) -> Arc<Rules>;
    fn now(&self) -> Seconds;
}

#[derive(Clone)]
pub struct Caller(Arc<Inner>);

struct Inner {
    identity: Identity,
    groups: Vec<String>,
    grants: Grants,
    rules: Arc<Rules>,
    authority: Arc<dyn Authority>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("permission denied: {resource}, {action}, {object}, sub: {subject}")]
pub struct Denied {
    pub resource: Resource,
    pub action: String,
    pub object: String,
    pub subject: String,
}

impl Caller {
    pub fn new(authority: Arc<dyn Authority>, identity: Identity) -> Result<Self, Refusal> {
        let rules = authority.rules();
        rules.admit(&identity, authority.now())?;
        let groups = identity.values_of(&rules.policy.scopes);
        let grants = Grants::new(&rules.policy, &identity, &groups);
        Ok(Self(Arc::new(Inner { identity, groups, grants, rules, authority })))
    }

    /// The same caller under the rules of this moment. It costs next to nothing while those stay the same.
    pub fn renewed(&self) -> Result<Self, Refusal> {
        let Inner { identity, rules, authority, .. } = &*self.0;
        if Arc::ptr_eq(rules, &authority.rules()) && !identity.has_expired(authority.now()) {
            return Ok(self.clone());
        }
        Self::new(authority.clone(), identity.clone())
    }

    pub fn has_rights_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.grants == other.0.grants
    }

    /// For people to read: the email address of a provider's user, and otherwise the subject.
    pub fn name(&self) -> &str {
        self.0.identity.name()
    }

    /// What a policy calls them.
    pub fn subject(&self) -> &str {
        &self.0.identity.subject
    }

    pub fn groups(&self) -> &[String] {
        &self.0.groups
    }

    pub fn identity(&self) -> &Identity {
        &self.0.identity
    }

    pub fn rules(&self) -> &Arc<Rules> {
        &self.0.rules
    }

    pub fn is_anonymous(&self) -> bool {
        self.0.identity.kind == Kind::Anonymous
    }

    pub fn is_account(&self, name: &str) -> bool {
        matches!(self.0.identity.kind, Kind::Session | Kind::ApiKey) && self.subject() == name
    }

    pub fn is_member_of(&self, role: &ProjectRole) -> bool {
        role.groups.iter().any(|group| self.groups().iter().any(|own| own == unquoted(group)))
    }

    pub fn may(&self, resource: Resource, action: Action, object: &str) -> bool {
        self.0.grants.allow(resource, Verb::Plain(action), object)
    }

    /// For an action with a path, such as `action/apps/Deployment/restart`.
    pub fn may_spelled(&self, resource: Resource, action: &str, object: &str) -> bool {
        self.0.grants.allow(resource, Verb::Spelled(action), object)
    }

    pub fn require(&self, resource: Resource, action: Action, object: &str) -> Result<(), Denied> {
        if self.may(resource, action, object) { Ok(()) } else { Err(self.denied(resource, action.as_str(), object)) }
    }

    /// The right to update or delete one of an Application's objects.
    pub fn require_on_object(&self, action: Action, application: &str, key: &ObjectKey) -> Result<(), Denied> {
        let spelled = [action.as_str(), key.group(), key.kind(), key.namespace(), key.name()].join("/");
        let inherits = self.0.rules.options.objects_inherit_rights;
        let allowed = (inherits && self.may(Resource::Applications, action, application))
            || self.may_spelled(Resource::Applications, &spelled, application);
        if allowed { Ok(()) } else { Err(self.denied(Resource::Applications, &spelled, application)) }
    }

    /// What it takes, besides `sync`, to sync to another revision than the spec's.
    pub fn require_other_revision(&self, application: &str) -> Result<(), Denied> {
        match self.0.rules.options.other_revision_is_override {
            true => self.require(Resource::Applications, Action::Override, application),
            false => Ok(()),
        }
    }

    fn denied(&self, resource: Resource, action: &str, object: &str) -> Denied {
        Denied { resource, action: action.into(), object: object.into(), subject: self.subject().into() }
    }
}
