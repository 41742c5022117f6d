use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Response, Uri};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tiphys_fleet::{Input, Inputs, Limits, Recipe, Step};
use tiphys_hosted::{Asker, Failure, Namespace};
use tiphys_source::{Access, Options, Sources};

#[derive(Clone)]
pub struct Reply {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Value,
}

pub fn ok(body: Value) -> Reply {
    Reply { status: 200, headers: Vec::new(), body }
}

pub fn refusal(status: u16, message: &str) -> Reply {
    Reply { status, ..ok(json!({"message": message})) }
}

impl Reply {
    pub fn with(mut self, header: &'static str, value: impl ToString) -> Self {
        self.headers.push((header, value.to_string()));
        self
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub target: String,
    pub authorization: String,
    pub body: Value,
}

#[derive(Default)]
struct State {
    routes: BTreeMap<String, VecDeque<Reply>>,
    requests: Vec<Request>,
}

/// A service, and the namespace of the set that calls it.
pub struct StandIn {
    pub url: String,
    state: Arc<Mutex<State>>,
    objects: BTreeMap<String, Value>,
}

impl Namespace for StandIn {
    async fn get(&self, plural: &'static str, name: &str) -> Result<Value, String> {
        self.objects.get(&format!("{plural}/{name}")).cloned().ok_or_else(|| format!("{plural} {name:?} not found"))
    }
}

impl StandIn {
    /// The Secret `forge` holds the token `let-me-in` under `token`.
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut it = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            state: Arc::default(),
            objects: BTreeMap::new(),
        };
        let state = it.state.clone();
        let answer = async move |uri: Uri, headers: HeaderMap, body: Bytes| {
            let mut state = state.lock().unwrap();
            let authorization = headers.get("authorization").map_or("", |value| value.to_str().unwrap()).into();
            state.requests.push(Request {
                target: uri.to_string(),
                authorization,
                body: serde_json::from_slice(&body).unwrap_or_default(),
            });
            let reply = match state.routes.get_mut(&uri.to_string()) {
                Some(replies) if replies.len() > 1 => replies.pop_front().unwrap(),
                Some(replies) => replies[0].clone(),
                None => refusal(404, "Not Found"),
            };
            let response = reply
                .headers
                .iter()
                .fold(Response::builder().status(reply.status), |it, (name, value)| it.header(*name, value));
            response.body(Body::from(reply.body.to_string())).unwrap()
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        it.secret("forge", json!({}), &[("token", "let-me-in\n")]);
        it
    }

    /// Answers with these in turn, and with the last for good.
    pub fn route(&self, target: &str, replies: impl Into<VecDeque<Reply>>) {
        self.state.lock().unwrap().routes.insert(target.into(), replies.into());
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    pub fn secret(&mut self, name: &str, mut secret: Value, data: &[(&str, &str)]) {
        secret["metadata"]["name"] = name.into();
        secret["data"] = data.iter().map(|(key, value)| (*key, BASE64_STANDARD.encode(value))).collect();
        self.objects.insert(format!("secrets/{name}"), secret);
    }

    pub fn config_map(&mut self, name: &str, data: Value) {
        self.objects.insert(format!("configmaps/{name}"), json!({"data": data}));
    }

    /// A provider's block, with this service's address and the usual token unless it has its own.
    pub fn reached(&self, mut provider: Value) -> Value {
        let fields = provider.as_object_mut().unwrap();
        fields.entry("api").or_insert(json!(self.url));
        fields.entry("tokenRef").or_insert(json!({"secretName": "forge", "key": "token"}));
        provider
    }

    /// One line for each thing that the generator is given.
    pub async fn ask(&self, generator: Value) -> Result<Vec<String>, Failure> {
        let recipe = Recipe::new(&json!({"generators": [generator], "template": {}})).unwrap();
        let Step::Needs(needs) = recipe.expand(&Inputs::default(), &Limits::default()) else {
            panic!("it needs nothing")
        };
        let cache = tempfile::tempdir().unwrap();
        let sources = Sources::new(Options { cache: cache.path().into(), ..Options::default() });
        let asker = Asker { set: "previews", namespace: self, sources: &sources, access: &Access::default() };
        Ok(match asker.answer(needs.keys().next().unwrap()).await? {
            Input::PullRequests(all) => all
                .iter()
                .map(|it| {
                    format!(
                        "{} {}:{}>{} {} {:?}",
                        it.number, it.author, it.branch, it.target_branch, it.head_sha, it.labels
                    )
                })
                .collect(),
            Input::Branches(all) => all
                .iter()
                .map(|it| {
                    format!("{}/{}@{} {} {} {:?}", it.organization, it.repository, it.name, it.sha, it.url, it.labels)
                })
                .collect(),
            Input::Parameters(all) => all.iter().map(|fields| json!(fields).to_string()).collect(),
            _ => panic!("no service gives that"),
        })
    }

    pub async fn fault(&self, generator: Value) -> String {
        self.ask(generator).await.unwrap_err().message
    }
}
