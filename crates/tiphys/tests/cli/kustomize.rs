//! `tiphys render` on kustomizations.

use crate::support::{config_map, tiphys};

#[test]
fn an_overlay_is_built_on_its_base() {
    let files = [
        ("base/kustomization.yaml", "resources: [a.yaml]"),
        ("base/a.yaml", &config_map("a")),
        ("overlay/kustomization.yml", "{resources: [../base], namePrefix: eu-}"),
    ];
    let ran = tiphys(&files, &["render", "overlay"]);
    assert_eq!((ran.code, ran.stdout, ran.stderr), (0, config_map("eu-a"), String::new()));
}

#[test]
fn a_file_outside_the_folder_needs_the_flag() {
    let files = [("app/kustomization.yaml", "resources:\n- ../a.yaml"), ("a.yaml", &config_map("a"))];
    let refused = tiphys(&files, &["render", "app"]);
    assert_eq!((refused.code, refused.stdout.as_str()), (1, ""));
    assert!(refused.stderr.contains("app/kustomization.yaml:2: "), "{}", refused.stderr);
    for flags in
        [["--load-restrictor", "LoadRestrictionsNone"], ["--build-options", "--load-restrictor LoadRestrictionsNone"]]
    {
        assert_eq!(tiphys(&files, &["render", "app", flags[0], flags[1]]).stdout, config_map("a"));
    }
}

#[test]
fn charts_need_the_flag() {
    let files = [
        ("kustomization.yaml", "{helmCharts: [{name: c, releaseName: r, valuesInline: {x: b}}], nameSuffix: -z}"),
        ("charts/c/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}"),
        ("charts/c/values.yaml", "x: a"),
        ("charts/c/templates/a.yaml", &config_map("{{ .Release.Name }}-{{ .Values.x }}")),
    ];
    assert!(tiphys(&files, &["render", "."]).stderr.contains("helmCharts needs --enable-helm"));
    assert_eq!(tiphys(&files, &["render", ".", "--enable-helm"]).stdout, config_map("r-b-z"));
}
