use serde_json::json;
use tiphys_plugins::{Config, check_stream, git_variables, parameter_variables};

fn name_of(spec: &str) -> String {
    let text =
        format!("\u{feff}---\r\n---\r\nkind: ConfigManagementPlugin\r\nmetadata: {{name: café}}\r\nspec: {spec}\r\n");
    Config::parse("plugin.yaml", &text).map_or_else(|error| error.to_string(), |config| config.name)
}

#[test]
fn a_plugin_file_is_read_as_go_reads_it() {
    for (spec, expected) in [
        ("{generate: {command: [sleep, 1], args: null}, init: null, lockRepo: true}", "café"),
        ("{Version: 1.5, generate: {Command: [true]}, preserveFileMode: true}", "café-1.5"),
        ("{generate: {command: [a]}, parameters: {static: [{name: a, required: true, map: {A: 1}}]}}", "café"),
        ("{generate: {args: [a]}}", "plugin.yaml: spec.generate.command is needed"),
        (
            "{generate: {command: sh}}",
            "plugin.yaml: spec.generate.command: invalid type: string \"sh\", expected a sequence",
        ),
        (
            "{generate: {command: [a]}, version: ../b}",
            "plugin.yaml: metadata.name is needed, and neither it nor spec.version may hold a slash",
        ),
        (
            "{generate: {command: [a]}, discover: {fileName: '[a'}}",
            "plugin.yaml: spec.discover.fileName: unclosed character class; missing ']'",
        ),
    ] {
        assert_eq!(name_of(spec), expected);
    }
    assert!(name_of("{").starts_with("plugin.yaml:"));
    assert_eq!(Config::parse("f", "").unwrap_err().to_string(), "f: kind must be ConfigManagementPlugin");
}

#[test]
fn parameters_become_json_and_variables() {
    let given = json!([{"name": "é.a-1", "string": "$x"}, {"name": "l", "array": ["a", "b"], "map": {"k.1": "v"}}, {"name": "e", "array": []}]);
    let variables = parameter_variables(&serde_json::from_value::<Vec<_>>(given.clone()).unwrap());
    assert_eq!(serde_json::from_str::<serde_json::Value>(&variables[0].1).unwrap(), given);
    let rest: Vec<_> = variables[1..].iter().map(|(name, value)| format!("{name}={value}")).collect();
    assert_eq!(rest, ["PARAM___A_1=$x", "PARAM_L_K_1=v", "PARAM_L_0=a", "PARAM_L_1=b"]);
    assert_eq!(parameter_variables(&[]), [("ARGOCD_APP_PARAMETERS".into(), "null".into())]);
}

#[test]
fn git_sends_the_login_to_the_repositorys_server_alone() {
    let variables = git_variables("https://me@git.example.com:8443/a/b.git", "me", &"word".into());
    let header_for = |url: &str| {
        let mut git = std::process::Command::new("git");
        git.args(["config", "--get-urlmatch", "http.extraHeader", url]).envs(variables.0.clone());
        String::from_utf8(git.output().unwrap().stdout).unwrap()
    };
    assert_eq!(header_for("https://git.example.com:8443/other.git"), "Authorization: Basic bWU6d29yZA==\n");
    assert_eq!(header_for("https://git.example.com/a/b.git"), "");
}

#[test]
fn a_damaged_stream_is_never_accepted_with_other_content() {
    // Metadata with the SHA-256 of "abc", then "abc" in two chunks.
    let checksum = b"ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let whole = [
        &b"\0\0\0\0\x44\x0a\x42\x1a\x40"[..],
        checksum,
        b"\0\0\0\0\x06\x12\x04\x0a\x02ab\0\0\0\0\x05\x12\x03\x0a\x01c",
    ]
    .concat();
    assert_eq!(check_stream(&whole), Ok(()));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let (mut damaged, at) = (whole.clone(), random.usize(..whole.len()));
        damaged[at] ^= random.u8(1..);
        assert!(check_stream(&damaged).is_err() && check_stream(&whole[..at]).is_err(), "{at}");
    }
}
