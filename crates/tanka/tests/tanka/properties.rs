use fastrand::Rng;
use serde_json::{Value, json};
use tiphys_tanka::bundler::{Dependency, Jsonnetfile};
use tiphys_tanka::indent_json;

use crate::support::project;

fn text(random: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..random.usize(..=most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

fn value(random: &mut Rng, depth: usize) -> Value {
    let word = |random: &mut Rng| text(random, &["\"", "\\", "{", "]", ",", ":", " ", "é", "\n"], 4);
    match random.u8(..if depth == 0 { 3 } else { 5 }) {
        0 => json!(random.i32(..)),
        1 => Value::Null,
        2 => word(random).into(),
        3 => (0..random.usize(..3)).map(|_| value(random, depth - 1)).collect(),
        _ => (0..random.usize(..3)).map(|_| (word(random), value(random, depth - 1))).collect(),
    }
}

#[test]
fn indenting_agrees_with_a_json_library() {
    let mut random = Rng::with_seed(1);
    for _ in 0..2000 {
        let value = value(&mut random, 4);
        let (compact, pretty) = (value.to_string(), format!("{value:#}\n"));
        assert_eq!(indent_json(&compact, 2).unwrap(), pretty);
        assert_eq!(indent_json(&indent_json(&compact, 7).unwrap(), 2).unwrap(), pretty);
    }
}

#[test]
fn any_accepted_address_stays_in_vendor_and_reads_back() {
    let (mut random, files, mut accepted) = (Rng::with_seed(2), project(&[]), 0);
    for _ in 0..5000 {
        let start = text(&mut random, &["https://", "git@", "ssh://git@", "file://", "example.com", "h.io/"], 2);
        let uri = start + &text(&mut random, &["/", "/a", "/é", ":", "@", "..", ".git", "b"], 6);
        let Ok(dependency) = Dependency::from_uri(&files, &uri) else { continue };
        assert!(dependency.package().split('/').all(|segment| !matches!(segment, "" | "..")), "{uri}");
        let file = Jsonnetfile::lock_of(vec![dependency]);
        assert_eq!(Jsonnetfile::parse("f", &file.to_text()).unwrap(), file, "{uri}");
        accepted += 1;
    }
    assert!(accepted > 200, "{accepted}");
}
