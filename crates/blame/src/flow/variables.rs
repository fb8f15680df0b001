//! Finds the rows that a function's nodes write, by walking each variable's type through memory.

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::Graph;
use super::memory::MemoryRange;
use super::shapes::{Form, Member, Shapes, TypeId};
use crate::ir::UNBOUNDED;
use crate::program::{Location, Row, Search};

/// A variable's walk takes at most this many steps, and goes this deep.
const MAX_STEPS: u32 = 20_000;
const MAX_DEPTH: usize = 64;

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub context: String,
    pub kind: Option<TypeId>,
    pub declared: Location,
    pub is_parameter: bool,
    /// Lines of its file that are known to write it, whatever the flow shows.
    pub assigned: Vec<u32>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    /// Its context, name and file. Variables that share these share a row.
    Variable(String, String, u32),
    Field(u32, String),
}

pub struct Rows<'a> {
    pub rows: Vec<Row>,
    known: FxHashMap<Key, u32>,
    shapes: Shapes<'a>,
}

impl<'a> Rows<'a> {
    pub fn new(shapes: Shapes<'a>) -> Self {
        Self { rows: Vec::new(), known: FxHashMap::default(), shapes }
    }

    /// Marks the nodes that write each variable, which lies at these places. False if that is cut short.
    pub fn mark(
        &mut self,
        graph: &mut Graph,
        variables: &[(Variable, Vec<MemoryRange>)],
        ignored: &[u32],
    ) -> bool {
        let objects = &graph.pointing.memory.objects;
        let mut holders = vec![Vec::new(); objects.len()];
        for (holder, object) in (0..).zip(objects) {
            object.cells.iter().for_each(|it| holders[it.1.object as usize].push(holder));
        }
        let sent = graph.buffers.iter().map(|it| it.1.object);
        let touched = graph.writes.by_object.keys().copied().chain(sent);
        let mut matters = vec![false; objects.len()];
        for object in Search::default().from(touched, |it| holders[it as usize].iter().copied()) {
            matters[object as usize] = true;
        }
        let mut is_whole = true;
        for (variable, places) in variables {
            let path = vec![(variable.name.clone(), 0, variable.kind, None)];
            let mut walk = Walk {
                rows: self,
                graph,
                matters: &matters,
                ignored,
                variable,
                path,
                within: Vec::new(),
                records: Vec::new(),
                seen: FxHashSet::default(),
                steps: 0,
            };
            for &place in places {
                // Some front ends give a record a placeholder for its type.
                let is_all = place.offset == 0
                    && !walk.graph.pointing.memory.objects[place.object as usize].is_outer;
                walk.claim(if is_all { place } else { place.part(0, 1) });
                walk.visit(variable.kind, place, 0, None);
            }
            walk.claim_lines();
            is_whole &= walk.steps < MAX_STEPS;
        }
        for node in &mut graph.nodes {
            node.rows.sort_unstable();
            node.rows.dedup();
        }
        is_whole
    }
}

struct Walk<'a, 'b, 'c> {
    rows: &'b mut Rows<'a>,
    graph: &'b mut Graph<'c>,
    /// For each object, whether it leads to any write.
    matters: &'b [bool],
    ignored: &'b [u32],
    variable: &'b Variable,
    /// Each step's name, the arrays before it, its type, and its row once it has one.
    path: Vec<(String, u32, Option<TypeId>, Option<u32>)>,
    /// The objects that are being visited, and the records, each with the path's length there.
    within: Vec<u32>,
    records: Vec<(TypeId, usize)>,
    /// Each place, type and path that has been visited.
    seen: FxHashSet<(MemoryRange, Option<TypeId>, Vec<String>)>,
    steps: u32,
}

impl Walk<'_, '_, '_> {
    fn names(&self) -> Vec<String> {
        self.path.iter().map(|it| it.0.clone()).collect()
    }

    /// The row of the path so far.
    fn row(&mut self) -> u32 {
        let (Rows { rows, known, shapes }, Variable { context, declared, .. }) =
            (&mut *self.rows, self.variable);
        let mut parent = None;
        for (name, arrays, kind, row) in &mut self.path {
            parent = Some(*row.get_or_insert_with(|| {
                let key = match parent {
                    Some(parent) => Key::Field(parent, name.clone()),
                    None => Key::Variable(context.clone(), name.clone(), declared.file),
                };
                let row = *known.entry(key).or_insert_with(|| {
                    let (name, kind, context) = (name.clone(), shapes.name(*kind), context.clone());
                    rows.push(Row {
                        parent,
                        name,
                        arrays: 0,
                        kind,
                        context,
                        declared: *declared,
                        is_parameter: self.variable.is_parameter,
                    });
                    rows.len() as u32 - 1
                });
                // A closure or a parallel region, which comes first, has it only by reference.
                let known = &mut rows[row as usize];
                if parent.is_none() && [0, declared.line].contains(&known.declared.line) {
                    (known.kind, known.declared) = (shapes.name(*kind), *declared);
                    known.is_parameter = self.variable.is_parameter;
                }
                rows[row as usize].arrays = rows[row as usize].arrays.max(*arrays);
                row
            }));
        }
        parent.unwrap_or(0)
    }

    /// Gives the path's row to what writes a place, and to the buffers that lie in it.
    fn claim(&mut self, place: MemoryRange) {
        let writes = self.graph.writes.by_object.get(&place.object).into_iter().flatten();
        let writers = writes
            .filter(|it| it.place.overlaps(place) && !self.ignored.contains(&it.node))
            .map(|it| it.node);
        let is_field =
            self.path.len() > 1 && self.within.last().is_some_and(|it| *it == place.object);
        let holds = |buffer: MemoryRange| {
            buffer.object == place.object
                && if is_field { place.covers(buffer) } else { place.overlaps(buffer) }
        };
        let nodes: Vec<_> = writers
            .chain(self.graph.buffers.iter().filter(|it| holds(it.1)).map(|it| it.0))
            .collect();
        if !nodes.is_empty() {
            let row = self.row();
            nodes.into_iter().for_each(|node| self.graph.nodes[node as usize].rows.push(row));
        }
    }

    fn claim_lines(&mut self) {
        let Variable { assigned, declared, .. } = self.variable;
        for node in (0..self.graph.nodes.len()).filter(|_| !assigned.is_empty()) {
            let Location { file, line, .. } = self.graph.nodes[node].location;
            if file == declared.file && assigned.contains(&line) {
                let row = self.row();
                self.graph.nodes[node].rows.push(row);
            }
        }
    }

    /// `element` is the true type behind the next pointer.
    fn visit(
        &mut self,
        kind: Option<TypeId>,
        at: MemoryRange,
        arrays: u32,
        element: Option<TypeId>,
    ) {
        self.steps += 1;
        if !self.matters[at.object as usize]
            || self.steps > MAX_STEPS
            || self.within.len() > MAX_DEPTH
            || !self.seen.insert((at, kind, self.names()))
        {
            return;
        }
        let shape = self.rows.shapes.shape(kind);
        // The later nodes of a list or a tree go by the path of its first.
        if let Form::Record(_, Some(record)) = shape.form
            && let Some(first) = self.records.iter().position(|it| it.0 == record)
        {
            self.seen.remove(&(at, kind, self.names()));
            let (path, records) =
                (self.path.split_off(self.records[first].1), self.records.split_off(first));
            self.visit(kind, at, arrays, None);
            self.path.extend(path);
            return self.records.extend(records);
        }
        let place = at.part(0, shape.size);
        self.claim(place);
        self.within.push(at.object);
        match &shape.form {
            Form::Plain => {}
            Form::Array(inner) => self.visit(*inner, place, arrays + 1, element),
            Form::Record(members, record) => {
                let before = self.records.len();
                self.records.extend(record.map(|it| (it, self.path.len())));
                self.visit_members(members, place, arrays, element);
                self.records.truncate(before);
            }
            Form::Buffer(members, element) => self.visit_members(members, place, arrays, *element),
            Form::Pointer(_) | Form::Reference(_) | Form::Unknown => {
                let (inner, cells) = match shape.form {
                    Form::Pointer(inner) | Form::Reference(inner) => {
                        (element.or(inner), place.part(0, 8))
                    }
                    _ => (None, place),
                };
                for (_, target) in self.graph.pointing.memory.within(cells).collect::<Vec<_>>() {
                    let is_array = self.graph.pointing.memory.objects[target.object as usize]
                        .is_array
                        && target.size == UNBOUNDED
                        && !matches!(shape.form, Form::Reference(_));
                    let is_typed = matches!(self.rows.shapes.shape(inner).form, Form::Array(_));
                    let enters_array = element.is_some() || (is_array && !is_typed);
                    self.visit(inner, target, arrays + u32::from(enters_array), None);
                }
            }
        }
        self.within.pop();
    }

    fn visit_members(
        &mut self,
        members: &[Member],
        record: MemoryRange,
        arrays: u32,
        element: Option<TypeId>,
    ) {
        for Member { name, offset, kind } in members {
            let place = record.part(*offset, UNBOUNDED);
            if name.is_empty() {
                self.visit(*kind, place, arrays, element);
            } else {
                self.path.push((name.clone(), arrays, *kind, None));
                self.visit(*kind, place, 0, None);
                self.path.pop();
            }
        }
    }
}
