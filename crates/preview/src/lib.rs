//! The controller's pipeline, run once over a whole fleet from a checkout.
//!
//! A [`Surveyor`] follows Applications and sets to their leaves and gives a [`Fleet`]. [`output`] writes one to a
//! folder, [`changes`] compares two, and [`live`] takes one to its clusters.

mod addons;
pub mod changes;
mod checkout;
mod checks;
pub mod clusters;
mod contents;
mod fleet;
pub mod live;
mod network;
mod origins;
pub mod output;
mod parallel;
mod place;
mod scopes;
mod sets;
mod surveyor;
mod walk;

pub use checkout::listing::parse as parse_listing;
pub use fleet::{Finding, Fleet, Level};
pub use surveyor::{Options, Progress, Surveyor};

pub const MOST_SET_APPLICATIONS: usize = 100_000;

/// Text on one line, with nothing that a terminal would obey.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
