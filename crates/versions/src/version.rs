use std::cmp::Ordering;
use std::fmt;

use crate::Error;

/// Versions that differ only in spelling or build metadata are equal.
#[derive(Clone, Debug)]
pub struct Version {
    pub(crate) numbers: [u64; 3],
    prerelease: String,
    metadata: String,
    original: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Major,
    Minor,
    Patch,
}

impl Version {
    /// Also takes a leading `v`, leading zeros, and a missing minor or patch number.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let invalid = |cause| Error::Version { text: text.into(), cause };
        let Pieces { core, prerelease, metadata } = Pieces::of(text).ok_or_else(|| invalid(BAD_LABEL))?;
        if prerelease.split('.').any(is_padded_number) {
            return Err(invalid("a number in the pre-release starts with 0"));
        }
        let mut numbers = [0; 3];
        for (place, digits) in core.split('.').enumerate() {
            let slot = numbers.get_mut(place).ok_or_else(|| invalid("more than three numbers"))?;
            *slot = digits.parse().map_err(|_| invalid("expected numbers separated by dots, as in 1.2.3"))?;
        }
        Ok(Self { numbers, prerelease: prerelease.into(), metadata: metadata.into(), original: text.into() })
    }

    /// Takes only what semver.org allows.
    pub fn parse_strict(text: &str) -> Result<Self, Error> {
        let version = Self::parse(text)?;
        if version.to_string() != text {
            return Err(Error::Version { text: text.into(), cause: "expected three numbers, with no leading v or 0" });
        }
        Ok(version)
    }

    pub fn major(&self) -> u64 {
        self.numbers[0]
    }

    pub fn minor(&self) -> u64 {
        self.numbers[1]
    }

    pub fn patch(&self) -> u64 {
        self.numbers[2]
    }

    /// Empty for a release.
    pub fn prerelease(&self) -> &str {
        &self.prerelease
    }

    pub fn metadata(&self) -> &str {
        &self.metadata
    }

    /// The text that was parsed. `Display` gives the canonical form.
    pub fn original(&self) -> &str {
        &self.original
    }

    /// The release that follows. The next patch of a pre-release is its own release.
    pub fn next(&self, part: Part) -> Self {
        let [major, minor, patch] = self.numbers;
        let numbers = match part {
            Part::Major => [major.wrapping_add(1), 0, 0],
            Part::Minor => [major, minor.wrapping_add(1), 0],
            Part::Patch => [major, minor, patch.wrapping_add(self.prerelease.is_empty().into())],
        };
        let prefix = if self.original.starts_with('v') { "v" } else { "" };
        let original = format!("{prefix}{}.{}.{}", numbers[0], numbers[1], numbers[2]);
        Self { numbers, prerelease: String::new(), metadata: String::new(), original }
    }
}

const BAD_LABEL: &str = "a pre-release or build label holds only letters, digits and hyphens, between single dots";

/// A version's text cut at `-` and `+`, without its `v`.
pub(crate) struct Pieces<'a> {
    pub core: &'a str,
    pub prerelease: &'a str,
    metadata: &'a str,
}

impl<'a> Pieces<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let (rest, metadata) = cut_label(text.strip_prefix('v').unwrap_or(text), '+')?;
        let (core, prerelease) = cut_label(rest, '-')?;
        Some(Self { core, prerelease, metadata })
    }
}

fn cut_label(text: &str, mark: char) -> Option<(&str, &str)> {
    let Some((before, label)) = text.split_once(mark) else { return Some((text, "")) };
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
    label.split('.').all(is_word).then_some((before, label))
}

fn is_padded_number(word: &str) -> bool {
    word.len() > 1 && word.starts_with('0') && word.bytes().all(|byte| byte.is_ascii_digit())
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        // `Ok` sorts before `Err`, as numeric identifiers do before the others.
        fn identifiers(version: &Version) -> impl Iterator<Item = Result<u64, &str>> {
            version.prerelease.split('.').map(|word| word.parse().map_err(|_| word))
        }
        let rank = |version: &Self| (version.numbers, version.prerelease.is_empty());
        rank(self).cmp(&rank(other)).then_with(|| identifiers(self).cmp(identifiers(other)))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major(), self.minor(), self.patch())?;
        for (mark, label) in [('-', &self.prerelease), ('+', &self.metadata)] {
            if !label.is_empty() {
                write!(f, "{mark}{label}")?;
            }
        }
        Ok(())
    }
}
