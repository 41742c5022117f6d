//! Argo CD's REST API, as scripts call it.

mod applications;
mod inspection;
mod registry;
mod rights;
mod sets;
mod syncs;

use std::io::{BufRead, BufReader};
use std::time::Duration;

use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::{Value, json};
use tiphys_cluster::encode;

use crate::case::{Case, wait_until};
use crate::objects::*;

const NONE: Value = Value::Null;

/// Someone who is signed in. In a path, `@folder` stands for the path of that Application.
struct User {
    http: Client,
    url: String,
    token: String,
    prefix: String,
}

impl User {
    fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let url = format!("{}/api/v1/{}", self.url, path.replacen('@', &format!("applications/{}", self.prefix), 1));
        self.http.request(Method::from_bytes(method.as_bytes()).unwrap(), url).bearer_auth(&self.token)
    }

    fn call(&self, method: &str, path: &str, body: Value) -> (u16, Value) {
        let request = self.request(method, path);
        let reply = if body.is_null() { request } else { request.json(&body) }.send().unwrap();
        (reply.status().as_u16(), reply.json().unwrap())
    }

    #[track_caller]
    fn succeed(&self, method: &str, path: &str, body: Value) -> Value {
        let (status, reply) = self.call(method, path, body);
        assert_eq!(status, 200, "{method} {path}: {reply}");
        reply
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.succeed("GET", path, Value::Null)
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        self.succeed("POST", path, body)
    }

    #[track_caller]
    fn delete(&self, path: &str) {
        self.succeed("DELETE", path, Value::Null);
    }

    /// `request` is a method and a path. The refusal must have this status, and mention `words`.
    #[track_caller]
    fn fail(&self, request: &str, body: Value, (status, words): (u16, &str)) {
        let (method, path) = request.split_once(' ').unwrap();
        let (given, reply) = self.call(method, path, body);
        assert!(given == status && reply["message"].as_str().unwrap().contains(words), "{request}: {given} {reply}");
    }

    /// The names in a list, without the case's own.
    #[track_caller]
    fn names(&self, path: &str) -> Vec<String> {
        items(&self.get(path)["items"]).iter().map(|item| item.name().replace(&self.prefix, "")).collect()
    }

    fn lines(&self, path: &str, accept: &str) -> impl Iterator<Item = String> + use<> {
        let reply = self.request("GET", path).header("accept", accept).send().unwrap();
        assert_eq!(reply.status(), 200, "{path}");
        BufReader::new(reply).lines().map(Result::unwrap)
    }

    /// The results of a stream of JSON lines.
    fn stream(&self, path: &str) -> impl Iterator<Item = Value> + use<> {
        self.lines(path, "*/*").map(|line| parsed(&json!(line))["result"].take())
    }
}

impl Case {
    fn api_admin(&self) -> User {
        let http = Client::builder().no_proxy().timeout(Duration::from_secs(120)).build().unwrap();
        let url = self.controller().url.clone();
        let login = json!({"username": "admin", "password": self.installation.admin_password(self.api).unwrap()});
        let session: Value = http.post(format!("{url}/api/v1/session")).json(&login).send().unwrap().json().unwrap();
        User { http, url, token: session["token"].as_str().unwrap().into(), prefix: self.name_of("") }
    }

    /// Starts the controller with an account that may do what these lines allow, each as `resource, action, object`.
    fn serve_with_tenant(&mut self, settings: Value, rights: &[&str]) -> (User, User) {
        self.serve_flagged(&[], settings, rights)
    }

    fn serve_flagged(&mut self, flags: &[&str], settings: Value, rights: &[&str]) -> (User, User) {
        self.settings(json!({"accounts.tenant": "apiKey"}).with(settings));
        let policy: Vec<_> = rights.iter().map(|right| format!("p, tenant, {right}, allow")).collect();
        self.install(object(CONFIG_MAP, "argocd-rbac-cm").with(json!({"data": {"policy.csv": policy.join("\n")}})));
        self.serve(flags);
        let admin = self.api_admin();
        let token = admin.post("account/tenant/token", json!({}))["token"].as_str().unwrap().into();
        let tenant = User { token, http: admin.http.clone(), url: admin.url.clone(), prefix: admin.prefix.clone() };
        wait_until("the token to work", || tenant.call("GET", "applications", Value::Null).0 == 200);
        (admin, tenant)
    }

    /// Waits until the API, too, shows that the last commit has this sync status.
    fn await_shown(&self, user: &User, folder: &str, status: &str) -> Value {
        let stored = self.await_status(folder, status);
        let version = |it: &Value| it["metadata"]["resourceVersion"].as_str().map(|it| it.parse::<u64>().unwrap());
        wait_until("the API to show it", || {
            version(&user.call("GET", &format!("@{folder}"), Value::Null).1) >= version(&stored)
        });
        stored
    }

    /// The query that names an object in the destination namespace.
    fn resource_query(&self, group: &str, kind: &str, name: &str) -> String {
        format!("group={group}&kind={kind}&version=v1&namespace={}&resourceName={name}", self.name)
    }
}

fn by_hand() -> Value {
    json!({"syncPolicy": null})
}

/// JSON that a reply holds as text.
fn parsed(text: &Value) -> Value {
    serde_json::from_str(text.as_str().unwrap()).unwrap()
}

fn messages(events: &Value) -> Vec<&str> {
    items(&events["items"]).iter().map(|event| event["message"].as_str().unwrap()).collect()
}

fn escaped(text: &str) -> String {
    encode(text).to_string()
}
