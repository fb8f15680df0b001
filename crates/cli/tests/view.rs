//! `weftline view` as a command. The page is tested in `web`, and the guards in the server.

mod support;

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use support::{Sandbox, succeed, text, wait_until};

fn sandbox_with_trace() -> Sandbox {
    let sandbox = Sandbox::new();
    succeed(&mut sandbox.weftline(&["run", "-o", "run.weft", "--", "true"]));
    sandbox
}

#[test]
fn it_prints_only_its_address_and_gives_the_browser_a_private_file() {
    let sandbox = sandbox_with_trace();
    let (browser, told) = (sandbox.path("browser"), sandbox.path("arguments"));
    fs::write(&browser, "#!/bin/sh\nprintf %s \"$*\" > part && mv part arguments\n").unwrap();
    fs::set_permissions(&browser, fs::Permissions::from_mode(0o755)).unwrap();
    let mut view = sandbox.weftline(&["view"]);
    view.env("BROWSER", browser).env("TMPDIR", sandbox.path("")).stdout(Stdio::piped());
    let mut child = view.stderr(Stdio::null()).spawn().unwrap();
    let mut stdout = BufReader::new(child.stdout.take().unwrap());
    let mut printed = String::new();
    stdout.read_line(&mut printed).unwrap();
    wait_until(|| told.exists());
    child.kill().unwrap();
    child.wait().unwrap();
    stdout.read_to_string(&mut printed).unwrap();

    assert!(printed.starts_with("http://127.0.0.1:") && printed.lines().count() == 1, "{printed}");
    let redirect = fs::read_to_string(told).unwrap();
    assert_eq!(fs::metadata(&redirect).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(fs::read_to_string(redirect).unwrap().contains(&format!("url={}\"", printed.trim())));
}

#[test]
fn a_busy_port_is_an_error() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let sandbox = sandbox_with_trace();
    let output = sandbox.weftline(&["view", "--no-open", "--port", &port]).output().unwrap();
    assert_eq!((output.status.code(), text(&output.stdout)), (Some(1), String::new()));
    assert!(text(&output.stderr).contains(&format!("port {port} is already in use")));
}
