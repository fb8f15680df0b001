//! Finds the variable whose memory a sample waited for, from the machine code and DWARF alone.
//!
//! ```text
//! binary ─▶ a function's `code` ─▶ `flow`: what each address is made of ─┬▶ `naming` ─▶ a path
//!        └▶ its `variables`, and their `types` ──────────────────────────┘
//! ```
//!
//! The method is that of `perf annotate --data-type`, which follows types through registers. This follows
//! the way to a value too, and so finds `matrix.values` where that finds `double`.

mod binary;
mod code;
mod flow;
mod naming;
mod types;
mod values;
mod variables;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use weftline_model::Site;

use self::binary::Binary;
use self::flow::Flow;
pub use self::naming::Path;
use self::naming::{Known, Namer};
use self::values::Origin;

/// A parameter is followed through at most so many callers.
const MAX_CALLERS: usize = 16;
/// The functions of the C library that write to their first argument.
const WRITERS: [&str; 3] = ["memset", "memcpy", "memmove"];

/// A sample that waited for memory.
#[derive(Default)]
pub struct Access<'a> {
    pub writes: bool,
    /// Its names, each with its module. All but the last begin at a parameter, and the next is the
    /// caller's. There is none if the memory has no name.
    pub paths: Vec<(Path, &'a str)>,
}

/// The binaries with debug information, by their paths.
#[derive(Default)]
pub struct Accesses(FxHashMap<String, (Binary, FxHashMap<u64, Flow>)>);

impl Accesses {
    /// The error says why the binary's variables are not known.
    pub fn add(&mut self, path: &str) -> Result<(), &'static str> {
        self.0.insert(path.into(), (Binary::open(path.as_ref())?, FxHashMap::default()));
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The function that a frame is in.
    fn namer(&mut self, site: &Site) -> Option<Namer<'_>> {
        self.namer_at(&site.module, site.address.checked_sub(1)?)
    }

    fn namer_at(&mut self, module: &str, address: u64) -> Option<Namer<'_>> {
        let (binary, flows) = self.0.get_mut(module)?;
        let function = binary.function_at(address)?;
        let flow =
            flows.entry(function.ranges[0].start).or_insert_with(|| Flow::of(&function, binary));
        Some(Namer::new(binary, flow, address))
    }

    /// `sites` are a sample's frames, the innermost first. `None` if it did not wait for memory.
    pub fn of<'a>(&mut self, sites: &[&'a Site]) -> Option<Access<'a>> {
        let mut frames =
            sites.iter().dedup_by(|a, b| (a.address, &a.module) == (b.address, &b.module));
        let mut site = *frames.next()?;
        let is_writer = site.is_system() && WRITERS.iter().any(|it| site.function.contains(it));
        if is_writer {
            site = frames.next()?;
        }
        let mut namer = self.namer(site)?;
        let (address, writes) = match is_writer {
            true => (namer.flow.call(site.address)?.arguments[0], true),
            false => namer.flow.waited_for(site.address - 1)?,
        };
        let mut access = Access { writes, paths: Vec::new() };
        let mut known = namer.know(address, &[]);
        for _ in 0..MAX_CALLERS {
            let Some(found) = known else { break };
            if let Known::Place(place) = &found {
                access.paths.push((place.path.clone(), &site.module));
            }
            let Some(&caller) = frames.next() else { break };
            (known, site) = (self.in_caller(found, site, caller), caller);
        }
        Some(access)
    }

    /// The same memory as a caller knows it.
    fn in_caller(&mut self, known: Known, callee: &Site, caller: &Site) -> Option<Known> {
        let (mut register, entry) = (known.register()?, self.namer(callee)?.flow.entry);
        let call = self.namer(caller)?.flow.call(caller.address)?;
        if let Some(target) =
            call.target.filter(|&it| it != entry && caller.module == callee.module)
        {
            // The function that was called has left the stack by a jump.
            let flow = self.namer_at(&caller.module, target)?.flow;
            let handed = flow.tail_call(entry)?.argument(register).filter(|it| it.offset == 0)?;
            let Origin::Entry(given) = flow.origins.get(handed.only_term()?) else { return None };
            register = given;
        }
        let (argument, mut namer) = (call.argument(register)?, self.namer(caller)?);
        match known {
            Known::Place(place) => namer.pass(argument, place).map(Known::Place),
            Known::Route(_, hops) => namer.know(argument.plus(hops[0]), &hops[1..]),
        }
    }
}
