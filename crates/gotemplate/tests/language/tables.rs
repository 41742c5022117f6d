use tiphys_gotemplate::{Chance, Functions, MissingKey, Result, Template};

use crate::{data, new_run, render, render_in};

fn check(table: &str, output_of: fn(&str) -> Result<String>) {
    let lines: Vec<_> = table.lines().skip(1).collect();
    let wrong = lines.chunks(2).filter_map(|case| {
        let got = output_of(case[0]).map_or_else(|error| format!("! {}", error.cause()), |text| format!("= {text}"));
        (got.trim() != case[1].trim()).then(|| format!("{}\n  wanted {}\n  got    {got}\n", case[0], case[1].trim()))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn templates() {
    check(include_str!("templates.txt"), |text| {
        Ok(serde_json::Value::from(render(&text.replace('⏎', "\n"))?.replace("<no value>", "")).to_string())
    });
}

#[test]
fn functions() {
    check(include_str!("functions.txt"), |pipeline| {
        render(&format!("{{{{ $r := {pipeline} }}}}{{{{ typeOf $r }}}} {{{{ toJson $r }}}}"))
    });
}

#[test]
fn missing_keys_follow_the_option() {
    for (option, text, expected) in [
        (MissingKey::Invalid, "{{ .none.deeper }}", Some("<no value>")),
        (MissingKey::Invalid, "{{ .Values.nul.deeper }}", None),
        (MissingKey::Zero, "{{ .none }}", Some("<no value>")),
        (MissingKey::Zero, "{{ .none.deeper }}", None),
        (MissingKey::Error, "{{ .none }}", None),
        (MissingKey::Error, "{{ .Values.nul }} {{ index . \"none\" }}", Some("<no value> <no value>")),
    ] {
        let mut run = new_run();
        run.missing_key = option;
        assert_eq!(render_in(&mut run, text, &data()).ok().as_deref(), expected, "{option:?} {text}");
    }
}

#[test]
fn errors_give_the_line_and_the_callers() {
    let error = render("{{ define \"a\" }}\n\n{{ fail \"no\" }}{{ end }}\n{{ template \"a\" }}").unwrap_err();
    assert_eq!(error.to_string(), "test:3: fail: no\n  included from test:4");
    assert_eq!(
        render("a\r\n{{ if 1 }}\r\n{{ nope }}").unwrap_err().to_string(),
        "test:3: function \"nope\" not defined"
    );
}

#[test]
fn nothing_reads_the_environment_or_the_network() {
    assert!(!Functions::sprig().names().any(|name| ["env", "expandenv", "getHostByName"].contains(&name)));
}

#[test]
fn a_template_can_be_shared_between_threads() {
    let template = Template::parse("test", b"{{ .Values.s }}", &Functions::builtin()).unwrap();
    let output = std::thread::scope(|scope| scope.spawn(|| new_run().execute("test", &template, &data())).join());
    assert_eq!(output.unwrap().unwrap(), b"text");
}

#[test]
fn every_use_of_chance_is_reported_and_differs_in_every_probe() {
    for (pipeline, uses_chance) in [
        ("randAlpha 1", true),
        ("randAlphaNum 20 | trunc 1", true),
        ("randInt 0 2", true),
        ("randBytes 1", true),
        ("uuidv4", true),
        ("shuffle \"ab\"", true),
        ("now.Year", true),
        ("date \"05\" \"not a time\"", true),
        ("ago 0", true),
        ("encryptAES \"k\" \"text\"", true),
        ("genPrivateKey \"ecdsa\"", true),
        ("(genCAWithKey \"a\" 1 (genPrivateKey \"ed25519\")).Cert", true),
        ("date \"2006\" 0", false),
        ("toDate \"2006\" \"2020\" | dateModify \"1h\"", false),
    ] {
        let output = |chance| {
            let mut run = new_run();
            run.chance = chance;
            (render_in(&mut run, &format!("{{{{ {pipeline} }}}}"), &data()).unwrap(), run.chance.clone())
        };
        let (first, chance) = output(Chance::default());
        assert_eq!((chance.was_used(), chance.probes().count() > 0), (uses_chance, uses_chance), "{pipeline}");
        chance.probes().for_each(|probe| assert_ne!(output(probe).0, first, "{pipeline}"));
        assert_eq!(output(Chance::still()).0, output(Chance::still()).0, "{pipeline}");
    }
}

#[test]
fn certificates_chain_to_their_authority() {
    let text = r#"{{ $ca := genCA "root" 10 }}{{ $ca.Cert }}
        {{- $leaf := genSignedCert "web" (list "10.0.0.1") (list "*.web") 2 $ca }}{{ $leaf.Cert }}{{ $leaf.Key }}"#;
    let blocks = pem::parse_many(render(text).unwrap()).unwrap();
    assert_eq!(blocks.iter().map(pem::Pem::tag).collect::<Vec<_>>(), ["CERTIFICATE", "CERTIFICATE", "RSA PRIVATE KEY"]);
    let [authority, leaf] =
        [0, 1].map(|index| x509_parser::parse_x509_certificate(blocks[index].contents()).unwrap().1);
    leaf.verify_signature(Some(authority.public_key())).unwrap();
    assert!(authority.is_ca() && !leaf.is_ca() && leaf.validity().is_valid());
    assert_eq!((leaf.subject().to_string(), leaf.issuer().to_string()), ("CN=web".into(), "CN=root".into()));
    assert_eq!(leaf.validity().not_after.timestamp() - leaf.validity().not_before.timestamp(), 2 * 86_400);
    assert_eq!(leaf.subject_alternative_name().unwrap().unwrap().value.general_names.len(), 2);
    let key = aws_lc_rs::rsa::KeyPair::from_der(blocks[2].contents()).unwrap();
    assert_eq!(aws_lc_rs::signature::KeyPair::public_key(&key).as_ref(), &*leaf.public_key().subject_public_key.data);
}
