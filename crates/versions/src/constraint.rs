use crate::Error;
use crate::version::{Pieces, Version};

/// A range of versions: alternatives separated by `||`, each a list of terms that must all hold.
#[derive(Clone, Debug)]
pub struct Constraint(Vec<Vec<Term>>);

#[derive(Clone, Debug)]
struct Term {
    operator: Operator,
    /// Wildcards and missing numbers are zero here.
    base: Version,
    /// How many numbers come before the first wildcard or the end.
    given: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operator {
    Is,
    IsNot,
    Above,
    AtLeast,
    Below,
    AtMost,
    Tilde,
    Caret,
}

/// Longest first.
const OPERATORS: [(&str, Operator); 11] = [
    ("!=", Operator::IsNot),
    (">=", Operator::AtLeast),
    ("=>", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("=<", Operator::AtMost),
    ("~>", Operator::Tilde),
    ("=", Operator::Is),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("~", Operator::Tilde),
    ("^", Operator::Caret),
];

impl Constraint {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let alternatives: Option<_> = text.split("||").map(parse_terms).collect();
        alternatives.map(Self).ok_or_else(|| Error::Constraint(text.into()))
    }

    /// A pre-release is allowed only by an alternative that mentions one.
    pub fn allows(&self, version: &Version) -> bool {
        self.0.iter().any(|terms| {
            (version.prerelease().is_empty() || terms.iter().any(|term| !term.base.prerelease().is_empty()))
                && terms.iter().all(|term| term.holds_for(version))
        })
    }

    /// The highest allowed version among `names`, the first of equals. Names that are no version are passed over.
    pub fn highest<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
        let versions = names.into_iter().filter_map(|name| Some((Version::parse(name).ok()?, name)));
        versions.filter(|(version, _)| self.allows(version)).min_by(|a, b| b.0.cmp(&a.0)).map(|(_, name)| name)
    }
}

fn parse_terms(alternative: &str) -> Option<Vec<Term>> {
    let mut terms = Vec::new();
    for clause in alternative.split(',') {
        let mut words = clause.split_ascii_whitespace().peekable();
        words.peek()?;
        while let Some(word) = words.next() {
            let written = OPERATORS.iter().find_map(|(sign, operator)| Some((*operator, word.strip_prefix(sign)?)));
            match written {
                Some((operator, "")) => terms.push(Term::parse(operator, words.next()?)?),
                Some((operator, version)) => terms.push(Term::parse(operator, version)?),
                None if words.next_if_eq(&"-").is_some() => {
                    terms.push(Term::parse(Operator::AtLeast, word)?);
                    terms.push(Term::parse(Operator::AtMost, words.next()?)?);
                }
                None => terms.push(Term::parse(Operator::Is, word)?),
            }
        }
    }
    Some(terms)
}

impl Term {
    fn parse(operator: Operator, text: &str) -> Option<Self> {
        let pieces = Pieces::of(text)?;
        let places: Vec<&str> = pieces.core.split('.').collect();
        let is_place = |place: &&str| !place.is_empty() && place.bytes().all(|byte| b"0123456789xX*".contains(&byte));
        if places.len() > 3 || !places.iter().all(is_place) {
            return None;
        }
        let given = places.iter().take_while(|place| !matches!(**place, "x" | "X" | "*")).count();
        let numbers = if given == 0 { "0".into() } else { places[..given].join(".") };
        let mark = if pieces.prerelease.is_empty() { "" } else { "-" };
        let base = Version::parse(&format!("{numbers}{mark}{}", pieces.prerelease)).ok()?;
        Some(Self { operator, base, given })
    }

    /// The odd cases, such as `~0.0.0` allowing everything and `^*` only 0.0.0, are Helm's.
    fn holds_for(&self, version: &Version) -> bool {
        let Self { operator, base, given } = self;
        let leading = |count: usize| version.numbers[..count].cmp(&base.numbers[..count]);
        let stays_within = |count| version >= base && leading(count).is_eq();
        match (operator, given) {
            (Operator::AtLeast, _) => version >= base,
            (Operator::Below, _) => version < base,
            (Operator::Above, 1 | 2) => leading(*given).is_gt(),
            (Operator::Above, _) => version > base,
            (Operator::AtMost, 3) => version <= base,
            (Operator::AtMost, 1) => leading(1).is_le(),
            (Operator::AtMost, _) => leading(2).is_le(),
            (Operator::IsNot, 1) => leading(1).is_ne(),
            (Operator::IsNot, 2) => leading(2).is_ne() || version.prerelease() != base.prerelease(),
            (Operator::IsNot, _) => version != base,
            (Operator::Is, 3) => version == base,
            (Operator::Tilde, 3) => stays_within(if base.numbers == [0; 3] { 0 } else { 2 }),
            (Operator::Is | Operator::Tilde, _) => stays_within(*given),
            (Operator::Caret, _) => {
                let first_nonzero = base.numbers.iter().position(|number| *number > 0).map(|place| place + 1);
                stays_within(first_nonzero.unwrap_or(if *given == 0 { 3 } else { *given }))
            }
        }
    }
}
