//! A region's meaning as a list of words, such as `runtime,waits`: the categories of Chrome's JSON and
//! of Perfetto, and the description of an OTF2 region.

use weftline_model::{Category, LinkKind, Region, Role};

const WAITS: &str = "waits";
const ROLE: &str = "role=";

/// The region that a list of our own words describes.
pub fn stated(name: &str, list: &str) -> Option<Region> {
    let mut words = list.split(',').map(str::trim);
    let category = Category::from_name(words.next()?)?;
    let mut region = Region { name: name.to_owned(), category, ..Region::default() };
    for word in words {
        match word.strip_prefix(ROLE) {
            Some(role) => region.role = Role::from_name(role)?,
            None => region.waits = (word == WAITS).then_some(true)?,
        }
    }
    Some(region)
}

/// Any other list is the region's class.
pub fn region(name: &str, list: String) -> Region {
    let name = if name.is_empty() { "(unnamed)" } else { name };
    stated(name, &list).unwrap_or_else(|| Region { class: list, ..Region::named(name) })
}

/// Our words for a region. They name its role only where that would not be guessed.
pub fn words(region: &Region) -> Vec<String> {
    let guess = Region { role: Role::Unstated, ..region.clone() }.likely_role();
    let role = (region.role != guess).then(|| format!("{ROLE}{}", region.role.name()));
    let words = [Some(region.category.name()), region.waits.then_some(WAITS)];
    words.into_iter().flatten().map(String::from).chain(role).collect()
}

/// A region's categories, with commas between them.
pub fn of(region: &Region) -> String {
    // A reader that gets the class has only the name to tell the role by.
    let is_plain = !region.waits && region.role == Region::named(&region.name).likely_role();
    let keeps_class = !region.class.is_empty() && is_plain;
    if keeps_class { region.class.clone() } else { words(region).join(",") }
}

/// The kind of link that has this name.
pub fn link_kind(name: &[u8]) -> LinkKind {
    str::from_utf8(name).ok().and_then(LinkKind::from_name).unwrap_or(LinkKind::User)
}
