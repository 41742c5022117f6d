//! Random programs, compared with plain models of what the evaluator does by sharing and indexing.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};
use tiphys_jsonnet::{Evaluator, Format, Limits};

use crate::{code, evaluate};

/// Binds `v0`, `v1` and so on to the sources, and evaluates `read` of each, in order.
fn read_each(sources: &[String], read: &str) -> Value {
    let locals: String = sources.iter().enumerate().map(|(at, source)| format!("local v{at} = {source};\n")).collect();
    let names: Vec<_> = (0..sources.len()).map(|at| format!("v{at}")).collect();
    evaluate(&format!("{locals}[{read} for v in [{}]]", names.join(", "))).unwrap()
}

/// Mostly the newest value, as in a fold, and sometimes an older one, whose room may have been taken.
fn earlier(rng: &mut Rng, count: usize) -> usize {
    if rng.u8(..8) == 0 { rng.usize(count.saturating_sub(6)..count) } else { count - 1 }
}

#[test]
fn sums_and_slices_never_disturb_their_operands() {
    for seed in 0..8 {
        let mut rng = Rng::with_seed(seed);
        let (mut sources, mut models) = (vec!["{ text: '', list: [] }".to_owned()], vec![Vec::new()]);
        for _ in 0..120 {
            let from = earlier(&mut rng, models.len());
            let added: Vec<_> = (0..rng.usize(..30)).map(|_| rng.choice(['a', 'b', 'é', '😀']).unwrap()).collect();
            let (old, cut) = (&models[from], rng.usize(..=models[from].len().min(20)));
            let (template, model) = match rng.u8(..8) {
                0 => (format!("OLD[{cut}:]"), old[cut..].to_vec()),
                1 => (format!("OLD[:{}]", old.len() - cut), old[..old.len() - cut].to_vec()),
                2..5 => ("NEW + OLD".into(), [&added[..], old].concat()),
                _ => ("OLD + NEW".into(), [old, &added[..]].concat()),
            };
            let fill = |field, new: Value| {
                template.replace("OLD", &format!("v{from}.{field}")).replace("NEW", &new.to_string())
            };
            let (text, list) = (fill("text", String::from_iter(&added).into()), fill("list", json!(added)));
            sources.push(format!("{{ text: {text}, list: {list} }}"));
            models.push(model);
        }
        let expected: Vec<_> =
            models.iter().map(|model| json!({"text": String::from_iter(model), "list": model})).collect();
        assert_eq!(read_each(&sources, "v"), json!(expected), "seed {seed}");
    }
}

/// What the layers of an object say of one name.
#[derive(Clone, Copy, Default)]
struct Field {
    value: i64,
    hidden: bool,
    /// Some layer has a plain `:`, so the layers below it add nothing.
    settled: bool,
}

impl Field {
    fn over(self, lower: Self) -> Self {
        let value = self.value + if self.settled { 0 } else { lower.value };
        Self { value, hidden: self.hidden || lower.hidden, settled: self.settled || lower.settled }
    }
}

#[test]
fn objects_of_many_layers_find_the_same_fields_as_a_flat_map() {
    for seed in 0..3 {
        let mut rng = Rng::with_seed(seed);
        let (mut sources, mut models) = (vec!["{}".to_owned()], vec![BTreeMap::<String, Field>::new()]);
        for value in 0..450 {
            let from = earlier(&mut rng, models.len());
            let (mut model, name) = (models[from].clone(), format!("k{}", rng.u8(..150)));
            let new = Field { value, hidden: rng.u8(..5) == 0, settled: rng.bool() };
            let (plus, colons) = (if new.settled { "" } else { "+" }, if new.hidden { "::" } else { ":" });
            let layer =
                format!("{{ {name}{plus}{colons} {value}{} }}", if rng.bool() { " * std.length([self])" } else { "" });
            let (field, on_top) = (model.entry(name).or_default(), rng.u8(..3) > 0);
            *field = if on_top { new.over(*field) } else { field.over(new) };
            sources.push(if on_top { format!("v{from} + {layer}") } else { format!("{layer} + v{from}") });
            models.push(model);
        }
        let read = "[v, [std.get(v, 'k' + k, -1, k < 15) for k in std.range(0, 29)]]";
        for (model, result) in models.iter().zip(read_each(&sources, read).as_array().unwrap()) {
            let visible: BTreeMap<_, _> =
                model.iter().filter(|(_, field)| !field.hidden).map(|(name, field)| (name, field.value)).collect();
            let got =
                |k| model.get(&format!("k{k}")).filter(|field| !field.hidden || k < 15).map_or(-1, |field| field.value);
            assert_eq!(*result, json!([visible, (0..30).map(got).collect::<Vec<_>>()]), "seed {seed}");
        }
    }
}

fn random_data(rng: &mut Rng, depth: u8) -> Value {
    let text = |rng: &mut Rng| -> String {
        (0..rng.usize(..40))
            .map(|_| if rng.u8(..8) == 0 { rng.char(..'\u{2100}') } else { rng.alphanumeric() })
            .collect()
    };
    match rng.u8(..if depth == 0 { 4 } else { 6 }) {
        0 => rng.choice([json!(null), json!(true), json!(false)]).unwrap(),
        1 => rng.i32(..).into(),
        2 => ((rng.f64() - 0.5) * 10f64.powi(rng.i32(-30..9))).into(),
        3 => text(rng).into(),
        4 => (0..rng.u8(..5)).map(|_| random_data(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..12)).map(|_| (text(rng), random_data(rng, depth - 1))).collect(),
    }
}

#[test]
fn json_is_a_program_for_itself_and_survives_being_written() {
    for seed in 0..200 {
        let data = random_data(&mut Rng::with_seed(seed), 3);
        let printed = Evaluator::default().text(code(&data.to_string()), Format::Json).unwrap();
        assert_eq!(serde_json::from_str::<Value>(&printed).unwrap(), data, "seed {seed}");
        assert_eq!(evaluate(&format!("std.parseJson(std.manifestJson({printed}))")).unwrap(), data, "seed {seed}");
    }
}

#[test]
fn a_damaged_program_gives_a_value_or_an_error_within_its_text() {
    let corpus = [include_str!("language.cases"), include_str!("library.cases")].concat();
    let programs: Vec<Vec<char>> = corpus
        .lines()
        .filter_map(|line| Some(line.split_once(" ==> ")?.0.replace('⏎', "\n").chars().collect()))
        .collect();
    let evaluator = Evaluator { limits: Limits { memory: 1 << 20, ..Limits::default() }, ..Evaluator::default() };
    let mut rng = Rng::with_seed(1);
    for _ in 0..4000 {
        let (mut program, donor) = (rng.choice(&programs).unwrap().clone(), rng.choice(&programs).unwrap());
        let (start, from) = (rng.usize(..program.len()), rng.usize(..donor.len()));
        let end = program.len().min(start + rng.usize(..4));
        program.splice(start..end, donor[from..].iter().take(rng.usize(..4)).copied());
        let source = String::from_iter(program);
        for place in evaluator.text(code(&source), Format::Json).err().into_iter().flat_map(|error| error.trace) {
            let line = source.split('\n').nth(place.line - 1).unwrap();
            assert!(place.column <= line.chars().count() + 1, "{source}");
        }
    }
}
