//! Programs that cannot load the preloaded library run as they do without it.

use std::fs;

use crate::support::{Sandbox, WEFTLINE, on_path, program, skip, succeed, text};
use crate::{in_namespace, scenarios};

const WAYS: &str = "execl execle execlp execv execve execvp execvpe fexecve posix_spawn \
                    posix_spawnp system popen vfork";

/// Builds `./starter`, and a `./child` that prints its last argument and runs `$NEXT`.
fn build(sandbox: &Sandbox, compiler: &str) -> bool {
    let source = r#"#include <stdio.h>
        #include <stdlib.h>
        int main(int n, char **words) { puts(words[n - 1]); return getenv("NEXT") ? system(getenv("NEXT")) : 0; }"#;
    fs::write(sandbox.path("child.c"), source).unwrap();
    succeed(sandbox.command("gcc").arg(program("starter.c")).args(["-o", "starter"]));
    let line = format!("{compiler} child.c -o child && ./child");
    sandbox.command("sh").args(["-c", &line]).output().unwrap().status.success()
}

#[track_caller]
fn runs_and_its_children_are_recorded(compiler: &str) {
    let sandbox = scenarios();
    if !build(&sandbox, compiler) {
        return skip(&format!("`{compiler}` makes no program that runs here"));
    }
    let record = |command: &[&str]| {
        let mut run = sandbox.weftline(&["run", "-o", "t.weft", "--"]);
        let output = succeed(run.args(command).env("NEXT", "./app plain 10"));
        assert_eq!(text(&output.stderr).lines().count(), 1, "{}", text(&output.stderr));
        (text(&output.stdout), sandbox.open("t.weft").calls("work"))
    };
    assert_eq!(record(&["./child", "7"]), ("7\n".into(), 10));
    // Seven of the ways hand on the whole environment.
    let each = format!("for way in {WAYS}; do ./starter $way ./child; done");
    assert_eq!(record(&["sh", "-ec", &each]), ("7\n".repeat(13), 70));
}

#[test]
fn a_program_linked_against_musl() {
    runs_and_its_children_are_recorded("musl-gcc");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_32_bit_program() {
    runs_and_its_children_are_recorded("gcc -m32");
}

#[test]
fn a_program_under_a_root_that_lacks_the_library() {
    let sandbox = Sandbox::new();
    assert!(build(&sandbox, "gcc") && on_path("ldd"));
    let script = format!(
        "mkdir root; cp child root; cp --parents /bin/sh $(ldd /bin/sh | grep -o '/[^ ]*') root
         \"$0\" run -o t.weft sh -ec 'for way in {WAYS}; do ./starter $way /child root; done >out 2>&1'"
    );
    if in_namespace(&sandbox, &script).is_some() {
        assert_eq!(fs::read_to_string(sandbox.path("out")).unwrap(), "7\n".repeat(13));
    }
}

#[test]
fn a_library_that_is_removed_is_missed_and_the_users_own_stays() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.command(WEFTLINE);
    run.args(["run", "sh", "-c", "rm -r weftline; printenv LD_PRELOAD"]);
    let output = succeed(run.env("XDG_DATA_HOME", sandbox.path("")).env("LD_PRELOAD", "libm.so.6"));
    assert_eq!(text(&output.stdout), "libm.so.6\n");
    assert!(!text(&output.stderr).contains("ld.so"), "{}", text(&output.stderr));
    assert_eq!(sandbox.summary(&[])["complete"], false);
}

#[test]
fn a_home_that_is_mounted_noexec_still_records() {
    let sandbox = scenarios();
    let script = "mkdir home first; mount -t tmpfs -o noexec none home
                  mount -t tmpfs -o noexec none first; mount -t tmpfs none /var/tmp
                  XDG_DATA_HOME= HOME=$PWD/home TMPDIR=$PWD/first \"$0\" run -o t.weft ./app plain 10";
    let Some(said) = in_namespace(&sandbox, script) else { return };
    assert_eq!((said.lines().count(), sandbox.open("t.weft").calls("work")), (1, 10), "{said}");
}
