use fastrand::Rng;
use serde_json::json;
use tiphys_bootstrap::registration::Id;

use crate::support::*;

const PIECES: [&str; 44] = [
    "a",
    "Z",
    " ",
    "\n",
    "\r",
    "\t",
    ": ",
    ":",
    " #",
    "'",
    "\"",
    "\\",
    "-",
    "- ",
    "? ",
    "no",
    "y",
    "On",
    "null",
    "~",
    "0777",
    "1e3",
    "1:30",
    "2001-01-01",
    "=",
    "<<",
    "*",
    "&",
    "!",
    "|",
    ">",
    "%",
    "@",
    "{",
    "[",
    ",",
    "---",
    "é",
    "😀",
    "\0",
    "\u{85}",
    "\u{2028}",
    "\u{feff}",
    "\u{7f}",
];

fn awkward(random: &mut Rng) -> String {
    let count = if random.u8(..50) == 0 { 900 } else { random.usize(1..5) };
    (0..count).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}

fn yaml(value: &serde_json::Value) -> String {
    let mut text = String::new();
    tiphys_yaml::write_document(value, &mut text);
    text
}

#[test]
fn every_scalar_comes_back_as_it_went_in() {
    let mut random = Rng::with_seed(11);
    for _ in 0..500 {
        let [email, class, key, path, username, token, region] = std::array::from_fn(|_| awkward(&mut random));
        let (version, group) = (format!("{}1", awkward(&mut random)), format!("a{}z", awkward(&mut random)));
        let servers = json!({&key: {"path": path, &key: [path, 1.5, -3, true, null, {}]}});
        let cluster = json!({"name": "no", "openstack": {"region": region}, "argocd": {
            "git": {"url": "a"}, "infra": {"url": "b"}, "users": [group], "ingress": {"class": class},
            "certmanager": {"email": email, "version": version}, "nfs": {"enabled": true, "servers": servers},
        }});
        let rendered =
            render(&yaml(&cluster), &yaml(&json!({"argocd": {"git": {"username": username, "token": token}}})));
        let values = values(&rendered);
        assert_eq!(
            values["certmanager"],
            json!({"enabled": false, "email": email, "class": class, "version": version})
        );
        assert_eq!(values["nfs"]["servers"], servers);
        assert_eq!([&values["openstack"]["region"], &values["cluster"]["name"]], [&region, "no"]);
        let repository = data(&rendered, Id::Repo);
        assert_eq!([&repository["username"], &repository["password"]], [&username, &token]);
        assert_eq!(stored(&rendered, Id::Project)["spec"]["roles"][1]["groups"], json!([group]));
        let text = stored(&rendered, Id::ClusterApps)["spec"]["source"]["helm"]["values"].take();
        let line = text.as_str().unwrap().lines().find(|line| line.starts_with("  email: ")).unwrap();
        assert_eq!(tiphys_yaml::parse(line).unwrap(), json!({"email": email}));
    }
}

#[test]
fn a_damaged_file_is_accepted_or_refused_at_one_of_its_lines() {
    let mut random = Rng::with_seed(12);
    let whole =
        format!("{REPOSITORIES}  admins: [a]\n  nfs:\n    enabled: true\n    servers: {{a: {{b: c}}}}\n{OPENSTACK}");
    for _ in 0..1000 {
        let mut text = whole.clone();
        let start = random.usize(..text.len());
        text.replace_range(start..text.len().min(start + random.usize(..6)), PIECES[random.usize(..PIECES.len())]);
        match read(&text, "") {
            Ok(config) => assert!(config.render(&facts(), "argocd").unwrap().get(Id::Project).is_some()),
            Err(refusals) => assert!(refusals.0.iter().all(|it| it.line <= whole.lines().count() + 2), "{refusals}"),
        }
    }
}
