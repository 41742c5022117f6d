use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use tiphys_source::{Access, LocalPaths, RepositorySecret};

use crate::rig::{LOGIN, Repo, Rig, access, assert_has, git, keyring, secret};
use crate::server::Server;

/// Commits a submodule at `libs/shared`, with these lines in its section.
fn link(repo: &Repo, commit: &str, settings: &str) -> String {
    std::fs::create_dir_all(repo.0.join("libs/shared")).unwrap();
    repo.git(&format!("update-index --add --cacheinfo 160000,{commit},libs/shared"));
    repo.commit(&[(".gitmodules", &format!("[submodule \"shared\"]\n\tpath = libs/shared\n\t{settings}\n"))])
}

#[tokio::test]
async fn nested_submodules_are_mounted_at_their_commits_with_their_parents_login() {
    let mut rig = Rig::new();
    let ([app, library, base], server) =
        (["org/app", "org/library", "base"].map(|name| rig.repo(name)), Server::private(&rig));
    let pinned = base.commit(&[("b", "pinned")]);
    let latest = base.commit(&[("b", "latest")]);
    library.commit(&[("l", "1")]);
    app.commit(&[("libs/own", "2")]);
    let (url, mut roots) = (server.at("org/app"), Vec::new());
    for (commit, text) in [(pinned, "pinned"), (latest, "latest")] {
        link(&app, &link(&library, &commit, "url = ../../base"), "url = ../library");
        let expected = format!("libs/own=2 libs/shared/l=1 libs/shared/libs/shared/b={text}");
        assert_eq!(rig.head(&url, &access(&url, &LOGIN)).await, expected);
        roots.push(rig.fetch(&git(&url, ""), &access(&url, &LOGIN)).await.unwrap().snapshot.store().unwrap().1);
    }
    assert_ne!(roots[0], roots[1]);

    rig.options.local_paths = LocalPaths::Any;
    rig.restart();
    assert_has(&rig.head(app.0.to_str().unwrap(), &Access::default()).await, "b=latest");
    rig.options.submodules = false;
    rig.restart();
    assert_eq!(rig.head(&url, &access(&url, &LOGIN)).await, "libs/own=2");
}

#[tokio::test]
async fn executable_files_are_known_beside_and_inside_a_submodule() {
    let rig = Rig::new();
    let ([app, library], server) = (["app", "library"].map(|name| rig.repo(name)), Server::start(&rig));
    for (repo, name) in [(&app, "outer"), (&library, "inner")] {
        repo.commit(&[(name, ""), ("plain", "")]);
        std::fs::set_permissions(repo.0.join(name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    link(&app, &library.commit(&[]), "url = ../library");
    let (store, root) =
        rig.fetch(&git(&server.at("app"), ""), &Access::default()).await.unwrap().snapshot.store().unwrap();
    let enter = |folder, name| store.entries(folder).unwrap().iter().find(|entry| entry.name == name).unwrap().id;
    let shared = ["libs", "shared"].into_iter().fold(root, enter);
    assert_eq!([root, shared].map(|folder| store.executables(folder).unwrap()), [["outer"], ["inner"]]);
}

#[tokio::test]
async fn each_project_needs_its_own_way_into_a_submodule() {
    let rig = Rig::new();
    let (open, private) = (Server::start(&rig), Server::private(&rig));
    link(&rig.repo("app"), &rig.repo("library").commit(&[("l", "1")]), &format!("url = {}", private.at("library")));
    let scoped = secret("red", &private.at("library"), &[LOGIN[0], LOGIN[1], ("project", "red")]);
    let keyring = keyring(vec![scoped, secret("parent", &open.at("app"), &LOGIN)], "", None);
    let (remote, since) = (git(&open.at("app"), ""), std::time::Instant::now());
    assert_eq!(rig.outcome(&remote, &keyring.access("red")).await, "libs/shared/l=1");
    let refusal = rig.sources.fetch(&remote, &keyring.access("blue"), since).await.err().unwrap().to_string();
    assert_has(&refusal, &format!("submodule libs/shared ({}): the server answered 401", private.at("library")));
}

#[tokio::test]
async fn a_global_secret_opens_nothing_outside_the_projects_repositories() {
    let rig = Rig::new();
    let server = Server::private(&rig);
    link(&rig.repo("red/app"), &rig.repo("blue/library").commit(&[("l", "1")]), "url = ../../blue/library");
    let (app, library) = (server.at("red/app"), server.at("blue/library"));
    let global = RepositorySecret { is_template: true, ..secret("all", &server.url, &LOGIN) };
    let scoped = secret("own", &app, &[LOGIN[0], LOGIN[1], ("project", "lender")]);
    let keyring = keyring(vec![global, scoped], "", None);
    let limited =
        |project, prefix: String| keyring.access(project).limited_to(Arc::new(move |url| url.starts_with(&prefix)));

    assert_eq!(rig.head(&app, &limited("wide", server.at(""))).await, "libs/shared/l=1");
    assert_eq!(rig.head(&app, &limited("lender", server.at("red/"))).await, "libs/shared/l=1");
    let narrow = limited("narrow", server.at("red/")).borrowing_from(&app);
    for url in [&app, &library, &server.at("red/../blue/library"), &server.at("red/%2E%2e/blue/library")] {
        assert_has(&rig.head(url, &narrow).await, "until it is among the project's sourceRepos");
    }
}

#[tokio::test]
async fn a_submodule_that_cannot_be_had_is_an_error_and_not_an_empty_folder() {
    let mut rig = Rig::new();
    rig.options.local_paths = LocalPaths::Any;
    rig.restart();
    let (app, library, server) = (rig.repo("app"), rig.repo("library"), Server::start(&rig));
    let commit = library.commit(&[("l", "1")]);
    app.commit(&[("a", "1")]);
    for (commit, settings, expected) in [
        (&*commit, &*format!("url = {}", library.0.display()), "cannot have a local path as a submodule"),
        (&commit, &format!("url = file://{}", library.0.display()), "cannot have a local path as a submodule"),
        (&commit, "url = ../absent", "404 Not Found"),
        (&"1".repeat(40), "url = ../library", "no branch, tag or commit matches"),
        (&commit, "branch = main", ".gitmodules has no url for the submodule libs/shared"),
        (&commit, "url = ../library\n[broken", ".gitmodules:4: not in Git's configuration syntax"),
        (&commit, "url = \"../library\" ; a note\r\n\r", "a=1 libs/shared/l=1"),
    ] {
        link(&app, commit, settings);
        assert_has(&rig.head(&server.at("app"), &Access::default()).await, expected);
    }
    link(&app, &commit, "url = ../absent\nupdate = none");
    assert_eq!(rig.head(&server.at("app"), &Access::default()).await, "a=1");
}
