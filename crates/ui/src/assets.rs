//! The files that every page loads.

use std::sync::LazyLock;

use crate::live::digest;

pub struct Asset {
    pub name: &'static str,
    pub content_type: &'static str,
    pub text: &'static str,
}

macro_rules! asset {
    ($name:literal, $content_type:literal) => {
        Asset { name: $name, content_type: $content_type, text: include_str!(concat!("../assets/", $name)) }
    };
}

pub static ALL: [Asset; 3] = [
    asset!("style.css", "text/css; charset=utf-8"),
    asset!("page.js", "text/javascript; charset=utf-8"),
    asset!("icon.svg", "image/svg+xml"),
];

/// Part of each asset's address, so that browsers can keep them for good.
pub static VERSION: LazyLock<String> = LazyLock::new(|| digest(ALL.each_ref().map(|asset| asset.text)));

pub(crate) fn address(name: &str) -> String {
    format!("/assets/{name}?v={}", *VERSION)
}
