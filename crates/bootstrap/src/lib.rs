//! The objects that install Tiphys and register a cluster, and what to do about the live ones. No I/O.

pub mod account;
mod connection;
pub mod install;
mod object;
pub mod registration;

pub use connection::Connection;
pub use object::{is_label, key_of};
