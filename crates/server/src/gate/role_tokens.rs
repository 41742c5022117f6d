//! Creates and deletes the tokens of a project's roles.

use serde_json::Value;
use tiphys_access::role_tokens::{is_meant, listed, store, subject};
use tiphys_access::{Action, Caller, Resource, Seconds};
use tiphys_cluster::encode;
use tiphys_model::names::API_VERSION;
use tiphys_model::{AppProject, IssuedToken};
use tiphys_operations::{Error, Reason, Result, edit, typed};

use super::accounts::add_token;
use super::{Gate, NewToken};

impl Gate {
    pub async fn create_role_token(
        &self,
        caller: &Caller,
        project: &str,
        role: &str,
        wish: NewToken,
    ) -> Result<String> {
        let (entry, subject) = (wish.entry()?, subject(project, role));
        let token = caller.rules().sign_token(&subject, &entry).map_err(Error::Unavailable)?;
        let stored = self.change_role_tokens(caller, project, role, |tokens| add_token(tokens, &entry)).await?;
        self.settled(|rules| rules.tokens_of_role(&subject).contains(&entry)).await;
        let deed = format!("created token {} of role {role}", entry.id);
        self.operations.audit(caller, &stored, Reason::ResourceCreated, &deed).await;
        Ok(token)
    }

    pub async fn delete_role_token(
        &self,
        caller: &Caller,
        project: &str,
        role: &str,
        id: &str,
        issued_at: Seconds,
    ) -> Result<()> {
        let is_it = |token: &IssuedToken| is_meant(token, id, issued_at);
        // A revocation that has missed must not look like one that has worked.
        let remove = |tokens: &mut Vec<IssuedToken>| match tokens.extract_if(.., |token| is_it(token)).count() {
            0 => Err(Error::NotFound(format!("role '{role}' has no such token"))),
            _ => Ok(()),
        };
        let stored = self.change_role_tokens(caller, project, role, remove).await?;
        self.settled(|rules| !rules.tokens_of_role(&subject(project, role)).iter().any(is_it)).await;
        let which = if id.is_empty() { issued_at.to_string() } else { id.into() };
        self.operations
            .audit(caller, &stored, Reason::ResourceDeleted, &format!("deleted token {which} of role {role}"))
            .await;
        Ok(())
    }

    /// For whoever may update the project, and for the members of the role's groups.
    async fn change_role_tokens(
        &self,
        caller: &Caller,
        name: &str,
        role: &str,
        change: impl Fn(&mut Vec<IssuedToken>) -> Result<()>,
    ) -> Result<Value> {
        let authorize = |project: Option<&AppProject>| {
            let found = project.and_then(|project| project.spec.roles.iter().find(|listed| listed.name == role));
            if !found.is_some_and(|role| caller.is_member_of(role)) {
                caller.require(Resource::Projects, Action::Update, name)?;
            }
            found.cloned().ok_or_else(|| Error::NotFound(format!("project '{name}' does not have role '{role}'")))
        };
        // The hub may know a project that we have not heard of yet, but it is not asked for one who has no rights.
        if let Err(denied @ Error::Denied(_)) = authorize(self.engine.setup().projects.get(name).map(|known| &known.0))
        {
            return Err(denied);
        }
        let amend = |mut object: Value| {
            let project: AppProject = typed("project", &object)?;
            let mut tokens = listed(&project, &authorize(Some(&project))?);
            change(&mut tokens)?;
            store(&mut object, role, &tokens);
            Ok(object)
        };
        let namespace = encode(&self.engine.config().namespace);
        let path = format!("/apis/{API_VERSION}/namespaces/{namespace}/appprojects/{}", encode(name));
        let _turn = self.writing.lock().await;
        edit(self.engine.hub(), &path, |object| std::future::ready(amend(object))).await
    }
}
