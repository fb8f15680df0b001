//! Source types, as far as they name the parts of a variable.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::link::Linked;
use crate::ir::UNBOUNDED;
use crate::ir::debug::{MAX_CHAIN, Node, is_library};
use crate::starts_with_any;

/// A module, and a node of its debug information.
pub type TypeId = (usize, u32);

pub struct Member {
    /// Empty for a base class, and for what is inside a library's type such as a vector.
    pub name: String,
    pub offset: u32,
    pub kind: Option<TypeId>,
}

pub enum Form {
    Plain,
    /// Nothing is known of it, as of `void`.
    Unknown,
    Pointer(Option<TypeId>),
    /// A pointer to one thing, and never to an array.
    Reference(Option<TypeId>),
    Array(Option<TypeId>),
    /// With its own node, which typedefs lead to, unless it hides its members.
    Record(Vec<Member>, Option<TypeId>),
    /// A vector, with its elements' type. Rust declares the pointer to them as one to bytes.
    Buffer(Vec<Member>, Option<TypeId>),
}

pub struct Shape {
    pub size: u32,
    pub form: Form,
}

pub struct Shapes<'a> {
    linked: &'a Linked<'a>,
    known: FxHashMap<Option<TypeId>, Rc<Shape>>,
    /// The records of all modules by name, for one that only declares them.
    records: Option<FxHashMap<String, TypeId>>,
}

fn is_pointer(node: &Node) -> bool {
    matches!(
        node.word("tag"),
        "DW_TAG_pointer_type" | "DW_TAG_reference_type" | "DW_TAG_rvalue_reference_type"
    )
}

/// Rust gives its types no file, and its slices and boxes no scope.
fn hides_members(record: Node) -> bool {
    let (name, file) = (record.text("name"), record.file());
    let outermost = record.chain("scope").last();
    let root = outermost.filter(|it| it.kind == "!DINamespace").map(|it| it.text("name"));
    (is_library(&file) && root.is_some())
        || starts_with_any(&name, &["&", "*", "alloc::"])
        || root.is_some_and(|it| ["core", "alloc", "std", "hashbrown"].contains(&it.as_str()))
}

impl<'a> Shapes<'a> {
    pub fn new(linked: &'a Linked<'a>) -> Self {
        Self { linked, known: FxHashMap::default(), records: None }
    }

    fn node(&self, id: Option<TypeId>) -> Option<Node<'a, 'a>> {
        id.and_then(|(module, id)| self.linked.node(module, id))
    }

    pub fn shape(&mut self, id: Option<TypeId>) -> Rc<Shape> {
        if !self.known.contains_key(&id) {
            let shape = self.read(id).unwrap_or(Shape { size: UNBOUNDED, form: Form::Unknown });
            self.known.insert(id, Rc::new(shape));
        }
        self.known[&id].clone()
    }

    fn read(&mut self, id: Option<TypeId>) -> Option<Shape> {
        let (mut module, is_real) =
            (id?.0, |it: &Node| it.kind != "!DIDerivedType" || is_pointer(it));
        let mut node = self.node(id)?.chain("baseType").find(is_real)?;
        if node.has_flag("DIFlagFwdDecl") {
            let modules = self.linked.modules.iter().enumerate();
            let all = modules.flat_map(|(index, it)| {
                it.1.records().map(move |it| (it.text("name"), (index, it.id)))
            });
            let found =
                *self.records.get_or_insert_with(|| all.collect()).get(&node.text("name"))?;
            (module, node) = (found.0, self.node(Some(found))?);
        }
        let base = || node.get("baseType").map(|it| (module, it.id));
        let size =
            u32::try_from(node.number("size") / 8).ok().filter(|it| *it > 0).unwrap_or(UNBOUNDED);
        let form = match node.word("tag") {
            tag if is_pointer(&node) => {
                let is_plain = tag == "DW_TAG_pointer_type" && !node.text("name").starts_with('&');
                let form = if is_plain { Form::Pointer(base()) } else { Form::Reference(base()) };
                return Some(Shape { size: 8, form });
            }
            // Fortran's allocatable arrays begin with a pointer to their elements.
            "DW_TAG_array_type" if !node.word("dataLocation").is_empty() => Form::Pointer(base()),
            "DW_TAG_array_type" => Form::Array(base()),
            "DW_TAG_structure_type" | "DW_TAG_class_type" | "DW_TAG_union_type"
                if size != UNBOUNDED =>
            {
                self.record(module, &node)?
            }
            _ if size == UNBOUNDED => Form::Unknown,
            _ => Form::Plain,
        };
        Some(Shape { size, form })
    }

    fn record(&self, module: usize, node: &Node<'a, 'a>) -> Option<Form> {
        let kind = |node: &Node, field| node.get(field).map(|it| (module, it.id));
        let is_hidden = hides_members(self.linked.node(module, node.id)?);
        let variants = |it: Node<'a, 'a>| match it.word("tag") {
            "DW_TAG_variant_part" => it.list("elements"),
            _ => vec![it],
        };
        let is_data = |it: &Node| {
            matches!(it.word("tag"), "DW_TAG_member" | "DW_TAG_inheritance")
                && !it.has_flag("DIFlagStaticMember")
        };
        let member = |it: Node| {
            let is_named = !is_hidden && !it.has_flag("DIFlagArtificial");
            let name = if is_named { it.text("name") } else { String::new() };
            // A tuple's are `__0` and so on.
            let number = name.strip_prefix("__").filter(|it| it.parse::<u32>().is_ok());
            let offset = (it.number("offset") / 8) as u32;
            Member { name: number.unwrap_or(&name).into(), offset, kind: kind(&it, "baseType") }
        };
        let elements = node.list("elements").into_iter().flat_map(variants);
        let members = elements.filter(is_data).map(member).collect();
        let is_vector = is_hidden && starts_with_any(&node.text("name"), &["RawVec<", "vector<"]);
        Some(match node.list("templateParams").first().filter(|_| is_vector) {
            Some(element) => Form::Buffer(members, kind(element, "type")),
            None => Form::Record(members, (!is_hidden).then_some((module, node.id))),
        })
    }

    /// As the source would write it.
    pub fn name(&self, id: Option<TypeId>) -> String {
        let (mut node, mut prefix, mut suffix) = (self.node(id), String::new(), String::new());
        for _ in 0..MAX_CHAIN {
            let Some(at) = node else { break };
            let name = at.text("name");
            match at.word("tag") {
                _ if !name.is_empty() => {
                    return format!("{prefix}{}{suffix}", without_defaults(&name));
                }
                "DW_TAG_pointer_type" => suffix = format!(" *{}", suffix.trim_start()),
                _ if is_pointer(&at) => suffix = format!(" &{}", suffix.trim_start()),
                "DW_TAG_const_type"
                    if suffix.contains(['*', '&'])
                        || at.get("baseType").is_none_or(|it| !is_pointer(&it)) =>
                {
                    prefix = "const ".into()
                }
                "DW_TAG_array_type" => {
                    for range in at.list("elements") {
                        let count = range.word("count").parse::<u64>();
                        suffix += &count.map_or("[]".into(), |count| format!("[{count}]"));
                    }
                }
                _ if at.kind != "!DIDerivedType" => return format!("{prefix}(unnamed){suffix}"),
                _ => {}
            }
            node = at.get("baseType");
        }
        format!("{prefix}void{suffix}")
    }
}

/// Leaves out the allocators of containers.
fn without_defaults(name: &str) -> String {
    let mut name =
        name.replace(", alloc::alloc::Global", "").replace("alloc::vec::", "").replace(" >", ">");
    while let Some(start) = name.find(", std::allocator<") {
        let mut depth = 0;
        let length = name[start..].find(|letter| {
            depth += i32::from(letter == '<') - i32::from(letter == '>');
            letter == '>' && depth == 0
        });
        name.replace_range(start..length.map_or(name.len(), |it| start + it + 1), "");
    }
    name
}
