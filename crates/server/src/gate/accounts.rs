//! What a caller can do to local accounts.

use serde::Deserialize;
use serde_json::{Value, json};
use tiphys_access::{Account, Action, Caller, Field, Kind, Resource, Rules, Seconds};
use tiphys_controller::secret_data;
use tiphys_model::{IssuedToken, Time};
use tiphys_operations::{Error, Reason, Result};

use super::store::{SECRET, put};
use super::{Gate, now};
use crate::{Code, Failure};

/// A provider's user has no password to confirm, and shows a fresh login instead.
const FRESH_LOGIN: Seconds = 300;
/// So that no account can fill `argocd-secret`.
const MOST_TOKENS: usize = 500;
const MOST_ID_BYTES: usize = 128;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NewPassword {
    /// Empty for the caller's own account.
    name: String,
    #[serde(alias = "current_password")]
    current_password: String,
    #[serde(alias = "new_password")]
    new_password: String,
}

pub(crate) struct NewToken {
    /// Made up if empty.
    pub id: String,
    /// 0 for a token that does not expire.
    pub lifetime: Seconds,
}

impl NewToken {
    pub(super) fn entry(&self) -> Result<IssuedToken> {
        if self.id.len() > MOST_ID_BYTES || self.lifetime < 0 {
            return Err(Error::Invalid(format!(
                "a token's id has at most {MOST_ID_BYTES} bytes, and expiresIn is not negative"
            )));
        }
        Rules::entry(&self.id, self.lifetime, now()).map_err(Error::Unavailable)
    }
}

pub(super) fn add_token(tokens: &mut Vec<IssuedToken>, entry: &IssuedToken) -> Result<()> {
    if tokens.iter().any(|token| token.id == entry.id) {
        return Err(Error::Invalid(format!("there is a token with the id {:?} already", entry.id)));
    }
    if tokens.len() >= MOST_TOKENS {
        tokens.retain(|token| token.exp == 0 || token.exp > entry.iat);
    }
    if tokens.len() >= MOST_TOKENS {
        return Err(Error::Precondition(format!("the limit of {MOST_TOKENS} tokens is reached; delete some")));
    }
    tokens.insert(0, entry.clone());
    Ok(())
}

pub(super) fn set_hash(secret: &mut Value, account: &str, hash: &str) {
    put(secret, &Field::Password.key(account), hash);
    put(secret, &Field::PasswordMtime.key(account), &Time::from(jiff::Timestamp::now()).0.to_string());
}

/// Everybody may see and change their own account.
fn open<'a>(caller: &'a Caller, action: Action, name: &str) -> Result<&'a Account> {
    if !caller.is_account(name) {
        caller.require(Resource::Accounts, action, name)?;
    }
    caller.rules().accounts.get(name).ok_or_else(|| Error::NotFound(format!("account '{name}' does not exist")))
}

impl Gate {
    pub fn account<'a>(&self, caller: &'a Caller, name: &str) -> Result<&'a Account> {
        open(caller, Action::Get, name)
    }

    pub fn accounts<'a>(&self, caller: &'a Caller) -> impl Iterator<Item = (&'a String, &'a Account)> {
        caller.rules().accounts.iter().filter(|(name, _)| open(caller, Action::Get, name).is_ok())
    }

    /// Ends the account's sessions, and voids its older tokens.
    pub async fn change_password(&self, caller: &Caller, wish: NewPassword) -> Result<(), Failure> {
        let name = if wish.name.is_empty() { caller.subject() } else { &wish.name };
        let old = open(caller, Action::Update, name)?;
        caller.rules().options.check_password(&wish.new_password).map_err(Error::Invalid)?;
        self.confirm(caller, &wish.current_password).await?;
        let hash = self.passwords.hash(wish.new_password.clone()).await?;
        let secret = self.amend("Secret", SECRET, |secret| {
            set_hash(secret, name, &hash);
            Ok(())
        });
        let secret = secret.await?;
        self.settled(|rules| rules.accounts.get(name).is_none_or(|account| account.hash != old.hash)).await;
        let deed = format!("changed the password of account {name}");
        self.operations.audit(caller, &secret, Reason::ResourceUpdated, &deed).await;
        Ok(())
    }

    /// That it is the caller, and not someone who has found their token.
    async fn confirm(&self, caller: &Caller, password: &str) -> Result<(), Failure> {
        let invalid = |message| Failure::new(Code::InvalidArgument, message);
        match caller.identity().kind {
            Kind::Provider if now() - caller.identity().issued_at <= FRESH_LOGIN => Ok(()),
            Kind::Provider => Err(invalid("log in again: changing a password takes a login of the last five minutes")),
            Kind::Anonymous | Kind::Role => Err(invalid("only a person who has logged in can change a password")),
            Kind::Session | Kind::ApiKey => {
                let hash = caller.rules().accounts.get(caller.subject()).map_or("", |account| &account.hash);
                self.passwords.check(caller.subject(), password, hash).await.map_err(|failure| match failure.code {
                    Code::Unauthenticated => invalid("current password does not match"),
                    _ => failure,
                })
            }
        }
    }

    pub async fn create_api_key(&self, caller: &Caller, name: &str, wish: NewToken) -> Result<String> {
        if !open(caller, Action::Update, name)?.can_have_tokens {
            return Err(Error::Precondition(format!("account '{name}' does not have apiKey capability")));
        }
        let entry = wish.entry()?;
        let token = caller.rules().sign_token(&format!("{name}:apiKey"), &entry).map_err(Error::Unavailable)?;
        let secret = self.change_api_keys(name, |tokens| add_token(tokens, &entry)).await?;
        self.settled(|rules| rules.accounts.get(name).is_none_or(|account| account.tokens.contains(&entry))).await;
        let deed = format!("created token {} of account {name}", entry.id);
        self.operations.audit(caller, &secret, Reason::ResourceCreated, &deed).await;
        Ok(token)
    }

    pub async fn delete_api_key(&self, caller: &Caller, name: &str, id: &str) -> Result<()> {
        open(caller, Action::Update, name)?;
        let remove = |tokens: &mut Vec<IssuedToken>| match tokens.extract_if(.., |token| token.id == id).count() {
            0 => Err(Error::NotFound(format!("token with id '{id}' does not exist"))),
            _ => Ok(()),
        };
        let secret = self.change_api_keys(name, remove).await?;
        let is_gone = |account: &Account| account.tokens.iter().all(|token| token.id != id);
        self.settled(|rules| rules.accounts.get(name).is_none_or(is_gone)).await;
        let deed = format!("deleted token {id} of account {name}");
        self.operations.audit(caller, &secret, Reason::ResourceDeleted, &deed).await;
        Ok(())
    }

    async fn change_api_keys(&self, name: &str, change: impl Fn(&mut Vec<IssuedToken>) -> Result<()>) -> Result<Value> {
        let amend = |secret: &mut Value| {
            let mut tokens = Account::tokens_in(name, &secret_data(secret)).map_err(Error::Precondition)?;
            change(&mut tokens)?;
            put(secret, &Field::Tokens.key(name), &json!(tokens).to_string());
            Ok(())
        };
        self.amend("Secret", SECRET, amend).await
    }
}
