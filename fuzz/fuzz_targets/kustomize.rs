//! Any kustomization, with any resource beside it and any flags, is built or refused. Selectors, field paths, patches
//! and addresses are all reached from there.

#![no_main]

use tiphys_kustomize::{Builder, Cache, ChartDocument, ChartRequest, Charts, Edits, Options};
use tiphys_snapshot::{MemoryTree, NoRemotes};

struct NoCharts;

impl Charts for NoCharts {
    fn render(&self, _: ChartRequest<'_>) -> Result<Vec<ChartDocument>, String> {
        Ok(Vec::new())
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut parts = text.split('\0').chain(std::iter::repeat(""));
    let files = ["kustomization.yaml", "x.yaml", "p.yaml"].map(|path| (path, parts.next().unwrap_or_default()));
    let options = Options::parse(parts.next().unwrap_or_default()).unwrap_or_default();
    let edits = Edits {
        images: parts.next().filter(|image| !image.is_empty()).map(String::from).into_iter().collect(),
        ..Edits::default()
    };
    let builder = Builder { options: &options, remotes: &NoRemotes, charts: &NoCharts, cache: &Cache::default() };
    for built in builder.build(&MemoryTree::of(files).unwrap(), "", &edits).unwrap_or_default() {
        assert!(built.value.get("kind").is_some());
    }
});
