use std::cell::RefCell;

use flate2::write::GzEncoder;
use tiphys_helm::{Cache, Options};
use tiphys_snapshot::{Fetched, MemoryTree, Remote, RemoteError, Remotes, Snapshot};
use tiphys_versions::Constraint;

use crate::{description, tree};

const TEMPLATE: &str = "kind: {{ .Chart.Name }}-{{ .Chart.Version }}";

/// Has every chart at three versions, and one schema.
#[derive(Default)]
struct Repository(RefCell<Vec<String>>);

impl Remotes for Repository {
    fn fetch(&self, remote: &Remote) -> Result<Fetched, RemoteError> {
        self.0.borrow_mut().push(remote.url().into());
        let Remote::Chart { name, version, .. } = remote else {
            let snapshot = MemoryTree::of([("file", r#"{"required": ["port"]}"#)]).unwrap();
            return Ok(Fetched { snapshot, revision: String::new() });
        };
        let found = Constraint::parse(version).unwrap().highest(["1.0.0", "1.2.0", "2.0.0"]);
        let found = found.ok_or(RemoteError("no such version".into()))?;
        let files = [("Chart.yaml", description(name, found)), ("templates/a.yaml", TEMPLATE.into())];
        Ok(Fetched { snapshot: MemoryTree::of(files).unwrap(), revision: found.into() })
    }
}

/// The kinds of the objects, or the error.
fn kinds(files: &Snapshot, repository: &Repository, cache: &Cache) -> String {
    tiphys_helm::render(files, "top", &Options::default(), repository, cache).map_or_else(
        |error| error.to_string(),
        |output| {
            output.objects.iter().map(|object| object.value["kind"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
        },
    )
}

fn needing(dependencies: &str) -> String {
    format!("{{apiVersion: v2, name: top, version: 1.0.0, dependencies: [{dependencies}]}}")
}

#[test]
fn missing_dependencies_are_fetched_at_their_locked_versions() {
    let db = "{name: db, version: 1.x, repository: 'https://charts.example.com'}";
    let lock = |version| {
        format!("dependencies: [{{name: db, version: {version}, repository: 'https://charts.example.com/'}}]")
    };
    let local = description("lib", "3.0.0");
    for (dependencies, lock, expected) in [
        (db, None, "db-1.2.0"),
        (db, Some(lock("1.0.0")), "db-1.0.0"),
        ("{name: db, version: 1.x, repository: '@named'}", Some(lock("1.0.0")), "db-1.0.0"),
        (db, Some(lock("1.1.0")), "top/Chart.yaml: dependency db: no such version"),
        (
            db,
            Some(lock("2.0.0")),
            "top/Chart.lock: out of sync with Chart.yaml: it has no db 1.x from https://charts.example.com; run `helm dependency update`",
        ),
        (
            &format!("{db}, {{name: db, alias: new, version: 2.x, repository: 'oci://r.example.com'}}"),
            None,
            "db-1.2.0 new-2.0.0",
        ),
        ("{name: lib, version: 3.x, repository: 'file://../lib'}", None, "lib-3.0.0"),
        (
            "{name: lib, version: 4.x, repository: 'file://../lib'}",
            None,
            "top/Chart.yaml: dependency lib: version \"4.x\" is wanted, but file://../lib has lib 3.0.0",
        ),
        (
            "{name: lib, version: 3.x, repository: 'file://../../lib'}",
            None,
            "../lib/.helmignore leads outside the repository",
        ),
    ] {
        let chart = needing(dependencies);
        let mut files =
            vec![("Chart.yaml", chart.as_str()), ("../lib/Chart.yaml", &local), ("../lib/templates/a.yaml", TEMPLATE)];
        files.extend(lock.as_deref().map(|lock| ("Chart.lock", lock)));
        assert_eq!(kinds(&tree(&files), &Repository::default(), &Cache::default()), expected);
    }
}

#[test]
fn an_archive_in_charts_is_used_until_another_dependency_is_missing() {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Default::default()));
    for (path, content) in [("db/Chart.yaml", description("db", "1.0.0").as_str()), ("db/templates/a.yaml", TEMPLATE)] {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, path, content.as_bytes()).unwrap();
    }
    let archive = archive.into_inner().unwrap().finish().unwrap();
    let [db, web] =
        ["db", "web"].map(|name| format!("{{name: {name}, version: 1.x, repository: 'https://charts.example.com'}}"));
    for (dependencies, expected, fetches) in
        [(db.clone(), "db-1.0.0", 0), (format!("{db}, {web}"), "db-1.2.0 web-1.2.0", 2)]
    {
        let files =
            [("top/Chart.yaml", needing(&dependencies).into_bytes()), ("top/charts/db-1.0.0.tgz", archive.clone())];
        let repository = Repository::default();
        assert_eq!(kinds(&MemoryTree::of(files).unwrap(), &repository, &Cache::default()), expected);
        assert_eq!(repository.0.borrow().len(), fetches);
    }
}

#[test]
fn a_remote_schema_is_fetched_for_every_render_and_a_local_file_never() {
    let (repository, cache) = (Repository::default(), Cache::default());
    let referring = |url: &str| tree(&[("values.schema.json", &format!(r#"{{"$ref": "{url}"}}"#))]);
    for _ in 0..2 {
        assert!(
            kinds(&referring("https://example.com/s.json"), &repository, &cache)
                .ends_with("\"port\" is a required property")
        );
    }
    assert!(
        kinds(&referring("file:///s.json"), &repository, &cache)
            .ends_with("only http and https addresses can be followed")
    );
    assert_eq!(*repository.0.borrow(), ["https://example.com/s.json"; 2]);
}
