//! `weftline config --install`, used as the build tools and the shell use it.

use std::fs;

use crate::support::{Sandbox, on_path, skip, succeed, text};

/// A folder with an installation that was then moved to `prefix`, and with `app.c`.
fn installed() -> Sandbox {
    let sandbox = Sandbox::new();
    succeed(&mut sandbox.weftline(&["config", "--install", "first"]));
    fs::rename(sandbox.path("first"), sandbox.path("prefix")).unwrap();
    let source = "#include <weftline.h>\nint main(void) { for (int i = 0; i < 3; i++) { \
                  uint32_t step = WEFTLINE_REGION(\"step\"); weftline_enter(step); weftline_leave(step); } }";
    fs::write(sandbox.path("app.c"), source).unwrap();
    sandbox
}

fn bash(sandbox: &Sandbox, line: &str) -> String {
    text(&succeed(sandbox.command("bash").args(["-ec", line])).stdout)
}

#[test]
fn pkg_config_and_cmake_find_a_prefix_that_was_moved() {
    let sandbox = installed();
    let project = "cmake_minimum_required(VERSION 3.10)\nproject(app C)\nfind_package(Weftline 0.1 REQUIRED)\n\
                   add_executable(app app.c)\ntarget_link_libraries(app Weftline::weftline)";
    fs::write(sandbox.path("CMakeLists.txt"), project).unwrap();
    for (tool, build) in [
        (
            "pkg-config",
            "cc app.c -o app $(PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig pkg-config --cflags --libs weftline)",
        ),
        ("cmake", "cmake -DCMAKE_PREFIX_PATH=$PWD/prefix . && cmake --build ."),
    ] {
        if !on_path(tool) {
            skip(&format!("{tool} is not on the PATH"));
            continue;
        }
        bash(
            &sandbox,
            &format!("rm -f app t.weft; {build}; prefix/bin/weftline run -o t.weft ./app"),
        );
        assert_eq!(sandbox.open("t.weft").calls("step"), 3, "{tool}");
    }
}

#[test]
fn the_shell_completes_flags_and_the_man_pages_list_them() {
    let sandbox = installed();
    let line = "source prefix/share/bash-completion/completions/weftline; \
                COMP_WORDS=(weftline run --no-m); COMP_CWORD=2; _weftline weftline --no-m run; echo $COMPREPLY";
    assert_eq!(bash(&sandbox, line), "--no-merge\n");
    let page = fs::read_to_string(sandbox.path("prefix/share/man/man1/weftline-run.1")).unwrap();
    assert!(page.contains(r"\-\-no\-merge"));
}

#[test]
fn a_prefix_that_cannot_be_made_is_named() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("file"), "mine").unwrap();
    let output = sandbox.weftline(&["config", "--install", "file"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(text(&output.stderr).contains("cannot install in file; name a folder"));
    assert_eq!(fs::read(sandbox.path("file")).unwrap(), b"mine");
}
