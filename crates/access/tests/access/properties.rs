//! Random policies, against the definition read literally.

use fastrand::Rng;
use tiphys_model::Pattern;

use crate::*;

const NAMES: [&str; 5] = ["eve", "devs", "role:a", "role:b", "proj:shop:dev"];
const PATTERNS: [&[&str]; 3] = [
    &["applications", "*", "app*", "projects", "accounts"],
    &["*", "get", "sync", "{get,delete}"],
    &["*", "*/*", "shop/*", "shop/web", "*/web", "shop", "sh*", "b?nk/*", "shop/team/*", "{shop,bank}/db"],
];
const WORDS: [&[&str]; 3] = [
    &["applications", "applications", "projects", "accounts"],
    &["get", "sync", "delete"],
    &["shop", "shop/web", "shop/db", "shop/team/web", "bank/web", "bank/db", "shopping/web"],
];

#[derive(Clone)]
enum Line {
    Rule(&'static str, [&'static str; 3], bool),
    Member(&'static str, &'static str),
}

fn pick(rng: &mut Rng, from: &[&'static str]) -> &'static str {
    from[rng.usize(..from.len())]
}

fn lines(rng: &mut Rng, count: usize) -> Vec<Line> {
    let line = |_| match rng.u8(..3) {
        0 => Line::Member(pick(rng, &NAMES), pick(rng, &NAMES)),
        _ => Line::Rule(pick(rng, &NAMES), PATTERNS.map(|from| pick(rng, from)), rng.u8(..4) == 0),
    };
    (0..count).map(line).collect()
}

fn text(lines: &[Line]) -> String {
    let text = |line: &Line| match line {
        Line::Member(member, role) => format!("g, {member}, {role}\n"),
        Line::Rule(who, what, denies) => {
            format!("p, {who}, \"{}\", {}\n", what.join("\", \""), if *denies { "deny" } else { "allow" })
        }
    };
    lines.iter().map(text).collect()
}

fn allows(lines: &[Line], name: &str, question: [&str; 3], patterns: &BTreeMap<&str, Pattern>) -> bool {
    let mut reached = vec![name];
    for line in lines.iter().cycle().take(lines.len() * NAMES.len()) {
        if let Line::Member(member, role) = line {
            reached.extend((reached.contains(member) && !reached.contains(role)).then_some(role));
        }
    }
    let fits = |what: &[&str; 3]| what.iter().zip(question).all(|(pattern, word)| patterns[pattern].matches(word));
    let any = |wanted| {
        lines.iter().any(|it| matches!(it, Line::Rule(who, what, denies) if *denies == wanted && reached.contains(who) && fits(what)))
    };
    any(false) && !any(true)
}

#[test]
fn the_index_answers_as_the_lines_do() {
    let patterns = PATTERNS.concat().into_iter().map(|text| (text, Pattern::new(text).unwrap())).collect();
    let mut granted = 0;
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let (global, own) = (lines(rng, 10), lines(rng, 4));
        let mut hub = Hub::new(&text(&global));
        hub.projects = vec![project("shop", json!([{"name": "dev", "policies": [text(&own)]}]))];
        let caller = hub.member("eve", &["devs"]);
        let implied = vec![Line::Rule("proj:shop:dev", ["projects", "get", "shop"], false)];
        let in_shop = [global.clone(), own, implied].concat();
        for _ in 0..40 {
            let question = WORDS.map(|from| pick(rng, from));
            let is_shops = match question {
                ["projects", _, object] => object == "shop",
                [resource, _, object] => resource == "applications" && object.starts_with("shop/"),
            };
            let lines = if is_shops { &in_shop } else { &global };
            let is_named = lines.iter().any(|line| matches!(line, Line::Member("devs", _)));
            let expected =
                allows(lines, "eve", question, &patterns) || (is_named && allows(lines, "devs", question, &patterns));
            assert_eq!(may(&caller, &question.join(" ")), expected, "seed {seed}: {question:?} under\n{}", text(lines));
            granted += usize::from(expected);
        }
    }
    assert!(granted > 300, "{granted}");
}

#[test]
fn no_change_to_a_token_is_accepted() {
    let (hub, rng) = (Hub::new(""), &mut Rng::with_seed(1));
    let (token, rules) = (hub.session("admin"), hub.rules());
    for at in 0..token.len() {
        let changed = format!("{}{}{}", &token[..at], rng.alphanumeric(), &token[at + 1..]);
        assert!(changed == token || rules.identify(&changed, NOW).is_err(), "{changed}");
    }
}
