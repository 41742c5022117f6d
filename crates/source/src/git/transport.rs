//! Requests to `git upload-pack`, over HTTP or SSH.

use std::io::{self, Write};
use std::pin::Pin;
use std::sync::Arc;

use futures::TryStreamExt;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method};
use parking_lot::Mutex;
use reqwest::Response;
use secrecy::{ExposeSecret, SecretString};
use tokio::io::AsyncRead;
use tokio_util::io::StreamReader;
use url::Url;

use super::packet::{FLUSH, Packets, not_git};
use super::protocol::{self, Capabilities, Greeting, PackRequest};
use super::refs::{Refs, Scope};
use crate::address::{Address, Scheme, below};
use crate::error::{Cause, Result, within};
use crate::http::{GitHubApp, basic, header, request, with_header};
use crate::login::Login;
use crate::sources::Context;
use crate::{http as web, ssh};

const VERSION: &str = "version=2";

type Reply = Packets<Pin<Box<dyn AsyncRead + Send>>>;

pub(super) struct Transport {
    context: Arc<Context>,
    line: Line,
}

enum Line {
    Http(Box<Http>),
    Ssh { client: Box<ssh::Client>, command: String },
}

struct Http {
    client: web::Client,
    app: Option<GitHubApp>,
    /// Where the last greeting came from, after redirects, and what it offered. It saves a request on each listing.
    greeted: Mutex<Option<(Url, Capabilities)>>,
}

impl Transport {
    pub fn new(address: &Address, login: Login, context: Arc<Context>) -> Result<Self> {
        let line = match address.scheme {
            Scheme::Http | Scheme::Https => {
                let client = web::Client::new(context.clone(), login, address.url()?)?;
                Line::Http(Box::new(Http { app: GitHubApp::of(&client, address)?, client, greeted: Mutex::new(None) }))
            }
            Scheme::Ssh => {
                let command = upload_pack_command(&address.path)?;
                Line::Ssh {
                    client: Box::new(ssh::Client::new(address.clone(), login, context.options.silence)),
                    command,
                }
            }
            Scheme::Oci | Scheme::Local => {
                return Err(Cause::Invalid("not a Git URL; write https://host/path, user@host:path or /path".into()));
            }
        };
        Ok(Self { context, line })
    }

    /// The user and password that `git` would need. Other credentials cannot be handed over.
    pub async fn password(&self) -> Result<Option<(String, SecretString)>> {
        let Line::Http(http) = &self.line else {
            return Err(Cause::Invalid("only a user and password can be handed to a plugin, not an SSH key".into()));
        };
        let login = &http.client.login;
        match ["bearerToken", "tlsClientCertData"].into_iter().find(|key| login.get(key).is_some()) {
            Some(key) => Err(login.fault(key, "cannot be handed to a plugin; only a user and password can")),
            None => http.password().await,
        }
    }

    pub async fn list(&self, scope: &Scope) -> Result<Refs> {
        let limit = self.context.options.most_bytes;
        within(self.context.options.deadline, async {
            match &self.line {
                Line::Http(http) => http.list(scope, limit).await,
                Line::Ssh { client, command } => {
                    let (input, mut reply, greeting) = run(client, command, scope, limit).await?;
                    if let Some(refs) = greeting.refs {
                        return input.send_and_close(FLUSH.into()).await.map(|()| refs);
                    }
                    input.send_and_close(protocol::refs_request(scope).into()).await?;
                    protocol::read_refs(&mut reply, scope).await
                }
            }
        })
        .await
    }

    /// With `is_unlisted`, wants that no ref names are [`Cause::NotFound`] on a server that does not serve such.
    pub async fn download(
        &self,
        wanted: &PackRequest,
        is_unlisted: bool,
        pack: &mut (impl Write + Send),
    ) -> Result<()> {
        let (options, no_refs) = (&self.context.options, Scope::default());
        let encode = |capabilities: &Capabilities| match is_unlisted && !capabilities.serves_any_commit() {
            true => Err(Cause::NotFound("the server gives only commits that a ref names".into())),
            false => wanted.encode(capabilities),
        };
        within(options.deadline, async {
            match &self.line {
                Line::Http(http) => {
                    let greeted = http.greeted.lock().clone();
                    let (base, capabilities) = match greeted {
                        Some(greeted) => greeted,
                        None => http
                            .greet(&no_refs, options.most_bytes)
                            .await
                            .map(|(base, said)| (base, said.capabilities))?,
                    };
                    let mut reply = http.post(&base, encode(&capabilities)?, options.cache_bytes).await?;
                    protocol::read_pack(&mut reply, pack).await
                }
                Line::Ssh { client, command } => {
                    let (input, mut reply, greeting) = run(client, command, &no_refs, options.cache_bytes).await?;
                    let message = encode(&greeting.capabilities);
                    input.send_and_close(message.as_deref().unwrap_or(FLUSH).into()).await?;
                    message?;
                    protocol::read_pack(&mut reply, pack).await
                }
            }
        })
        .await
    }
}

async fn run(client: &ssh::Client, command: &str, scope: &Scope, limit: u64) -> Result<(ssh::Input, Reply, Greeting)> {
    let (input, output) = client.run(command, ["GIT_PROTOCOL", VERSION]).await?;
    let mut reply: Reply = Packets::new(Box::pin(output), limit);
    let greeting = protocol::read_greeting(&mut reply, scope).await?;
    Ok((input, reply, greeting))
}

/// The server hands this to a shell, so the path is quoted. With `..` it could leave the prefix of its credentials.
fn upload_pack_command(path: &str) -> Result<String> {
    let path = if path.starts_with("/~") { &path[1..] } else { path };
    if path.is_empty()
        || path.starts_with('-')
        || path.contains(char::is_control)
        || path.split('/').any(|name| name == "..")
    {
        return Err(Cause::Invalid("an SSH path must not be empty, start with `-` or hold `..`".into()));
    }
    Ok(format!("git-upload-pack '{}'", path.replace('\'', r"'\''").replace('!', r"'\!'")))
}

impl Http {
    async fn list(&self, scope: &Scope, limit: u64) -> Result<Refs> {
        let list_at = async |base: &Url| {
            protocol::read_refs(&mut self.post(base, protocol::refs_request(scope), limit).await?, scope).await
        };
        let greeted = self.greeted.lock().clone();
        if let Some((base, _)) = greeted.filter(|(_, capabilities)| capabilities.lists_on_request()) {
            match list_at(&base).await {
                answer @ (Ok(_) | Err(Cause::TimedOut)) => return answer,
                // The repository may have moved, or the token expired: start from the beginning.
                Err(_) => *self.greeted.lock() = None,
            }
        }
        match self.greet(scope, limit).await? {
            (_, Greeting { refs: Some(refs), .. }) => Ok(refs),
            (base, _) => list_at(&base).await,
        }
    }

    async fn greet(&self, scope: &Scope, limit: u64) -> Result<(Url, Greeting)> {
        let mut url = below(&self.client.home, "info/refs");
        url.query_pairs_mut().append_pair("service", "git-upload-pack");
        let response = self.send(self.request(Method::GET, url).await?).await?;
        if !header(&response, CONTENT_TYPE).is_some_and(|kind| kind.starts_with("application/x-git-upload-pack")) {
            return Err(not_git());
        }
        let mut base = response.url().clone();
        base.set_path(response.url().path().strip_suffix("/info/refs").ok_or_else(not_git)?);
        base.set_query(self.client.home.query().filter(|_| self.client.is_home(response.url())));
        let greeting = protocol::read_greeting(&mut packets(response, limit), scope).await?;
        *self.greeted.lock() = Some((base.clone(), greeting.capabilities.clone()));
        Ok((base, greeting))
    }

    async fn post(&self, base: &Url, message: String, limit: u64) -> Result<Reply> {
        let request = self.request(Method::POST, below(base, "git-upload-pack")).await?;
        let request = with_header(request, "content-type", "application/x-git-upload-pack-request");
        let mut request = with_header(request, "accept", "application/x-git-upload-pack-result");
        *request.body_mut() = Some(message.into());
        Ok(packets(self.send(request).await?, limit))
    }

    async fn request(&self, method: Method, url: Url) -> Result<reqwest::Request> {
        let authorization = if self.client.is_home(&url) { self.authorization().await? } else { None };
        Ok(with_header(request(method, url, authorization), "git-protocol", VERSION))
    }

    async fn authorization(&self) -> Result<Option<HeaderValue>> {
        if self.client.login.get("bearerToken").is_some() {
            return self.client.authorization();
        }
        self.password().await?.map(|(user, password)| basic(&user, password.expose_secret())).transpose()
    }

    async fn password(&self) -> Result<Option<(String, SecretString)>> {
        // Hosts take a token under any user name, but not under none.
        let named = |user: &str| if user.is_empty() { "x-access-token" } else { user }.to_owned();
        let login = &self.client.login;
        match &self.app {
            Some(app) if login.get("password").is_none() => Ok(Some((named(""), app.token().await?))),
            _ => Ok(login.user_and_password().map(|(user, password)| (named(user), password.into()))),
        }
    }

    async fn send(&self, request: reqwest::Request) -> Result<Response> {
        let response = self.client.send(request).await?;
        if let Some(app) = self.app.as_ref().filter(|_| response.status() == http::StatusCode::UNAUTHORIZED) {
            app.forget_token().await;
        }
        self.client.successful(response, "the repository")
    }
}

fn packets(response: Response, limit: u64) -> Reply {
    let chunks = response.bytes_stream().map_err(|error| io::Error::other(Cause::from(error)));
    Packets::new(Box::pin(StreamReader::new(chunks)), limit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_one_argument() {
        assert_eq!(upload_pack_command("/~me/it's; $(x)").unwrap(), r"git-upload-pack '~me/it'\''s; $(x)'");
        assert!(["--help", "org/../other", "", "a\nb"].iter().all(|path| upload_pack_command(path).is_err()));
    }
}
