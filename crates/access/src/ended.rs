//! The sessions that were ended before their time, as the data of a ConfigMap.
//!
//! `<user>.<token>` ends one session, and `<user>` all of theirs up to a moment. Both parts are digests. The value is
//! `<issued> <expires>`, in seconds.

use tiphys_model::Strings;

use crate::signing::digest;
use crate::{Identity, Kind, Seconds};

/// Past this, a user's entries become one, so that nobody can fill the ConfigMap and keep others from logging out.
const MOST_FOR_ONE_USER: usize = 32;

#[derive(Clone, Default, PartialEq)]
pub struct Ended(pub Strings);

/// An entry that cannot be read ends all that it covers, for good.
fn times(value: &str) -> (Seconds, Seconds) {
    let read =
        || value.split_once(' ').and_then(|(issued, expires)| Some((issued.parse().ok()?, expires.parse().ok()?)));
    read().unwrap_or((Seconds::MAX, Seconds::MAX))
}

fn keys(identity: &Identity) -> (String, String) {
    let origin = if identity.kind == Kind::Provider { "provider" } else { "local" };
    let user = digest(format!("{origin} {}", identity.subject).as_bytes());
    (format!("{user}.{}", identity.fingerprint), user)
}

impl Ended {
    pub(crate) fn covers(&self, identity: &Identity) -> bool {
        let (session, user) = keys(identity);
        self.0.contains_key(&session) || self.0.get(&user).is_some_and(|value| identity.issued_at <= times(value).0)
    }

    /// Adds a session, and forgets those that have expired anyway.
    pub fn add(&mut self, identity: &Identity, now: Seconds) {
        let (session, user) = keys(identity);
        self.0.retain(|_, value| times(value).1 > now);
        self.0.insert(session, format!("{} {}", identity.issued_at, identity.expires_at.unwrap_or(Seconds::MAX)));
        let own: Vec<_> =
            self.0.iter().filter(|(key, _)| key.starts_with(&user)).map(|(_, value)| times(value)).collect();
        if own.len() > MOST_FOR_ONE_USER {
            let (issued, expires) = own.iter().fold((0, 0), |most, entry| (entry.0.max(most.0), entry.1.max(most.1)));
            self.0.retain(|key, _| !key.starts_with(&user));
            self.0.insert(user, format!("{issued} {expires}"));
        }
    }
}
