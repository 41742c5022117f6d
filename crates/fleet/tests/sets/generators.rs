use serde_json::json;
use tiphys_fleet::{Answer, Cluster, GapKind, Input, Limits, Need, Recipe};

use crate::world::{answer, check, check_faults, clusters, expand, expand_with, spec};

#[test]
fn lists_and_clusters() {
    check(&[
        ("list: {elements: [{a: 1}], elementsYaml: '- a: two'}", "{{ .a }}", "1; two"),
        (
            "list: {elements: [{a: '{{ stays }}'}], template: {metadata: {}, spec: {project: '', destination: {}}}}",
            "{{ .a }}",
            "{{ stays }}",
        ),
        (
            "clusters: {selector: null, values: null}",
            "{{ .nameNormalized }} {{ .server }}",
            "in-cluster https://kubernetes.default.svc; ohio-1 https://Ohio_1; paris https://paris",
        ),
        (
            "clusters: {selector: {matchExpressions: [{key: region, operator: NotIn, values: [us]}]}}",
            "{{ .name }}",
            "paris",
        ),
        (
            "clusters: {selector: {matchLabels: {region: eu}}, values: {at: '{{ .metadata.labels.region }}'}}",
            "{{ .values.at }}",
            "eu",
        ),
        ("clusters: {}", "{{ hasKey . \"metadata\" }}", "false; true; true"),
        ("clusters: {selector: {matchLabels: {region: eu}}}", "[{{ index .metadata.labels \"zone\" }}]", "[]"),
        (
            "{clusters: {}, selector: {matchLabels: {metadata.labels.example.com/tier: gold, name: paris}}}",
            "{{ .name }}",
            "paris",
        ),
        (
            "clusterDecisionResource: {configMapRef: c, name: one, values: {a: b}}",
            "{{ .server }} {{ .weight }} {{ .values.a }}",
            "https://paris 2 b",
        ),
        (
            "clusterDecisionResource: {configMapRef: c, labelSelector: {matchLabels: {app: x}}}",
            "{{ .name }}",
            "Ohio_1; paris",
        ),
    ]);
}

#[test]
fn folders_and_files() {
    check(&[
        (
            "git: {repoURL: r, directories: [{path: 'apps/*'}]}",
            "{{ .path.basenameNormalized }} {{ .path.segments }}",
            "cart [apps cart]; search-2 [apps Search_2]",
        ),
        (
            "git: {repoURL: r, directories: [{path: 'apps/**'}, {path: '*/c*', exclude: true}]}",
            "{{ .path.path }}",
            "apps/Search_2",
        ),
        (
            "git: {repoURL: r, directories: [{path: '[eu][su]/*'}, {path: us/vpn}]}",
            "{{ .path.path }}",
            "eu/dns; us/mail; us/vpn",
        ),
        ("git: {repoURL: r, directories: [{path: '[!e]?'}, {path: '[^aesu]*'}]}", "{{ .path.path }}", "broken; eu"),
        ("git: {repoURL: r, directories: [{path: '{eu,us}'}]}", "{{ .path.path }}", ""),
        (
            "git: {repoURL: r, files: [{path: '*app.yaml'}, {path: apps/.hidden, exclude: true}]}",
            "{{ .team }}",
            "blue; red",
        ),
        ("git: {repoURL: r, files: [{path: '**/site.yaml'}]}", "{{ .account }}", ""),
        (
            "git: {repoURL: r, files: [{path: ./site.yaml}], pathParamPrefix: p}",
            "{{ .p.path.path }} {{ .p.path.filename }}",
            ". site.yaml",
        ),
        ("git: {repoURL: r, files: [{path: tenants.json}]}", "{{ .name }}", "acme; globex"),
        (
            "git: {repoURL: r, files: [{path: saved/}]}",
            "{{ .path.filename }} {{ get . \"city\" }}",
            "empty.yaml ; windows.json Zürich",
        ),
    ]);
}

#[test]
fn services() {
    let pulls = "pullRequest: {gitlab: {project: '1'}}";
    check(&[
        (
            "plugin: {configMapRef: {name: p}, input: {parameters: {db: {port: 1}}}}",
            "{{ .db.port }} {{ .generator.input.parameters.db.port }}",
            "1 1; 5432 1",
        ),
        (
            pulls,
            "{{ .number }} {{ .branch_slug }} {{ .head_short_sha_7 }} {{ .labels }}",
            "7 fix-cafe-and-bar 0123456 [preview ui]; 8 a-branch-whose-name-goes-on-and-on-for-rather 0123456 [preview ui]",
        ),
        (
            "pullRequest: {github: {owner: a, repo: b}, filters: [{titleMatch: ^WIP, targetBranchMatch: other}, {branchMatch: ^Fix}]}",
            "{{ .number }}",
            "7",
        ),
        (
            "scmProvider: {github: {organization: acme}}",
            "{{ .repository_id }} {{ .branchNormalized }} {{ .short_sha }} {{ .labels }}",
            "12345678 feature-x 01234567 a,b",
        ),
    ]);
}

#[test]
fn whole_numbers_print_in_full_and_still_act_as_floats() {
    let site = "git: {repoURL: r, files: [{path: site.yaml}]}";
    check(&[
        (
            site,
            "{{ .account }} {{ quote .account }} {{ printf \"%v %.0f\" .account .account }}",
            "123456789012 \"123456789012\" 123456789012 123456789012",
        ),
        (
            site,
            "{{ .huge }} {{ .ratio }} {{ gt .account 1.0 }} {{ toJson .account }} {{ int .account }}",
            "9007199254740993 0.5 true 123456789012 123456789012",
        ),
        (
            "{git: {repoURL: r, files: [{path: site.yaml}]}, selector: {matchLabels: {account: '123456789012'}}}",
            "found",
            "found",
        ),
    ]);
}

#[test]
fn a_flat_list_has_one_order_however_the_clusters_are_listed() {
    let recipe = spec(
        "{generators: [clusters: {flatList: true}], template: {metadata: {name: '{{ range .clusters }}{{ .nameNormalized }}.{{ end }}all'}}}",
    );
    let recipe = Recipe::new(&recipe).unwrap();
    for turn in 0..3 {
        let mut listed = clusters();
        listed.rotate_left(turn);
        let (expansion, _) =
            expand_with(&recipe, &Limits::default(), |_| Answer::Known(Input::Clusters(listed.clone().into())));
        assert_eq!(expansion.children[0].name(), "ohio-1.in-cluster.paris.all");
    }
}

#[test]
fn a_cluster_does_not_show_its_credentials_through_the_last_applied_annotation() {
    let annotations =
        json!({"kubectl.kubernetes.io/last-applied-configuration": "{\"bearerToken\": \"x\"}", "team": "blue"});
    let cluster =
        Cluster::from_secret(&json!({"metadata": {"annotations": annotations}, "data": {"name": "ZWRnZQ=="}}));
    assert_eq!(
        (cluster.name.as_str(), json!(cluster.annotations)),
        ("edge", json!({"kubectl.kubernetes.io/last-applied-configuration": "", "team": "blue"}))
    );
}

#[test]
fn an_input_that_cannot_be_had_is_a_gap_beside_the_rest() {
    let git = |url| format!("git: {{repoURL: {url}, directories: [{{path: '*'}}]}}");
    let expansion =
        expand(&spec(&format!("generators: [{}, {}, list: {{elements: [{{name: a}}]}}]", git("down"), git("far"))))
            .unwrap();
    let gaps: Vec<_> = expansion.gaps.iter().map(|gap| (gap.kind, gap.message.as_str())).collect();
    let unknown = "spec.generators[1].git: the files of far are not known: there is no network";
    assert_eq!(gaps, [(GapKind::Generator, "spec.generators[0].git: the server is down"), (GapKind::Unknown, unknown)]);
    assert_eq!(expansion.children.len(), 1);
}

#[test]
fn each_input_is_renewed_as_often_as_its_most_eager_generator_asks() {
    let plugin = |more| format!("plugin: {{configMapRef: {{name: p}}{more}}}");
    let recipe = spec(&format!("generators: [{}, {}, clusters: {{}}]", plugin(""), plugin(", requeueAfterSeconds: 5")));
    let (expansion, _) = expand_with(&Recipe::new(&recipe).unwrap(), &Limits::default(), answer);
    let mut periods: Vec<_> =
        expansion.used.iter().map(|(need, period)| (*need == Need::Clusters, period.map(|it| it.as_secs()))).collect();
    periods.sort();
    assert_eq!(periods, [(false, Some(5)), (true, None)]);
}

#[test]
fn mistakes_are_named() {
    check_faults(&[
        ("cluster: {}", "spec.generators[0]: there is no generator called \"cluster\""),
        ("clusters:", "spec.generators[0] names no generator"),
        ("git: {repoUrl: r}", "spec.generators[0].git.repoUrl: unknown field `repoUrl`"),
        ("git: {repoURL: r}", "spec.generators[0].git: it needs directories or files"),
        ("git: {repoURL: r, files: [{path: 3}]}", "spec.generators[0].git.files[0].path: invalid type"),
        ("git: {repoURL: r, files: [{path: '[a'}]}", "spec.generators[0].git: the path \"[a\" is not a valid pattern"),
        (
            "git: {repoURL: r, files: [{path: ../a}]}",
            "spec.generators[0].git: the path \"../a\" must start at the repository's root",
        ),
        ("git: {repoURL: r, files: [{path: broken/a.yaml}]}", "spec.generators[0].git: broken/a.yaml:"),
        (
            "git: {repoURL: r, files: [{path: broken/b.yaml}]}",
            "spec.generators[0].git: file broken/b.yaml, item 1 is not a mapping",
        ),
        ("list: {elementsYaml: 'a: b'}", "spec.generators[0].list: elementsYaml is not a list of mappings"),
        ("clusters: {values: {size: 3}}", "spec.generators[0].clusters.values.size: invalid type"),
        ("clusters: {values: {a: '{{ .nope }}'}}", "spec.generators[0].clusters.values.a: "),
        (
            "clusters: {selector: {matchExpressions: [{key: a, operator: Is}]}}",
            "spec.generators[0].clusters.selector: the operator \"Is\"",
        ),
        ("{clusters: {}, selector: {labels: {a: b}}}", "spec.generators[0].selector.labels: unknown field"),
        (
            "clusterDecisionResource: {configMapRef: c, name: three}",
            "spec.generators[0].clusterDecisionResource: no placements resource",
        ),
        (
            "pullRequest: {bitbucket: {owner: a}}",
            "spec.generators[0].pullRequest: the provider bitbucket is not supported",
        ),
        (
            "scmProvider: {awsCodeCommit: {}}",
            "spec.generators[0].scmProvider: the provider awsCodeCommit is not supported",
        ),
        ("pullRequest: {github: {owner: a}}", "spec.generators[0].pullRequest: github.repo is missing"),
        (
            "pullRequest: {github: {owner: a, repo: b}, filters: [{titleMatch: (}]}",
            "spec.generators[0].pullRequest: filters: titleMatch \"(\" is not",
        ),
    ]);
}
