//! A tiny runtime in the manner of X10, whose places are processes, and a program with three flaws:
//! it copies one table again and again, it visits places one after another, and the last place is
//! the slowest. Run it under `weftline run`, and open the viewer's Activities tab.

use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use weftline::places::{self, Ticket};

const PLACES: u32 = 4;
const ROUNDS: usize = 6;
const TABLE_BYTES: usize = 8 << 20;

/// What a place can be asked to run. Each gives a number.
#[derive(Clone, Copy)]
enum Job {
    Relax,
    Inspect,
}

/// Another place, as the first sees it.
struct Place(Child);

impl Place {
    fn start(number: u32) -> io::Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command.arg(number.to_string()).stdin(Stdio::piped()).stdout(Stdio::piped());
        command.spawn().map(Self)
    }

    fn send(&mut self, ticket: Ticket, head: [u8; 2], data: &[u8]) -> io::Result<()> {
        let pipe = self.0.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        let length = (data.len() as u64).to_le_bytes();
        [&ticket.to_bytes()[..], &head, &length, data].iter().try_for_each(|it| pipe.write_all(it))
    }

    fn answer(&mut self) -> io::Result<u64> {
        read(self.0.stdout.as_mut().ok_or(io::ErrorKind::BrokenPipe)?).map(u64::from_le_bytes)
    }

    /// Starts an activity there, whose `finish` takes the answer.
    #[track_caller]
    fn at_async(&mut self, method: &'static str, job: Job, table: &[u8]) -> io::Result<()> {
        let ticket = places::spawn(method);
        ticket.carries("table", table);
        self.send(ticket, [job as u8, 0], table)
    }

    /// Takes this activity there and back.
    #[track_caller]
    fn at(&mut self, method: &'static str, job: Job) -> io::Result<u64> {
        let (ticket, _away) = places::depart(method);
        self.send(ticket, [job as u8, 1], &[])?;
        self.answer()
    }
}

fn read<const N: usize>(pipe: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    pipe.read_exact(&mut bytes).map(|()| bytes)
}

/// Runs what the first place sends, until that has no more.
fn serve(number: u32) -> io::Result<()> {
    let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
    while let Ok(ticket) = read(&mut input).map(Ticket::from_bytes) {
        let [job, is_visit] = read(&mut input)?;
        let mut table = vec![0; u64::from_le_bytes(read(&mut input)?) as usize];
        input.read_exact(&mut table)?;
        let running = if is_visit != 0 { ticket.arrive() } else { ticket.begin() };
        let milliseconds = if job == Job::Relax as u8 { 2 * u64::from(number) } else { 25 };
        thread::sleep(Duration::from_millis(milliseconds));
        let answer = u64::from(number) + table.last().map_or(0, |&last| u64::from(last));
        drop(running);
        if is_visit != 0 {
            ticket.carries("(result)", &answer.to_le_bytes());
        }
        output.write_all(&answer.to_le_bytes()).and_then(|()| output.flush())?;
    }
    Ok(())
}

fn relax(others: &mut [Place], table: &[u8]) -> io::Result<u64> {
    let body = || {
        for place in others.iter_mut() {
            place.at_async("places::relax", Job::Relax, table)?;
        }
        io::Result::Ok(others)
    };
    places::finish("places::relax", body, |others| others?.iter_mut().map(Place::answer).sum())
}

fn inspect(others: &mut [Place]) -> io::Result<u64> {
    others.iter_mut().map(|place| place.at("places::inspect", Job::Inspect)).sum()
}

fn main() -> io::Result<()> {
    let number = env::args().nth(1).and_then(|number| number.parse().ok()).unwrap_or(0);
    places::declare(number, PLACES);
    if number > 0 {
        return serve(number);
    }
    let mut others = (1..PLACES).map(Place::start).collect::<io::Result<Vec<_>>>()?;
    let root = places::spawn("places::main").begin();
    let (table, mut sum) = (vec![1; TABLE_BYTES], 0);
    for _ in 0..ROUNDS {
        sum += relax(&mut others, &table)?;
    }
    sum += inspect(&mut others)?;
    drop(root);
    println!("{sum}");
    others.iter_mut().try_for_each(|place| place.0.wait().map(drop))
}
