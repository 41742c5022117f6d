//! Evaluates a file and prints its JSON: `evaluate FILE [LIBRARY_FOLDER]...`.

use std::process::ExitCode;

use tiphys_jsonnet::{DiskImporter, Evaluator, Format, ParseCache, Program};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let mut arguments = std::env::args().skip(1);
    let file = arguments.next().unwrap_or_default();
    let importer = DiskImporter { libraries: arguments.collect() };
    let cache = ParseCache::default();
    let evaluator = Evaluator { importer: Some(&importer), cache: Some(&cache), ..Evaluator::default() };
    match evaluator.text(Program::File(&file), Format::Json) {
        Ok(json) => print!("{json}"),
        Err(error) => {
            eprintln!("{error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
