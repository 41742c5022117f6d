//! The spellings that YAML 1.1 readers take for a date or a time, and that therefore need quotes.

use std::ops::RangeInclusive;

/// Whether Go's YAML takes `text` for a timestamp: `2024-1-2`, `2024-01-02 3:04:05` or RFC 3339.
pub fn is_timestamp(text: &str) -> bool {
    rfc_3339(text).is_some()
}

/// A timestamp as Go's JSON writes it.
pub fn rfc_3339(text: &str) -> Option<String> {
    text.as_bytes().get(4).filter(|byte| **byte == b'-').and_then(|_| Cursor(text).timestamp())
}

/// Whether `text` looks like the base-60 number `1:30:00.5`, which other readers turn into seconds.
pub(crate) fn is_sexagesimal(text: &str) -> bool {
    let unsigned = crate::scalar::split_sign(text).1;
    if !unsigned.starts_with(|character: char| character.is_ascii_digit()) {
        return false;
    }
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let loose_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    let below_sixty = |part: &str| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']);
    whole
        .split_once(':')
        .is_some_and(|(head, tail)| loose_digits(head) && tail.split(':').all(below_sixty) && loose_digits(fraction))
}

/// The text that is still unread.
struct Cursor<'a>(&'a str);

impl Cursor<'_> {
    fn timestamp(&mut self) -> Option<String> {
        let year = self.number(4..=4, 0..=9999)?;
        let month = self.after(&['-'])?.number(1..=2, 1..=12)?;
        let day = self.after(&['-'])?.number(1..=2, 1..=days_in(year, month))?;
        let time = if self.after(&['T', 't']).is_some() {
            self.clock()? + &self.zone()?
        } else if self.after(&[' ']).is_some() {
            self.0 = self.0.trim_start_matches(' ');
            self.clock()? + "Z"
        } else {
            "00:00:00Z".into()
        };
        self.0.is_empty().then(|| format!("{year:04}-{month:02}-{day:02}T{time}"))
    }

    fn clock(&mut self) -> Option<String> {
        let hour = self.number(1..=2, 0..=23)?;
        let minute = self.after(&[':'])?.number(1..=2, 0..=59)?;
        let second = self.after(&[':'])?.number(1..=2, 0..=59)?;
        let fraction = match self.after(&['.', ',']) {
            Some(cursor) => Some(cursor.digits()).filter(|digits| !digits.is_empty())?,
            None => "",
        };
        let fraction = format!(".{fraction:.9}");
        Some(format!("{hour:02}:{minute:02}:{second:02}{}", fraction.trim_end_matches(['0', '.'])))
    }

    fn zone(&mut self) -> Option<String> {
        if self.after(&['Z']).is_some() {
            return Some("Z".into());
        }
        let sign = self.0.chars().next()?;
        let hours = self.after(&['+', '-'])?.number(2..=2, 0..=24)?;
        let minutes = self.after(&[':'])?.number(2..=2, 0..=60)?;
        Some(if hours + minutes == 0 { "Z".into() } else { format!("{sign}{hours:02}:{minutes:02}") })
    }

    fn after(&mut self, any_of: &[char]) -> Option<&mut Self> {
        self.0 = self.0.strip_prefix(any_of)?;
        Some(self)
    }

    fn digits(&mut self) -> &str {
        let (digits, rest) = self.0.split_at(self.0.bytes().take_while(u8::is_ascii_digit).count());
        self.0 = rest;
        digits
    }

    fn number(&mut self, width: RangeInclusive<usize>, allowed: RangeInclusive<u32>) -> Option<u32> {
        let digits = self.digits();
        digits.parse().ok().filter(|number| width.contains(&digits.len()) && allowed.contains(number))
    }
}

fn days_in(year: u32, month: u32) -> u32 {
    match month {
        2 if year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400)) => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}
