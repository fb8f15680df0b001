//! What the categories of events stand for, in Chrome's JSON and in Perfetto.

use weftline_model::{Category, LinkKind, Region};

use crate::mpi;

const WAITS: &str = ",waits";

/// Categories that are one of ours, perhaps with `waits`, are understood. Others are the class.
pub fn region(name: &str, categories: String) -> Region {
    let region = mpi::region(if name.is_empty() { "(unnamed)" } else { name });
    let first = categories.strip_suffix(WAITS).unwrap_or(&categories);
    let ours = (0..u8::MAX).map(Category::from_code).find(|category| category.name() == first);
    match ours.filter(|&category| category != Category::Other) {
        Some(category) => Region { category, waits: first != categories, ..region },
        None => Region { class: categories, ..region },
    }
}

/// A region's categories, with commas between them.
pub fn of(region: &Region) -> String {
    match (region.class.as_str(), region.waits) {
        ("", false) => region.category.name().to_owned(),
        (class, false) => class.to_owned(),
        (_, true) => format!("{}{WAITS}", region.category.name()),
    }
}

/// The kind of link that has this name.
pub fn link_kind(name: &[u8]) -> LinkKind {
    let mut kinds = (0..u8::MAX).map(LinkKind::from_code);
    kinds.find(|kind| kind.name().as_bytes() == name).unwrap_or(LinkKind::User)
}
