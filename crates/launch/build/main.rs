//! Builds the two shared libraries that the binary embeds, since `cargo install` installs
//! binaries only.
//!
//! Both are named `libweftline.so`. Programs link the one that holds only the API. `weftline run`
//! preloads the one that holds the adapters too, which then stands in for the other. Linking that
//! one would put the adapters in programs that run without it.

mod old_glibc;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// The crates that enter the user's process.
const CRATES: [&str; 7] = ["model", "mpi", "scope", "spool", "recorder", "policy", "preload"];
/// Each library, and the crate that it exports.
const LIBRARIES: [(&str, &str); 2] = [("linked", "policy"), ("preloaded", "preload")];
const LINK_ARGUMENTS: &str = "-Clink-arg=-Wl,-soname,libweftline.so,-z,nodelete";
/// Names further flags for rustc, with which `scripts/sanitize` instruments the libraries.
const MORE_FLAGS: &str = "WEFTLINE_LIBRARY_RUSTFLAGS";

fn variable(name: &str) -> io::Result<String> {
    env::var(name).map_err(|error| io::Error::other(format!("{name}: {error}")))
}

fn main() -> io::Result<()> {
    if variable("CARGO_CFG_TARGET_OS")? != "linux" {
        return Ok(());
    }
    println!("cargo::rerun-if-env-changed={MORE_FLAGS}");
    let out = PathBuf::from(variable("OUT_DIR")?);
    let workspace = out.join("libraries");
    write_workspace(&workspace)?;

    // `cargo install` without `--locked` may have fetched other versions than the lock file's.
    let lock = workspace.join("Cargo.lock");
    let ours =
        ["Cargo.lock", "../../Cargo.lock"].into_iter().any(|ours| fs::copy(ours, &lock).is_ok());
    if !(ours && cargo(&workspace, "fetch")?) && lock.exists() {
        fs::remove_file(&lock)?;
    }
    if !cargo(&workspace, "build --release")? {
        return Err(io::Error::other("libweftline.so did not build; the reason is above"));
    }

    let built = workspace.join("target").join(variable("TARGET")?).join("release");
    let mut hash = DefaultHasher::new();
    for (library, _) in LIBRARIES {
        let mut bytes = fs::read(built.join(format!("lib{library}.so")))?;
        if library == "preloaded" {
            old_glibc::drop_new_versions(&mut bytes).map_err(io::Error::other)?;
        }
        bytes.hash(&mut hash);
        fs::write(out.join(format!("{library}.so")), bytes)?;
    }
    println!("cargo::rustc-env=WEFTLINE_LIBRARY_HASH={:016x}", hash.finish());
    Ok(())
}

fn write_workspace(workspace: &Path) -> io::Result<()> {
    let mut manifest = format!(
        "[workspace]\nresolver = '3'\nmembers = {:?}\n\
         [profile.release]\nlto = 'fat'\ncodegen-units = 1\nstrip = 'debuginfo'\n\
         [patch.crates-io]\n",
        LIBRARIES.map(|(library, _)| library)
    );
    for name in CRATES {
        let source = variable(&format!("DEP_WEFTLINE_{}_SOURCE", name.to_uppercase()))?;
        println!("cargo::rerun-if-changed={source}");
        manifest += &format!("weftline-{name} = {{ path = {source:?} }}\n");
    }
    write(&workspace.join("Cargo.toml"), &manifest)?;
    // The tests, which run a debug build, cause panics in the libraries.
    let faults = if variable("PROFILE")? == "debug" { "'faults'" } else { "" };
    for (library, name) in LIBRARIES {
        let manifest = format!(
            "[package]\nname = '{library}'\nedition = '2024'\n\
             [lib]\npath = 'lib.rs'\ncrate-type = ['cdylib']\n\
             [dependencies]\nweftline-{name} = {{ version = '*', features = ['export'] }}\n\
             weftline-recorder = {{ version = '*', features = [{faults}] }}\n"
        );
        write(&workspace.join(library).join("Cargo.toml"), &manifest)?;
        write(
            &workspace.join(library).join("lib.rs"),
            &format!("extern crate weftline_{name};\n"),
        )?;
    }
    write(&workspace.join("preloaded/build.rs"), old_glibc::BUILD_SCRIPT)?;
    for part in old_glibc::PARTS {
        write(&workspace.join("preloaded").join(part), "/* Nothing. */\n")?;
    }
    write(&workspace.join("preloaded/libgcc_s.so"), old_glibc::STATIC_UNWINDER)
}

/// Leaves a file that is already right alone, so that it is not compiled again.
fn write(path: &Path, text: &str) -> io::Result<()> {
    if fs::read_to_string(path).is_ok_and(|old| old == text) {
        return Ok(());
    }
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, text)
}

/// Runs cargo with none of the outer build's lints, flags or folders.
fn cargo(workspace: &Path, arguments: &str) -> io::Result<bool> {
    let mut command = Command::new(variable("CARGO")?);
    command.args(arguments.split(' ')).args(["--offline", "--target", &variable("TARGET")?]);
    command.current_dir(workspace).stdout(io::stderr());
    command.env("CARGO_TARGET_DIR", "target").env("CARGO_BUILD_BUILD_DIR", "target");
    let more = variable(MORE_FLAGS).unwrap_or_default();
    let flags: Vec<_> = more.split_whitespace().chain([LINK_ARGUMENTS]).collect();
    command.envs((!more.is_empty()).then_some(("RUSTC_BOOTSTRAP", "1")));
    command
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .env_remove("RUSTC_WORKSPACE_WRAPPER");
    Ok(command.status()?.success())
}
