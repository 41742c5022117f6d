//! Makes the signing key and the admin's first password where they are missing, and replaces nothing.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tiphys_access::{ADMIN, Field, Rules, SIGNING_KEY, random_text};
use tiphys_controller::secret_data;
use tiphys_model::ObjectExt;
use tiphys_operations::{Error, Result};

use super::store::{SECRET, put};
use super::{Gate, accounts};

const INITIAL_SECRET: &str = "argocd-initial-admin-secret";
/// The version of `argocd-secret` that this password is meant to be added to.
const MADE_FOR: &str = "tiphys.dev/made-for";
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

fn lacks_password(rules: &Rules) -> bool {
    rules.accounts.get(ADMIN).is_some_and(|admin| admin.enabled && admin.hash.is_empty())
}

fn is_complete(rules: &Rules) -> bool {
    rules.key().is_ok() && !lacks_password(rules)
}

impl Gate {
    pub(super) async fn found(self: Arc<Self>) {
        drop(self.is_loaded.subscribe().wait_for(|is_loaded| *is_loaded).await);
        let mut pause = Duration::from_secs(1);
        while !is_complete(&self.rules()) {
            match self.fill_in().await {
                Ok(()) => self.settled(is_complete).await,
                Err(Error::Conflict(_)) => tokio::time::sleep(Duration::from_millis(50)).await,
                Err(cause) => {
                    tracing::warn!("cannot store a signing key and a first password in {SECRET}: {cause}");
                    self.is_founded.send_replace(true);
                    tokio::time::sleep(pause).await;
                    pause = LONGEST_PAUSE.min(pause * 2);
                }
            }
        }
        self.is_founded.send_replace(true);
    }

    /// Replicas race here, and any may die at any step. The password is stored before its hash, so it cannot be lost.
    /// It is read before `argocd-secret`, and both writes are conditional, so one whose hash is in use is never replaced.
    async fn fill_in(&self) -> Result<()> {
        let initial = self.load("Secret", INITIAL_SECRET).await?;
        let stored = self.load("Secret", SECRET).await?;
        let (data, mut secret) = (secret_data(&stored), stored.clone());
        if data.get(SIGNING_KEY).is_none_or(Vec::is_empty) {
            put(&mut secret, SIGNING_KEY, &random_text::<52>().map_err(Error::Unavailable)?);
        }
        let has_no_hash = data.get(&Field::Password.key(ADMIN)).is_none_or(|hash| hash.trim_ascii().is_empty());
        let makes_password = has_no_hash && lacks_password(&self.rules());
        if makes_password {
            let password = self.initial_password(initial, stored["metadata"]["resourceVersion"].text()).await?;
            accounts::set_hash(&mut secret, ADMIN, &self.passwords.hash(password).await?);
        }
        if secret != stored {
            self.save(&secret).await?;
        }
        if makes_password {
            tracing::info!("the password of {ADMIN} is in the Secret {INITIAL_SECRET}");
        }
        Ok(())
    }

    /// Another replica's, if it was made for this very version. An older one may be known to anybody.
    async fn initial_password(&self, mut initial: Value, version: &str) -> Result<String> {
        let known = secret_data(&initial).remove("password").and_then(|bytes| String::from_utf8(bytes).ok());
        if let Some(password) = known.filter(|known| !known.is_empty() && initial.annotation(MADE_FOR) == Some(version))
        {
            return Ok(password);
        }
        let password = random_text::<20>().map_err(Error::Unavailable)?;
        put(&mut initial, "password", &password);
        initial["metadata"]["annotations"][MADE_FOR] = version.into();
        self.save(&initial).await?;
        Ok(password)
    }
}
