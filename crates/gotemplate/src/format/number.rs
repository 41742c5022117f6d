//! Floats, digit for digit as Go prints them. Signs are the caller's business, except in JSON.

/// The fewest decimal digits that identify `magnitude`, and the power of ten of the first.
pub(crate) fn shortest_digits(magnitude: f64) -> (String, i32) {
    digits_of(&format!("{magnitude:e}"))
}

fn digits_of(scientific: &str) -> (String, i32) {
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((scientific, "0"));
    (mantissa.replace('.', ""), exponent.parse().unwrap_or(0))
}

fn rounded_digits(magnitude: f64, decimals: usize) -> (String, i32) {
    // No float has this many significant digits, and Rust refuses a precision past 65,535.
    let exact = decimals.min(1100);
    let (digits, exponent) = digits_of(&format!("{magnitude:.exact$e}"));
    (digits + &"0".repeat(decimals - exact), exponent)
}

fn with_exponent(digits: &str, exponent: i32) -> String {
    let (first, rest) = digits.split_at(1);
    format!("{first}{}{rest}e{exponent:+03}", if rest.is_empty() { "" } else { "." })
}

fn without_exponent(digits: &str, exponent: i32) -> String {
    match usize::try_from(exponent).map(|exponent| exponent + 1) {
        Err(_) => format!("0.{}{digits}", "0".repeat(exponent.unsigned_abs() as usize - 1)),
        Ok(whole) if digits.len() <= whole => format!("{digits:0<whole$}"),
        Ok(whole) => format!("{}.{}", &digits[..whole], &digits[whole..]),
    }
}

/// `%e`
pub(super) fn scientific(magnitude: f64, decimals: usize) -> String {
    let (digits, exponent) = rounded_digits(magnitude, decimals);
    with_exponent(&digits, exponent)
}

/// `%f`
pub(super) fn fixed(magnitude: f64, decimals: usize) -> String {
    let exact = decimals.min(1100);
    format!("{magnitude:.exact$}") + &"0".repeat(decimals - exact)
}

/// `%g`. With `keep_zeros`, the digits are padded to the precision.
pub(super) fn general(magnitude: f64, precision: Option<usize>, keep_zeros: bool) -> String {
    let (digits, exponent) = match precision {
        Some(precision) => rounded_digits(magnitude, precision.saturating_sub(1)),
        None => shortest_digits(magnitude),
    };
    let precision = precision.unwrap_or(6).max(1);
    let mut digits = digits.trim_end_matches('0').to_owned();
    let least = if keep_zeros { precision } else { 1 };
    digits.extend(std::iter::repeat_n('0', least.saturating_sub(digits.len())));
    let spelled_out = exponent >= -4 && i64::from(exponent) < precision as i64;
    if spelled_out { without_exponent(&digits, exponent) } else { with_exponent(&digits, exponent) }
}

/// The mantissa and the power of two.
fn binary_parts(magnitude: f64) -> (u64, i32) {
    let (fraction, exponent) = (magnitude.to_bits() & ((1 << 52) - 1), (magnitude.to_bits() >> 52) as i32);
    if exponent == 0 { (fraction, -1074) } else { (fraction | 1 << 52, exponent - 1075) }
}

/// `%b`
pub(super) fn binary(magnitude: f64) -> String {
    let (mantissa, exponent) = binary_parts(magnitude);
    format!("{mantissa}p{exponent:+}")
}

/// `%x`
pub(super) fn hexadecimal(magnitude: f64, precision: Option<usize>) -> String {
    let (mantissa, exponent) = binary_parts(magnitude);
    let shift = if mantissa == 0 { 0 } else { mantissa.leading_zeros() - 11 };
    let (mut mantissa, mut exponent) =
        (mantissa << shift, if mantissa == 0 { 0 } else { exponent + 52 - shift as i32 });
    if let Some(kept @ ..13) = precision {
        let unit = (1u64 << (52 - 4 * kept)) as f64;
        mantissa = ((mantissa as f64 / unit).round_ties_even() * unit) as u64;
        if mantissa >> 53 == 1 {
            (mantissa, exponent) = (mantissa >> 1, exponent + 1);
        }
    }
    let fraction = format!("{:013x}", mantissa & ((1 << 52) - 1));
    let fraction = fraction.trim_end_matches('0');
    let zeros = "0".repeat(precision.unwrap_or(0).saturating_sub(fraction.len()));
    let point = if fraction.is_empty() && zeros.is_empty() { "" } else { "." };
    format!("0x{}{point}{fraction}{zeros}p{exponent:+03}", mantissa >> 52)
}

/// A finite float as `encoding/json` writes it.
pub(crate) fn json_float(number: f64) -> String {
    if number == 0.0 || (1e-6..1e21).contains(&number.abs()) {
        return number.to_string();
    }
    let text = format!("{number:e}");
    if text.contains("e-") { text } else { text.replace('e', "e+") }
}
