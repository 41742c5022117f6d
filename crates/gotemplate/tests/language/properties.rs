use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use tiphys_gotemplate::{Chance, Functions, Limits, Value};

use crate::{data, new_run, render, render_in};

fn pieces(choices: &'static str) -> impl Strategy<Value = String> {
    proptest::collection::vec(select(choices.split('~').collect::<Vec<_>>()), 0..12).prop_map(|pieces| pieces.concat())
}

/// Whatever happens, a failure says where.
fn survives(text: &str, data: &Value) {
    let mut run = new_run();
    (run.limits, run.chance) =
        (Limits { bytes: 100_000, steps: 1000, depth: 50, ..Limits::default() }, Chance::still());
    if let Err(error) = render_in(&mut run, text, data) {
        assert!(error.to_string().starts_with("test:"), "{text}: {error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_is_run_or_refused(text in pieces("{{~{{- ~}}~ -}}~ ~if ~else~end~range ~with ~define \"a\"~$x~:=~=~,~(~)~|~.~.Values~\"~'~`~\\~/*~*/~1~é~\n~-~i")) {
        survives(&text, &data());
    }

    #[test]
    fn any_format_pattern_layout_or_address_is_used_or_refused(text in pieces("%~[~]~{~}~(~)~?~*~1~0~.~,~\\~Q~p~x~d~v~:~^~-~_2~Jan~Z07~h~/~@~#~é~ ")) {
        for call in ["printf . 1.5 . -1", "regexSplit . . -1", "toDate . . | date .", "urlParse . | urlJoin", "durationRound .", "float64 ."] {
            survives(&format!("{{{{ {call} }}}}"), &text.as_str().into());
        }
    }

    #[test]
    fn a_quoted_string_reads_back(bytes in any::<Vec<u8>>()) {
        let quoted = render_in(&mut new_run(), "{{ quote . }}", &bytes.clone().into()).unwrap();
        let encoded = render_in(&mut new_run(), "{{ b64enc . }}", &bytes.into()).unwrap();
        prop_assert_eq!(render(&format!("{{{{ b64enc {quoted} }}}}")).unwrap(), encoded);
    }

    #[test]
    fn a_printed_float_reads_back(number in proptest::num::f64::NORMAL, verb in select(vec!["%v", "%x", "%.17g", "%.16e"])) {
        let text = format!("{{{{ printf {verb:?} . | float64 | eq . }}}}");
        prop_assert_eq!(render_in(&mut new_run(), &text, &number.into()).unwrap(), "true");
    }

    #[test]
    fn a_formatted_time_reads_back(seconds in -60_000_000_000i64..250_000_000_000, zone in select(vec!["UTC", "Asia/Kolkata"])) {
        let layout = "\"Monday, _2 Jan 2006 3:04:05 PM Z07:00:00\"";
        let text = format!("{{{{ dateInZone {layout} . {zone:?} | mustToDate {layout} | unixEpoch }}}}");
        prop_assert_eq!(render_in(&mut new_run(), &text, &Value::int(seconds)).unwrap(), seconds.to_string());
    }
}

#[test]
fn every_function_survives_extreme_arguments() {
    let arguments = [
        "0",
        "-1",
        "9223372036854775807",
        "-9223372036854775808",
        "1e308",
        "\"\"",
        "\"é\\xff\"",
        "nil",
        ".Values.l",
        ".Values.m",
        "now",
    ];
    // derivePassword takes five, and is slow by design.
    for name in Functions::sprig().names() {
        for a in arguments {
            survives(&format!("{{{{ {name} {a} }}}}"), &data());
            for (index, b) in arguments.iter().enumerate() {
                let c = arguments[(index + a.len()) % arguments.len()];
                survives(&format!("{{{{ {name} {a} {b} }}}}"), &data());
                survives(&format!("{{{{ {name} {a} {b} {c} }}}}"), &data());
            }
        }
    }
}
