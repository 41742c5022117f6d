//! `tk`, `jb` and `cmp-server`.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;
use tiphys_testbed::GitServer;

use crate::support::{Ran, TIPHYS};

const MAP: &str = "function(name, n=1) { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: name }, n: n }";

/// A folder with files, in which the binary is linked as `bin/tk` and `bin/jb`.
struct Project(TempDir);

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.write("bin/.keep", "");
        files.iter().for_each(|(path, content)| project.write(path, content));
        for name in ["bin/tk", "bin/jb", "bin/tiphys"] {
            std::os::unix::fs::symlink(TIPHYS, project.0.path().join(name)).unwrap();
        }
        project
    }

    fn fleet() -> Self {
        let inline = "[{ apiVersion: 'tanka.dev/v1alpha1', kind: 'Environment', metadata: { name: name, labels: { side: name } },
            spec: { namespace: name }, data: (import 'map')('a') } for name in ['east', 'west']]";
        Self::new(&[
            ("jsonnetfile.json", "{}"),
            ("lib/map", MAP),
            ("envs/fixed/spec.json", r#"{"spec": {"apiServer": "k:6443"}}"#),
            ("envs/fixed/main.jsonnet", "function(name='a') [(import 'map')('z', 1e6), (import 'map')(name)]"),
            ("envs/inline/main.jsonnet", inline),
        ])
    }

    fn write(&self, path: &str, content: &str) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, content)).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.0.path().join(path)).unwrap()
    }

    /// Words are split at spaces.
    fn run(&self, line: &str) -> Ran {
        let (program, arguments) = line.split_once(' ').unwrap_or((line, ""));
        let mut command = Command::new(self.0.path().join("bin").join(program));
        command
            .args(arguments.split_whitespace())
            .current_dir(&self.0)
            .env("HOME", self.0.path())
            .env_remove("XDG_CACHE_HOME");
        let (output, text) = (command.output().unwrap(), |bytes| String::from_utf8(bytes).unwrap());
        Ran { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    fn output(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.code, 0, "{ran:?}");
        ran.stdout
    }

    #[track_caller]
    fn refuses(&self, line: &str, part: &str) {
        let ran = self.run(line);
        assert!(ran.code == 1 && ran.stdout.is_empty() && ran.stderr.contains(part), "{ran:?}");
    }

    /// Files, and links with their targets.
    fn tree(&self, folder: &str) -> Vec<String> {
        fn walk(top: &Path, folder: &Path, found: &mut Vec<String>) {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                let name = path.strip_prefix(top).unwrap().display().to_string();
                match fs::read_link(&path) {
                    Ok(target) => found.push(format!("{name} -> {}", target.display())),
                    Err(_) if path.is_dir() => walk(top, &path, found),
                    Err(_) => found.push(name),
                }
            }
        }
        let (top, mut found) = (self.0.path().join(folder), Vec::new());
        walk(&top, &top, &mut found);
        found.sort();
        found
    }
}

fn map(name: &str, namespace: &str, n: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n  namespace: {namespace}\n\"n\": {n}\n")
}

#[test]
fn show_eval_and_list_print_as_tanka_does() {
    let project = Project::fleet();
    let both = format!("{}---\n{}", map("b", "default", "1"), map("z", "default", "1e+06"));
    assert_eq!(project.output("tk show envs/fixed --dangerous-allow-redirect -A name=b"), both);
    assert_eq!(
        project.output("tiphys tk show envs/inline --dangerous-allow-redirect --name we -t configmap/a,x"),
        map("a", "west", "1")
    );
    assert_eq!(project.output("tk show envs/fixed"), "");
    project.refuses("tk show envs/inline --dangerous-allow-redirect", "choose one by its name: east, west");
    project.refuses("tk show envs/typo --dangerous-allow-redirect", "envs/typo: no such file or folder");
    assert_eq!(
        project.output("tk eval envs/fixed -e [1].metadata --tla-str name=<"),
        "{\n  \"name\": \"\\u003c\"\n}\n"
    );
    let table = [
        "NAME          NAMESPACE    SERVER            \n",
        "east          east                           \n",
        "envs/fixed    default      https://k:6443    \n",
        "west          west                           \n",
    ];
    assert_eq!(project.output("tk env list"), table.concat());
    assert_eq!(project.output("tk env list envs --names -l side!=east"), "envs/fixed\nwest\n");
    let json = r#"[{"apiVersion":"tanka.dev/v1alpha1","kind":"Environment","metadata":{"name":"envs/fixed","namespace":"envs/fixed/main.jsonnet"},"spec":{"apiServer":"https://k:6443","namespace":"default","resourceDefaults":{},"expectVersions":{}}}]"#;
    assert_eq!(project.output("tk env list envs/fixed --json").trim_end(), json);
    let rendered = format!("---\n{}---\n{}", map("b", "default", "1"), map("z", "default", "1000000"));
    assert_eq!(project.output("tiphys render envs/fixed -A name=b"), rendered);
}

#[test]
fn export_merges_by_its_manifest_and_a_failure_touches_nothing() {
    let project = Project::fleet();
    let export = |rest: &str| {
        format!("tk export out envs -r --format {{{{.metadata.namespace}}}}/{{{{.metadata.name}}}} {rest}")
    };
    project.refuses("tk export out envs -r", "v1.ConfigMap-a.yaml already exists");
    project.output(&export(""));
    let all = ["default/a.yaml", "default/z.yaml", "east/a.yaml", "manifest.json", "west/a.yaml"];
    assert_eq!(
        (project.tree("out"), project.read("out/east/a.yaml")),
        (all.map(String::from).into(), map("a", "east", "1"))
    );
    project.refuses(&export(""), "out is not empty");
    project.refuses(&export("--merge-strategy fail-on-conflicts"), "already exists");
    project.refuses(&export("--merge-strategy replace-envs --tla-code name=1"), "no metadata.name that is a string");
    assert_eq!(project.tree("out"), all);

    project.write("out/notes", "kept");
    project.output(&export(
        "--merge-strategy replace-envs -l !side -A name=b --merge-deleted-envs envs/inline/main.jsonnet",
    ));
    assert_eq!(project.tree("out"), ["default/b.yaml", "default/z.yaml", "manifest.json", "notes"]);
    let manifest = "{\n    \"default/b.yaml\": \"envs/fixed/main.jsonnet\",\n    \"default/z.yaml\": \"envs/fixed/main.jsonnet\"\n}";
    assert_eq!(project.read("out/manifest.json"), manifest);

    project.write("out/manifest.json", r#"{"../lib/map": "envs/fixed/main.jsonnet"}"#);
    project.refuses(&export("--merge-strategy replace-envs"), "../lib/map would lie outside the output folder");
}

#[test]
fn jb_installs_from_the_lock_until_it_is_updated() {
    let server = GitServer::start().unwrap();
    let library = server.repository("libs").unwrap();
    library.write("kit/main", "abc").and(library.write("other", "")).unwrap();
    let first = library.commit("First").unwrap();
    let project = Project::new(&[("mine/x", ""), ("vendor/stale/x", ""), ("vendor/.gitignore", "")]);
    project.refuses("jb install", "run `jb init`");
    project.output("jb init");
    assert_eq!(
        project.read("jsonnetfile.json"),
        "{\n  \"version\": 1,\n  \"dependencies\": [],\n  \"legacyImports\": true\n}\n"
    );
    project.refuses("jb init", "already exists");

    project.output(&format!("jb install {}/kit ./mine", library.url));
    let package = format!("{}/kit", library.url.trim_start_matches("http://").trim_end_matches(".git"));
    let installed =
        [".gitignore".into(), format!("{package}/main"), format!("kit -> {package}"), "mine -> ../mine".into()];
    assert_eq!(project.tree("vendor"), installed);
    let lock = project.read("jsonnetfile.lock.json");
    let pinned = format!("\"version\": \"{first}\",\n      \"sum\": \"ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0=\"");
    assert!(lock.contains(&pinned) && lock.ends_with("\"legacyImports\": false\n}\n"), "{lock}");

    library.write("kit/main", "new").and(library.commit("Second")).unwrap();
    let requests = library.requests();
    project.output("jb");
    assert_eq!((library.requests(), project.tree("vendor")), (requests, installed.into()));
    project.write("vendor/kit/main", "edited");
    project.output("jb install");
    assert_eq!((project.read("vendor/kit/main"), project.read("jsonnetfile.lock.json")), ("abc".into(), lock.clone()));

    project.write("jsonnetfile.lock.json", &lock.replace("ungW", "AAAA"));
    project.refuses("jb install", "expects AAAA");
    project.refuses("jb install --jsonnetpkg-home .", "must not hold the project");
    project.output("jb update");
    assert_eq!(project.read("vendor/kit/main"), "new");
}

/// A Tanka sidecar as people run it, with this binary as the server, as `jb` and as `tk`.
#[tokio::test]
async fn the_linked_binary_serves_a_tanka_plugin() {
    use tiphys_plugins::{Choice, Environment, Limits, Options, Plugins, Request};

    let plugin = r#"
        kind: ConfigManagementPlugin
        metadata: {name: tanka}
        spec:
          version: v0.25.0
          discover: {fileName: ./environments/*/main.jsonnet}
          init: {command: [sh, -c, "$TOOLS/jb install"]}
          generate: {command: [sh, -c, "$TOOLS/tk show environments/$ARGOCD_ENV_TK_ENV --dangerous-allow-redirect"]}"#;
    let project = Project::new(&[("plugin.yaml", plugin)]);
    let (home, program) = (project.0.path(), project.0.path().join("argocd-cmp-server"));
    std::os::unix::fs::symlink(TIPHYS, &program).unwrap();
    let mut server = Command::new(program);
    server.arg("--config-dir-path").arg(home).env("ARGOCD_PLUGINSOCKFILEPATH", home).env("TOOLS", home.join("bin"));
    let _server = tiphys_testbed::Process::start(&server, &home.join("log")).unwrap();
    let plugins = Plugins::new(Options { sockets: Some(home.into()), ..Options::default() }).unwrap();
    let roster = tiphys_testbed::eventually("the sidecar listens", || Ok(plugins.roster()?)).unwrap();

    let files = tiphys_snapshot::MemoryTree::of([
        ("jsonnetfile.json", r#"{"dependencies": [{"source": {"local": {"directory": "shared/kit"}}}]}"#),
        ("shared/kit/map", MAP),
        ("environments/blog/spec.json", "{}"),
        (
            "environments/blog/main.jsonnet",
            "assert std.isFunction(import '../../vendor/kit/map'); (import 'kit/map')('a')",
        ),
    ]);
    let limits = Limits { deadline: std::time::Duration::from_secs(60), output: 1 << 20, repository: 1 << 20 };
    let environment = Environment(vec![("ARGOCD_ENV_TK_ENV".into(), "blog".into())]);
    let request = Request::new(files.unwrap(), String::new(), environment, limits);
    let Choice::Plugin(plugin) = roster.choose("tanka", &request).await.unwrap() else { panic!("not chosen") };
    assert_eq!(plugin.generate(&request, Environment::default()).await.unwrap(), [map("a", "default", "1")]);
}
