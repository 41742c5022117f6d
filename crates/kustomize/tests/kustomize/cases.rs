//! Kustomizations and what they must give, in `cases/`. Kustomize 5.8.1 gives the same values and refuses the same cases.
//!
//! `=== title` starts a case and its `kustomization.yaml`, and `--- path` another file. Then `? Kind name /pointer =
//! json` checks a field, `? names = a b` the order, and `! text` an error's message.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{build, tree};

pub const ALL: [&str; 5] = [
    include_str!("cases/reading.txt"),
    include_str!("cases/names.txt"),
    include_str!("cases/generators.txt"),
    include_str!("cases/patches.txt"),
    include_str!("cases/replacements.txt"),
];

pub struct Case {
    pub title: &'static str,
    pub files: Vec<(&'static str, String)>,
    checks: Vec<&'static str>,
}

pub fn cases(text: &'static str) -> impl Iterator<Item = Case> {
    text.trim_start_matches("=== ").split("\n=== ").map(|case| {
        let (title, body) = case.split_once('\n').unwrap();
        let (checks, lines): (Vec<_>, Vec<_>) = body.lines().partition(|line| line.starts_with(['?', '!']));
        let mut files = BTreeMap::<_, String>::new();
        for part in [include_str!("cases/shared.txt").lines().skip(1).collect(), lines] {
            let mut path = "kustomization.yaml";
            for line in part {
                match line.strip_prefix("--- ").filter(|name| !name.contains(' ')) {
                    Some(name) => path = name,
                    None => files.entry(path).or_default().extend([line, "\n"]),
                }
            }
        }
        Case { title, files: files.into_iter().collect(), checks }
    })
}

impl Case {
    fn check(&self, save: fn(&str, &str) -> String) {
        let files: Vec<_> = self.files.iter().map(|(path, text)| (path, save(path, text))).collect();
        let (title, outcome) = (self.title, build(&tree(&files)));
        assert!(!self.checks.is_empty(), "{title}");
        for check in &self.checks {
            if let Some(message) = check.strip_prefix("! ") {
                assert!(outcome.as_ref().is_err_and(|error| error.contains(message)), "{title}: {outcome:?}");
                continue;
            }
            let objects = outcome.as_ref().unwrap_or_else(|error| panic!("{title}: {error}"));
            let name = |object: &Value| object["metadata"]["name"].as_str().unwrap().to_owned();
            let (question, wanted) = check[2..].split_once(" =").unwrap();
            let [kind, wanted_name, pointer] = question.split(' ').collect::<Vec<_>>()[..] else {
                assert_eq!(objects.iter().map(name).collect::<Vec<_>>().join(" "), wanted.trim(), "{title}");
                continue;
            };
            let object = objects.iter().find(|object| object["kind"] == kind && name(object) == wanted_name);
            let found = object.unwrap_or_else(|| panic!("{title}: {objects:?}")).pointer(pointer).cloned();
            assert_eq!(
                found.unwrap_or_default(),
                serde_json::from_str::<Value>(wanted).unwrap(),
                "{title}: {question}"
            );
        }
    }
}

#[test]
fn each_case_holds() {
    ALL.into_iter().flat_map(cases).for_each(|case| case.check(|_, text| text.into()));
}

#[test]
fn each_case_holds_for_files_saved_on_windows() {
    // A generator takes a file's bytes as they are.
    let save = |path: &str, text: &str| match path.ends_with(".txt") {
        true => text.into(),
        false => format!("\u{feff}{}", text.replace('\n', "\r\n")),
    };
    ALL.into_iter().flat_map(cases).for_each(|case| case.check(save));
}
