use std::time::Duration;

use serde_json::json;
use tiphys_fleet::{Limits, Recipe};

use crate::world::{answer, check, check_faults, expand, expand_with, fault, spec};

const REMOTE: &str = "clusters: {selector: {matchExpressions: [{key: region, operator: Exists}]}}";

fn matrix(generators: &[&str]) -> String {
    format!("matrix: {{generators: [{}]}}", generators.join(", "))
}

fn merge(keys: &str, generators: &[&str]) -> String {
    format!("merge: {{mergeKeys: [{keys}], generators: [{}]}}", generators.join(", "))
}

#[test]
fn a_matrix_has_any_width_and_depth() {
    let regional = "git: {repoURL: r, directories: [{path: '{{ .metadata.labels.region }}/*'}]}";
    let host = "list: {elements: [{host: '{{ .path.basename }}.{{ .nameNormalized }}'}]}";
    let hosts = "dns.paris; mail.ohio-1; vpn.ohio-1";
    let (one, chosen) = (
        "list: {elements: [{a: 1}]}",
        "{list: {elements: [{in: eu}, {in: us}]}, selector: {matchLabels: {in: '{{ .metadata.labels.region }}'}}}",
    );
    check(&[
        (&matrix(&[REMOTE, regional, host]), "{{ .host }}", hosts),
        (&matrix(&[REMOTE, &matrix(&[&matrix(&[one, regional]), host])]), "{{ .host }}", hosts),
        (&matrix(&[REMOTE, chosen]), "{{ .name }} {{ .in }}", "Ohio_1 us; paris eu"),
        (&matrix(&[one, "list: {elements: []}", "git: {repoURL: down, files: [{path: a}]}"]), "", ""),
        (
            &matrix(&["list: {elements: [{db: {a: 1, b: 1}}]}", "list: {elements: [{db: {b: 2, c: 2}}]}"]),
            "{{ .db }}",
            "map[a:1 b:1 c:2]",
        ),
    ]);
}

#[test]
fn a_parameter_is_never_run_as_a_template_but_a_quoted_placeholder_waits_its_turn() {
    let (first, inner) = ("list: {elements: [{title: '{{ fail 1 }}'}]}", "list: {elements: [{b: inner}]}");
    check(&[
        (&matrix(&[first, &matrix(&[inner, "list: {elements: [{c: '{{ .title }}'}]}"])]), "{{ .c }}", "{{ fail 1 }}"),
        (&matrix(&[first, &matrix(&[inner, "list: {elements: [{c: '{{ `{{ .b }}` }}'}]}"])]), "{{ .c }}", "inner"),
        (&matrix(&[first, "list: {elements: [{c: '{{ `{{ .b }}` }}'}]}"]), "{{ .c }}", "{{ .b }}"),
    ]);
}

#[test]
fn values_see_their_own_element_first_and_then_the_earlier_ones() {
    let clusters = "clusters: {selector: {matchLabels: {region: eu}}, values: {id: '{{ .name }}-{{ .tool }}'}}";
    check(&[(&matrix(&["list: {elements: [{name: other, tool: dns}]}", clusters]), "{{ .values.id }}", "paris-dns")]);
}

#[test]
fn git_values_join_a_lists_values() {
    let git = "git: {repoURL: r, directories: [{path: apps/cart}], values: {from: git}}";
    let list = "list: {elements: [{path: {basename: cart}, values: {size: 3, zones: [a]}}]}";
    let wanted = "map[from:git size:3 zones:[a]]";
    check(&[
        (&matrix(&[git, list]), "{{ .values }}", wanted),
        (&matrix(&[list, git]), "{{ .values }}", wanted),
        (&merge("path.basename", &[git, list]), "{{ .values }}", wanted),
    ]);
}

#[test]
fn an_override_or_a_change_does_not_leak_into_siblings() {
    let base = matrix(&[
        "git: {repoURL: r, files: [{path: site.yaml}]}",
        "list: {elements: [{name: a}, {name: b}, {name: c}]}",
    ]);
    check(&[
        (
            &merge("name", &[&base, "list: {elements: [{name: b, db: {size: xl}}]}"]),
            "{{ .name }} {{ .db.size }} {{ .db.zones }}",
            "a s [a b]; b xl [a b]; c s [a b]",
        ),
        (&base, "{{ .db.size }}{{ $_ := set .db \"size\" .name }}", "s; s; s"),
    ]);
}

#[test]
fn merge_keys_may_be_nested() {
    let sizes = "list: {elements: [{metadata: {labels: {region: us}}, size: xl}, {metadata: {labels: {region: mars}}, size: s}]}";
    let flat = "list: {elements: [{metadata.labels.region: eu, size: m}]}";
    check(&[(
        &merge("metadata.labels.region", &[REMOTE, sizes, flat]),
        "{{ .name }} {{ .size }}",
        "Ohio_1 xl; paris m",
    )]);
}

#[test]
fn a_later_generator_of_a_merge_may_use_the_earlier_ones() {
    let base = "list: {elements: [{app: cart, repo: r}, {app: Search_2, repo: r}]}";
    let own = "git: {repoURL: '{{ .repo }}', files: [{path: 'apps/{{ .app }}/app.yaml'}], values: {app: '{{ .app }}'}}";
    let named = "list: {elements: [{values: {app: cart}, app: cart, repo: r}]}";
    let labelled = "clusters: {selector: {matchLabels: {region: eu}}, values: {id: '{{ .name }}'}}";
    check(&[
        (&merge("app", &[base, "list: {elements: [{app: cart, repo: '{{ .repo }}2'}]}"]), "{{ .repo }}", "r; r2"),
        (&merge("values.app", &[named, own]), "{{ .team }}", "blue"),
        (
            &merge("app", &[base, "list: {elements: [{app: cart, repo: '{{ .Values.repo }}'}]}"]),
            "{{ .repo }}",
            "r; {{ .Values.repo }}",
        ),
        (
            &merge("server", &["list: {elements: [{server: 'https://paris', name: base}]}", labelled]),
            "{{ .values.id }}",
            "paris",
        ),
    ]);
}

#[test]
fn all_that_one_dimension_needs_is_asked_for_in_one_round() {
    let generator = matrix(&[REMOTE, "git: {repoURL: 'https://git/{{ .name }}', directories: [{path: eu}]}"]);
    let recipe = Recipe::new(&spec(&format!("generators: [{generator}]"))).unwrap();
    let (expansion, rounds) = expand_with(&recipe, &Limits::default(), answer);
    assert_eq!((rounds, expansion.used.len()), (2, 3));
}

#[test]
fn mistakes_name_the_generator_and_the_element() {
    let twins = "list: {elements: [{name: a}, {name: a}]}";
    check_faults(&[
        (
            &merge("name", &[twins, REMOTE]),
            "spec.generators[0].merge.generators[0].list: element 1 (a) and element 2 (a) have the same merge keys: name=a",
        ),
        (&merge("", &[twins]), "spec.generators[0].merge.mergeKeys is missing"),
        (&matrix(&[]), "spec.generators[0].matrix.generators is missing"),
        (&matrix(&["{list: {}, clusters: {}}"]), "spec.generators[0].matrix.generators[0] names several generators"),
        (
            &matrix(&[twins, "git: {repoURL: down, files: [{path: a}]}"]),
            "spec.generators[0].matrix.generators[1].git: the server is down",
        ),
    ]);
    let found = fault(&spec(&format!(
        "{{goTemplateOptions: [missingkey=error], generators: [{}]}}",
        matrix(&[REMOTE, "list: {elementsYaml: '{{ .tools }}'}"])
    )));
    assert!(
        found.starts_with("spec.generators[0].matrix.generators[1].list.elementsYaml: ")
            && found.ends_with("\"tools\" (for cluster Ohio_1)"),
        "{found}"
    );
}

#[test]
fn the_older_form_is_flat_and_refuses_a_clash() {
    let older = |generator: String, name: &str| {
        spec(&format!("{{goTemplate: false, generators: [{generator}], template: {{metadata: {{name: '{name}'}}}}}}"))
    };
    let site = "git: {repoURL: r, files: [{path: site.yaml}], values: {of: '{{region}}-{{db.zones.1}}'}}";
    let both = older(
        matrix(&["list: {elements: [{region: eu, values: {id: x}}]}", site]),
        "{{values.of}}.{{ values.id }}.{{account}}.{{path.filename}}",
    );
    assert_eq!(expand(&both).unwrap().children[0].name(), "eu-b.x.123456789012.site.yaml");
    let clash = older(matrix(&["list: {elements: [{name: x}]}", REMOTE]), "x");
    assert!(fault(&clash).contains("cluster Ohio_1 gives the parameter name another value"));
}

#[test]
fn a_set_past_a_limit_is_refused_before_it_is_built() {
    let thousand =
        json!({"list": {"elements": (0..1000).map(|at| json!({"name": format!("a{at}")})).collect::<Vec<_>>()}});
    let mut written = spec("{}");
    let first_gap =
        |written: &_, limits| expand_with(&Recipe::new(written).unwrap(), &limits, answer).0.gaps.remove(0).message;
    written["generators"] = json!([{"matrix": {"generators": [thousand, thousand, thousand]}}]);
    assert_eq!(
        first_gap(&written, Limits::default()),
        "spec.generators[0].matrix yields more than the limit of 100000 Applications for a set"
    );
    written["generators"] = json!([thousand, thousand]);
    assert!(
        first_gap(&written, Limits { applications: 1999, ..Limits::default() }).contains("limit of 1999 Applications")
    );
    assert!(first_gap(&written, Limits { bytes: 5000, ..Limits::default() }).contains("limit of 5000 bytes"));
    assert!(
        first_gap(&written, Limits { overdue: &|| Some(Duration::from_secs(60)), ..Limits::default() })
            .contains("limit of 60s")
    );
}
