//! Gives an address the path by which the source reaches it, such as `grid.cells[].value`.

use std::sync::Arc;

use super::binary::{Binary, Static};
use super::flow::{Facts, Flow, Hint};
use super::types::{Form, Member, Type, TypeId};
use super::values::{Origin, OriginId, Register, Value};
use super::variables::context_of;

/// Naming one address looks at no more origins than this, and follows no more than so many in a row.
const MAX_STEPS: u32 = 500;
const MAX_DEPTH: u32 = 24;
/// Types that are nested deeper than this are damage.
const MAX_NESTING: usize = 64;

/// An index may begin so many bytes before its array, as in `a[i - 1]` or in Fortran.
fn leads(address: Value) -> impl Iterator<Item = i64> {
    let row = address.stride;
    [0, 8, 16, 64, row, row.saturating_add(8)].into_iter().take(if address.is_indexed {
        6
    } else {
        1
    })
}

/// A variable or a field.
#[derive(Clone)]
pub struct Step {
    pub name: String,
    /// How many arrays lie between the step before and this.
    pub arrays: u32,
    /// The name of its type.
    pub kind: String,
}

#[derive(Clone, Default)]
pub struct Path {
    /// The function that declares its variable, or `global`.
    pub context: String,
    pub is_parameter: bool,
    pub steps: Vec<Step>,
}

/// How a function was given the first pointer on a path.
#[derive(Clone)]
struct Parameter {
    register: Register,
    /// How many steps lead to that pointer.
    steps: usize,
    /// The name of the type that it points to.
    target: String,
}

/// Some bytes of an object that a path leads to.
#[derive(Clone, Default)]
pub struct Place {
    pub path: Path,
    parameter: Option<Parameter>,
    kind: TypeId,
    offset: i64,
    /// How many arrays have been entered since the last step.
    arrays: u32,
    /// Whether an index may have chosen among several such objects.
    is_indexed: bool,
    /// Whether it is a record that has no type, as with flang 19. All that it points to goes by its name.
    is_opaque: bool,
    /// The true type behind the next pointer.
    element: TypeId,
    /// The records on the way, each with the number of steps before it.
    records: Vec<(String, usize)>,
}

/// What one function knows of some memory.
pub enum Known {
    Place(Place),
    /// It has no name there, and lies behind an argument: so far beyond that, and then so far beyond
    /// each pointer that is found.
    Route(Register, Vec<Value>),
}

impl Known {
    /// That of the argument which leads to it.
    pub fn register(&self) -> Option<Register> {
        match self {
            Self::Place(place) => place.parameter.as_ref().map(|it| it.register),
            Self::Route(register, _) => Some(*register),
        }
    }
}

pub struct Namer<'a> {
    binary: &'a mut Binary,
    pub flow: &'a Flow,
    /// The instruction that is asked about.
    address: u64,
    steps: u32,
}

impl<'a> Namer<'a> {
    pub fn new(binary: &'a mut Binary, flow: &'a Flow, address: u64) -> Self {
        Self { binary, flow, address, steps: 0 }
    }

    /// The innermost field at an address, or at the end of a route that begins there.
    pub fn know(&mut self, address: Value, hops: &[Value]) -> Option<Known> {
        let first = self.target(address, MAX_DEPTH);
        let last =
            first.and_then(|it| hops.iter().try_fold(it, |it, hop| self.through(it, *hop, 0)));
        let place = last.map(|it| self.descend(it, "")).filter(|it| !it.path.steps.is_empty());
        place.map(Known::Place).or_else(|| self.route(address, hops.to_vec()))
    }

    fn route(&self, mut address: Value, mut hops: Vec<Value>) -> Option<Known> {
        for _ in 0..MAX_DEPTH {
            match self.flow.origins.get(address.terms().next()?) {
                Origin::Either(first, _) => address = first.plus(address.beyond()),
                Origin::Load(holder) => {
                    hops.insert(0, std::mem::replace(&mut address, holder).beyond())
                }
                Origin::Entry(register) => {
                    hops.insert(0, address.beyond());
                    return Some(Known::Route(register, hops));
                }
                _ => break,
            }
        }
        None
    }

    /// What a callee has found behind its parameter, where this function has passed it `argument`.
    pub fn pass(&mut self, argument: Value, found: Place) -> Option<Place> {
        let (given, own) = (found.parameter?, self.target(argument, MAX_DEPTH)?);
        let mut place = self.descend(own, &given.target);
        let mut rest = found.path.steps.get(given.steps..)?.to_vec();
        rest.iter_mut().take(1).for_each(|it| it.arrays = it.arrays.max(place.arrays));
        place.path.steps.append(&mut rest);
        Some(place).filter(|it| !it.path.steps.is_empty())
    }

    fn kind(&mut self, id: TypeId) -> Arc<Type> {
        self.binary.types.get(&self.binary.debug, id)
    }

    fn add_step(&mut self, place: &mut Place, name: &str) {
        if !name.is_empty() {
            let kind = self.binary.types.source_name(&self.binary.debug, place.kind);
            place.path.steps.push(Step {
                name: name.into(),
                arrays: std::mem::take(&mut place.arrays),
                kind,
            });
        }
    }

    /// The object that a value points into. Of several terms, the first that is a pointer counts.
    fn target(&mut self, value: Value, depth: u32) -> Option<Place> {
        let depth = depth.checked_sub(1)?;
        let named = value.terms().find_map(|origin| self.behind(origin, value, depth));
        named.or_else(|| self.binary.is_fixed.then(|| self.global(value))?)
    }

    /// The way that the code took comes first. A local variable is mostly another name for its end.
    fn behind(&mut self, origin: OriginId, value: Value, depth: u32) -> Option<Place> {
        self.steps += 1;
        (self.steps < MAX_STEPS).then_some(())?;
        let (none, flow) = (Facts::default(), self.flow);
        let facts = flow.facts.get(&origin).unwrap_or(&none);
        let mut beyond = value.beyond();
        let by_code = match flow.origins.get(origin) {
            Origin::Module => return self.global(value),
            Origin::Load(address) => match self.in_table(address) {
                Some(variable) => self.global(beyond.moved(variable as i64)),
                None => self.loaded(address, beyond, facts.step, depth),
            },
            Origin::Either(first, second) => {
                beyond.is_indexed |= facts.step > 0;
                [first, second].into_iter().find_map(|it| self.target(it.plus(beyond), depth))
            }
            // It is the result of an allocation, say.
            Origin::Other(..) => facts.stores.iter().find_map(|&(address, offset)| {
                self.loaded(address, beyond.moved(offset.wrapping_neg()), facts.step, depth)
            }),
            Origin::Entry(_) | Origin::Zero(_) => None,
        };
        by_code.or_else(|| self.by_hints(origin, facts, beyond))
    }

    /// What the loader has put at an address, if that is in its table of variables.
    fn in_table(&self, address: Value) -> Option<u64> {
        address.only_term().filter(|&it| self.flow.origins.get(it) == Origin::Module)?;
        self.binary.table.get(&(address.offset as u64)).copied()
    }

    fn loaded(&mut self, address: Value, beyond: Value, step: i64, depth: u32) -> Option<Place> {
        let holder = self.target(address, depth)?;
        self.through(holder, beyond, step)
    }

    /// Follows the pointer that lies at a place, and goes `beyond` that.
    fn through(&mut self, holder: Place, beyond: Value, step: i64) -> Option<Place> {
        let mut place = self.descend(holder, "");
        let (target, is_array) = match self.kind(place.kind).form {
            Form::Pointer(target) => (target, false),
            Form::Descriptor(target) => (target, true),
            _ => return place.is_opaque.then_some(place),
        };
        (place.offset == 0).then_some(())?;
        let element = place.element.take();
        (place.kind, place.offset) = (element.or(target), beyond.offset);
        let size = self.kind(place.kind).size;
        let is_one_of_many =
            is_array || element.is_some() || (0 < size && size <= step.max(beyond.stride));
        place.arrays += u32::from(is_one_of_many);
        place.is_indexed = beyond.is_indexed && !is_one_of_many;
        Some(place)
    }

    fn global(&mut self, address: Value) -> Option<Place> {
        let mut found = Vec::new();
        for address in leads(address).map(|it| address.offset.wrapping_add(it)) {
            let Some(Static { address: start, end, entry, owner, symbol }) =
                self.binary.static_at(address as u64)
            else {
                continue;
            };
            let debug = &self.binary.debug;
            let context = owner.map_or("global".into(), |it| context_of(debug, it));
            let (name, kind) =
                entry.map_or((symbol, None), |it| (debug.name(it), debug.type_of(it)));
            let (path, offset) =
                (Path { context, ..Path::default() }, address.wrapping_sub(start as i64));
            let mut place = Place { path, kind, offset, ..Place::default() };
            let declared = self.kind(kind);
            place.is_opaque = matches!(declared.form, Form::Plain)
                && declared.size.max(8) < end.wrapping_sub(start) as i64;
            place.kind = kind.filter(|_| !place.is_opaque);
            self.add_step(&mut place, &name);
            found.push(place);
        }
        self.prefer_array(found)
    }

    fn prefer_array(&mut self, places: Vec<Place>) -> Option<Place> {
        let is_whole =
            |it: &Place| matches!(self.kind(it.kind).form, Form::Array(_) | Form::Record(..));
        let chosen = places.iter().position(is_whole).unwrap_or(0);
        places.into_iter().nth(chosen)
    }

    /// A variable's piece, and so many bytes further.
    fn variable(&mut self, hint: &Hint, distance: i64) -> Place {
        let variable = &self.flow.variables.all[hint.variable];
        let path = Path {
            context: variable.context.clone(),
            is_parameter: variable.is_parameter,
            steps: Vec::new(),
        };
        let mut place = Place {
            path,
            kind: variable.kind,
            offset: hint.piece.wrapping_add(distance),
            ..Place::default()
        };
        self.add_step(&mut place, &variable.name);
        // The fields of a compiler's own record are the variables that a parallel region shares.
        place.path.is_parameter &= !variable.name.is_empty();
        place
    }

    fn by_hints(&mut self, origin: OriginId, facts: &Facts, beyond: Value) -> Option<Place> {
        let (variables, mut hints) = (&self.flow.variables.all, Vec::from_iter(&facts.hints));
        let register = match self.flow.origins.get(origin) {
            Origin::Entry(register) => Some(register),
            _ => None,
        };
        // An inlined function's names mean nothing outside it.
        hints.retain(|it| {
            let variable = &variables[it.variable];
            it.is_address || variable.inlined == 0 || variable.scope_range.contains(&self.address)
        });
        // A pointer into the stack says nothing of what lies beside its target.
        let is_stack = self.flow.origins.is_stack(origin);
        hints.retain(|it| it.is_address || !is_stack || it.offset == beyond.offset);
        // Variables of different scopes may share their room on the stack.
        hints.sort_by_key(|it| {
            (
                is_stack && !it.is_address,
                it.is_address && !it.range.contains(&self.address),
                variables[it.variable].inlined,
            )
        });
        let (mut found, mut untyped) = (Vec::new(), None);
        for hint in hints {
            let distance = beyond.offset.wrapping_sub(hint.offset);
            let mut place = if hint.is_address {
                let size = self.kind(variables[hint.variable].kind).size;
                let is_within = |&it: &i64| {
                    (0..size).contains(&hint.piece.wrapping_add(it))
                        || (size == 0 && hint.offset == 0)
                };
                let Some(distance) =
                    leads(beyond).map(|it| distance.wrapping_add(it)).find(is_within)
                else {
                    continue;
                };
                self.variable(hint, distance)
            } else {
                let holder = self.variable(hint, 0);
                let Some(place) =
                    self.through(holder, beyond.moved(hint.offset.wrapping_neg()), facts.step)
                else {
                    continue;
                };
                place
            };
            let (steps, target) = (place.path.steps.len(), self.kind(place.kind).name.clone());
            place.parameter = register.filter(|_| hint.offset == 0).map(|register| Parameter {
                register,
                steps,
                target,
            });
            // gfortran's own record for a parallel region has no fields.
            match (hint.is_address && beyond.is_indexed, place.kind.filter(|_| steps > 0)) {
                (true, _) => found.push(place),
                (false, None) => untyped = untyped.or(Some(place)),
                (false, Some(_)) => return Some(place),
            }
        }
        self.prefer_array(found).or(untyped)
    }

    /// Goes into arrays and fields, as far as a type with this name or else as far as it can.
    fn descend(&mut self, mut place: Place, until: &str) -> Place {
        // If the index is an inner array's, it is not the object's.
        let (mut doubted, before) = (std::mem::take(&mut place.is_indexed), place.path.steps.len());
        place.arrays += u32::from(doubted);
        for _ in 0..MAX_NESTING {
            let kind = self.kind(place.kind);
            let is_open = |it: &mut Self, member: TypeId| it.kind(member).size == 0;
            let has_tail = matches!(&kind.form, Form::Record(all, _) if all.last().is_some_and(|it| is_open(self, it.kind)));
            if kind.size > 0 && !has_tail {
                place.offset = place.offset.rem_euclid(kind.size);
            }
            match &kind.form {
                _ if kind.name == until && !until.is_empty() => break,
                Form::Array(inner) => {
                    let first = place
                        .path
                        .steps
                        .get_mut(before)
                        .map_or(&mut place.arrays, |it| &mut it.arrays);
                    *first = first.saturating_sub(std::mem::take(&mut doubted).into());
                    (place.kind, place.arrays) = (*inner, place.arrays + 1);
                }
                Form::Record(members, element) => {
                    // An empty base class shares its offset with the field after it.
                    let mut near = members.iter().rev().filter(|it| it.offset <= place.offset);
                    let holds = |it: &&Member| {
                        let kind = self.kind(it.kind);
                        let is_empty = matches!(&kind.form, Form::Record(all, _) if all.is_empty() && kind.size <= 1);
                        !is_empty
                            && (place.offset - it.offset < kind.size
                                || matches!(kind.form, Form::Array(_)) && kind.size == 0)
                    };
                    let Some(member) = near.find(holds) else { break };
                    // The later nodes of a list or a tree go by the path of its first.
                    match place
                        .records
                        .iter()
                        .position(|it| it.0 == kind.name && !member.name.is_empty())
                    {
                        Some(first) => {
                            place.arrays = place
                                .path
                                .steps
                                .get(place.records[first].1)
                                .map_or(place.arrays, |it| it.arrays);
                            place.path.steps.truncate(place.records[first].1);
                            place.records.truncate(first + 1);
                        }
                        None if kind.name.is_empty() || member.name.is_empty() => {}
                        None => place.records.push((kind.name.clone(), place.path.steps.len())),
                    }
                    (place.kind, place.offset) = (member.kind, place.offset - member.offset);
                    place.element = place.element.or(*element);
                    self.add_step(&mut place, &member.name);
                }
                _ => break,
            }
        }
        place
    }
}
