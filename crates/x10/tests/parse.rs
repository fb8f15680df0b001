//! The parser and the probes' text, which need no X10 compiler.

#[path = "../../cli/tests/support/skip.rs"]
mod skip;

use std::path::PathBuf;

use weftline_x10::{Source, instrument, parse};

fn with_stack(test: fn()) {
    std::thread::Builder::new()
        .stack_size(weftline_x10::STACK_BYTES)
        .spawn(test)
        .unwrap()
        .join()
        .unwrap();
}

fn instrumented(text: &[u8]) -> Vec<u8> {
    let sources = [Source { path: "A.x10".into(), text: text.into() }];
    instrument(&sources, None).unwrap().files.remove(0).unwrap().text
}

#[test]
fn what_is_ambiguous_parses_and_prints_back() {
    let text = b"\xef\xbb\xbf@A package a.b; import x.*; // caf\xe9\r\n\
        class C[T](n:Int){n > 0n} extends D{self.m == 1} implements (Int) => T, E[T] {\r\n\
        property big = n > 9n; static type R(k:Long) = Rail[T]{size == k};\n\
        operator this(i:Long) = (v:T):T{self == v} { return v; }\n\
        operator this(i:Long) = (i + 1) * 2;\n\
        operator (a:C[T]) as Long = 1.e3 + 1..2 + 0x1e-1 + .5f + '\\'' + 1.max(2);\n\
        def f(){T haszero} {} @B def g():Rail[T](3) { l: for ([i, j] in r) { break l; }\n\
        x:Int = c ? (a) : (b:Int):Int => b; `odd name`(x) += 1; pool.for (k:Long in ks) { k }\n\
        val h = () => { at (p) async {} at (q) x }; new C[T](1n) { def k() {} }; /* /* */ } }";
    assert!(parse(text).unwrap().print() == text);
}

#[test]
fn a_mistake_is_found_at_its_token() {
    for (text, at, message) in [
        ("class A { def f() { val x = ; } }", ";", "expected an expression"),
        ("class A { def f() { g() h(); } }", "h", "expected `;`"),
        ("class A { def f() { at p g(); } }", "p", "expected `(`"),
        ("class A { def f() { g(]; } }", "(", "has no `)`"),
        ("class A { val s = \"x; }", "\"", "not closed"),
        ("class A { # }", "#", "no such character"),
        ("class A { /* }", "/", "comment is not closed"),
        ("def f() {}", "def", "expected a class"),
    ] {
        let error = parse(text.as_bytes()).err().unwrap();
        assert_eq!(&text[error.span], at, "{text}");
        assert!(error.message.contains(message), "{text}: {}", error.message);
    }
}

#[test]
fn nesting_past_the_limit_is_refused() {
    with_stack(|| {
        for (open, close) in [
            ("(", ")"),
            ("-", ""),
            ("() => { at (p) {", "} }"),
            ("a.", ""),
            ("new A() { val y = ", "; }"),
        ] {
            let text = format!(
                "class A {{ val x = {} a {}; }}",
                open.repeat(20_000),
                close.repeat(20_000)
            );
            assert!(parse(text.as_bytes()).err().unwrap().message.contains("too deeply"), "{open}");
        }
    });
}

#[test]
fn a_probe_lists_what_an_at_surely_captures() {
    for (body, expected) in [
        ("at (p) use(local, other);", "[local as Any]"),
        ("at (p) { val local = 1; use(local); }", "null"),
        ("at (p) use(local, field);", "[this as Any, local as Any]"),
        ("at (p) async inherited();", "[this as Any]"),
        ("at (p) use(SHARED, a.field, a as Rail[Long]{size == local});", "null"),
        ("at (places(local)) for (field in 1..2) use(field);", "null"),
        ("at (p) new Runner() { val field = 2; def run() = field + local; };", "[local as Any]"),
    ] {
        let text = format!(
            "class Base {{ def inherited() {{}} }} class A extends Base {{ val field = 1; \
             static val SHARED = 1; static def use(a:Any) {{}} def f(local:Long) {{ {body} }} }}"
        );
        let out = String::from_utf8(instrumented(text.as_bytes())).unwrap();
        let list = out.split("weftline.Ticket.").nth(1).unwrap().split_once(", ").unwrap().1;
        assert_eq!(list.split(");").next().unwrap(), expected, "{body}");
    }
}

/// X10's own parser refuses these: most are meant to fail, and the rest are in an older grammar.
fn may_be_invalid(path: &str) -> bool {
    path.ends_with("_MustFailCompile.x10") || path.contains("auto-gen-sentences")
}

#[test]
fn every_valid_file_of_x10s_own_tree_prints_back_and_keeps_its_lines() {
    if std::env::var_os("WEFTLINE_TEST_X10_TREE").is_none() {
        return skip::skip("WEFTLINE_TEST_X10_TREE is not set");
    }
    with_stack(|| {
        let mut pending = vec![PathBuf::from(std::env::var_os("WEFTLINE_TEST_X10_TREE").unwrap())];
        let mut sources = Vec::new();
        while let Some(path) = pending.pop() {
            if path.is_dir() {
                pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            } else if path.extension().is_some_and(|it| it == "x10") {
                sources.push(Source {
                    text: std::fs::read(&path).unwrap(),
                    path: path.display().to_string(),
                });
            }
        }
        assert!(sources.len() > 2500);
        let lines = |text: &[u8]| text.split(|&byte| byte == b'\n').count();
        for (Source { path, text }, file) in
            sources.iter().zip(instrument(&sources, None).unwrap().files)
        {
            let Ok(file) = file else {
                assert!(may_be_invalid(path), "{path}");
                continue;
            };
            assert!(parse(text).unwrap().print() == *text, "{path}");
            assert!(parse(&file.text).is_ok() && lines(&file.text) == lines(text), "{path}");
            assert!(file.probes > 0 || file.text == *text, "{path}");
        }
    });
}

#[test]
fn no_try_stands_between_a_finish_and_an_async_that_uses_a_var() {
    for (body, tries) in [
        ("finish async use(constant);", 3),
        ("finish async variable = 1;", 2),
        ("finish { variable = 1; async use(constant); }", 3),
        ("finish async { var own:Long; finish async own = 1; }", 5),
    ] {
        let text = format!("class A {{ def f(constant:Long) {{ var variable:Long; {body} }} }}");
        let out = String::from_utf8(instrumented(text.as_bytes())).unwrap();
        // One is around each `finish`, one in each activity, and one in a `finish` that lends no `var`.
        assert_eq!(out.matches("try {").count(), tries, "{out}");
    }
}

#[test]
fn an_async_that_sets_a_field_in_a_constructor_is_left_as_it_is() {
    for (member, is_probed) in [
        ("def this() { finish async { field = 1; } }", false),
        ("def this() { finish async { this.field = 1; } }", false),
        ("def this(other:A) { finish async { other.field = 1; } }", true),
        ("def set() { finish async { field = 1; } }", true),
    ] {
        let text = format!("class A {{ var field:Long; {member} }}");
        let out = String::from_utf8(instrumented(text.as_bytes())).unwrap();
        assert_eq!(out.contains("Ticket.spawn"), is_probed, "{out}");
    }
}
