//! Who gets in: passwords, tokens, the OIDC provider, and the guard before every route.

mod accounts;
mod guard;
mod provider;
mod sign_on;

use std::time::Duration;

use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::redirect::Policy;
use serde_json::{Value, json};
use tiphys_testbed::Controller;

use crate::case::{Case, wait_until};
use crate::objects::*;

/// A client that follows no redirect, and sends its token if it has one.
#[derive(Clone)]
struct Visitor {
    http: Client,
    url: String,
    token: String,
}

impl Visitor {
    fn of(controller: &Controller) -> Self {
        let http = Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none());
        Self {
            http: http.timeout(Duration::from_secs(120)).build().unwrap(),
            url: controller.url.clone(),
            token: "".into(),
        }
    }

    fn holding(&self, token: &str) -> Self {
        Self { token: token.into(), ..self.clone() }
    }

    /// `line` is a method and a path.
    fn request(&self, line: &str) -> RequestBuilder {
        let (method, path) = line.split_once(' ').unwrap();
        let request = self.http.request(method.parse().unwrap(), format!("{}{path}", self.url));
        if self.token.is_empty() { request } else { request.bearer_auth(&self.token) }
    }

    fn call(&self, line: &str, body: Value) -> (u16, Value) {
        let reply = self.request(line).json(&body).send().unwrap();
        (reply.status().as_u16(), reply.json().unwrap())
    }

    fn status(&self, line: &str) -> u16 {
        self.call(line, json!({})).0
    }

    #[track_caller]
    fn succeed(&self, line: &str, body: Value) -> Value {
        let (status, reply) = self.call(line, body);
        assert_eq!(status, 200, "{line}: {reply}");
        reply
    }

    /// Whoever holds the token that this request gives.
    #[track_caller]
    fn obtain(&self, line: &str, body: Value) -> Self {
        self.holding(self.succeed(line, body)["token"].as_str().unwrap())
    }

    #[track_caller]
    fn log_in(&self, username: &str, password: &str) -> Self {
        self.obtain("POST /api/v1/session", json!({"username": username, "password": password}))
    }

    fn is_let_in(&self) -> bool {
        self.status("GET /api/v1/projects") != 401
    }

    fn can(&self, question: &str) -> bool {
        self.succeed(&format!("GET /api/v1/account/can-i/{question}"), json!({}))["value"] == "yes"
    }
}

impl Case {
    fn policy(&self, data: Value) {
        self.install(object(CONFIG_MAP, "argocd-rbac-cm").with(json!({"data": data})));
    }

    fn first_password(&self) -> String {
        self.installation.admin_password(self.api).unwrap()
    }

    fn logged_in_admin(&self) -> Visitor {
        Visitor::of(self.controller()).log_in("admin", &self.first_password())
    }
}

fn header<'a>(reply: &'a Response, name: &str) -> &'a str {
    reply.headers().get(name).map_or("", |value| value.to_str().unwrap())
}

/// What a browser would send back.
fn cookies(reply: &Response) -> String {
    let lines = reply.headers().get_all("set-cookie").iter().map(|line| line.to_str().unwrap());
    lines.map(|line| line.split(';').next().unwrap()).collect::<Vec<_>>().join("; ")
}
