//! Talks HTTP to a server on loopback, by hand, so that any header can be sent or left out.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};
use weftline_query::SourceRoots;
use weftline_server::{Error, Server};

mod fixture;

const ROUTES: [&str; 27] = [
    "",
    "main.js",
    "main.css",
    "icon.svg",
    "api/overview",
    "api/profile",
    "api/tiles?level=4&index=0&tracks=0,1",
    "api/arrows?start=0&end=1000&budget=10",
    "api/span?track=0&time=5",
    "api/instant?track=0&time=5",
    "api/task?id=1",
    "api/awaited?scope=1",
    "api/packed-tiles?level=4&index=0&tracks=0",
    "api/bands?start=0&end=9&columns=3&tracks=0-1",
    "api/counters?start=0&end=9&columns=3&counters=",
    "api/mix?columns=3",
    "api/alike",
    "api/histogram",
    "api/events",
    "api/step?key=0",
    "api/lights?left=0&right=9&columns=3&tracks=0",
    "api/flame",
    "api/wall-clock",
    "api/functions?start=0&end=9&columns=3&tracks=0-1",
    "api/matrix",
    "api/scatter?columns=3&rows=3",
    "api/graph",
];

struct Client {
    address: String,
    token: String,
}

struct Reply {
    status: u16,
    head: String,
    body: String,
    bytes: Vec<u8>,
}

impl Client {
    fn of_new_server() -> Self {
        Self::of(fixture::trace(), SourceRoots::default())
    }

    fn of(trace: weftline_store::Trace, sources: SourceRoots) -> Self {
        let server = Server::bind(trace, "test.weft".into(), sources, 0).unwrap();
        let url = server.url();
        std::thread::spawn(|| server.run());
        let parts: Vec<_> = url.split('/').collect();
        Self { address: parts[2].into(), token: parts[3].into() }
    }

    fn send(&self, line: &str, headers: &str) -> Reply {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let request = format!("{line} HTTP/1.1\r\n{headers}Connection: close\r\n\r\n");
        stream.write_all(request.as_bytes()).unwrap();
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes).unwrap();
        let text = String::from_utf8_lossy(&bytes);
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Reply {
            status: head[9..12].parse().unwrap(),
            head: head.into(),
            body: body.into(),
            bytes: bytes[head.len() + 4..].into(),
        }
    }

    fn get_with(&self, route: &str, headers: &str) -> Reply {
        self.send(&format!("GET /{}/{route}", self.token), headers)
    }

    fn get(&self, route: &str) -> Reply {
        self.get_with(route, HOST)
    }

    fn json(&self, route: &str) -> Value {
        let reply = self.get(route);
        assert_eq!(reply.status, 200, "{route}: {}", reply.body);
        serde_json::from_str(&reply.body).unwrap()
    }
}

const HOST: &str = "Host: localhost:8000\r\n";

#[test]
fn every_route_needs_the_token() {
    let (client, other) = (Client::of_new_server(), Client::of_new_server());
    assert!(client.address.starts_with("127.0.0.1:"));
    assert_eq!(client.token.len(), 32);
    let longer = format!("{}0/", client.token);
    let shorter = format!("{}/", &client.token[..31]);
    for route in ROUTES {
        assert_eq!(client.get(route).status, 200, "{route}");
        for prefix in ["", "/", &longer, &shorter, &format!("{}/", other.token)] {
            let reply = client.send(&format!("GET /{prefix}{route}"), HOST);
            assert_eq!(reply.status, 403, "/{prefix}{route}");
            assert!(!(reply.head + &reply.body).contains(&client.token));
        }
    }
}

#[test]
fn an_address_that_lost_its_last_slash_still_opens() {
    let client = Client::of_new_server();
    let reply = client.send(&format!("GET /{}", client.token), HOST);
    assert_eq!(reply.status, 307);
    assert!(reply.head.contains(&format!("location: /{}/\r", client.token)));
}

#[test]
fn the_host_must_be_loopback_on_any_port() {
    let client = Client::of_new_server();
    let status = |host: &str| client.get_with("", &format!("Host: {host}\r\n")).status;
    for host in [&client.address, "localhost", "LOCALHOST:9", "[::1]", "[::1]:8000"] {
        assert_eq!(status(host), 200, "{host}");
    }
    for host in ["", "example.test", "localhost.example.test:80", "localhost:80@example.test"] {
        assert_eq!(status(host), 403, "{host}");
    }
    assert_eq!(client.get_with("", "").status, 403);
}

#[test]
fn an_origin_must_be_the_page_itself() {
    let client = Client::of_new_server();
    let status = |origin| client.get_with("", &format!("{HOST}Origin: {origin}\r\n")).status;
    assert_eq!(status("http://localhost:8000"), 200);
    for origin in ["http://localhost:8001", "http://example.test", "null"] {
        assert_eq!(status(origin), 403, "{origin}");
    }
}

#[test]
fn every_reply_forbids_referrers_and_outside_resources() {
    let client = Client::of_new_server();
    for reply in [client.get(""), client.get("nothing"), client.send("GET /", HOST)] {
        assert!(reply.head.contains("referrer-policy: no-referrer"));
        assert!(reply.head.contains("content-security-policy: default-src 'none';"));
    }
}

#[test]
fn bad_parameters_are_named() {
    let client = Client::of_new_server();
    let many = format!("tiles?level=0&index=0&tracks={}", ["0"; 65].join(","));
    for (query, complaint) in [
        ("tiles?level=0&index=0", "missing field `tracks`"),
        ("tiles?level=x&index=0&tracks=0", "level: invalid digit"),
        ("tiles?level=64&index=0&tracks=0", "level is 64"),
        ("tiles?level=54&index=1&tracks=0", "index is 1"),
        ("tiles?level=0&index=0&tracks=0,,1", "tracks: cannot parse"),
        ("tiles?level=0&index=0&tracks=2", "no track 2"),
        (&many, "the number of tracks is 65"),
        ("arrows?start=9&end=8&budget=1", "start is 9"),
        ("arrows?start=0&end=8&budget=5001", "budget is 5001"),
        ("span?track=0&time=-1", "time: invalid digit"),
        ("span?track=0&time=1&tolerance=18446744073709551615", "tolerance is"),
        ("instant?track=7&time=1", "no track 7"),
        ("task?id=first", "id: invalid digit"),
        ("awaited", "missing field `scope`"),
        ("profile?begin=1", "unknown field `begin`"),
        ("profile?start=9&end=8", "start is 9"),
        ("functions?start=0&end=9&columns=3&tracks=0-2", "tracks names 2, among 2"),
        ("flame?hide=0-2", "hide names 2, among 2"),
        ("histogram?measure=weight", "measure: unknown variant `weight`"),
        ("histogram?bins=401", "bins is 401"),
        ("events?measure=size&from=0", "go together"),
        ("events?states=x", "states: invalid digit"),
        ("step?key=1.2.3.4.5", "four parts"),
        ("mix?columns=4097", "columns is 4097"),
        ("matrix?side=2", "side is 2"),
        ("counters?start=0&end=1&columns=1&counters=0", "counters names 0, among 0"),
    ] {
        let reply = client.get(&format!("api/{query}"));
        assert_eq!(reply.status, 400, "{query}");
        assert!(reply.body.contains(complaint), "{query}: {}", reply.body);
    }
}

#[test]
fn a_statistic_takes_every_criterion_beside_its_own_parameters() {
    let client = Client::of_new_server();
    let spans = "start=0&end=9999&hide=1&states=0&measure=duration&low=1&high=999";
    let messages = "tag=1&least=0&most=9&from=0&to=0";
    assert_eq!(client.json(&format!("api/events?{spans}&instants=true&{messages}"))["count"], 10);
    let reply = client.get("api/matrix?side=1&communicator=0");
    assert_eq!(reply.body, "communicator names 0, among 0");
}

#[test]
fn other_requests_are_refused() {
    let client = Client::of_new_server();
    assert_eq!(client.get("index.php").status, 404);
    assert_eq!(client.get(&format!("?{}", "a".repeat(62_000))).status, 414);
    assert_eq!(client.get_with("", &format!("{HOST}Content-Length: 9999999\r\n")).status, 413);
    assert_eq!(client.send(&format!("DELETE /{}/", client.token), HOST).status, 405);
}

#[test]
fn a_busy_port_is_named() {
    let client = Client::of_new_server();
    let port = client.address.rsplit(':').next().unwrap().parse().unwrap();
    let refused = Server::bind(fixture::trace(), String::new(), SourceRoots::default(), port);
    assert!(matches!(refused, Err(Error::PortInUse(busy)) if busy == port));
}

#[test]
fn a_tile_holds_the_time_of_all_its_spans_in_few_cells() {
    let tiles = Client::of_new_server().json("api/tiles?level=20&index=0&tracks=0");
    let cells = tiles[0]["cells"].as_array().unwrap();
    let filled: u64 = cells.iter().map(|cell| cell[3].as_u64().unwrap()).sum();
    // A summary's time is shared out among pixels in whole nanoseconds.
    assert!(filled.abs_diff(fixture::SHORT_SPANS * fixture::SHORT_NS) <= 256, "{filled}");
    assert!(cells.len() <= 256);
}

#[test]
fn deep_lanes_are_left_out_and_counted() {
    let client = Client::of_new_server();
    let track = &client.json("api/overview")["tracks"][1];
    assert_eq!(
        [&track["lanes"], &track["omittedLanes"]],
        [&json!(64), &json!(fixture::DEPTH - 64)]
    );
    let tiles = client.json("api/tiles?level=4&index=0&tracks=1");
    assert_eq!(tiles[0]["bars"].as_array().unwrap().len(), 64);
}

#[test]
fn a_span_is_found_by_its_lane_or_as_the_deepest() {
    let client = Client::of_new_server();
    assert_eq!(client.json("api/span?track=1&time=9&lane=3")["start"], 3);
    assert_eq!(client.json("api/span?track=1&time=9")["start"], 9);
    assert_eq!(client.json("api/span?track=1&time=9&lane=4000000000"), Value::Null);
}

#[test]
fn a_task_has_its_life_and_its_relations_both_ways() {
    let client = Client::of_new_server();
    let task = |n| client.json(&format!("api/task?id={}", fixture::PARENT + n));
    let (parent, child, id) = (task(0), task(7), json!(fixture::PARENT.to_string()));
    assert_eq!([&parent["waiting"], &parent["eligible"], &parent["executing"]], [20, 40, 80]);
    assert_eq!([&parent["id"], &child["parent"]["id"]], [&id; 2]);
    assert_eq!(child["inputs"]["count"], 1);
    assert_eq!(child["inputs"]["items"][0]["task"]["id"], id);
    assert_eq!(parent["dependents"]["items"][6]["task"]["id"], child["id"]);
    assert_eq!(client.json("api/task?id=5"), Value::Null);
}

#[test]
fn long_lists_are_cut_and_counted() {
    let client = Client::of_new_server();
    let shape = |list: &Value| {
        json!([list["items"].as_array().unwrap().len(), list["count"], list["more"]])
    };
    let parent = client.json(&format!("api/task?id={}", fixture::PARENT));
    assert_eq!(shape(&parent["dependents"]), json!([50, 60, false]));
    assert_eq!(shape(&parent["children"]), json!([50, 10_000, true]));
    assert_eq!(client.json("api/overview")["tasks"], fixture::CHILDREN + 2);
    for (at, first) in [(0, 0), (100_000, 76_000), (900_000, 150_000)] {
        let runs = &client.json(&format!("api/task?id={}&at={at}", fixture::POLLED))["runs"];
        assert_eq!(shape(runs), json!([50, 200, false]));
        assert_eq!(runs["items"][0]["start"], first);
    }

    let awaited = client.json("api/awaited?scope=1");
    assert_eq!(shape(&awaited), json!([3, 3, false]));
    assert_eq!(awaited["items"][0]["end"]["time"], 3080);
}

#[test]
fn only_files_that_the_trace_names_under_a_root_are_shown() {
    let folder = tempfile::tempdir().unwrap();
    let (root, path) =
        (folder.path().join("root"), |name: &str| folder.path().join(name).display().to_string());
    fs::create_dir_all(root.join("src")).unwrap();
    for name in ["root/src/a.c", "root/a.c", "root/unnamed.c", "secret.c", "root-2.c"] {
        fs::write(path(name), format!("{name}\r\nline 2\n")).unwrap();
    }
    fs::File::create(path("root/large.c")).unwrap().set_len(17 << 20).unwrap();
    std::os::unix::fs::symlink(path("secret.c"), path("root/link.c")).unwrap();
    let inside = [path("root/src/a.c"), "src/a.c".into(), "/built/elsewhere/src/a.c".into()];
    let outside = ["secret.c", "root/../secret.c", "root/link.c", "root-2.c", "root/src"].map(path);
    let named = [&inside[..], &outside, &["../secret.c".into(), "large.c".into()]].concat();
    let client =
        |roots: &[_]| Client::of(fixture::naming(&named), SourceRoots::new(roots).unwrap());
    let (allowed, plain) = (client(&[root]), client(&[]));
    let route = |file: &str| format!("api/text?file={file}&line=2");

    for file in &inside {
        assert_eq!(allowed.json(&route(file))["lines"], json!(["root/src/a.c", "line 2"]));
        let without = plain.json(&route(file));
        assert!(
            without["lines"] == json!([])
                && without["missing"].to_string().contains("--source-root")
        );
    }
    for file in &named[inside.len()..] {
        let reply = allowed.json(&route(file));
        let why = if file == "large.c" { "larger than 16 MiB" } else { "under no source root" };
        assert!(
            reply["lines"] == json!([]) && reply["missing"].to_string().contains(why),
            "{file}"
        );
    }
    for file in [path("root/unnamed.c"), "unnamed.c".into(), String::new()] {
        assert_eq!(allowed.get(&route(&file)).status, 404);
    }
    let refused = SourceRoots::new(&[path("secret.c").into()]).unwrap_err();
    assert!(refused.to_string().ends_with("secret.c as a source root"));
}

#[test]
fn packed_tiles_hold_the_same_numbers() {
    let (client, query) = (Client::of_new_server(), "tiles?level=9&index=0&count=2&tracks=0,1");
    let (tiles, packed) =
        (client.json(&format!("api/{query}")), client.get(&format!("api/packed-{query}")));
    let mut expected = Vec::new();
    for tile in tiles.as_array().unwrap() {
        let [bars, marks, cells] =
            ["bars", "marks", "cells"].map(|key| tile[key].as_array().unwrap());
        let number = |it: &Value| it.as_f64().unwrap_or(f64::from(*it == true));
        let wide = bars.iter().chain(marks).flat_map(|it| it.as_array().unwrap()).map(number);
        let lengths = [bars, marks, cells].map(|it| it.len() as f64);
        expected.extend(lengths.into_iter().chain(wide).flat_map(f64::to_le_bytes));
        for cell in cells {
            let [lane, pixel, region, time, longest] =
                [0, 1, 2, 3, 4].map(|at| number(&cell[at]) as f32);
            expected.extend(
                [lane * 256.0 + pixel, region, time, longest].map(f32::to_le_bytes).concat(),
            );
        }
    }
    assert!(tiles[3]["bars"][0].is_array() && tiles[2]["cells"][0].is_array());
    assert_eq!(packed.bytes, expected);
}
