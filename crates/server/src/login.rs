//! Argo CD's paths for sessions, accounts, role tokens, settings and the version.

use std::collections::HashMap;

use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use serde_json::{Value, json};
use tiphys_access::{Account, Action, Caller, Resource, object_name};
use tiphys_model::ObjectExt;
use tiphys_operations::{Error, typed};

use crate::browser::cookies::Jar;
use crate::gate::{NewPassword, NewToken};
use crate::reply::Body;
use crate::table::Route;
use crate::{Failure, Server};

type Reply = Result<Json<Value>, Failure>;
type Known = Extension<Caller>;

const BODY_BYTES: usize = 16 << 10;

pub(crate) fn routes() -> Vec<Route> {
    let routes = [
        Route::get("/api/version", version).public(),
        Route::get("/api/v1/settings", settings).public(),
        Route::post("/api/v1/session", log_in).public(),
        Route::delete("/api/v1/session", log_out).public(),
        Route::get("/api/v1/session/userinfo", user_info).public(),
        Route::get("/api/v1/account", accounts),
        Route::get("/api/v1/account/{name}", account),
        Route::get("/api/v1/account/can-i/{resource}/{action}", can_i),
        Route::get("/api/v1/account/can-i/{resource}/{action}/", can_i),
        Route::get("/api/v1/account/can-i/{resource}/{action}/{*object}", can_i),
        Route::put("/api/v1/account/password", change_password),
        Route::post("/api/v1/account/{name}/token", create_api_key),
        Route::delete("/api/v1/account/{name}/token/{id}", delete_api_key),
        Route::post("/api/v1/projects/{name}/roles/{role}/token", create_role_token),
        Route::delete("/api/v1/projects/{name}/roles/{role}/token/{iat}", delete_role_token),
    ];
    routes.map(|route| route.body_limit(BODY_BYTES)).into()
}

fn new_token(fields: &Value) -> Result<NewToken, Error> {
    let id = typed::<Option<String>>("id", &fields["id"])?.unwrap_or_default();
    // Protobuf's JSON writes a 64-bit number as text.
    let lifetime = match fields.get("expiresIn").or(fields.get("expires_in")).unwrap_or(&Value::Null) {
        Value::Null => Some(0),
        given => given.as_i64().or_else(|| given.text().parse().ok()),
    };
    Ok(NewToken { id, lifetime: lifetime.ok_or_else(|| Error::Invalid("expiresIn is a number of seconds".into()))? })
}

async fn version() -> Json<Value> {
    Json(json!({"Version": crate::COMPATIBLE_VERSION}))
}

async fn settings(State(server): State<Server>, caller: Option<Known>) -> Json<Value> {
    let (rules, setup, config) = (server.gate.rules(), server.engine.setup(), server.engine.config());
    let setting = |key: &str, default| setup.raw_settings.get(key).map_or(default, String::as_str).to_owned();
    let mut settings = json!({
        "url": setting("url", ""),
        "appLabelKey": setting("application.instanceLabelKey", "app.kubernetes.io/instance"),
        "trackingMethod": setting("application.resourceTrackingMethod", "annotation"),
        "userLoginsDisabled": !server.gate.ways_in().password,
    });
    if let Some(provider) = rules.provider() {
        settings["oidcConfig"] = json!({
            "name": provider.name, "issuer": provider.issuer, "clientID": provider.client_id,
            "cliClientID": provider.cli_client_id, "scopes": provider.requested_scopes,
            "idTokenClaims": provider.requested_claims, "enablePKCEAuthentication": true,
        });
    }
    if caller.is_some() {
        settings["passwordPattern"] = rules.options.password_pattern.clone().into();
        settings["controllerNamespace"] = config.namespace.clone().into();
        settings["appsInAnyNamespaceEnabled"] = (!config.application_namespaces.is_empty()).into();
    }
    Json(settings)
}

async fn log_in(
    State(server): State<Server>,
    headers: HeaderMap,
    Body(body): Body<Value>,
) -> Result<impl IntoResponse, Failure> {
    let token = server.gate.log_in(body["username"].text(), body["password"].text()).await?;
    Ok((Jar::new(&server, &headers).with_session(&token), Json(json!({"token": token}))))
}

async fn log_out(
    State(server): State<Server>,
    caller: Option<Known>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Failure> {
    if let Some(caller) = caller {
        server.gate.log_out(&caller).await?;
    }
    Ok((Jar::new(&server, &headers).without_session(), Json(json!({}))))
}

async fn user_info(caller: Option<Known>) -> Json<Value> {
    let Some(caller) = caller.filter(|caller| !caller.is_anonymous()) else { return Json(json!({})) };
    let mut info = json!({"loggedIn": true, "username": caller.name(), "iss": caller.identity().claim("iss")});
    if !caller.groups().is_empty() {
        info["groups"] = caller.groups().into();
    }
    Json(info)
}

fn shown(name: &str, account: &Account) -> Value {
    let capabilities = [("login", account.can_log_in), ("apiKey", account.can_have_tokens)];
    let capabilities: Vec<_> = capabilities.into_iter().filter_map(|(word, has)| has.then_some(word)).collect();
    let mut tokens: Vec<_> = account.tokens.iter().collect();
    tokens.sort_by_key(|token| std::cmp::Reverse(token.iat));
    let tokens = tokens
        .iter()
        .map(|token| without_blanks(json!({"id": token.id, "issuedAt": token.iat, "expiresAt": token.exp})));
    let tokens: Vec<_> = tokens.collect();
    without_blanks(json!({"name": name, "enabled": account.enabled, "capabilities": capabilities, "tokens": tokens}))
}

/// Argo CD leaves out what is false, 0 or empty.
fn without_blanks(mut object: Value) -> Value {
    let blanks = [json!(false), json!(0), json!([])];
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !blanks.contains(value)));
    object
}

async fn accounts(State(server): State<Server>, caller: Known) -> Json<Value> {
    let items: Vec<_> = server.gate.accounts(&caller).map(|(name, account)| shown(name, account)).collect();
    Json(without_blanks(json!({"items": items})))
}

async fn account(State(server): State<Server>, caller: Known, Path(name): Path<String>) -> Reply {
    Ok(Json(shown(&name, server.gate.account(&caller, &name)?)))
}

async fn can_i(State(server): State<Server>, caller: Known, Path(path): Path<HashMap<String, String>>) -> Reply {
    let [resource, action, object] =
        ["resource", "action", "object"].map(|name| path.get(name).map_or("", String::as_str));
    let resource: Resource = resource.parse().map_err(Error::Invalid)?;
    let object = match (resource, &object.split('/').collect::<Vec<_>>()[..]) {
        (Resource::Clusters | Resource::Repositories, _) => object.into(),
        (_, [project, namespace, name]) => object_name(&server.engine.config().namespace, project, namespace, name),
        _ => object.to_owned(),
    };
    let allowed = caller.may(resource, action.parse::<Action>().map_err(Error::Invalid)?, &object);
    Ok(Json(json!({"value": if allowed { "yes" } else { "no" }})))
}

async fn change_password(State(server): State<Server>, caller: Known, Body(body): Body<Value>) -> Reply {
    let wish = serde_json::from_value::<NewPassword>(body);
    // serde's own words could quote a password.
    let wish = wish.map_err(|_| Error::Invalid("name, currentPassword and newPassword are text".into()))?;
    server.gate.change_password(&caller, wish).await?;
    Ok(Json(json!({})))
}

async fn create_api_key(
    State(server): State<Server>,
    caller: Known,
    Path(name): Path<String>,
    Body(body): Body<Value>,
) -> Reply {
    Ok(Json(json!({"token": server.gate.create_api_key(&caller, &name, new_token(&body)?).await?})))
}

async fn delete_api_key(
    State(server): State<Server>,
    caller: Known,
    Path((name, id)): Path<(String, String)>,
) -> Reply {
    server.gate.delete_api_key(&caller, &name, &id).await?;
    Ok(Json(json!({})))
}

async fn create_role_token(
    State(server): State<Server>,
    caller: Known,
    Path((project, role)): Path<(String, String)>,
    Body(body): Body<Value>,
) -> Reply {
    Ok(Json(json!({"token": server.gate.create_role_token(&caller, &project, &role, new_token(&body)?).await?})))
}

async fn delete_role_token(
    State(server): State<Server>,
    caller: Known,
    Path((project, role, issued_at)): Path<(String, String, String)>,
    Query(query): Query<HashMap<String, String>>,
) -> Reply {
    let issued_at = issued_at.parse().map_err(|_| Error::Invalid("iat is a number of seconds".into()))?;
    server
        .gate
        .delete_role_token(&caller, &project, &role, query.get("id").map_or("", String::as_str), issued_at)
        .await?;
    Ok(Json(json!({})))
}
