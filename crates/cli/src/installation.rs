//! Lays out a prefix that can be moved: the binary, the library, and what tools need to find them.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;
use tempfile::NamedTempFile;

use crate::{Cli, library};

const TEMPLATES: [(&str, &str); 3] = [
    ("lib/pkgconfig/weftline.pc", include_str!("../prefix/weftline.pc")),
    ("lib/cmake/Weftline/WeftlineConfig.cmake", include_str!("../prefix/WeftlineConfig.cmake")),
    (
        "lib/cmake/Weftline/WeftlineConfigVersion.cmake",
        include_str!("../prefix/WeftlineConfigVersion.cmake"),
    ),
];
const COMPLETIONS: [(&str, Shell); 3] = [
    ("share/bash-completion/completions/weftline", Shell::Bash),
    ("share/fish/vendor_completions.d/weftline.fish", Shell::Fish),
    ("share/zsh/site-functions/_weftline", Shell::Zsh),
];

pub fn install(prefix: &Path) -> io::Result<()> {
    let put = |name: &str, bytes: &[u8]| replace(&prefix.join(name), bytes, 0o644);
    replace(&prefix.join("bin/weftline"), File::open(std::env::current_exe()?)?, 0o755)?;
    library::public_files().try_for_each(|(name, bytes)| put(name, bytes))?;
    for (name, text) in TEMPLATES {
        put(name, text.replace("@VERSION@", env!("CARGO_PKG_VERSION")).as_bytes())?;
    }
    for (name, shell) in COMPLETIONS {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "weftline", &mut script);
        put(name, &script)?;
    }
    let pages = prefix.join("share/man/man1");
    fs::create_dir_all(&pages)?;
    clap_mangen::generate_to(Cli::command(), pages)
}

/// A program that is running keeps the file that it has mapped.
fn replace(path: &Path, mut content: impl io::Read, mode: u32) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    io::copy(&mut content, &mut file)?;
    file.persist(path)?.set_permissions(Permissions::from_mode(mode))
}
