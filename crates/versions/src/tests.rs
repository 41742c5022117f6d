use crate::{Constraint, Part, Version};

fn version(text: &str) -> Version {
    Version::parse(text).unwrap()
}

/// A constraint, versions that it allows, and versions that it does not.
const RANGES: &[(&str, &str, &str)] = &[
    ("1.2.3", "1.2.3 v1.2.3+build", "1.2.4 1.2.3-rc.1"),
    ("1.x", "1.0.0 1.10.0", "2.0.0 0.9.0 1.11.0-rc.1"),
    ("1.2", "1.2.0 1.2.9", "1.3.0"),
    ("*", "0.0.0 9.9.9", "1.0.0-a"),
    (">=1.20.0-0", "1.30.1-gke.1 1.20.0", "1.19.9"),
    (">=1.20.0", "1.20.0", "1.30.1-gke.1"),
    (">=1.20.0-0 <1.31", "1.30.1-gke.1 1.31.0-a", "1.31.0"),
    (">= 1.2 , < 2 || ^3.1", "1.2.0 3.9.0", "2.0.0 3.0.0 4.0.0"),
    (">1.2", "1.3.0", "1.2.9"),
    ("<=1.2", "1.2.9", "1.3.0"),
    ("1.2 - 1.4", "1.2.0 1.4.7", "1.5.0 1.1.9"),
    ("~3.1.0", "3.1.4", "3.2.0"),
    ("~> 3", "3.9.0", "4.0.0"),
    ("~0.0.0", "7.0.0", ""),
    ("^0.2.3", "0.2.9", "0.3.0"),
    ("^0.0.3", "0.0.3", "0.0.4"),
    ("^0.0", "0.0.9", "0.1.0"),
    ("^*", "0.0.0", "1.0.0"),
    ("!=1.x", "2.0.0", "1.4.0 2.0.0-a"),
];

#[test]
fn ranges_allow_what_helm_allows() {
    for (range, inside, outside) in RANGES {
        let constraint = Constraint::parse(range).unwrap();
        for (texts, expected) in [(inside, true), (outside, false)] {
            for text in texts.split_whitespace() {
                assert_eq!(constraint.allows(&version(text)), expected, "{range} against {text}");
            }
        }
    }
}

#[test]
fn malformed_text_is_refused() {
    for text in ["", "main", ">", "1.2.3.4", "1,", "1 ||", ">=1<2", "^1 - 2", "1 -", "1x", "1.0.0-01", "> =1"] {
        assert!(Constraint::parse(text).is_err(), "{text}");
    }
    for text in
        ["", "v", "V1", " 1", "1.", "1.2.3.4", "1.2.3-", "1.2.3-01", "1.2.3+a..b", "1.+2", "99999999999999999999"]
    {
        assert!(Version::parse(text).is_err(), "{text}");
    }
    for text in ["v1.2.3", "1.2", "01.2.3"] {
        assert!(Version::parse(text).is_ok() && Version::parse_strict(text).is_err(), "{text}");
    }
}

#[test]
fn versions_sort_by_precedence() {
    let rising = "0.9 1-2 1-10 1-a 1-a.1 1-a.b 1-b 1 1.0.1 1.2 v1.10".split(' ').map(version).collect::<Vec<_>>();
    assert!(rising.is_sorted_by(|a, b| a < b));
    let highest = Constraint::parse("1.x").unwrap().highest(["latest", "v1.10.0", "1.9.0", "1.10.0", "2.0.0"]);
    assert_eq!(highest, Some("v1.10.0"));
}

#[test]
fn the_next_version_keeps_its_prefix() {
    let next = [Part::Major, Part::Minor, Part::Patch].map(|part| version("v1.2.3-rc+b").next(part));
    assert_eq!(next.each_ref().map(Version::original), ["v2.0.0", "v1.3.0", "v1.2.3"]);
}

#[test]
fn any_version_reads_back_and_satisfies_itself() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut parsed = 0;
    for _ in 0..20_000 {
        let text: String = (0..random.usize(1..9)).map(|_| *random.choice(b"0112..-+av").unwrap() as char).collect();
        let Ok(version) = Version::parse(&text) else { continue };
        parsed += 1;
        assert_eq!(Version::parse_strict(&version.to_string()).unwrap(), version);
        for operator in ["", ">=", "<=", "~", "^"] {
            assert!(Constraint::parse(&format!("{operator}{text}")).unwrap().allows(&version), "{operator}{text}");
        }
    }
    assert!(parsed > 1000);
}
