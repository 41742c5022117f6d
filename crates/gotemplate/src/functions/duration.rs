//! Go's durations: nanoseconds, written as `1h30m0s`.

use super::numbers::decimal_integer;
use super::time::Time;
use crate::Param::Any;
use crate::{Function, IntType, Value};

pub(super) const SECOND: i64 = 1_000_000_000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("duration", &[Any], |_, a| {
        let seconds = match &a[0] {
            Value::Str(text) => decimal_integer(&text.text()),
            Value::Int(seconds, IntType::Int64) => *seconds,
            _ => 0,
        };
        Ok(text(seconds.wrapping_mul(SECOND)).into())
    }),
    Function::new("durationRound", &[Any], |run, a| {
        let nanoseconds = match &a[0] {
            Value::Str(text) => parse(&text.text()).unwrap_or(0),
            Value::Int(nanoseconds, IntType::Int64) => *nanoseconds,
            other => Time::held_by(other).map_or(0, |time| Time::now(run).since(&time)),
        };
        let units = [(365 * DAY, "y"), (30 * DAY, "mo"), (DAY, "d"), (HOUR, "h"), (MINUTE, "m"), (SECOND, "s")];
        let largest = units.into_iter().find(|(size, _)| nanoseconds.saturating_abs() > *size);
        Ok(largest.map_or("0s".into(), |(size, unit)| format!("{}{unit}", (nanoseconds / size).abs())).into())
    }),
];

pub(super) const METHODS: &[Function] = &[
    Function::new("String", &[], |_, a| Ok(text(a[0].integer()).into())),
    Function::new("Hours", &[], |_, a| Ok(fraction(&a[0], HOUR))),
    Function::new("Minutes", &[], |_, a| Ok(fraction(&a[0], MINUTE))),
    Function::new("Seconds", &[], |_, a| Ok(fraction(&a[0], SECOND))),
    Function::new("Milliseconds", &[], |_, a| Ok(Value::int64(a[0].integer() / 1_000_000))),
    Function::new("Microseconds", &[], |_, a| Ok(Value::int64(a[0].integer() / 1000))),
    Function::new("Nanoseconds", &[], |_, a| Ok(Value::int64(a[0].integer()))),
];

fn fraction(duration: &Value, unit: i64) -> Value {
    ((duration.integer() / unit) as f64 + (duration.integer() % unit) as f64 / unit as f64).into()
}

pub(super) fn text(nanoseconds: i64) -> String {
    let (sign, total) = (if nanoseconds < 0 { "-" } else { "" }, nanoseconds.unsigned_abs());
    let decimal = |amount: u64, places: u32| {
        let unit = 10u64.pow(places);
        let full = format!("{}.{:02$}", amount / unit, amount % unit, places as usize);
        full.trim_end_matches('0').trim_end_matches('.').to_owned()
    };
    let (minutes, seconds) = (total / MINUTE as u64, decimal(total % MINUTE as u64, 9));
    match total {
        1..1000 => format!("{sign}{total}ns"),
        1000..1_000_000 => format!("{sign}{}µs", decimal(total, 3)),
        1_000_000..1_000_000_000 => format!("{sign}{}ms", decimal(total, 6)),
        _ if minutes == 0 => format!("{sign}{seconds}s"),
        _ if minutes < 60 => format!("{sign}{minutes}m{seconds}s"),
        _ => format!("{sign}{}h{}m{seconds}s", minutes / 60, minutes % 60),
    }
}

pub(super) fn parse(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    let is_number = |c: char| c.is_ascii_digit() || c == '.';
    let mut total: i64 = 0;
    if rest == "0" {
        return Some(0);
    }
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !is_number(c))?);
        let (unit, after) = after.split_at(after.find(is_number).unwrap_or(after.len()));
        let size = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => MINUTE,
            "h" => HOUR,
            _ => return None,
        };
        number.parse::<f64>().ok()?;
        let (whole, decimals) = number.split_once('.').unwrap_or((number, ""));
        let part = format!("0.{decimals}").parse::<f64>().ok()? * size as f64;
        total =
            format!("0{whole}").parse::<i64>().ok()?.checked_mul(size)?.checked_add(part as i64)?.checked_add(total)?;
        if after.is_empty() {
            return Some(if text.starts_with('-') { -total } else { total });
        }
        rest = after;
    }
}
