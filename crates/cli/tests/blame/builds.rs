//! `weftline cc` in the ways that programs are built, and binaries that `blame` cannot use.

use std::fs;

use serde_json::Value;

use crate::shares::assert_rust_shares;
use crate::support::{WEFTLINE, list, number, succeed, text};
use crate::{Lab, assert_shares, inclusive, source};

#[track_caller]
fn assert_kernel_shares(lab: &Lab, program: &str) {
    assert_shares(&lab.sample(&[program]), 4, &[("main light", 1), ("main heavy", 3)]);
}

#[test]
fn cmake_with_a_static_library_and_with_a_shared_one() {
    let Some(lab) = Lab::with(&["clang", "cmake", "make"]) else { return };
    let (kernel, driver) = (source("kernel.c"), source("driver.c"));
    let project = format!(
        "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nadd_library(kernel \"{kernel}\")\n\
         add_executable(app \"{driver}\")\ntarget_link_libraries(app kernel -Wl,--gc-sections)\n"
    );
    fs::write(lab.0.path("CMakeLists.txt"), project).unwrap();
    for shared in ["OFF", "ON"] {
        let mut configure = lab.0.command("cmake");
        configure.args([
            "-B",
            shared,
            "-DCMAKE_BUILD_TYPE=Release",
            &format!("-DBUILD_SHARED_LIBS={shared}"),
        ]);
        succeed(configure.env("CC", format!("{WEFTLINE} cc clang")));
        succeed(lab.0.command("cmake").args(["--build", shared]));
        assert_kernel_shares(&lab, &format!("./{shared}/app"));
    }
}

#[test]
fn objects_for_link_time_optimisation() {
    let Some(lab) = Lab::with(&["clang"]) else { return };
    lab.cc(&["clang", "-O2", "-flto", "-c", &source("kernel.c"), &source("driver.c")]);
    lab.cc(&["clang", "-O2", "-flto", "kernel.o", "driver.o", "-o", "app"]);
    assert_kernel_shares(&lab, "./app");
}

#[test]
fn as_cargos_wrapper() {
    let Some(lab) = Lab::with(&["cargo"]) else { return };
    let (root, [model, shares, tasks]) = (
        format!("{}/../..", env!("CARGO_MANIFEST_DIR")),
        ["model.rs", "shares.rs", "tasks.rs"].map(source),
    );
    let manifest = format!(
        "[workspace]\n[package]\nname = 'model'\nedition = '2024'\n[lib]\npath = '{model}'\n\
         [[bin]]\nname = 'shares'\npath = '{shares}'\n[[bin]]\nname = 'tasks'\npath = '{tasks}'\n\
         [dependencies]\nrayon = '1'\n\
         weftline = {{ path = '{root}/crates/api', features = ['rayon'] }}\n"
    );
    fs::copy(format!("{root}/Cargo.lock"), lab.0.path("Cargo.lock")).unwrap();
    fs::write(lab.0.path("Cargo.toml"), manifest).unwrap();
    let mut cargo = lab.0.command("cargo");
    succeed(
        cargo
            .args(["build", "--release", "--offline", "--target-dir", "out"])
            .env("RUSTC_WRAPPER", WEFTLINE),
    );
    assert_rust_shares(&lab.sample(&["./out/release/shares"]));
    let tasks = [
        ("main inner", 2),
        ("main left", 1),
        ("main right", 2),
        ("main scoped", 1),
        ("main returned", 2),
    ];
    assert_shares(&lab.sample(&["./out/release/tasks"]), 8, &tasks);
}

#[test]
fn the_code_the_files_and_the_failures_are_the_compilers_own() {
    let Some(lab) = Lab::with(&["clang", "objcopy"]) else { return };
    let flags = ["-O2", "-MD", "-c", &source("serial.c"), "-o", "a.o"];
    let made = || {
        succeed(lab.0.command("objcopy").args(["-O", "binary", "-j", ".text", "a.o", "code"]));
        (lab.0.files(), ["code", "a.d"].map(|name| fs::read(lab.0.path(name)).unwrap()))
    };
    succeed(lab.0.command("clang").args(flags));
    let plain = made();
    lab.cc(&[&["clang"][..], &flags].concat());
    assert!(made() == plain && plain.1[0].len() > 1000);

    fs::write(lab.0.path("bad.c"), "int main(void) { return missing; }\n").unwrap();
    for flags in [&["bad.c"][..], &["-E", "bad.c"], &["--version"], &["absent.c"]] {
        let ours = lab.weftline(&["cc", "clang"]).args(flags).output().unwrap();
        assert_eq!(ours, lab.0.command("clang").args(flags).output().unwrap());
    }
    let absent = lab.weftline(&["cc", "no-such-compiler", "bad.c"]).output().unwrap();
    assert_eq!(absent.status.code(), Some(127));
}

#[track_caller]
fn assert_only_code(lab: &Lab, words: &str) -> Value {
    let (report, output) = (lab.blame(&[]), succeed(&mut lab.weftline(&["blame", "t.weft"])));
    assert_eq!(list(&report["variables"]), &[] as &[Value]);
    assert!(text(&output.stderr).contains(words), "{}", text(&output.stderr));
    assert!(text(&output.stdout).contains("Inclusive") && number(&report["samples"]) > 100);
    report
}

#[test]
fn a_binary_that_cannot_be_used_gets_the_code_profile_and_advice() {
    let Some(lab) = Lab::with(&["clang", "strip", "objcopy"]) else { return };
    let (kernel, driver) = (source("kernel.c"), source("driver.c"));
    let build = |level| ["clang", level, "-g", &kernel, &driver, "-o", "app"];
    succeed(lab.0.command("clang").args(&build("-O2")[1..]).arg("-g0"));
    succeed(&mut lab.run(&["./app"]));
    assert!(inclusive(&assert_only_code(&lab, "with -g"), "kernel") > 100);

    lab.cc(&build("-O2"));
    assert_kernel_shares(&lab, "./app");
    fs::write(lab.0.path("junk"), "no gzip").unwrap();
    succeed(lab.0.command("objcopy").args(["--update-section", ".weftline.ir=junk", "app"]));
    let report = lab.blame(&[]);
    assert!(report["notes"][0].as_str().unwrap().contains("app cannot be read"));
    assert!(list(&report["variables"]).iter().all(|it| it["blame"].is_null()));
    lab.cc(&build("-O0"));
    assert!(inclusive(&assert_only_code(&lab, "has been rebuilt since the run"), "kernel") > 100);

    succeed(lab.0.command("strip").arg("app"));
    succeed(&mut lab.run(&["./app"]));
    assert_only_code(&lab, "is stripped");
    fs::remove_file(lab.0.path("app")).unwrap();
    assert_only_code(&lab, "Put back the binary that ran");
}

#[test]
fn the_analysis_is_cached_by_build_id_and_a_damaged_cache_is_replaced() {
    let Some(lab) = Lab::with(&["clang", "readelf"]) else { return };
    lab.cc(&["clang", &source("kernel.c"), &source("driver.c"), "-Wl,--build-id", "-o", "app"]);
    let first = lab.sample(&["./app"]);
    let cached = fs::read_dir(lab.0.path("cache/weftline/blame")).unwrap().next().unwrap().unwrap();
    let notes = text(&succeed(lab.0.command("readelf").args(["-n", "app"])).stdout);
    let id = notes.split("Build ID: ").nth(1).unwrap().lines().next().unwrap();
    assert!(cached.file_name().to_str().unwrap().starts_with(id));
    let written = || cached.path().metadata().unwrap().modified().unwrap();
    let (before, bytes) = (written(), fs::read(cached.path()).unwrap());
    assert!(lab.blame(&[]) == first && written() == before);
    fs::write(cached.path(), &bytes[..bytes.len() / 2]).unwrap();
    assert!(lab.blame(&[]) == first && fs::read(cached.path()).unwrap() == bytes);
}

#[test]
fn tangled_recursion_and_many_pointers_to_functions_end() {
    let Some(lab) = Lab::with(&["clang"]) else { return };
    let each = |line: &dyn Fn(usize) -> String| (0..200).map(line).collect::<String>();
    let body = |n| {
        format!(
            "void f{n}(struct N *n, int d) {{ if (!d) {{ n->v = slow(1, 2); return; }} \
             if (d > 9) {{ n->k[{n} % 3] = n->l->r; n->r = n->l; f{}(n->l, d); f{}(n->r, d); all[d](n, d); }} \
             f{}(n, d - 1); }}\n",
            (n * 7 + 3) % 200,
            (n * 3 + 1) % 200,
            (n + 1) % 200
        )
    };
    let program = format!(
        "#include \"{}\"\nstruct N {{ double v; struct N *l, *r, *k[3]; }};\n{}\
         void (*all[])(struct N *, int) = {{{}}};\n{}\
         int main(int c, char **v) {{ struct N root = {{0}}; double other = slow(2, 2); all[c](&root, 2); return root.v > other; }}\n",
        source("slow.h"),
        each(&|n| format!("void f{n}(struct N *, int);\n")),
        each(&|n| format!("f{n},")),
        each(&body)
    );
    fs::write(lab.0.path("tangle.c"), program).unwrap();
    lab.cc(&["clang", "-O1", "tangle.c", "-o", "app"]);
    let report = lab.sample(&["./app"]);
    for name in ["main root", "main other"] {
        crate::assert_near(&crate::row(&report, name)["blame"], 0.5, name);
    }
}
