use crate::Truth::{Maybe, No, Yes};
use crate::{Facts, Kind, Scope, Truth, quote, split_function};

const KNOWN: Facts = Facts {
    kind: Kind::Span,
    region: Some("MPI_Send"),
    class: Some("mesh::Grid"),
    method: Some("refine"),
    file: Some("/src/mesh/grid.cpp"),
    line: Some(42),
    process: Some(3),
    communicator: Some("halo"),
    context: Some(&["main", "solve"]),
    interval: Some((2_000_000, 2_050_000)),
    is_open: false,
    ordinal: Some(30),
};

fn keeps(text: &str, facts: &Facts) -> Truth {
    Scope::parse(text).unwrap().keeps(facts)
}

#[test]
fn each_test_holds_and_fails_and_waits_for_its_fact() {
    for (holds, fails) in [
        ("region(MPI_*)", "region(MPI_)"),
        ("region(x, \"M?I_S*d\")", "region(\"MPI\\*\")"),
        ("class(Grid)", "class(rid)"),
        ("class(mesh::*)", "class(mesh)"),
        ("method(ref*)", "method(Grid)"),
        ("file(mesh/*.cpp)", "file(rid.cpp)"),
        ("line(42..)", "line(..41, 43)"),
        ("process(0, 2..3)", "process(4..7)"),
        ("communicator(halo)", "communicator(MPI_COMM_WORLD)"),
        ("inside(solve)", "inside(main)"),
        ("beneath(main)", "beneath(MPI_Send)"),
        ("time(2.04ms..1s)", "time(0..1999us)"),
        ("every(10)", "every(4)"),
        ("lasts(50µs)", "lasts(50001ns)"),
    ] {
        assert_eq!(keeps(&format!("record {holds}"), &KNOWN), Yes, "{holds}");
        assert_eq!(keeps(&format!("record {fails}"), &KNOWN), No, "{fails}");
        assert_eq!(keeps(&format!("skip {holds}"), &Facts::default()), Maybe, "{holds}");
    }
}

#[test]
fn the_last_rule_that_matches_decides_and_the_first_sets_the_default() {
    for (text, expected) in [
        ("skip task", Yes),
        ("record task", No),
        ("skip all\nrecord span", Yes),
        ("record span skip region(MPI_*)", No),
        ("record task or span and process(3)", Yes),
        ("record (task || span) && !process(3)", No),
        ("record span or task and process(0)", Yes),
        ("\u{feff}# why\r\nrecord not not span # and why\r\n", Yes),
    ] {
        assert_eq!(keeps(text, &KNOWN), expected, "{text}");
    }
}

#[test]
fn what_is_known_decides_where_it_can() {
    let facts = Facts { region: Some("tick"), ..Facts::default() };
    assert_eq!(keeps("record region(solve) and lasts(1ms)", &facts), No);
    assert_eq!(keeps("skip region(tick) or every(2)", &facts), No);
    assert_eq!(keeps("skip region(tick)\nrecord lasts(1ms)", &facts), Maybe);
}

#[test]
fn a_mistake_is_pointed_at_with_a_way_out() {
    let deep = format!("skip {}span", "not ".repeat(99));
    for (text, at, help) in [
        ("recrod span", "recrod", "did you mean `record`?"),
        ("skip regoin(a)", "regoin", "did you mean `region`?"),
        ("skip MPI_Send", "MPI_Send", "region(\"MPI_Send\")"),
        ("skip span adn at", "adn", "`and`"),
        ("skip lasts(5)", "5", "lasts(50us)"),
        ("skip line(9..3)", "9..3", "line(10..40)"),
        ("skip every(0)", "0", "every(10)"),
        ("skip region(\"a)", "\"", "add a `\"`"),
        ("skip region(a b)", "b", "region(\"MPI_*\")"),
        ("skip (at", "", "(at or finish)"),
        ("# nothing", "", "skip atomic"),
        (&deep, "not", "split"),
    ] {
        let error = Scope::parse(text).unwrap_err();
        assert_eq!(&text[error.span.clone()], at, "{text}");
        assert!(error.help.contains(help) || error.message.contains(help), "{text}: {error}");
    }
}

#[test]
fn a_quoted_name_matches_only_itself() {
    for name in ["a*b", "say \"hi\" # (x)", "back\\n", "two\nlines", "what?"] {
        let scope = format!("record region({})", quote(name));
        assert_eq!(keeps(&scope, &Facts { region: Some(name), ..KNOWN }), Yes, "{scope}");
        let other = name.replace(['*', '?', '#', '\\', '\n'], "x");
        assert_eq!(keeps(&scope, &Facts { region: Some(&other), ..KNOWN }), No, "{scope}");
    }
}

#[test]
fn a_function_parts_at_its_last_outer_colons() {
    assert_eq!(split_function("a::B<c::D>::run(e::F)"), ("a::B<c::D>", "run"));
    assert_eq!(split_function("solve"), ("", "solve"));
}
