//! `weftline view`.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result, bail, ensure};
use weftline_query::SourceRoots;
use weftline_server::{Error, Server};

use crate::spools;
use crate::terminal::say;
use crate::{follow, traces};

/// How long a browser has to read the file that leads it to the server.
const REDIRECT_LIFE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// The trace, ours or another tool's, a file for each rank, or the spool of a run that is still going [default: the newest .weft in this folder]
    trace: Vec<PathBuf>,
    /// The loopback port to listen on [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the address; do not open a browser
    #[arg(long)]
    no_open: bool,
    /// Show the source files that the trace names, if they are under this folder; may be repeated
    #[arg(long, value_name = "FOLDER")]
    source_root: Vec<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let sources = SourceRoots::new(&args.source_root)?;
    serve(&traces::named_or_newest(args.trace)?, sources, args.port, !args.no_open)
}

/// Prints the viewer's address, and serves it until the process is interrupted.
pub fn serve(paths: &[PathBuf], sources: SourceRoots, port: Option<u16>, open: bool) -> Result<()> {
    let name = paths[0].file_name().unwrap_or_default().to_string_lossy().into_owned();
    let spool = spools::find(&paths[0]).ok().filter(|_| paths.len() == 1);
    let trace = spool
        .as_deref()
        .map_or_else(|| Ok(traces::open_with_inputs(paths)?.0), follow::snapshot)?;
    let server = match Server::bind(trace, name, sources, port.unwrap_or(0)) {
        Err(busy @ Error::PortInUse(_)) => bail!("{busy}; choose another, or omit --port"),
        bound => bound?,
    };
    if let Some(spool) = spool {
        let feed = server.feed();
        thread::spawn(move || follow::follow(&spool, &feed));
    }
    let url = server.url();
    let browser = browser().filter(|_| open);
    if browser.is_none() || setting("SSH_CONNECTION").is_some() {
        say!("from another machine, first run this there: {}", ssh_line(server.port()));
    }
    say!("showing {} at this address, until Ctrl-C:", traces::title(paths));
    writeln!(io::stdout(), "{url}")?;
    if let Some(browser) = browser {
        thread::spawn(move || {
            if let Err(error) = open_in(&browser, &url) {
                say!("{error:#}; open the address yourself");
            }
        });
    }
    Ok(server.run()?)
}

fn setting(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// Forwards a port from this host. Inside a batch job it goes through the host that sent the job.
fn ssh_line(port: u16) -> String {
    let text = |name| setting(name).map(|value| value.to_string_lossy().into_owned());
    let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_else(|_| "HOST".into());
    let user = text("USER").or_else(|| text("LOGNAME")).map(|user| user + "@").unwrap_or_default();
    let login = text("SLURM_SUBMIT_HOST").or_else(|| text("PBS_O_HOST"));
    let jump = login.filter(|login| login != host.trim()).map(|login| format!("-J {user}{login} "));
    format!("ssh -N -L {port}:127.0.0.1:{port} {}{user}{}", jump.unwrap_or_default(), host.trim())
}

/// With no display, `xdg-open` would start a text browser, which cannot show the page.
fn browser() -> Option<OsString> {
    setting("BROWSER").or_else(|| match env::consts::OS {
        "macos" => Some("open".into()),
        "windows" => Some("explorer".into()),
        _ => setting("DISPLAY").or_else(|| setting("WAYLAND_DISPLAY")).map(|_| "xdg-open".into()),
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
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child =
        command.spawn().with_context(|| format!("cannot start {}", browser.display()))?;
    thread::spawn(move || {
        thread::sleep(REDIRECT_LIFE);
        drop(redirect);
    });
    let status = child.wait()?;
    // Explorer's status says nothing.
    ensure!(status.success() || cfg!(windows), "{} failed ({status})", browser.display());
    Ok(())
}
