//! `run --scope`, on programs whose events can be counted by hand.

#[allow(dead_code)]
#[path = "mpi/installation.rs"]
mod installation;
mod support;

use std::fs;

use installation::Mpi;
use serde_json::{Value, json};
use support::{Recorded, Sandbox, length, line_of, number, program, succeed, text, warns};

fn built() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.build("cc", "scope/regions.c", &[]);
    sandbox
}

fn record(sandbox: &Sandbox, rules: &str, flags: &[&str]) -> Recorded {
    fs::write(sandbox.path("rules"), rules).unwrap();
    let run = succeed(
        sandbox
            .weftline(&["run", "--scope", "rules", "-o", "t.weft"])
            .args(flags)
            .args(["--", "./app"]),
    );
    assert_eq!(text(&run.stdout), "done\n");
    sandbox.open("t.weft")
}

fn calls(run: &Recorded) -> [u64; 3] {
    ["step", "solve", "Grid::tick"].map(|name| run.calls(name))
}

#[test]
fn rules_choose_regions_by_name_place_context_and_number() {
    let sandbox = built();
    for (rules, expected) in [
        ("skip region(*tick)", [100, 100, 0]),
        ("skip class(Grid) and method(tick)", [100, 100, 0]),
        ("record file(main.c) and not line(15..)", [100, 0, 0]),
        ("record inside(solve)", [0, 0, 300]),
        ("record inside(step)", [0, 100, 20_000]),
        ("record beneath(step)\nskip region(solve)", [0, 0, 20_300]),
        ("skip region(*tick) and not every(100)", [100, 100, 203]),
        ("record process(0) and region(step)", [100, 0, 0]),
    ] {
        let run = record(&sandbox, rules, &[]);
        assert_eq!((calls(&run), &run.summary["warnings"]), (expected, &json!([])), "{rules}");
        assert_eq!(run.summary["scopes"], json!([rules]));
    }
    assert_eq!(calls(&record(&sandbox, "skip region(*tick)", &["--profile"])), [100, 100, 0]);
}

#[test]
fn rules_choose_by_time_and_by_length() {
    let sandbox = built();
    let run = record(&sandbox, "record region(solve) and lasts(20ms)", &[]);
    let spans = run.all("span");
    assert!((10..50).contains(&spans.len()) && spans.iter().all(|span| length(span) >= 20_000_000));
    let run = record(&sandbox, "record span and time(150ms..)", &[]);
    assert!(
        run.calls("step") > 0
            && run.all("span").iter().all(|it| number(&it["end_ns"]) >= 150_000_000)
    );
}

#[test]
fn arguments_go_with_the_state_that_is_left_out() {
    let sandbox = built();
    for rules in ["skip region(*tick)", "skip region(*tick) and every(1)"] {
        let run = record(&sandbox, rules, &[]);
        let arguments = run.named("span", "step").into_iter().map(|it| it["arguments"].clone());
        assert!(arguments.eq((0..100).map(|step| json!({"step": step}))), "{rules}");
    }
}

#[test]
fn a_task_that_is_kept_keeps_its_ancestors_and_its_join() {
    let sandbox = built();
    for (rules, expected) in [
        ("record region(leaf) and every(4)", [2, 2, 2]),
        ("skip region(leaf)", [4, 4, 0]),
        ("skip region(twig)", [4, 4, 8]),
        ("skip task or at or finish or clock or when or atomic", [0, 0, 0]),
        ("skip task", [0, 0, 0]),
    ] {
        let run = record(&sandbox, rules, &[]);
        assert_eq!(
            ["branch", "twig", "leaf"].map(|it| run.named("task", it).len()),
            expected,
            "{rules}"
        );
        assert_eq!(run.summary["warnings"], json!([]), "{rules}");
        for task in run.all("task") {
            let parent = run.all("task").into_iter().find(|it| it["id"] == task["parent"]);
            let pair = json!([parent.map_or(&Value::Null, |it| &it["name"]), task["name"]]);
            assert!(
                [json!([null, "branch"]), json!(["branch", "twig"]), json!(["twig", "leaf"])]
                    .contains(&pair)
            );
            assert!(run.all("sync").iter().any(|it| it["scope"] == task["scope"]), "{rules}");
        }
    }
}

#[test]
fn leaving_calls_out_mismatches_no_message() {
    let (Some(mpi), sandbox) = (Mpi::mpich(), Sandbox::new()) else { return };
    succeed(
        sandbox.command(mpi.tool("mpicc")).args(["-g", "-o", "app"]).arg(program("scope/ranks.c")),
    );
    let twice = |sizes: Vec<u64>| Vec::from_iter(sizes.into_iter().flat_map(|size| [size; 2]));
    let (all, odd) = (Vec::from_iter(1..=20), Vec::from_iter((1..20).step_by(2)));
    let by_line = format!("skip line({})", line_of("scope/ranks.c", "even"));
    for (rules, sizes, sends) in [
        (&*by_line, twice(odd.clone()), 0),
        ("skip communicator(halo)", all.clone(), 10),
        ("skip region(MPI_Recv) and not every(4)", odd, 20),
        ("skip span and region(MPI_Send)", twice(all), 0),
        ("skip region(MPI_*)", vec![], 0),
        ("record process(0)", vec![], 20),
    ] {
        fs::write(sandbox.path("rules"), rules).unwrap();
        let mut run = sandbox.weftline(&["run", "--scope", "rules", "-o", "t.weft", "--"]);
        succeed(run.args([&mpi.tool("mpiexec"), "-n", "2", "./app"]).envs(mpi.environment()));
        let run = sandbox.open("t.weft");
        // A message's size is its receiver's, so its sender's time shows whether they belong together.
        let mut links = run.all("link");
        links.retain(|link| link["kind"] == "message");
        links.sort_by_key(|link| number(&link["from"]["time_ns"]));
        assert_eq!(Vec::from_iter(links.iter().map(|it| number(&it["bytes"]))), sizes, "{rules}");
        let messages = &run.summary["messages"];
        let flaws = json!([
            messages["unmatched"],
            messages["ambiguous"],
            messages["backwards"],
            run.summary["warnings"]
        ]);
        assert_eq!((run.calls("MPI_Send"), flaws), (sends, json!([0, 0, 0, []])), "{rules}");
    }
}

#[test]
fn a_proposed_scope_drops_the_tiny_region_and_explain_says_so() {
    let sandbox = built();
    sandbox.record(&["./app"]);
    let proposed =
        text(&succeed(&mut sandbox.weftline(&["summary", "--propose-scope", "t.weft"])).stdout);
    let run = record(&sandbox, &format!("{proposed}skip region(slove)"), &[]);
    assert_eq!(calls(&run), [100, 100, 0]);
    assert!(warns(&run.summary, "rule on line 3 matched nothing: skip region(slove)"));
    let explained = text(&succeed(&mut sandbox.weftline(&["explain", "t.weft"])).stdout);
    assert!(explained.contains("A scope chose what was recorded"), "{explained}");
}

#[test]
fn a_mistake_is_pointed_at_and_nothing_runs() {
    let sandbox = Sandbox::new();
    let long = "skip at\n".repeat(9000);
    for (rules, expected) in [
        (
            &b"# why\nskip span and regoin(x)"[..],
            ["rules:2:15: expected a condition", "did you mean `region`?"],
        ),
        (b"skip \xff", ["rules:1:6", "UTF-8"]),
        (long.as_bytes(), ["64 KiB", "one pattern"]),
    ] {
        fs::write(sandbox.path("rules"), rules).unwrap();
        let run =
            sandbox.weftline(&["run", "--scope", "rules", "--", "touch", "ran"]).output().unwrap();
        assert!(expected.iter().all(|it| text(&run.stderr).contains(it)), "{}", text(&run.stderr));
        assert_eq!((run.status.code(), sandbox.files()), (Some(1), vec!["rules".to_owned()]));
    }
}
