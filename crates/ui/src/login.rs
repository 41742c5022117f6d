//! The one page that needs no login.

use maud::html;

use crate::layout::{brand, document, theme_switch};

#[derive(Default)]
pub struct Login<'a> {
    /// Where to go afterwards.
    pub return_url: &'a str,
    /// The single sign-on provider's name, and where its login starts.
    pub provider: Option<(&'a str, &'a str)>,
    pub takes_passwords: bool,
    pub username: &'a str,
    /// Why the last attempt failed.
    pub refusal: &'a str,
}

pub fn page(login: &Login) -> String {
    let body = html! {
        body.login {
            (theme_switch())
            main.card {
                h1.brand { (brand()) }
                p.muted { "Sign in to see your fleet." }
                @if !login.refusal.is_empty() { p.notice.failing role="alert" { (login.refusal) } }
                @if let Some((name, start)) = login.provider {
                    a.button.primary href=(start) { "Sign in with " (name) }
                    @if login.takes_passwords { p.or { "or" } }
                }
                @if login.takes_passwords {
                    @let is_retry = !login.username.is_empty();
                    form method="post" action="/login" {
                        input type="hidden" name="return_url" value=(login.return_url);
                        label {
                            "Username"
                            input name="username" value=(login.username) autocomplete="username" autocapitalize="none"
                                required autofocus[!is_retry && login.provider.is_none()];
                        }
                        label {
                            "Password"
                            input name="password" type="password" autocomplete="current-password" required
                                autofocus[is_retry];
                        }
                        button.primary[login.provider.is_none()] { "Sign in" }
                    }
                    details {
                        summary { "First time here?" }
                        p {
                            "The username is " code { "admin" } ". Its password is in the Secret "
                            code { "argocd-initial-admin-secret" } ", in the namespace where Tiphys runs."
                        }
                    }
                } @else if login.provider.is_none() {
                    p.notice.unknown {
                        "No way to sign in is on. Set " code { "admin.enabled" } " or " code { "oidc.config" }
                        " in " code { "argocd-cm" } "."
                    }
                }
            }
        }
    };
    document("Sign in", body)
}
