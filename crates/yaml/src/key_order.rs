//! The order in which Go's YAML writes keys.

use std::cmp::Ordering;

use crate::dialect::Dialect;

/// Compares at the first difference: letters come after everything else, and digits count as numbers, so `a2` is
/// before `a10`. This is not a total order (`a2`, `a10`, `a1b` form a cycle), so `slice::sort_by` may panic on it.
pub fn key_order(left: &str, right: &str) -> Ordering {
    compare(left, right, Dialect::Kubernetes)
}

pub(crate) fn compare(left: &str, right: &str, dialect: Dialect) -> Ordering {
    let difference = left.char_indices().zip(right.chars()).find(|((_, ours), theirs)| ours != theirs);
    let Some(((at, ours), theirs)) = difference else {
        return left.len().cmp(&right.len());
    };
    if ours.is_alphabetic() || theirs.is_alphabetic() {
        // Version 3 puts letters first when they follow a digit.
        let letters_first = dialect.is_version_3() && left[..at].ends_with(|last: char| last.is_ascii_digit());
        return (ours.is_alphabetic() != letters_first, ours).cmp(&(theirs.is_alphabetic() != letters_first, theirs));
    }
    // After a shared `1`, zeros are no longer leading ones.
    let shared_digits = left[..at].bytes().rev().take_while(u8::is_ascii_digit);
    let inside_number = (ours == '0' || theirs == '0') && { shared_digits }.any(|digit| digit != b'0');
    let number = |key: &str| {
        key[at..].bytes().take_while(u8::is_ascii_digit).fold((i64::from(inside_number), 0), |(value, width), digit| {
            (value.wrapping_mul(10).wrapping_add(i64::from(digit - b'0')), width + 1)
        })
    };
    (number(left), ours).cmp(&(number(right), theirs))
}

/// A merge sort, which needs no total order.
pub(crate) fn sort<T: Copy>(entries: &mut [(&str, T)], dialect: Dialect) {
    if entries.len() < 2 {
        return;
    }
    let middle = entries.len() / 2;
    sort(&mut entries[..middle], dialect);
    sort(&mut entries[middle..], dialect);
    if compare(entries[middle - 1].0, entries[middle].0, dialect).is_lt() {
        return;
    }
    let (mut next_right, mut filled) = (middle, 0);
    let left_half = entries[..middle].to_vec();
    for left in left_half {
        while next_right < entries.len() && compare(entries[next_right].0, left.0, dialect).is_lt() {
            entries[filled] = entries[next_right];
            (next_right, filled) = (next_right + 1, filled + 1);
        }
        entries[filled] = left;
        filled += 1;
    }
}
