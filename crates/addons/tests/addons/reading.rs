use tiphys_addons::{Kubeconfig, unpack_artifact};

use super::*;

const KUBECONFIG: &str = "\
current-context: b
contexts:
- {name: a, context: {cluster: a, user: a}}
- {name: b, context: {cluster: b, user: b}}
clusters:
- {name: a, cluster: {server: 'https://a.example', certificate-authority: /a}}
- {name: b, cluster: {server: 'https://b.example/'}}
users:
- {name: a, user: {exec: {command: a}}}
- {name: b, user: {token: hunter2}}
";

#[test]
fn both_forms_of_selector_select_and_an_empty_one_does_not() {
    let named = |namespace| json!([{"kind": "SveltosCluster", "namespace": namespace, "name": "a"}]);
    let cases = [
        (json!({"clusterSelector": "env=prod"}), true),
        (json!({"clusterSelector": "env notin (prod, test)"}), false),
        (json!({"clusterSelector": {"matchExpressions": [{"key": "env", "operator": "Exists"}]}}), true),
        (json!({"clusterSelector": {"matchLabels": {"env": "test"}}}), false),
        (json!({"clusterSelector": ""}), false),
        (json!({"clusterSelector": {}}), false),
        (json!({"clusterRefs": named("fleet")}), true),
        (json!({"clusterRefs": named("other")}), false),
    ];
    for (spec, selects) in cases {
        let profile = profile("dns", spec.clone());
        assert_eq!((profile.rules.is_ok(), profile.selects(&cluster("a", "prod"))), (true, selects), "{spec}");
    }
}

#[test]
fn what_is_not_supported_is_named() {
    let cases = [
        (json!({"setRefs": ["a"]}), "spec.setRefs[0]"),
        (json!({"policyRefs": [{"deploymentType": "Local"}]}), "deploymentType: Local"),
        (json!({"helmCharts": [{"options": {"atomic": true}}]}), "spec.helmCharts[0].options.atomic"),
        (json!({"syncMode": "Sometimes"}), "spec.syncMode: Sometimes"),
        (json!({"maxUpdate": "half"}), "spec.maxUpdate"),
        (json!({"tier": "high"}), "spec.tier"),
        (json!({"clusterSelector": {"matchLabel": {}}}), "matchLabel"),
    ];
    for (spec, words) in cases {
        let fault = profile("dns", spec).rules.err().unwrap();
        assert!(fault.contains(words), "{fault}");
    }
}

#[test]
fn a_kubeconfig_keeps_only_its_current_context_and_inline_data() {
    for text in [KUBECONFIG.into(), format!("\u{feff}{}", KUBECONFIG.replace('\n', "\r\n"))] {
        let read = Kubeconfig::parse(&text).unwrap();
        assert_eq!(read.server, "https://b.example");
        assert_eq!(read.config["users"], json!([{"name": "user", "user": {"token": "hunter2"}}]));
    }
    for field in ["exec", "auth-provider", "tokenFile", "client-key", "client-certificate"] {
        assert!(Kubeconfig::parse(&KUBECONFIG.replace("token", field)).err().unwrap().contains(field));
    }
    let other = KUBECONFIG.replace("current-context: b", "current-context: a");
    assert!(Kubeconfig::parse(&other).err().unwrap().contains("certificate-authority"));
}

#[test]
fn a_damaged_kubeconfig_is_not_quoted() {
    let mut random = fastrand::Rng::with_seed(10);
    for _ in 0..2000 {
        let mut text = KUBECONFIG.to_owned();
        let at = random.usize(..text.len());
        text.replace_range(at..=at, random.choice(["", "{", "]", "\n", "*", "&", "'"]).unwrap());
        assert!(Kubeconfig::parse(&text).err().is_none_or(|fault| !fault.contains("hunter2")), "{text}");
    }
}

#[test]
fn an_artifact_needs_a_digest_that_can_be_checked() {
    for (digest, words) in [("", "is not sha256"), ("blake3:00", "is not sha256"), ("sha512:00", "does not have")] {
        assert!(unpack_artifact(b"", digest).err().unwrap().contains(words));
    }
}
