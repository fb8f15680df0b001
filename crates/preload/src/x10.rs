//! What an instrumented X10 program calls, from C++ and through JNI. `weftline/Probe.x10` is the
//! other side. Programs keep the support files that they were built with, so a code never changes.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::{Mutex, OnceLock, PoisonError};

use weftline_recorder as recorder;
use weftline_recorder::activities::{self, Ticket};
use weftline_spool::record::Rules;

/// The variable of an `at` expression's value.
const RESULT: i32 = -2;

struct Site {
    probe: u32,
    /// The keys of the variables that it captures.
    variables: Vec<u32>,
}

/// The text that is being passed, and the sites so far.
static PENDING: Mutex<(Vec<u8>, Vec<Site>)> = Mutex::new((Vec::new(), Vec::new()));
/// With the key of a result.
static SITES: OnceLock<(Vec<Site>, u32)> = OnceLock::new();

thread_local! {
    /// That of the activity which was last created or sent away.
    static LATEST: Cell<Ticket> = const { Cell::new(Ticket { task: 0, chain: 0 }) };
}

/// Undoes `%XX`.
fn decode(text: &[u8]) -> Vec<u8> {
    let mut pieces = text.split(|&byte| byte == b'%');
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(2)) {
        bytes.extend(str::from_utf8(digits).ok().and_then(|it| u8::from_str_radix(it, 16).ok()));
        bytes.extend(rest);
    }
    bytes
}

fn read_site(text: &[u8]) -> Site {
    let mut fields = text.split(|&byte| byte == b' ').map(decode);
    let [word, class, method, file, line] = [(); 5].map(|()| fields.next().unwrap_or_default());
    let line = str::from_utf8(&line).ok().and_then(|line| line.parse().ok()).unwrap_or(0);
    let probe = activities::probe([&word, &class, &method, &file], line);
    Site { probe, variables: fields.map(|name| recorder::key(&name, b"")).collect() }
}

#[cold]
fn define(code: i32, a: u64, b: u64) -> u64 {
    let (text, sites) = &mut *PENDING.lock().unwrap_or_else(PoisonError::into_inner);
    match code {
        0 => {
            activities::place(a as u32, b as u32, b"place", true);
            SITES.get_or_init(|| (std::mem::take(sites), recorder::key(b"(result)", b"")));
        }
        1 => text.push(a as u8),
        2 => sites.push(read_site(&std::mem::take(text))),
        _ => recorder::define(&Rules { built_in: true, text: &decode(&std::mem::take(text)) }),
    }
    recorder::is_active().into()
}

fn site(number: u64) -> Option<&'static Site> {
    SITES.get()?.0.get(number as usize)
}

fn key(site_and_variable: u64) -> Option<u32> {
    match site_and_variable as i32 {
        RESULT => Some(SITES.get()?.1),
        index => site(site_and_variable >> 32)?.variables.get(index as usize).copied(),
    }
}

/// Does what `code` stands for in `Probe.x10`, and returns a mark, a task or a chain.
#[unsafe(no_mangle)]
pub extern "C" fn weftline_x10_call(code: i32, a: u64, b: u64, c: u64, d: u64) -> u64 {
    recorder::contained(|| call(code, a, b, c, d)).unwrap_or(0)
}

fn call(code: i32, a: u64, b: u64, c: u64, d: u64) -> u64 {
    let probe = || site(a).map_or(0, |site| site.probe);
    let issue = |ticket: Ticket| {
        LATEST.set(ticket);
        ticket.task
    };
    let mut mark = 0;
    match code {
        0..=3 => return define(code, a, b),
        4 => return issue(activities::spawn(probe(), b != 0)),
        5 => return issue(activities::spawn_from(Ticket { task: b, chain: c }, probe(), false)),
        6 => return LATEST.get().task,
        7 => return LATEST.get().chain,
        8 => mark = activities::begin(Ticket { task: a, chain: b }),
        9 => {
            mark = activities::depart(probe());
            issue(activities::ticket());
        }
        10 => mark = activities::arrive(Ticket { task: a, chain: b }),
        11 => activities::cargo(a, key(b).unwrap_or(0), c, d),
        12 => mark = activities::call(probe()),
        13 => mark = activities::begin_finish(probe()),
        14 => activities::await_finish(),
        15 => mark = activities::wait(probe()),
        16 => mark = activities::advance(probe(), b, c),
        17 => activities::close(a as u32),
        _ => {}
    }
    mark.into()
}

/// The same as the Java back end names it: `weftline.Probe.call$O`.
#[unsafe(export_name = "Java_weftline_Probe_call_00024O")]
pub extern "C" fn from_java(
    _environment: *mut c_void,
    _class: *mut c_void,
    code: i32,
    a: u64,
    b: u64,
    c: u64,
    d: u64,
) -> u64 {
    weftline_x10_call(code, a, b, c, d)
}
