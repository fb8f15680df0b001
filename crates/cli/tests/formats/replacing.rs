//! What an export or an import may replace, and what it must leave.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::support::{Sandbox, skip, succeed, text};
use crate::{fails, sandbox};

const FILE_FORMATS: [&str; 6] = ["chrome", "perfetto", "pprof", "csv", "html", "parquet"];

fn export(sandbox: &Sandbox, format: &str, to: &str) -> std::process::Command {
    let mut command = sandbox.weftline(&["export", "input", "--to", format, "-o", to]);
    command.args((format == "parquet" && !to.ends_with('/')).then_some("--table=spans"));
    command
}

/// Every file under a folder, with its bytes.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match path.is_dir() {
        true => contents(&path),
        false => BTreeMap::from([(path.clone(), fs::read(path).unwrap())]),
    };
    paths.flat_map(read).collect()
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn no_file_of_another_tool_and_no_program_is_replaced() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/traces");
    if !samples.exists() {
        return skip("the samples of other tools' traces are missing");
    }
    let sandbox = sandbox();
    let script = r#"mkdir theirs && cd theirs && cp -r "$0"/otf2/scorep-pingpong scorep &&
        cp -r "$0"/tau/cpi-mpi tau && cp "$0"/clog/fpilog.clog "$0"/slog2/fpilog.slog2 \
            "$0"/pprof/sample.pb.gz "$0"/perfetto/qmljulia.pftrace . &&
        cp /bin/true app && chmod -R u+w,a-x+X . && : >scorep/traces/7.evt &&
        echo '{"traceEvents":[],"by":"not Weftline"}' >chrome.json && gzip -k chrome.json &&
        printf '#!/bin/sh\n' >script && echo ./app >job && chmod +x job && echo 'int a;' >a.c &&
        echo 'all: a' >Makefile && printf 'x,y\n1,2\n' >results.csv && printf 42 >answer &&
        echo '#Paraver (01/01/2020)' >run.prv && tar cf profile.cubex a.c && ln -s app link"#;
    succeed(sandbox.command("sh").args(["-c", script]).arg(&samples));
    let before = contents(&sandbox.path("theirs"));
    for (at, path) in before.keys().map(|path| path.to_str().unwrap()).enumerate() {
        for format in [FILE_FORMATS[at % FILE_FORMATS.len()], "otf2"] {
            let output = export(&sandbox, format, path).output().unwrap();
            assert!(text(&output.stderr).contains("; give -o "), "{format} {path}: {output:?}");
        }
        if !before[Path::new(path)].is_empty() {
            fails(&sandbox, &["import", "input", "-o", path], 1, "; give -o ");
        }
    }
    for (format, folder) in [("otf2", "theirs/scorep"), ("tau", "theirs/tau")] {
        let arguments = ["export", "input", "--to", format, "-o", folder];
        fails(&sandbox, &arguments, 1, "another tool's measurement");
    }
    assert!(contents(&sandbox.path("theirs")) == before);
}

#[test]
fn the_recorded_commands_own_files_stay() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("in.csv"), "2\n1\n").unwrap();
    succeed(&mut sandbox.weftline(&["run", "-o", "input", "sh", "-c", "sort in.csv >out.csv"]));
    for name in ["in.csv", "./out.csv"] {
        fails(&sandbox, &["export", "input", "--to", "csv", "-o", name], 1, "the recorded command");
    }
}

#[test]
fn a_second_export_into_a_folder_replaces_only_the_first() {
    let sandbox = sandbox();
    fs::create_dir_all(sandbox.path("out/traces/more")).unwrap();
    let names = "traces/a.weft traces/more/0.evt traces/9.evt traces/00.evt profile.txt spans.txt";
    for name in names.split(' ') {
        fs::write(sandbox.path("out").join(name), name).unwrap();
    }
    let mine = contents(&sandbox.path("out"));
    for format in ["otf2", "tau", "csv", "parquet"] {
        succeed(&mut export(&sandbox, format, "out/"));
        succeed(export(&sandbox, format, "out/").args(["--processes", "0"]));
    }
    let mut after = contents(&sandbox.path("out"));
    let has = |name| after.contains_key(&sandbox.path(name));
    assert!(has("out/profile.0.0.0") && !has("out/profile.1.0.0"));
    assert_eq!(sandbox.summary(&["out/traces.otf2"])["regions"].as_array().unwrap().len(), 2);
    after.retain(|path, _| mine.contains_key(path));
    assert_eq!(after, mine);

    // The user's file has the name of one of ours.
    for (format, name) in
        [("csv", "spans.csv"), ("parquet", "links.parquet"), ("otf2", "traces/1.evt")]
    {
        let path = sandbox.path(format).join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, "mine").unwrap();
        fails(
            &sandbox,
            &["export", "input", "--to", format, "-o", format],
            1,
            "not Weftline's own",
        );
        assert_eq!(contents(&sandbox.path(format)), [(path, b"mine".into())].into());
    }
}

#[test]
fn an_earlier_export_is_replaced_and_keeps_its_mode() {
    let sandbox = sandbox();
    fs::write(sandbox.path("usual"), "").unwrap();
    symlink("file", sandbox.path("link")).unwrap();
    let files = FILE_FORMATS.iter().flat_map(|&format| [(format, "link"), (format, "file.gz")]);
    let folders = [("otf2", "a/"), ("tau", "b/"), ("csv", "c/"), ("parquet", "d/")];
    for (format, name) in files.chain(folders) {
        let path = sandbox.path(name);
        let is_new = !path.exists();
        succeed(&mut export(&sandbox, format, name));
        let files = if path.is_dir() { contents(&path).into_keys().collect() } else { vec![path] };
        assert!(!is_new || files.iter().all(|file| mode(file) == mode(&sandbox.path("usual"))));
        files.iter().for_each(|it| fs::set_permissions(it, Permissions::from_mode(0o700)).unwrap());
        succeed(&mut export(&sandbox, format, name));
        assert!(files.iter().all(|file| mode(file) == 0o700), "{format} {name}");
    }
    assert!(sandbox.path("link").is_symlink());

    succeed(&mut sandbox.weftline(&["import", "input", "-o", "t.weft"]));
    assert_eq!(mode(&sandbox.path("t.weft")), mode(&sandbox.path("usual")));
    fs::set_permissions(sandbox.path("t.weft"), Permissions::from_mode(0o640)).unwrap();
    succeed(&mut sandbox.weftline(&["import", "input", "-o", "t.weft"]));
    assert_eq!(mode(&sandbox.path("t.weft")), 0o640);
}
