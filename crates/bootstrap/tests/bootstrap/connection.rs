use serde_json::{Value, json};
use tiphys_bootstrap::Connection;

/// The first cluster and the first user are not the current ones.
fn config(cluster: Value, user: Value) -> Result<(String, Value), String> {
    let mut place = json!({"server": "https://second"});
    json_patch::merge(&mut place, &cluster);
    let kubeconfig = json!({
        "current-context": "b",
        "contexts": [
            {"name": "a", "context": {"cluster": "a", "user": "admin"}},
            {"name": "b", "context": {"cluster": "b", "user": "b"}},
        ],
        "clusters": [{"name": "a", "cluster": {"server": "https://first"}}, {"name": "b", "cluster": place}],
        "users": [{"name": "admin", "user": {"token": "wrong"}}, {"name": "b", "user": user}],
    });
    let read = |path: &str| {
        if path == "gone" { Err(std::io::ErrorKind::NotFound.into()) } else { Ok(format!("{path}\n").into()) }
    };
    let connection = Connection::read(&kubeconfig, None, read)?;
    Ok((connection.server().into(), serde_json::from_str(&connection.config()?).unwrap()))
}

#[test]
fn the_current_context_and_its_files_are_honoured() {
    let user = json!({"client-certificate": "crt", "client-key": "key", "token": "stale", "tokenFile": "fresh"});
    let tls = json!({"insecure": false, "caData": "Y2EK", "certData": "Y3J0Cg==", "keyData": "a2V5Cg=="});
    assert_eq!(
        config(json!({"certificate-authority": "ca"}), user),
        Ok(("https://second".into(), json!({"bearerToken": "fresh", "tlsClientConfig": tls})))
    );
}

#[test]
fn commands_proxies_and_server_names_carry_over() {
    let cluster = json!({"insecure-skip-tls-verify": true, "tls-server-name": "inner", "proxy-url": "http://proxy"});
    let exec = json!({"apiVersion": "v", "command": "login", "args": ["a"], "env": [{"name": "N", "value": "v"}]});
    let expected = json!({
        "execProviderConfig": {"apiVersion": "v", "command": "login", "args": ["a"], "env": {"N": "v"}},
        "tlsClientConfig": {"insecure": true, "serverName": "inner"}, "proxyUrl": "http://proxy",
    });
    assert_eq!(config(cluster, json!({"exec": exec})).unwrap().1, expected);
}

#[test]
fn what_a_secret_cannot_hold_is_named() {
    let cases = [
        (json!({}), json!({"auth-provider": {"name": "oidc"}}), "auth-provider"),
        (json!({}), json!({"token": "t", "as": "other"}), "user's as"),
        (json!({}), json!({}), "no token"),
        (json!({}), json!({"client-certificate": "crt"}), "both a client certificate and its key"),
        (json!({"certificate-authority": "gone"}), json!({}), "cannot read certificate-authority gone"),
        (json!({"server": "https://u:hush@second"}), json!({"token": "t"}), "holds a login"),
    ];
    for (cluster, user, expected) in cases {
        let cause = config(cluster, user).unwrap_err();
        assert!(cause.contains(expected) && !cause.contains("hush"), "{cause}");
    }
}
