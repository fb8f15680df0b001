//! Binds modules to one runtime or the other.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, CString};

use weftline_recorder as recorder;

use super::imports::{self, Exports, Use};
use super::llvm::Llvm;
use super::{amend, program, regions};
use crate::linking::elf::{self, Image};
use crate::linking::loader::{self, Module, Provider};
use crate::{ompt, tuner};

/// A module's base and file.
type Key = (usize, CString);

/// The modules that have not been looked at before.
#[derive(Default)]
struct Batch {
    /// The copies of GCC's runtime, each with an address in it.
    runtimes: Vec<(Key, usize)>,
    users: BTreeMap<Key, Vec<Use>>,
}

#[derive(Default)]
struct Modules {
    seen: BTreeSet<Key>,
    gcc: Exports,
}

pub struct Swap {
    modules: Modules,
    llvm: Provider,
    /// The files that came later and stay on GCC's runtime, even if they are loaded again.
    stayed: BTreeSet<CString>,
}

fn key(image: &Image) -> Key {
    (image.base(), image.path().into())
}

/// How a sentence about the program calls one of its modules.
fn title(path: &CStr) -> String {
    if path.is_empty() {
        "it".into()
    } else {
        String::from_utf8_lossy(imports::file_name(path)).into()
    }
}

impl Modules {
    fn new_batch(&mut self) -> Batch {
        let (mut batch, mut present) = (Batch::default(), BTreeSet::new());
        elf::each_image(|image| {
            present.insert(key(image));
            if !self.seen.contains(&key(image)) && imports::is_gcc_runtime(image) {
                batch.runtimes.push((key(image), image.range().start));
                image.each_export(|name, value| {
                    // SAFETY: the visitor is given the place of a symbol's value.
                    let address = image.base().wrapping_add(unsafe { value.read() });
                    // The name of a version has the value 0.
                    if address != image.base() {
                        self.gcc.entry(name.into()).or_insert(address);
                    }
                });
            }
        });
        elf::each_image(|image| {
            if !self.seen.contains(&key(image)) {
                batch.users.insert(key(image), imports::uses(image, &self.gcc));
            }
        });
        batch.users.retain(|_, uses| !uses.is_empty());
        self.seen = present;
        batch
    }
}

impl Batch {
    /// The first reason that `judge` gives, after the name of its module.
    fn objection(&self, judge: impl Fn(&Use) -> Option<String>) -> Option<String> {
        let of = |((_, path), uses): (&Key, &Vec<Use>)| {
            Some(format!("{} {}", title(path), uses.iter().find_map(&judge)?))
        };
        self.users.iter().find_map(of)
    }

    /// Points the imports at the addresses that `target` gives.
    fn bind(&self, target: impl Fn(&CStr) -> Option<usize>) {
        let uses = self.users.values().flatten();
        let writes: Vec<_> = uses.filter_map(|it| Some((it.place, target(&it.name)?))).collect();
        elf::each_image(|image| {
            for &(place, address) in writes.iter().filter(|write| image.contains(write.0.addr())) {
                // SAFETY: the place is of an import of a function, and gets one of the same type.
                unsafe { image.write(place, address) };
            }
        });
    }
}

impl Swap {
    /// Moves all that is loaded to LLVM's runtime, or says why not.
    pub fn begin() -> Result<Self, String> {
        let mut modules = Modules::default();
        let batch = modules.new_batch();
        let refuse = |reason: Option<String>| reason.map_or(Ok(()), Err);
        refuse(ompt::is_unwanted().map(Into::into))?;
        // Its leak check at exit can crash on a runtime that is loaded late.
        refuse(
            loader::first_global(c"__lsan_disable").map(|_| "it runs under a sanitizer".into()),
        )?;
        refuse(batch.objection(Use::difference))?;
        let gcc = batch.runtimes.first().map(|((_, path), _)| path.as_c_str());
        let llvm = Llvm::load(gcc.unwrap_or_default())?;
        let swap = Self { modules, llvm: llvm.provider, stayed: BTreeSet::new() };
        refuse(batch.objection(|it| it.obstacle(swap.llvm).or_else(|| swap.interposer(it))))?;
        refuse(amend::connect(swap.llvm).is_none().then(|| "LLVM's runtime is too old".into()))?;

        llvm.start();
        swap.redirect(&batch);
        let file =
            Module::at(swap.llvm.address()).map(|it| it.path().to_string_lossy().into_owned());
        ompt::say_at_first_use(format!(
            "{} ran on LLVM's OpenMP runtime ({}), since GCC's cannot be recorded; --no-omp-swap \
             keeps GCC's.",
            program(),
            file.unwrap_or_default()
        ));
        Ok(swap)
    }

    /// A library that wraps the function would be bypassed.
    fn interposer(&self, Use { name, .. }: &Use) -> Option<String> {
        let module = Module::at(loader::first_global(name)?)?;
        let is_runtime =
            module.file_name().starts_with(b"libgomp") || module.contains(self.llvm.address());
        let (name, file) = (name.to_string_lossy(), String::from_utf8_lossy(module.file_name()));
        (!is_runtime).then(|| format!("takes {name} from {file}"))
    }

    /// What stands in for one of GCC's functions.
    fn substitute(&self, name: &CStr) -> Option<usize> {
        let address = self.llvm.function(name).filter(|_| imports::differs(name).is_none())?;
        let amended = amend::wrapper(name, address).or_else(|| regions::wrapper(name, address));
        tuner::wrapper(name, amended.unwrap_or(address), address).or(amended).or(Some(address))
    }

    fn redirect(&self, batch: &Batch) {
        batch.bind(|name| self.substitute(name));
        if batch.runtimes.is_empty() {
            return;
        }
        // The exports too, for `dlsym`. Opening a module keeps it loaded.
        batch.runtimes.iter().for_each(|&(_, address)| _ = Provider::at(address));
        let substitute = |name: &CString| Some((name.clone(), self.substitute(name)?));
        let substitutes: Exports = self.modules.gcc.keys().filter_map(substitute).collect();
        elf::each_image(|image| {
            if batch.runtimes.iter().any(|&(_, address)| image.contains(address)) {
                image.each_export(|name, value| {
                    if let Some(address) = substitutes.get(name) {
                        // SAFETY: the place is of the value of a function of the same type.
                        unsafe { image.write(value, address.wrapping_sub(image.base())) };
                    }
                });
            }
        });
    }

    /// Binds what `dlopen` has loaded since.
    pub fn take_in_new_modules(&mut self) {
        self.modules.seen.retain(|(_, path)| !self.stayed.contains(path));
        let mut batch = self.modules.new_batch();
        let mut staying = Batch::default();
        (staying.users, batch.users) =
            batch.users.into_iter().partition(|((_, path), _)| self.stayed.contains(path));
        if let Some(reason) = batch.objection(|it| it.obstacle(self.llvm)) {
            recorder::warn(&format!(
                "{} was on LLVM's OpenMP runtime when it loaded a library that has to stay on \
                 GCC's, unrecorded: {reason}. The two share no threads, settings or locks; if \
                 they must, pass --no-omp-swap.",
                program()
            ));
            self.stayed.extend(batch.users.keys().map(|(_, path)| path.clone()));
            staying.users.append(&mut batch.users);
        }
        staying.bind(|name| self.modules.gcc.get(name).copied());
        self.redirect(&batch);
    }
}
