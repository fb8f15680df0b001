//! Programs that cannot load the preloaded library run as they do without it.

use std::fs;

use crate::support::{Sandbox, WEFTLINE, on_path, program, skip, succeed, text, tools};
use crate::{in_namespace, scenarios};

const WAYS: &str = "execl execle execlp execv execve execvp execvpe fexecve posix_spawn \
                    posix_spawnp system popen vfork syscall";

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
        let stderr = text(&output.stderr);
        assert!(stderr.lines().count() == 2 && stderr.contains("started: child."), "{stderr}");
        (text(&output.stdout), sandbox.open("t.weft").calls("work"))
    };
    assert_eq!(record(&["./child", "7"]), ("7\n".into(), 10));
    // Eight of the ways hand on the whole environment.
    let each = format!("for way in {WAYS}; do ./starter $way ./child; done");
    assert_eq!(record(&["sh", "-ec", &each]), ("7\n".repeat(14), 80));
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
        assert_eq!(fs::read_to_string(sandbox.path("out")).unwrap(), "7\n".repeat(14));
    }
}

fn old_compiler(root: &str) -> String {
    let parts = "usr/lib64/Scrt1.o usr/lib64/crti.o lib64/libc.so.6 usr/lib64/libc_nonshared.a usr/lib64/crtn.o";
    let parts = Vec::from_iter(parts.split(' ').map(|part| format!("{root}/{part}"))).join(" ");
    let loader = format!("--dynamic-linker=$(echo {root}/lib64/ld-linux*),-rpath,{root}/lib64");
    // The older kind of search path serves the libraries' own needs too.
    format!("gcc -nostdlib -Wl,--no-as-needed,--disable-new-dtags,{loader} {parts}")
}

/// The root folder of glibc 2.17, with a `./child` that uses its loader and its libraries.
fn build_for_old_glibc(sandbox: &Sandbox) -> Option<String> {
    let root = tools().join(format!("glibc/{}-conda-linux-gnu/sysroot", std::env::consts::ARCH));
    if !root.exists() {
        skip("conda-forge's glibc 2.17 is not installed");
        return None;
    }
    let root = root.display().to_string();
    assert!(build(sandbox, &old_compiler(&root)));
    Some(root)
}

#[test]
fn a_program_with_an_older_glibc_runs_whoever_starts_it() {
    let sandbox = Sandbox::new();
    let Some(root) = build_for_old_glibc(&sandbox) else { return };
    let output = succeed(&mut sandbox.weftline(&["run", "-o", "t.weft", "./child", "7"]));
    assert_eq!(text(&output.stdout), "7\n");
    // The static one stands for a container's runtime.
    succeed(sandbox.command("gcc").arg(program("starter.c")).args(["-static", "-o", "static"]));
    let script = format!(
        "exec 2>&1; for way in {WAYS}; do ./starter $way ./child; done; ./static execv ./child
         PATH=/absent:$PWD ./starter execvp child; ./child 7; {root}/lib64/ld-2.17.so ./child 7
         echo '#!./child' >script; chmod +x script; ./script 7"
    );
    let mut run = sandbox.weftline(&["run", "--sample", "-o", "t.weft", "sh", "-ec", &script]);
    assert_eq!(text(&succeed(&mut run).stdout), "7\n".repeat(19));

    let source = "#include <pthread.h>
        static void *work(void *result) { return result; }
        int main(void) { pthread_t it; return pthread_create(&it, 0, work, 0) || pthread_join(it, 0); }";
    fs::write(sandbox.path("threads.c"), source).unwrap();
    let line = format!("{} threads.c {root}/lib64/libpthread.so.0 -o threads", old_compiler(&root));
    succeed(sandbox.command("sh").args(["-c", &line]));
    let summary = sandbox.record(&["./static", "execv", "./threads"]).summary;
    assert_eq!((&summary["threads"], &summary["complete"]), (&2.into(), &true.into()));
    let mut run = sandbox.weftline(&["run", "-o", "t.weft", "./static", "execv", "./threads"]);
    assert!(text(&succeed(run.env("WEFTLINE_PANIC_AT", "1")).stderr).contains("a planted fault"));

    // With the newer kind of search path, a library that the recorder needed would be this system's.
    assert!(build(&sandbox, &old_compiler(&root).replace("--disable-new", "--enable-new")));
    for command in
        [&["./child", "7"][..], &["sh", "-c", "./child 7"], &["./static", "execv", "./child"]]
    {
        let output = succeed(sandbox.weftline(&["run", "-o", "t.weft"]).args(command));
        assert_eq!(text(&output.stdout), "7\n");
    }
    succeed(sandbox.command("sh").args(["-c", &line.replace("--disable-new", "--enable-new")]));
    assert_eq!(sandbox.record(&["./static", "execv", "./threads"]).summary["threads"], 2);
}

#[test]
fn a_program_under_a_root_with_little_more_than_its_c_library() {
    let sandbox = Sandbox::new();
    let Some(old) = build_for_old_glibc(&sandbox) else { return };
    succeed(sandbox.command("gcc").arg(program("starter.c")).args(["-static", "-o", "static"]));
    let source = "gcc -nostdlib child.c $OLD/usr/lib64/Scrt1.o $OLD/usr/lib64/crti.o $OLD/lib64/libc.so.6 \
                  $OLD/usr/lib64/libc_nonshared.a $OLD/usr/lib64/crtn.o -o old/child";
    // One root has an older glibc and no libgcc_s. The others have this one or that without its other parts.
    // A rank there finds no buffers, and cannot become the `weftline` that it sees.
    let script = format!(
        "OLD={old}; mkdir old bare; {source}; cp -a $OLD/lib64 old; ln -s lib64 old/lib
         gcc child.c -o bare/child; cp --parents $(ldd bare/child | grep -o '/[^ ]*') bare
         cp -a old part; rm part/lib64/lib[dmpr]*
         mkdir -p old/$PWD bare/$PWD part/$PWD old/proc old/$(dirname $0); export XDG_DATA_HOME=$PWD/data
         for folder in old/$PWD bare/$PWD part/$PWD; do mount --bind . $folder; done
         mount --rbind /proc old/proc; mount --bind $(dirname $0) old/$(dirname $0)
         \"$0\" run -o t.weft sh -ec 'exec >out 2>&1; for root in old bare part; do
                 chroot $root /child 7; ./static execv /child $root; done
             PMI_RANK=0 PMI_SIZE=2 ./static execv /child old'"
    );
    if in_namespace(&sandbox, &script).is_some() {
        assert_eq!(fs::read_to_string(sandbox.path("out")).unwrap(), "7\n".repeat(7));
    }
}

#[test]
fn the_threads_of_a_plugin_that_binds_deeply_are_recorded() {
    let sandbox = Sandbox::new();
    let script = r#"echo '#include <pthread.h>
        static void *work(void *it) { return it; }
        int go(void) { pthread_t it; return pthread_create(&it, 0, work, 0) || pthread_join(it, 0); }' |
            gcc -xc - -shared -fPIC -o plugin.so
        echo '#include <dlfcn.h>
        int main(void) { int (*go)(void) = dlsym(dlopen("./plugin.so", RTLD_NOW | RTLD_DEEPBIND), "go"); return go(); }' |
            gcc -D_GNU_SOURCE -xc - -o app -ldl"#;
    succeed(sandbox.command("sh").args(["-ec", script]));
    let recorded = sandbox.record(&["./app"]);
    assert_eq!(
        (recorded.summary["threads"].clone(), recorded.calls("pthread_join")),
        (2.into(), 1)
    );
}

#[test]
fn a_plugin_gets_its_own_libgcc() {
    let sandbox = Sandbox::new();
    let script = r#"mkdir new; echo 'GCC_99 { global: seven; };' >versions
        echo 'int seven(void) { return 7; }' |
            gcc -xc - -shared -fPIC -Wl,-soname,libgcc_s.so.1,--version-script=versions -o new/libgcc_s.so.1
        echo 'int seven(void); int ask(void) { return seven(); }' |
            gcc -xc - -xnone -shared -fPIC -nostdlib new/libgcc_s.so.1 -Wl,-rpath,$PWD/new -o plugin.so
        echo 'void *dlopen(const char *, int); int main(void) { return !dlopen("./plugin.so", 2); }' |
            gcc -xc - -o app -ldl"#;
    succeed(sandbox.command("sh").args(["-ec", &format!("{script}; ./app")]));
    succeed(&mut sandbox.weftline(&["run", "./app"]));
}

#[test]
fn a_shell_or_make_may_read_the_variable_again() {
    if !on_path("tcsh") {
        return skip("tcsh is not on the PATH");
    }
    let sandbox = scenarios();
    fs::write(
        sandbox.path("Makefile"),
        "all:\n\t@./app plain 1; LD_PRELOAD=$(LD_PRELOAD) ./app plain 2",
    )
    .unwrap();
    let script = r#"exec 2>&1; make -s; sh -uc "LD_PRELOAD=$LD_PRELOAD ./app plain 4"
        sh -uc "LD_PRELOAD=\"$LD_PRELOAD\" ./app plain 8"
        tcsh -fc "setenv LD_PRELOAD \"$LD_PRELOAD\"; ./app plain 16"
        sh -uc "sh -uc \"LD_PRELOAD=$LD_PRELOAD ./app plain 32\""
        echo "[\"$LD_PRELOAD\"]" | python3 -m json.tool >json"#;
    for platform in [None, Some(""), Some("some-cluster")] {
        let mut run = sandbox.weftline(&["run", "-o", "t.weft", "sh", "-ec", script]);
        let output = succeed(run.env_remove("PLATFORM").envs(platform.map(|it| ("PLATFORM", it))));
        assert_eq!(
            (text(&output.stdout), sandbox.open("t.weft").calls("work")),
            (String::new(), 63)
        );
    }
}

/// X10's support code does this.
#[test]
fn java_loads_the_library_by_the_path_in_the_variable() {
    if !on_path("javac") {
        return skip("javac is not on the PATH");
    }
    let sandbox = Sandbox::new();
    let source = r#"package weftline; class Probe {
        static native long call$O(int code, long a, long b, long c, long d);
        public static void main(String[] words) {
            System.load(System.getenv("LD_PRELOAD").split("[: ]")[0]);
            call$O(-1, 0, 0, 0, 0);
            System.out.println("linked");
        } }"#;
    fs::write(sandbox.path("Probe.java"), source).unwrap();
    succeed(sandbox.command("javac").args(["-d", ".", "Probe.java"]));
    let output = succeed(&mut sandbox.weftline(&["run", "sh", "-c", "java weftline.Probe 2>&1"]));
    assert_eq!(text(&output.stdout), "linked\n");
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
