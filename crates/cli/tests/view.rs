//! `weftline view` as a command. The page is tested in `web`, and the guards in the server.

mod support;

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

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

#[test]
fn it_prints_the_ssh_line_through_the_login_node_of_a_job() {
    let sandbox = sandbox_with_trace();
    let mut view = sandbox.weftline(&["view", "--no-open"]);
    view.envs([("USER", "user"), ("SLURM_SUBMIT_HOST", "login.test")]);
    let mut child = view.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut url = String::new();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut url).unwrap();
    child.kill().unwrap();
    let said = text(&child.wait_with_output().unwrap().stderr);
    let port = url.split([':', '/']).nth(4).unwrap();
    let host = text(&Command::new("uname").arg("-n").output().unwrap().stdout);
    assert!(
        said.contains(&format!("ssh -N -L {port}:127.0.0.1:{port} -J user@login.test user@{host}")),
        "{said}"
    );
}

#[test]
fn a_source_root_must_be_a_folder_and_is_only_for_pages() {
    let sandbox = sandbox_with_trace();
    for (line, status, complaint) in [
        ("view --no-open --source-root nowhere", 1, "cannot use nowhere as a source root"),
        ("export --to html -o run.html --source-root run.weft", 1, "cannot use run.weft as"),
        ("export --to csv --source-root .", 2, "are for --to html"),
        ("export --to html -o run.weft", 1, "run.weft"),
    ] {
        let output = sandbox.weftline(&Vec::from_iter(line.split(' '))).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{line}");
        assert!(text(&output.stderr).contains(complaint), "{}", text(&output.stderr));
    }
    assert!(!sandbox.path("run.html").exists());
    succeed(&mut sandbox.weftline(&["export", "--to", "html", "-o", "run.html"]));
}
