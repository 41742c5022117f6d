//! Headless Chromium, driven over WebDriver.
//!
//! The client crates for that protocol turn on features of `serde_json` or `syn` that would then differ between the
//! program that is tested and the one that is built, and these few commands are plain JSON.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use reqwest::Client;
use serde_json::{Value, json};

use crate::api::{send, text};
use crate::background::finish;
use crate::{Process, Scratch, eventually, free_address, programs};

const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server --window-size=1400,1000";

/// Keys that have no letter, for [`Browser::press`].
pub mod key {
    pub const TAB: char = '\u{e004}';
    pub const ENTER: char = '\u{e007}';
    pub const RIGHT: char = '\u{e014}';
    pub const DOWN: char = '\u{e015}';
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scripts {
    On,
    /// Those of pages. [`Browser::evaluate`] still works.
    Off,
}

pub struct Browser {
    session: String,
    http: Client,
    _driver: Process,
    _home: Scratch,
}

fn find(setting: &str, names: &[&str]) -> Option<PathBuf> {
    std::env::var_os(setting).map(PathBuf::from).or_else(|| names.iter().find_map(|name| programs::find(name).ok()))
}

impl Browser {
    /// `None` if Chromium or its driver is neither on `PATH` nor named by `CHROMIUM` and `CHROMEDRIVER`. With `CI` set,
    /// that is an error.
    pub fn start(scripts: Scripts) -> Result<Option<Self>> {
        let chromium = find("CHROMIUM", &["chromium", "google-chrome", "chromium-browser"]);
        let Some((chromium, driver)) = chromium.zip(find("CHROMEDRIVER", &["chromedriver"])) else {
            ensure!(std::env::var_os("CI").is_none(), "chromium and chromedriver are not both installed");
            eprintln!("skipped: chromium and chromedriver are not both installed");
            return Ok(None);
        };
        let (home, address) = (Scratch::new()?, free_address()?);
        let mut command = Command::new(driver);
        command.arg(format!("--port={}", address.port())).env("HOME", home.path()).env("TMPDIR", home.path());
        let mut driver = Process::start(&command, &home.path().join("log"))?;
        let http = Client::builder().no_proxy().tls_certs_only([]).build()?;
        eventually("chromedriver to listen", || {
            driver.check_running()?;
            Ok(std::net::TcpStream::connect(address).ok())
        })?;
        let mut browser = Self { session: format!("http://{address}/session"), http, _driver: driver, _home: home };
        // Chromium's sandbox refuses to start as root.
        let as_root = rustix::process::geteuid().is_root().then_some("--no-sandbox");
        let flags: Vec<_> = FLAGS.split_whitespace().chain(as_root).collect();
        let settings =
            json!({"profile.managed_default_content_settings.javascript": if scripts == Scripts::On { 1 } else { 2 }});
        let options = json!({"binary": chromium, "args": flags, "prefs": settings});
        let wanted = json!({"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "WARNING"}});
        let session = browser.command("", json!({"capabilities": {"alwaysMatch": wanted}}))?;
        browser.session = format!("{}/{}", browser.session, text(&session["sessionId"]));
        Ok(Some(browser))
    }

    fn command(&self, path: &str, body: Value) -> Result<Value> {
        let request = self.http.post(format!("{}{path}", self.session)).json(&body);
        finish(async { Ok(send(request).await?.json::<Value>().await?["value"].take()) })
    }

    /// Returns once the page has loaded.
    pub fn open(&self, url: &str) -> Result<()> {
        self.command("/url", json!({"url": url})).map(drop)
    }

    /// The value of a JavaScript expression.
    pub fn evaluate(&self, expression: &str) -> Result<Value> {
        self.command("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// Waits until the expression is true.
    pub fn await_that(&self, expression: &str) -> Result<()> {
        // It cannot be evaluated while one page gives way to the next.
        let holds = || Ok(self.evaluate(expression).is_ok_and(|value| value == true).then_some(()));
        let page = || self.evaluate("location.href + '\\n' + document.body.innerText").unwrap_or_default();
        eventually(expression, holds).with_context(|| format!("the page is {}", text(&page())))
    }

    /// Waits until an element that the selector finds holds these words.
    pub fn await_text(&self, selector: &str, words: &str) -> Result<()> {
        let (selector, words) = (json!(selector), json!(words));
        self.await_that(&format!(
            "[...document.querySelectorAll({selector})].some(it => it.textContent.includes({words}))"
        ))
    }

    /// The text of each element that the selector finds now.
    pub fn texts(&self, selector: &str) -> Result<Vec<String>> {
        let all = format!("[...document.querySelectorAll({})].map(it => it.textContent.trim())", json!(selector));
        Ok(serde_json::from_value(self.evaluate(&all)?)?)
    }

    /// Clicks as a person would: the element must be there to be seen.
    pub fn click(&self, selector: &str) -> Result<()> {
        self.await_text(selector, "")?;
        let found = self.command("/element", json!({"using": "css selector", "value": selector}))?;
        self.command(&format!("/element/{}/click", text(&found[ELEMENT])), json!({})).map(drop)
    }

    /// Types into whatever has the focus.
    pub fn press(&self, keys: impl ToString) -> Result<()> {
        let stroke = |key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key}));
        let strokes: Vec<_> = keys.to_string().chars().flat_map(stroke).collect();
        self.command("/actions", json!({"actions": [{"type": "key", "id": "keys", "actions": strokes}]})).map(drop)
    }

    /// The console's warnings and errors since the last call, violations of the content security policy among them.
    pub fn complaints(&self) -> Result<Vec<String>> {
        let entries = self.command("/se/log", json!({"type": "browser"}))?;
        Ok(entries.as_array().into_iter().flatten().map(|entry| text(&entry["message"]).to_owned()).collect())
    }
}
