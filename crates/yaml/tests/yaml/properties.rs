use fastrand::Rng;
use serde_json::{Value, json};
use tiphys_yaml::{float_value, parse, parse_all, write_document};

const PIECES: &[&str] = &[
    "a", "word ", "0", "7", "10", " ", "  ", "\n", "\n  ", "\r", "\t", ":", ": ", "#", "-", "- ", "?", "'", "\"", "\\",
    "[", "]", "{", "}", ",", "&a ", "*a", "!", "|", ">", "%", "<<", "---", "...", ".", "yes", "~", "é", "😀", "\u{85}",
    "\u{a0}", "\u{2028}", "\u{feff}", "\0",
];

fn text(random: &mut Rng) -> String {
    let pieces: Vec<_> = (0..random.usize(1..7)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
    let length = if random.bool() { random.usize(..4) } else { random.usize(..90) };
    (0..length).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

fn value(random: &mut Rng, levels: u8) -> Value {
    match random.u8(..if levels == 0 { 6 } else { 10 }) {
        0 => json!([null, true, false, random.i64(..), random.u64(..)])[random.usize(..5)].take(),
        1 => float_value(random.f64() * 10_f64.powi(random.i32(-30..30))).unwrap(),
        2..6 => text(random).into(),
        6 | 7 => (0..random.usize(..4)).map(|_| value(random, levels - 1)).collect(),
        _ => (0..random.usize(..5)).map(|_| (text(random), value(random, levels - 1))).collect(),
    }
}

fn assert_reads_back(value: &Value) {
    let mut written = String::new();
    write_document(value, &mut written);
    assert_eq!(parse(&written).as_ref(), Ok(value), "{written:?}");
}

#[test]
fn what_is_written_reads_back() {
    let mut random = Rng::with_seed(1);
    (0..2000).for_each(|_| assert_reads_back(&value(&mut random, 3)));
}

#[test]
fn any_text_is_read_or_refused_with_a_position() {
    let mut random = Rng::with_seed(2);
    for _ in 0..10_000 {
        match parse_all(&text(&mut random)) {
            Ok(documents) => documents.iter().for_each(|document| assert_reads_back(&document.value)),
            Err(error) => assert!(error.line >= 1 && error.column >= 1),
        }
    }
}

#[test]
fn keys_with_no_total_order_are_all_written() {
    let mut random = Rng::with_seed(3);
    assert_reads_back(&(0..3000).map(|index| (format!("{:x}", random.u16(..)), index)).collect());
}
