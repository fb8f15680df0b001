//! Finds or builds the bundle, and names its folder in `WEFTLINE_WEB_DIST`.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io};

const LOCK: &str = "package-lock.json";
const SOURCES: [&str; 5] = ["src", "build.js", "package.json", LOCK, "tsconfig.json"];

fn main() -> ExitCode {
    let folder = |name| PathBuf::from(env::var_os(name).expect("cargo sets it"));
    let (package, out) = (folder("CARGO_MANIFEST_DIR"), folder("OUT_DIR"));
    for source in SOURCES {
        println!("cargo::rerun-if-changed={source}");
    }
    // Only `cargo package` writes Cargo.toml.orig. In a checkout, dist may be older than src.
    let bundled = ["Cargo.toml.orig", "dist/main.js"].iter().all(|f| package.join(f).is_file());
    let home = if bundled { Ok(package) } else { bundle(&package, &out).map(|()| out) };
    match home {
        Ok(home) => {
            println!("cargo::rustc-env=WEFTLINE_WEB_DIST={}", home.join("dist").display());
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("cannot build Weftline's viewer: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Builds `out/dist` from a copy of the sources, since a build script may write nowhere else.
fn bundle(package: &Path, out: &Path) -> io::Result<()> {
    if out.join("src").exists() {
        fs::remove_dir_all(out.join("src"))?;
    }
    for source in SOURCES {
        copy(&package.join(source), &out.join(source))?;
    }
    let lock = fs::read(out.join(LOCK))?;
    let installed = out.join("node_modules/.installed-lock");
    if fs::read(&installed).ok().as_ref() != Some(&lock) {
        let npm = if cfg!(windows) { "npm.cmd" } else { "npm" };
        run(out, npm, &["ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"])?;
        fs::write(installed, lock)?;
    }
    run(out, "node", &["build.js"])
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        return fs::write(to, fs::read(from)?);
    }
    fs::create_dir_all(to)?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let name = entry?.file_name();
        copy(&from.join(&name), &to.join(&name))
    })
}

fn run(folder: &Path, program: &str, arguments: &[&str]) -> io::Result<()> {
    let line = format!("{program} {}", arguments.join(" "));
    let problem = match Command::new(program).args(arguments).current_dir(folder).output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => format!("`{line}` failed:\n{}", String::from_utf8_lossy(&output.stderr)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => format!(
            "`{program}` is not on PATH. Building from source needs Node.js 18 or later and npm \
             (on Debian or Ubuntu: apt install nodejs npm). Running Weftline needs neither."
        ),
        Err(error) => format!("`{line}` did not start: {error}"),
    };
    Err(io::Error::other(problem))
}
