//! `weftline view`.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use weftline_server::{Error, Server};

use crate::terminal::say;
use crate::traces;

/// How long a browser has to read the file that leads it to the server.
const REDIRECT_LIFE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// The trace, ours or another tool's [default: the newest .weft in this folder]
    trace: Option<PathBuf>,
    /// The loopback port to listen on [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the address; do not open a browser
    #[arg(long)]
    no_open: bool,
}

pub fn run(args: Args) -> Result<()> {
    serve(&traces::named_or_newest(args.trace)?, args.port, !args.no_open)
}

/// Prints the viewer's address, and serves it until the process is interrupted.
pub fn serve(path: &Path, port: Option<u16>, open: bool) -> Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let server = match Server::bind(traces::open(path)?, name, port.unwrap_or(0)) {
        Err(busy @ Error::PortInUse(_)) => bail!("{busy}; choose another, or omit --port"),
        bound => bound?,
    };
    let url = server.url();
    say!("showing {} at this address, until Ctrl-C:", path.display());
    writeln!(io::stdout(), "{url}")?;
    if open && let Some(browser) = browser() {
        thread::spawn(move || {
            if let Err(error) = open_in(&browser, &url) {
                say!("{error:#}; open the address yourself");
            }
        });
    }
    Ok(server.run()?)
}

/// With no display, `xdg-open` would start a text browser, which cannot show the page.
fn browser() -> Option<OsString> {
    let setting = |name| env::var_os(name).filter(|value| !value.is_empty());
    setting("BROWSER").or_else(|| {
        setting("DISPLAY").or_else(|| setting("WAYLAND_DISPLAY")).map(|_| "xdg-open".into())
    })
}

/// Every user can read a command line, so the token goes in a file that only this user can.
fn open_in(browser: &OsStr, url: &str) -> Result<()> {
    let mut redirect = tempfile::Builder::new()
        .prefix("weftline-view-")
        .suffix(".html")
        .tempfile()
        .context("cannot write a file for the browser")?;
    write!(
        redirect,
        "<!doctype html><title>Weftline</title><meta name=\"referrer\" content=\"no-referrer\">\
         <meta http-equiv=\"refresh\" content=\"0;url={url}\"><a href=\"{url}\">Open the viewer</a>"
    )?;
    let mut command = Command::new(browser);
    command.arg(redirect.path()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // In a group of its own, the browser outlives the Ctrl-C that ends the server.
    command.process_group(0);
    let mut child =
        command.spawn().with_context(|| format!("cannot start {}", browser.display()))?;
    thread::spawn(move || {
        thread::sleep(REDIRECT_LIFE);
        drop(redirect);
    });
    let status = child.wait()?;
    ensure!(status.success(), "{} failed ({status})", browser.display());
    Ok(())
}
