//! States, instants and links.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::panic::Location;
use std::ptr;

use crate::backend::{self, Number, c_string};

/// Names a state, an instant or a kind of link, and remembers the line that made it.
#[derive(Debug)]
pub struct Region {
    name: Cow<'static, str>,
    place: &'static Location<'static>,
    colour: Option<u32>,
    waits: bool,
    /// Its parent's number and its id, if it is a node of the program's tree.
    node: Option<(u32, u64)>,
    number: Number,
}

/// A state that this thread is in until this is dropped. Spans may be dropped in any order.
#[derive(Debug)]
#[must_use = "the span ends when this is dropped"]
pub struct Span {
    region: u32,
    /// It must end on the thread that it began on.
    thread: PhantomData<*const ()>,
}

impl Region {
    /// A region for a `static`.
    #[track_caller]
    pub const fn new(name: &'static str) -> Self {
        Self::with_name(Cow::Borrowed(name))
    }

    /// A region whose name is known only at run time. Keep it, since its first use takes a lock.
    #[track_caller]
    pub fn named(name: impl Into<String>) -> Self {
        Self::with_name(Cow::Owned(name.into()))
    }

    /// A node of the program's own tree, such as an interpreter's expression tree, onto which times
    /// are merged. `id` tells nodes of one name and parent apart. Use it as a state or as a task's
    /// type.
    #[track_caller]
    pub fn node(name: impl Into<String>, parent: Option<&Region>, id: u64) -> Self {
        Self { node: Some((parent.map_or(0, Region::number), id)), ..Self::named(name) }
    }

    #[track_caller]
    const fn with_name(name: Cow<'static, str>) -> Self {
        let place = Location::caller();
        Self { name, place, colour: None, waits: false, node: None, number: Number::unknown() }
    }

    /// Gives it the colour `0xRRGGBB`.
    #[must_use]
    pub const fn colour(mut self, rgb: u32) -> Self {
        self.colour = Some(rgb);
        self
    }

    /// Says that a thread in this state is waiting for others, which counts as idle time.
    #[must_use]
    pub const fn waits(mut self) -> Self {
        self.waits = true;
        self
    }

    #[inline]
    fn number(&self) -> u32 {
        self.number.get(|_| self.define(self.place))
    }

    /// The number of its twin at another line. A node has no twins.
    #[inline]
    pub(crate) fn number_at(&self, place: &'static Location<'static>) -> u32 {
        let key = (ptr::from_ref(place).addr(), 0, self.number() as usize);
        backend::remembered(key, || self.define(place))
    }

    #[cold]
    fn define(&self, place: &Location) -> u32 {
        let backend = backend::get();
        let number = match self.node {
            // SAFETY: the string outlives the call.
            Some((parent, id)) => unsafe {
                (backend.weftline_node)(c_string(&self.name).as_ptr(), parent, id)
            },
            None => backend::region(&self.name, place.file(), place.line()),
        };
        if let Some(rgb) = self.colour {
            (backend.weftline_colour)(number, rgb);
        }
        if self.waits {
            (backend.weftline_waits)(number);
        }
        number
    }

    /// Begins the state.
    #[inline]
    pub fn enter(&self) -> Span {
        let (region, backend) = (self.number(), backend::get());
        if !backend.filter.passes_over(region, true) {
            (backend.weftline_enter)(region);
        }
        Span { region, thread: PhantomData }
    }

    /// Is in the state while `work` runs.
    #[inline]
    pub fn scope<T>(&self, work: impl FnOnce() -> T) -> T {
        let _span = self.enter();
        work()
    }

    /// Marks this moment.
    pub fn instant(&self) {
        (backend::get().weftline_instant)(self.number())
    }

    /// Starts an arrow here. Ends whose regions have one name and whose ids are equal pair up in
    /// the order of time, on any threads of any processes.
    pub fn link_from(&self, id: u64, bytes: u64) {
        (backend::get().weftline_link_from)(self.number(), id, bytes)
    }

    /// Ends an arrow here.
    pub fn link_to(&self, id: u64) {
        (backend::get().weftline_link_to)(self.number(), id)
    }
}

impl Drop for Span {
    #[inline]
    fn drop(&mut self) {
        let backend = backend::get();
        if !backend.filter.passes_over(self.region, false) {
            (backend.weftline_leave)(self.region)
        }
    }
}
