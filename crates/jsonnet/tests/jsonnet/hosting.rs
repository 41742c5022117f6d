use std::cell::Cell;

use serde_json::{Value, json};
use tiphys_jsonnet::{Evaluator, Found, Importer, Natives, ParseCache, Program, SnapshotImporter};
use tiphys_snapshot::MemoryTree;

use crate::code;

fn files(files: &[(&str, &[u8])]) -> SnapshotImporter {
    SnapshotImporter { files: MemoryTree::of(files.iter().copied()).unwrap(), libraries: vec!["lib".into()] }
}

struct Counting(SnapshotImporter, Cell<usize>);

impl Importer for Counting {
    fn find(&self, from: &str, path: &str) -> Result<Found, String> {
        self.0.find(from, path)
    }

    fn load(&self, file: &Found) -> Result<Vec<u8>, String> {
        self.1.update(|loads| loads + 1);
        self.0.load(file)
    }
}

#[test]
fn equal_files_share_one_parse_and_keep_their_own_paths() {
    let twin = b"[std.thisFile, importstr 'name']";
    let tree = files(&[("a/main", twin), ("a/name", b"A"), ("b/main", twin), ("b/name", b"B")]);
    let importer = Counting(tree, Cell::new(0));
    for (cache, loads) in [(ParseCache::default(), 3), (ParseCache::new(0), 4)] {
        let evaluator = Evaluator { importer: Some(&importer), cache: Some(&cache), ..Evaluator::default() };
        assert_eq!(evaluator.value(Program::File("a/main")).unwrap(), json!(["a/main", "A"]));
        assert_eq!(evaluator.value(Program::File("b/main")).unwrap(), json!(["b/main", "B"]));
        assert_eq!(importer.1.take(), loads);
    }
}

#[test]
fn threads_share_a_cache() {
    let cache = ParseCache::default();
    std::thread::scope(|threads| {
        for number in 0..4 {
            let cache = &cache;
            // An evaluation brings its own stack.
            let thread = std::thread::Builder::new().stack_size(64 << 10);
            let work = move || {
                let importer = files(&[("lib/sum", b"local sum(n) = if n == 0 then 0 else n + sum(n - 1); sum")]);
                let evaluator = Evaluator { importer: Some(&importer), cache: Some(cache), ..Evaluator::default() };
                assert_eq!(evaluator.value(code(&format!("(import 'sum')(400) + {number}"))).unwrap(), 80200 + number);
            };
            thread.spawn_scoped(threads, work).unwrap();
        }
    });
}

#[test]
fn files_as_people_save_them_are_read_or_refused_by_name() {
    let importer = files(&[
        ("bom", b"\xef\xbb\xbf{\r\n\ta: 1\r\n}"),
        ("latin", b"[\n'caf\xe9']"),
        ("empty", b""),
        ("lib/a/b", b""),
    ]);
    let evaluator = Evaluator { importer: Some(&importer), ..Evaluator::default() };
    assert_eq!(evaluator.value(code("[import 'bom', (importbin 'latin')[6]]")).unwrap(), json!([{"a": 1}, 233]));
    for (source, expected) in [
        ("import 'latin'", "latin:2:5: not UTF-8 text; save the file as UTF-8"),
        ("importstr 'latin'", "latin:2:5: not UTF-8 text; save the file as UTF-8"),
        ("import 'empty'", "empty:1:1: expected a value, found the end of the file"),
        ("import 'absent'", "main:1:1: cannot import `absent`: no such file in ., lib"),
        ("import 'a'", "main:1:1: cannot import `a`: lib/a is a folder, not a file"),
    ] {
        assert_eq!(evaluator.value(code(source)).unwrap_err().to_string().lines().next(), Some(expected));
    }
}

struct Pairing;

impl Natives for Pairing {
    fn parameters(&self, name: &str) -> Option<&[&str]> {
        (name == "pair").then_some(&["left", "right"])
    }

    fn call(&self, _: &str, arguments: Vec<Value>) -> Result<Value, String> {
        if arguments[0].is_null() { Err("nothing on the left".into()) } else { Ok(json!({"pair": arguments})) }
    }
}

#[test]
fn native_functions_take_and_give_data() {
    let evaluator = Evaluator { natives: Some(&Pairing), ..Evaluator::default() };
    let source = "[std.native('pair')(right={ a: 0.5, b:: 0 }, left=2) { pair+: [3] }, std.native('other')]";
    assert_eq!(evaluator.value(code(source)).unwrap(), json!([{"pair": [2, {"a": 0.5}, 3]}, null]));
    assert_eq!(evaluator.value(code("std.native('pair')(null, 1)")).unwrap_err().message, "pair: nothing on the left");
    assert_eq!(evaluator.value(code("std.native('pair')(1)")).unwrap_err().message, "the argument `right` is missing");
}
