//! Each line of a `.cases` file is a program, ` ==> `, and its result as `std.toString` gives it inside an array, or
//! `error`. Every result is also go-jsonnet 0.22's.

use crate::evaluate;

fn check(cases: &str) {
    for line in cases.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (program, expected) = line.split_once(" ==> ").unwrap();
        let program = program.replace('⏎', "\n");
        match evaluate(&format!("std.toString([{program}])[1:-1]")) {
            Ok(result) => assert_eq!(result, expected, "{program}"),
            Err(error) => assert_eq!("error", expected, "{program}: {error}"),
        }
    }
}

#[test]
fn language() {
    check(include_str!("language.cases"));
}

#[test]
fn library() {
    check(include_str!("library.cases"));
}
