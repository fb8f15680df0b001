//! Which file each process has at an address.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use weftline_store::Interned;
use weftline_symbols::Module;

#[derive(Clone)]
pub struct Mapping {
    pub end: u64,
    /// What turns an address into a place in the file.
    pub shift: u64,
    /// The row of its file.
    pub module: usize,
}

#[derive(Default)]
pub struct Maps {
    pub modules: Interned<Module>,
    /// By pid and start. A child shares its parent's until either changes.
    processes: FxHashMap<i32, Rc<BTreeMap<u64, Mapping>>>,
}

impl Maps {
    /// What the new one covers of earlier ones is gone.
    pub fn map(&mut self, pid: i32, start: u64, length: u64, offset: u64, module: Module) {
        let module = self.modules.intern::<u32>(module) as usize;
        let (own, end) =
            (Rc::make_mut(self.processes.entry(pid).or_default()), start.saturating_add(length));
        let last = own.range(..end).next_back().map(|(_, last)| last);
        let tail = last.filter(|last| last.end > end).cloned();
        while let Some((&covered, _)) = own.range(start..end).next() {
            own.remove(&covered);
        }
        own.extend(tail.map(|tail| (end, tail)));
        own.insert(start, Mapping { end, shift: offset.wrapping_sub(start), module });
    }

    pub fn fork(&mut self, parent: i32, child: i32) {
        self.processes.insert(child, self.processes.get(&parent).cloned().unwrap_or_default());
    }

    pub fn exec(&mut self, pid: i32) {
        self.processes.remove(&pid);
    }

    /// The kernel's are those of the pid -1.
    pub fn find(&self, pid: i32, address: u64) -> Option<&Mapping> {
        [pid, -1].iter().find_map(|pid| {
            let (_, mapping) = self.processes.get(pid)?.range(..=address).next_back()?;
            (address < mapping.end).then_some(mapping)
        })
    }
}
