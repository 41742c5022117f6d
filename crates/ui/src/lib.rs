//! The web UI as pure functions from data to HTML. It knows no HTTP, no clock and no rights: a caller passes in only
//! what the viewer may see and do.
//!
//! Templates escape all text. The one way for users' text to become a link is [`links::external`].

pub mod addons;
pub mod application;
pub mod assets;
pub mod clusters;
mod filter;
pub mod fleet;
mod generators;
mod grid;
mod layout;
pub mod links;
pub mod live;
pub mod login;
mod query;
mod rows;
pub mod sets;
mod standing;
mod widgets;

pub use fleet::Member;
pub use layout::{Page, Section, failure};
pub use maud::Markup;
pub use query::Query;
