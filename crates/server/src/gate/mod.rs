//! Logins and credentials, apart from any transport. All that a login leaves behind is on the hub, so any replica
//! can answer any request.

mod accounts;
mod first_start;
mod passwords;
mod provider;
mod refresh;
mod role_tokens;
mod sign_on;
mod store;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

pub(crate) use accounts::{NewPassword, NewToken};
use tiphys_access::{Account, Authority, Caller, Ended, Identity, Kind, Refusal, Rules, Seconds};
use tiphys_controller::Engine;
use tiphys_model::Strings;
use tiphys_operations::Operations;
use tokio::sync::watch;

pub(crate) use self::sign_on::{PENDING_SECONDS, Setback};
use crate::Failure;

const ENDED_SESSIONS: &str = "tiphys-ended-sessions";
/// For our own write to come back through a watch, and for the first start.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Gate {
    engine: Arc<Engine>,
    operations: Operations,
    rules: watch::Sender<Arc<Rules>>,
    /// Whether the rules are the hub's yet.
    is_loaded: watch::Sender<bool>,
    /// Whether the first start has nothing more to write, or has failed once.
    is_founded: watch::Sender<bool>,
    /// Our own writes take turns, so that they conflict only with other replicas'.
    writing: tokio::sync::Mutex<()>,
    passwords: Arc<passwords::Passwords>,
    provider: provider::Contact,
    /// How many logins with a password have failed, and how many have succeeded.
    pub logins: [AtomicU64; 2],
}

/// What the login page offers.
pub(crate) struct WaysIn {
    pub password: bool,
    pub provider: Option<String>,
}

pub(crate) fn now() -> Seconds {
    jiff::Timestamp::now().as_second()
}

impl Authority for Gate {
    fn rules(&self) -> Arc<Rules> {
        Gate::rules(self)
    }

    fn now(&self) -> Seconds {
        now()
    }
}

impl Gate {
    /// Returns at once. What takes time goes on behind the controller's own start.
    pub fn open(engine: Arc<Engine>, operations: Operations) -> Arc<Self> {
        let gate = Arc::new(Self {
            engine,
            operations,
            rules: watch::Sender::new(Arc::new(Rules::closed())),
            is_loaded: watch::Sender::new(false),
            is_founded: watch::Sender::new(false),
            writing: Default::default(),
            logins: Default::default(),
            passwords: Arc::default(),
            provider: provider::Contact::default(),
        });
        tokio::spawn(gate.clone().keep_rules());
        tokio::spawn(gate.clone().found());
        gate
    }

    pub fn rules(&self) -> Arc<Rules> {
        self.rules.borrow().clone()
    }

    pub fn ways_in(&self) -> WaysIn {
        let rules = self.rules();
        let name = |name: &str| if name.is_empty() { "single sign-on".into() } else { name.into() };
        WaysIn {
            password: rules.accounts.values().any(Account::takes_password),
            provider: rules.provider().map(|provider| name(&provider.name)),
        }
    }

    /// Returns once the rules are the hub's, and the first start is over.
    pub async fn ready(&self) -> Result<(), Failure> {
        let unknown =
            || Failure::unavailable(format!("the hub has not said yet which sessions have ended ({ENDED_SESSIONS})"));
        within_patience(&self.is_founded, |is_founded| *is_founded).await;
        self.is_loaded.borrow().then_some(()).ok_or_else(unknown)
    }

    /// With no token, the caller is anonymous if the settings allow that.
    pub async fn authenticate(self: &Arc<Self>, token: Option<&str>) -> Result<Caller, Failure> {
        let rules = self.rules();
        let identity = match token.map(|token| (token, rules.identify(token, now()))) {
            None => Identity::anonymous(),
            Some((token, Err(Refusal::Forged))) => {
                let provider =
                    rules.provider().filter(|provider| provider.is_named_by(token)).ok_or(Refusal::Forged)?;
                self.provider.identify(provider, token).await?
            }
            Some((_, identity)) => identity?,
        };
        Ok(Caller::new(self.clone(), identity)?)
    }

    /// Returns once the caller's login has ended, or their rights are no longer the same.
    pub async fn outdated(&self, mut caller: Caller) {
        let mut changes = self.rules.subscribe();
        while let Some(renewed) = caller.renewed().ok().filter(|renewed| renewed.has_rights_of(&caller)) {
            caller = renewed;
            let left = caller.identity().expires_at.map_or(Seconds::MAX, |end| end.saturating_sub(now()));
            drop(
                tokio::time::timeout(Duration::from_secs(left.clamp(1, 3600).unsigned_abs()), changes.changed()).await,
            );
        }
    }

    /// The token of a new session.
    pub async fn log_in(&self, name: &str, password: &str) -> Result<String, Failure> {
        let rules = self.rules();
        let account = rules.accounts.get(name).filter(|account| account.takes_password());
        let hash = account.map_or("", |account| &account.hash);
        let outcome = self.passwords.check(name, password, hash).await;
        self.logins[usize::from(outcome.is_ok())].fetch_add(1, Ordering::Relaxed);
        // What was typed as a name may be a password.
        let user = if rules.accounts.contains_key(name) { name } else { "an unknown account" };
        outcome.inspect_err(|failure| tracing::warn!(user, "login refused: {}", failure.message))?;
        tracing::info!(user, "{user} logged in");
        rules.open_session(name, hash, now()).map_err(Failure::unavailable)
    }

    /// Ends a session on every replica. API keys and role tokens end only by being deleted.
    pub async fn log_out(&self, caller: &Caller) -> Result<(), Failure> {
        let identity = caller.identity();
        if !matches!(identity.kind, Kind::Session | Kind::Provider) {
            return Ok(());
        }
        let stored = self.amend("ConfigMap", ENDED_SESSIONS, |map| {
            let mut ended = Ended(serde_json::from_value::<Strings>(map["data"].take()).unwrap_or_default());
            ended.add(identity, now());
            map["data"] = serde_json::json!(ended.0);
            Ok(())
        });
        stored.await.map_err(|cause| Failure::unavailable(format!("the session could not be ended: {cause}")))?;
        self.settled(|rules| rules.admit(identity, now()).is_err()).await;
        tracing::info!(user = caller.name(), "{} logged out", caller.name().escape_debug());
        Ok(())
    }

    /// Waits until the rules show a write of ours, so that the caller's next request meets it.
    async fn settled(&self, shows: impl Fn(&Rules) -> bool) {
        within_patience(&self.rules, |rules| shows(rules)).await;
    }
}

async fn within_patience<T>(value: &watch::Sender<T>, holds: impl Fn(&T) -> bool) -> bool {
    tokio::time::timeout(PATIENCE, value.subscribe().wait_for(holds)).await.is_ok()
}
