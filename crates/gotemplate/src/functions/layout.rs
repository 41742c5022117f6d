//! Go's time layouts, which spell a format by example: `Mon Jan 2 15:04:05 MST 2006`.

use jiff::civil::{self, Date};
use jiff::tz::Offset;

use super::calendar::{MONTHS, WEEKDAYS};
use super::time::Time;

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Year,
    ShortYear,
    Month,
    Day,
    DayOfYear,
    Hour,
    Hour12,
    Minute,
    Second,
}

#[derive(Clone, Copy)]
enum Piece {
    Literal(char),
    /// With its width, and the character that pads it.
    Number(Unit, usize, char),
    /// With the most letters to show.
    MonthName(usize),
    WeekdayName(usize),
    /// With the words for before and after noon.
    Noon([&'static str; 2]),
    ZoneName,
    /// With its spelling in the layout.
    Offset(&'static str),
    Fraction {
        separator: char,
        digits: usize,
        trimmed: bool,
    },
}

/// Longer spellings come before those that they start with.
const OFFSETS: [&str; 10] =
    ["-07:00:00", "-070000", "-07:00", "-0700", "-07", "Z07:00:00", "Z070000", "Z07:00", "Z0700", "Z07"];
const SPELLINGS: [(&str, Piece); 23] = [
    ("January", Piece::MonthName(9)),
    ("Jan", Piece::MonthName(3)),
    ("Monday", Piece::WeekdayName(9)),
    ("Mon", Piece::WeekdayName(3)),
    ("MST", Piece::ZoneName),
    ("PM", Piece::Noon(["AM", "PM"])),
    ("pm", Piece::Noon(["am", "pm"])),
    ("2006", Piece::Number(Unit::Year, 4, '0')),
    ("002", Piece::Number(Unit::DayOfYear, 3, '0')),
    ("__2", Piece::Number(Unit::DayOfYear, 3, ' ')),
    ("_2", Piece::Number(Unit::Day, 2, ' ')),
    ("01", Piece::Number(Unit::Month, 2, '0')),
    ("02", Piece::Number(Unit::Day, 2, '0')),
    ("03", Piece::Number(Unit::Hour12, 2, '0')),
    ("04", Piece::Number(Unit::Minute, 2, '0')),
    ("05", Piece::Number(Unit::Second, 2, '0')),
    ("06", Piece::Number(Unit::ShortYear, 2, '0')),
    ("15", Piece::Number(Unit::Hour, 2, '0')),
    ("1", Piece::Number(Unit::Month, 1, '0')),
    ("2", Piece::Number(Unit::Day, 1, '0')),
    ("3", Piece::Number(Unit::Hour12, 1, '0')),
    ("4", Piece::Number(Unit::Minute, 1, '0')),
    ("5", Piece::Number(Unit::Second, 1, '0')),
];

fn pieces(mut layout: &str) -> impl Iterator<Item = Piece> {
    std::iter::from_fn(move || {
        let first = layout.chars().next()?;
        let after = &layout[first.len_utf8()..];
        let digits = leading_digits(after);
        let is_fraction =
            ".,".contains(first) && !digits.is_empty() && ['0', '9'].iter().any(|d| digits.chars().all(|c| c == *d));
        let is_spelled = |spelling: &str| {
            let part_of_word =
                |rest: &str| matches!(spelling, "Jan" | "Mon") && rest.starts_with(|c: char| c.is_ascii_lowercase());
            layout.strip_prefix(spelling).is_some_and(|rest| !part_of_word(rest)) && !layout.starts_with("_2006")
        };
        let mut known = OFFSETS.map(|spelling| (spelling, Piece::Offset(spelling))).into_iter().chain(SPELLINGS);
        let (length, piece) = match known.find(|(spelling, _)| is_spelled(spelling)) {
            Some((spelling, piece)) => (spelling.len(), piece),
            None if is_fraction => (
                1 + digits.len(),
                Piece::Fraction { separator: first, digits: digits.len(), trimmed: digits.starts_with('9') },
            ),
            None => (first.len_utf8(), Piece::Literal(first)),
        };
        layout = &layout[length..];
        Some(piece)
    })
}

fn leading_digits(text: &str) -> &str {
    &text[..text.bytes().take_while(u8::is_ascii_digit).count()]
}

fn shortened(name: &str, letters: usize) -> &str {
    name.get(..letters).unwrap_or(name)
}

pub(super) fn format(layout: &str, time: &Time) -> String {
    let civil = time.civil;
    let write = |piece| match piece {
        Piece::Literal(c) => c.into(),
        Piece::Number(unit, width, '0') => format!("{:0width$}", amount(civil, unit)),
        Piece::Number(unit, width, _) => format!("{:width$}", amount(civil, unit)),
        Piece::MonthName(letters) => shortened(MONTHS[civil.month() as usize - 1], letters).into(),
        Piece::WeekdayName(letters) => {
            shortened(WEEKDAYS[civil.weekday().to_sunday_zero_offset() as usize], letters).into()
        }
        Piece::Noon(words) => words[usize::from(civil.hour() >= 12)].into(),
        Piece::ZoneName if time.zone.is_empty() => offset_text("-0700", time.offset),
        Piece::ZoneName => time.zone.clone(),
        Piece::Offset(spelling) => offset_text(spelling, time.offset),
        Piece::Fraction { separator, digits, trimmed } => {
            let text = format!("{separator}{}", shortened(&format!("{:09}", civil.subsec_nanosecond()), digits));
            if trimmed { text.trim_end_matches('0').trim_end_matches(separator).into() } else { text }
        }
    };
    pieces(layout).map(write).collect()
}

fn amount(time: civil::DateTime, unit: Unit) -> i16 {
    match unit {
        Unit::Year => time.year(),
        Unit::ShortYear => time.year().max(0) % 100,
        Unit::Month => time.month().into(),
        Unit::Day => time.day().into(),
        Unit::DayOfYear => time.day_of_year(),
        Unit::Hour => time.hour().into(),
        Unit::Hour12 => ((time.hour() + 11) % 12 + 1).into(),
        Unit::Minute => time.minute().into(),
        Unit::Second => time.second().into(),
    }
}

/// How many of hours, minutes and seconds a spelling has, and what stands between them.
fn offset_shape(spelling: &str) -> (usize, &'static str) {
    (spelling.matches(char::is_numeric).count() / 2, if spelling.contains(':') { ":" } else { "" })
}

fn offset_text(spelling: &str, offset: Offset) -> String {
    if offset == Offset::UTC && spelling.starts_with('Z') {
        return "Z".into();
    }
    let ((count, separator), seconds) = (offset_shape(spelling), offset.seconds().abs());
    let parts = [seconds / 3600, seconds / 60 % 60, seconds % 60].map(|part| format!("{part:02}"));
    format!("{}{}", if offset.is_negative() { '-' } else { '+' }, parts[..count].join(separator))
}

pub(super) fn parse(layout: &str, text: &str) -> Option<Time> {
    let mut reader = Reader { rest: text, ..Reader::default() };
    let mut pieces = pieces(layout).peekable();
    while let Some(piece) = pieces.next() {
        if matches!(piece, Piece::Literal(' ')) {
            while pieces.next_if(|next| matches!(next, Piece::Literal(' '))).is_some() {}
        }
        reader.read(piece)?;
        // Seconds may have a fraction that the layout does not mention.
        if matches!(piece, Piece::Number(Unit::Second, ..)) && !matches!(pieces.peek(), Some(Piece::Fraction { .. })) {
            reader.fraction();
        }
    }
    reader.finish()
}

#[derive(Default)]
struct Reader<'a> {
    rest: &'a str,
    numbers: Vec<(Unit, i16)>,
    nanosecond: i32,
    afternoon: Option<bool>,
    offset: Option<i32>,
    zone: &'a str,
}

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Option<&'a str> {
        let taken;
        (taken, self.rest) = self.rest.split_at_checked(length)?;
        Some(taken)
    }

    fn digits(&mut self, least: usize, most: usize) -> Option<i16> {
        self.take(Some(leading_digits(self.rest).len().min(most)).filter(|count| *count >= least)?)?.parse().ok()
    }

    fn name(&mut self, names: &[&str], letters: usize) -> Option<usize> {
        let starts = |name: &str| self.rest.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name));
        let index = names.iter().position(|name| starts(shortened(name, letters)))?;
        self.take(shortened(names[index], letters).len()).map(|_| index)
    }

    /// Returns how many digits it had.
    fn fraction(&mut self) -> Option<usize> {
        let digits = Some(leading_digits(self.rest.strip_prefix(['.', ','])?)).filter(|digits| !digits.is_empty())?;
        self.nanosecond = format!("{digits:0<9.9}").parse().ok()?;
        self.take(1 + digits.len()).map(|_| digits.len())
    }

    fn read(&mut self, piece: Piece) -> Option<()> {
        match piece {
            Piece::Literal(' ') if self.rest.is_empty() => {}
            Piece::Literal(' ') => self.rest = self.rest.strip_prefix(' ')?.trim_start_matches(' '),
            Piece::Literal(c) => self.rest = self.rest.strip_prefix(c)?,
            Piece::Number(unit, width, padding) => {
                self.rest = self.rest.trim_start_matches(|c| c == ' ' && padding == ' ');
                let number = self.digits(if padding == '0' && unit != Unit::Hour { width } else { 1 }, width.max(2))?;
                self.numbers.push(match unit {
                    Unit::ShortYear => (Unit::Year, number + if number >= 69 { 1900 } else { 2000 }),
                    Unit::Hour12 => (Unit::Hour, Some(number).filter(|hour| *hour <= 12)?),
                    _ => (unit, number),
                });
            }
            Piece::MonthName(letters) => {
                let month = self.name(&MONTHS, letters)?;
                self.numbers.push((Unit::Month, month as i16 + 1));
            }
            Piece::WeekdayName(letters) => self.name(&WEEKDAYS, letters).map(drop)?,
            Piece::Noon(words) => self.afternoon = Some(self.take(2).filter(|word| words.contains(word))? == words[1]),
            Piece::ZoneName => {
                let letters = self.rest.bytes().take_while(u8::is_ascii_uppercase).count();
                self.zone = self
                    .take(letters)
                    .filter(|name| letters == 3 || (4..=5).contains(&letters) && name.ends_with('T'))?;
            }
            Piece::Offset(spelling) => self.offset = Some(self.offset(spelling)?),
            Piece::Fraction { digits, trimmed, .. } => (self.fraction() == Some(digits) || trimmed).then_some(())?,
        }
        Some(())
    }

    fn offset(&mut self, spelling: &str) -> Option<i32> {
        let sign = match self.take(1)? {
            "Z" if spelling.starts_with('Z') => return Some(0),
            "+" => 1,
            "-" => -1,
            _ => return None,
        };
        let ((count, separator), mut seconds) = (offset_shape(spelling), 0);
        for size in [3600, 60, 1].into_iter().take(count) {
            self.rest = self.rest.strip_prefix(if size == 3600 { "" } else { separator })?;
            seconds += size * i32::from(self.digits(2, 2)?);
        }
        Some(sign * seconds)
    }

    fn finish(self) -> Option<Time> {
        let given = |unit| self.numbers.iter().rev().find(|(read, _)| *read == unit).map(|(_, number)| *number);
        let small = |unit, default| given(unit).unwrap_or(default) as i8;
        let mut date = Date::new(given(Unit::Year).unwrap_or(0), small(Unit::Month, 1), small(Unit::Day, 1)).ok()?;
        if let Some(day) = given(Unit::DayOfYear) {
            date = date.with().day_of_year(day).build().ok()?;
        }
        let hour = match (small(Unit::Hour, 0), self.afternoon) {
            (hour @ ..12, Some(true)) => hour + 12,
            (12, Some(false)) => 0,
            (hour, _) => hour,
        };
        let clock = civil::Time::new(hour, small(Unit::Minute, 0), small(Unit::Second, 0), self.nanosecond).ok()?;
        let offset = Offset::from_seconds(self.offset.unwrap_or(0)).ok()?;
        let zone = if self.zone.is_empty() && offset == Offset::UTC { "UTC" } else { self.zone };

        self.rest.is_empty().then(|| Time { civil: date.to_datetime(clock), offset, zone: zone.into() })
    }
}
