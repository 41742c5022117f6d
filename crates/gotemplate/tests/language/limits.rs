use std::rc::Rc;

use tiphys_gotemplate::{Limits, StructType, Value};

use crate::{data, new_run, render, render_in};

#[test]
fn runaways_are_refused_by_name() {
    let doubled = "{{ $l := list }}{{ range 60 }}{{ $l = list $l $l }}{{ end }}";
    let cycle = "{{ $m := dict }}{{ $_ := set $m \"self\" $m }}";
    for (text, limit) in [
        ("{{ define \"a\" }}{{ template \"a\" }}{{ end }}{{ template \"a\" }}".into(), "1000 levels"),
        (format!("{{{{ {}1{} }}}}", "(".repeat(5000), ")".repeat(5000)), "1000 levels"),
        ("{{ if 1 }}".repeat(5000), "1000 levels"),
        (format!("{cycle}{{{{ $m }}}}"), "1000 levels"),
        (format!("{cycle}{{{{ toJson $m }}}}"), "1000 levels"),
        (format!("{cycle}{{{{ deepCopy $m }}}}"), "1000 levels"),
        (format!("{doubled}{{{{ $l }}}}"), "1000000 bytes"),
        (format!("{doubled}{{{{ deepEqual $l $l }}}}"), "1000000 bytes"),
        ("{{ $s := \"a\" }}{{ range 60 }}{{ $s = print $s $s }}{{ end }}".into(), "1000000 bytes"),
        ("{{ range 50000 }}0123456789012345678901234567890{{ end }}".into(), "1000000 bytes"),
        ("{{ repeat 9000000000000000000 \"abc\" }}".into(), "1000000 bytes"),
        ("{{ indent 9000000000000000000 \"a\" }}".into(), "1000000 bytes"),
        ("{{ until 9000000000000000000 }}".into(), "1000000 bytes"),
        ("{{ randAlpha 9000000000000000000 }}".into(), "1000000 bytes"),
        ("{{ printf \"%9999999d\" 1 }}".into(), "1000000 bytes"),
        ("{{ range 9000000000000000000 }}{{ end }}".into(), "100000 loop rounds"),
    ] {
        let mut run = new_run();
        run.limits = Limits { bytes: 1_000_000, steps: 100_000, ..Limits::default() };
        let error = render_in(&mut run, &text, &data()).unwrap_err().to_string();
        assert!(error.contains(&format!("limit of {limit}")) && error.len() < 1000, "{text:.80}: {error}");
    }
}

#[test]
fn values_deeper_than_the_stack_can_be_built_and_dropped() {
    let text = "{{ $l := list }}{{ range 50000 }}{{ $l = list (set (dict) \"a\" $l) }}{{ end }}{{ len $l }}";
    assert_eq!(render(text).unwrap(), "1");
}

#[test]
fn a_map_that_contains_itself_is_freed_and_other_changes_stay() {
    static MARKER: StructType = StructType::plain("marker", &[]);
    let (data, Value::Struct(marker)) = (data(), MARKER.of(Vec::new())) else { panic!() };
    data.map().unwrap().insert("marker", Value::Struct(marker.clone()));
    let text =
        r#"{{ $m := dict "held" .marker }}{{ $_ := set $m "self" (list $m) }}{{ $_ := set . "new" (dict "a" 1) }}"#;
    render_in(&mut new_run(), text, &data).unwrap();
    assert_eq!(Rc::strong_count(&marker), 2);
    assert_eq!(render_in(&mut new_run(), "{{ .new }}", &data).unwrap(), "map[a:1]");
}
