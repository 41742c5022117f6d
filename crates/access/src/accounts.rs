//! Local accounts: declared in `argocd-cm`, with their passwords and tokens in `argocd-secret`.

use std::collections::BTreeMap;

use tiphys_model::{IssuedToken, Strings};

use crate::options::flag;
use crate::signing::random_bytes;
use crate::{Seconds, SecretData};

pub const ADMIN: &str = "admin";
/// bcrypt reads no further.
pub const MOST_PASSWORD_BYTES: usize = 72;
const COST: u32 = 10;

#[derive(Clone, Default)]
pub struct Account {
    pub enabled: bool,
    pub can_log_in: bool,
    pub can_have_tokens: bool,
    /// Empty when it has no password.
    pub hash: String,
    /// Older tokens are void.
    pub password_changed_at: Option<Seconds>,
    pub tokens: Vec<IssuedToken>,
}

/// What `argocd-secret` holds for each account.
#[derive(Clone, Copy)]
pub enum Field {
    Password,
    PasswordMtime,
    Tokens,
}

impl Field {
    pub fn key(self, account: &str) -> String {
        let field = match self {
            Self::Password => "password",
            Self::PasswordMtime => "passwordMtime",
            Self::Tokens => "tokens",
        };
        if account == ADMIN { format!("{ADMIN}.{field}") } else { format!("accounts.{account}.{field}") }
    }

    fn text(self, account: &str, secret: &SecretData) -> String {
        secret.get(&self.key(account)).map(|value| String::from_utf8_lossy(value).trim().into()).unwrap_or_default()
    }
}

impl Account {
    /// An account that cannot be read is disabled, and the others go on.
    pub(crate) fn all(settings: &Strings, secret: &SecretData, problems: &mut Vec<String>) -> BTreeMap<String, Self> {
        let declared = settings.keys().filter_map(|key| key.strip_prefix("accounts.")?.split('.').next());
        let mut accounts: BTreeMap<_, _> = declared.chain([ADMIN]).map(|name| (name.into(), Self::default())).collect();
        accounts.iter_mut().for_each(|(name, account): (&String, _)| {
            match Self::read(name, settings, secret, problems) {
                Ok(read) => *account = read,
                Err(cause) => problems.push(format!("{cause}; account {name} is disabled until that is mended")),
            }
        });
        accounts
    }

    fn read(name: &str, settings: &Strings, secret: &SecretData, problems: &mut Vec<String>) -> Result<Self, String> {
        let key = format!("accounts.{name}");
        let listed = settings.get(&key).into_iter().flat_map(|list| list.split(',')).map(str::trim);
        let capabilities: Vec<_> = listed.filter(|word| !word.is_empty()).collect();
        for other in capabilities.iter().filter(|word| !["login", "apiKey"].contains(word)) {
            problems.push(format!("argocd-cm: {key}: {other:?} is not a capability; use login or apiKey"));
        }
        let switch = flag(settings, &format!("{key}.enabled"))?;
        let switch =
            if name == ADMIN { switch.into_iter().chain(flag(settings, "admin.enabled")?).min() } else { switch };

        let changed_at = Some(Field::PasswordMtime.text(name, secret)).filter(|text| !text.is_empty());
        let changed_at = changed_at.map(|text| text.parse::<jiff::Timestamp>()).transpose().map_err(|_| {
            format!("argocd-secret: {} is not a time such as 2026-01-02T15:04:05Z", Field::PasswordMtime.key(name))
        });
        // Argo CD passes over this for admin alone, and installations have come to rely on it.
        let changed_at = changed_at.or_else(|cause| {
            problems.extend((name == ADMIN).then(|| format!("{cause}, so it has no effect")));
            if name == ADMIN { Ok(None) } else { Err(cause) }
        })?;
        let hash = Field::Password.text(name, secret);
        if !hash.is_empty() && hash.parse::<bcrypt::HashParts>().is_err() {
            problems.push(format!("argocd-secret: {} is not a bcrypt hash", Field::Password.key(name)));
        }
        Ok(Self {
            enabled: switch.unwrap_or(true),
            can_log_in: name == ADMIN || capabilities.contains(&"login"),
            can_have_tokens: capabilities.contains(&"apiKey"),
            hash,
            password_changed_at: changed_at.map(|time| time.as_second()),
            tokens: Self::tokens_in(name, secret).unwrap_or_else(|cause| {
                problems.push(cause);
                Vec::new()
            }),
        })
    }

    pub fn tokens_in(name: &str, secret: &SecretData) -> Result<Vec<IssuedToken>, String> {
        let text = Field::Tokens.text(name, secret);
        let tokens = serde_json::from_str::<Option<_>>(if text.is_empty() { "null" } else { &text });
        tokens.map(Option::unwrap_or_default).map_err(|cause| {
            let (key, line, column) = (Field::Tokens.key(name), cause.line(), cause.column());
            format!("argocd-secret: {key}, line {line}, column {column}: not a JSON list of tokens with id and iat")
        })
    }

    pub fn takes_password(&self) -> bool {
        self.enabled && self.can_log_in
    }
}

/// Takes tens of milliseconds.
pub fn hash_password(password: &str) -> Result<String, String> {
    let parts = bcrypt::hash_with_salt(password, COST, random_bytes()?).map_err(|error| error.to_string())?;
    Ok(parts.format_for_version(bcrypt::Version::TwoA))
}

/// Takes as long without a usable hash as with one, so that the time does not tell which accounts exist.
pub fn verify_password(password: &str, hash: &str) -> bool {
    bcrypt::verify(password, hash).unwrap_or_else(|_| {
        std::hint::black_box(hash_password(password)).unwrap_or_default();
        false
    })
}
