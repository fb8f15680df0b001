//! DWARF's types, as far as they say what lies at an offset. Each is read when it is first needed.

use std::sync::Arc;

use gimli::AttributeValue;
use rustc_hash::FxHashMap;

use super::binary::{Debug, Entry};
use crate::starts_with_any;

/// Types that are nested deeper than this are damage.
const MAX_DEPTH: u32 = 40;
/// Rust's containers, whose fields say nothing to their users.
const CONTAINERS: [&str; 20] = [
    "Vec<",
    "VecDeque<",
    "RawVec",
    "Unique<",
    "NonNull<",
    "&[",
    "&mut [",
    "&str",
    "alloc::boxed::Box<",
    "Box<",
    "Arc<",
    "ArcInner<",
    "Rc<",
    "RcInner<",
    "UnsafeCell<",
    "ManuallyDrop<",
    "MaybeUninit<",
    "HashMap<",
    "RawTable",
    "Atomic",
];

/// `None` is `void`.
pub type TypeId = Option<Entry>;

#[derive(Default)]
pub struct Type {
    pub name: String,
    /// 0 if it is not known.
    pub size: i64,
    pub form: Form,
}

#[derive(Default)]
pub enum Form {
    #[default]
    Plain,
    Pointer(TypeId),
    /// Fortran's descriptor of an array, which begins with the address of its elements.
    Descriptor(TypeId),
    Array(TypeId),
    /// With the true type of its elements, if it is a container that keeps them as bytes.
    Record(Vec<Member>, TypeId),
}

pub struct Member {
    /// Empty for a base class, and for a library's own field.
    pub name: String,
    pub offset: i64,
    pub kind: TypeId,
}

#[derive(Default)]
pub struct Types(FxHashMap<TypeId, Arc<Type>>);

impl Types {
    /// It sees through typedefs and qualifiers.
    pub fn get(&mut self, debug: &Debug, id: TypeId) -> Arc<Type> {
        self.within(debug, id, MAX_DEPTH)
    }

    fn within(&mut self, debug: &Debug, id: TypeId, depth: u32) -> Arc<Type> {
        if let Some(known) = self.0.get(&id) {
            return known.clone();
        }
        let read = id.filter(|_| depth > 0).and_then(|entry| self.read(debug, entry, depth - 1));
        let found =
            read.unwrap_or_else(|| Arc::new(Type { name: "void".into(), ..Type::default() }));
        self.0.entry(id).or_insert(found).clone()
    }

    fn read(&mut self, debug: &Debug, entry: Entry, depth: u32) -> Option<Arc<Type>> {
        let (name, inner) = (debug.name(entry), debug.type_of(entry));
        let size = debug.number(entry, gimli::DW_AT_byte_size).unwrap_or(0);
        Some(Arc::new(match debug.tag(entry)? {
            gimli::DW_TAG_typedef
            | gimli::DW_TAG_const_type
            | gimli::DW_TAG_volatile_type
            | gimli::DW_TAG_restrict_type
            | gimli::DW_TAG_atomic_type => return Some(self.within(debug, inner, depth)),
            tag @ (gimli::DW_TAG_pointer_type
            | gimli::DW_TAG_reference_type
            | gimli::DW_TAG_rvalue_reference_type) => {
                let sign = if tag == gimli::DW_TAG_pointer_type { "*" } else { "&" };
                let name =
                    if name.is_empty() { self.name(debug, inner, depth) + sign } else { name };
                Type { name, size: 8, form: Form::Pointer(inner) }
            }
            gimli::DW_TAG_array_type => self.array(debug, entry, depth),
            gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type => {
                let form = record(debug, entry, &name);
                Type { name, size, form }
            }
            _ => Type { name, size, form: Form::Plain },
        }))
    }

    /// As the source has it, which may be a typedef's.
    pub fn source_name(&mut self, debug: &Debug, id: TypeId) -> String {
        self.name(debug, id, MAX_DEPTH)
    }

    fn name(&mut self, debug: &Debug, id: TypeId, depth: u32) -> String {
        let own = id.map(|it| debug.name(it)).filter(|it| !it.is_empty());
        own.unwrap_or_else(|| self.within(debug, id, depth).name.clone())
    }

    fn array(&mut self, debug: &Debug, entry: Entry, depth: u32) -> Type {
        let (inner, unit) = (debug.type_of(entry), &debug.units[entry.unit]);
        let root = Entry { offset: gimli::UnitOffset(unit.header.header_size()), ..entry };
        let lowest = match debug.value(root, gimli::DW_AT_language) {
            Some(AttributeValue::Language(language)) => {
                language.default_lower_bound().unwrap_or(0) as i64
            }
            _ => 0,
        };
        let count = |(_, range): (_, Entry)| {
            let first = debug.number(range, gimli::DW_AT_lower_bound).unwrap_or(lowest);
            let between = || {
                debug.number(range, gimli::DW_AT_upper_bound)?.checked_sub(first)?.checked_add(1)
            };
            debug.number(range, gimli::DW_AT_count).or_else(between)
        };
        let counts = Vec::from_iter(debug.children(entry).into_iter().map(count));
        let mut name = self.name(debug, inner, depth);
        name.extend(counts.iter().map(|it| it.map_or("[]".into(), |count| format!("[{count}]"))));
        if debug.value(entry, gimli::DW_AT_data_location).is_some() {
            // It has at least three words, and three more for each dimension.
            return Type {
                name,
                size: 24 * (1 + counts.len() as i64),
                form: Form::Descriptor(inner),
            };
        }
        let times = |size: i64, count: &Option<i64>| size.checked_mul((*count)?);
        let size = counts.iter().try_fold(self.within(debug, inner, depth).size, times);
        Type { name, size: size.unwrap_or(0).max(0), form: Form::Array(inner) }
    }
}

fn record(debug: &Debug, entry: Entry, name: &str) -> Form {
    let (children, is_container) = (debug.children(entry), starts_with_any(name, &CONTAINERS));
    let member = |&(tag, child): &(gimli::DwTag, Entry)| {
        let is_stored = [gimli::DW_TAG_member, gimli::DW_TAG_inheritance].contains(&tag)
            && debug.value(child, gimli::DW_AT_declaration).is_none();
        let bits = debug.number(child, gimli::DW_AT_data_bit_offset).unwrap_or(0);
        let offset = debug.number(child, gimli::DW_AT_data_member_location).unwrap_or(bits / 8);
        let name = is_stored.then(|| debug.name(child))?;
        // GCC and rustc mark what a closure has captured, and rustc the parts of a tuple.
        let name = match name.strip_prefix("_ref__").or(name.strip_prefix("__")) {
            _ if is_container || starts_with_any(&name, &["_M_", "_vptr"]) => "",
            Some(rest) if rest.ends_with('_') => "",
            rest => rest.unwrap_or(&name),
        };
        Some(Member { name: name.into(), offset, kind: debug.type_of(child) })
    };
    let mut members = Vec::from_iter(children.iter().filter_map(member));
    members.sort_by_key(|it| it.offset);
    let element = children.iter().find(|it| it.0 == gimli::DW_TAG_template_type_parameter);
    let element = element.filter(|_| starts_with_any(name, &CONTAINERS[..2]));
    Form::Record(members, element.and_then(|it| debug.type_of(it.1)))
}
