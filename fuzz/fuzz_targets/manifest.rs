//! Three lines: a manifest, a live object, and text that serves as a pattern, a jq expression and a server's refusal.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tiphys_model::{IgnoreDifferences, Manifest, Pattern, Strings};
use tiphys_plan::{Desired, IgnoreRules, Placement, Settings, compare, lenience};

fuzz_target!(|input: &str| {
    let [manifest, live, text] = input.splitn(3, '\n').collect::<Vec<_>>()[..] else { return };
    let _ = Pattern::for_urls(text).map(|pattern| pattern.matches(live));
    let (Ok(settings), Ok(live)) = (Settings::new(&Strings::new()), serde_json::from_str(live)) else { return };
    let manifests = [Manifest { json: manifest.into(), file: "a".into(), line: 1, generated: vec![text.into()] }];
    let placement = Placement {
        application: "a",
        server: "b",
        namespace: "c",
        settings: &settings,
        is_namespaced: &|_| None,
        keep_generated: true,
        create_namespace: None,
    };
    for wanted in Desired::new(manifests.iter(), &placement).map(|desired| desired.objects).unwrap_or_default() {
        let mut object = wanted.object(Some(&live));
        compare::locally(&object, &live);
        let (json_pointers, jq_path_expressions) = (vec![text.into()], vec![text.into()]);
        let rule = IgnoreDifferences { kind: "*".into(), json_pointers, jq_path_expressions, ..Default::default() };
        let _ = IgnoreRules::new(&[rule]).map(|rules| rules.respect(&wanted.key, &object, &live));
        lenience::drop_unknown_fields(&mut object, &format!("{text}: field not declared in schema"));
    }
});
