//! How the time of common patterns grows with their size. Given a folder, writes the programs there instead.

use std::error::Error;
use std::time::Instant;

use tiphys_jsonnet::{Evaluator, Format, Program};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SIZES: [usize; 2] = [20_000, 200_000];

/// In each, `items` is the numbers from 1 to the size.
const PATTERNS: &[(&str, &str)] = &[
    ("object-fold", "std.foldl(function(all, i) all + { ['k' + i]: i }, items, {})"),
    (
        "object-fold-with-look-ups",
        "std.foldl(function(all, i) if 'k' + i in all then all else all { ['k' + i]+: [i] }, items, {})",
    ),
    ("array-fold", "std.foldl(function(all, i) all + [std.length(all)], items, [])"),
    ("string-fold", "std.foldl(function(all, i) '%s,%d' % [all, i], items, '')"),
    ("set", "std.set(['name-' + (i * 7919 % 10007) for i in items])"),
    ("accented-text", "local text = std.repeat('é', std.length(items)); [text[i - 1] for i in items]"),
    (
        "manifests",
        "local base = { kind: 'Service', metadata: { name: error 'unset', labels: { app: $.metadata.name } } };
         [std.manifestYamlDoc(base { metadata+: { name: 'web-%d' % i } }) for i in items]",
    ),
];

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    for (name, pattern) in PATTERNS {
        for size in SIZES {
            let code = format!("local items = std.range(1, {size});\n{pattern}\n");
            if let Some(folder) = &folder {
                std::fs::write(format!("{folder}/{name}-{size}.jsonnet"), code)?;
                continue;
            }
            let time = || {
                let start = Instant::now();
                Evaluator::default().text(Program::Code { name, code: &code }, Format::Json).map(|_| start.elapsed())
            };
            println!("{name:28}{size:>8}{:>10.1?}", time()?.min(time()?).min(time()?));
        }
    }
    Ok(())
}
