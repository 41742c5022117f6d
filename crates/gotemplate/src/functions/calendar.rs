//! The names of months and weekdays.

use crate::{Function, format};

pub(super) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub(super) const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

pub(super) const METHODS: &[Function] =
    &[Function::new("String", &[], |run, a| Ok(format::to_string(&a[0], &mut run.walk())?.into()))];
