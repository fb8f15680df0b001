//! Regions' roles and paradigms, to and from categories.

use weftline_model::{Category, Region};

use super::codes::{paradigm, role};

/// The category of a region that is not known by its name, and whether it waits.
pub fn category(role: u8, paradigm: u8) -> (Category, bool) {
    let between_processes = matches!(paradigm, paradigm::MPI | paradigm::SHMEM);
    match role {
        role::BARRIER if between_processes => (Category::Collective, true),
        role::BARRIER | role::IMPLICIT_BARRIER | role::TASK_WAIT | role::THREAD_WAIT => {
            (Category::Runtime, true)
        }
        role::TASK_CREATE | role::THREAD_CREATE => (Category::Runtime, false),
        role::COLL_ONE2ALL..=role::COLL_OTHER => (Category::Collective, true),
        role::FILE_IO | role::FILE_IO_METADATA => (Category::Io, false),
        role::POINT2POINT => (Category::Message, false),
        role::RMA => (Category::OneSided, false),
        _ => (Category::User, false),
    }
}

/// A region's role and paradigm.
pub fn role(region: &Region) -> (u8, u8) {
    let role = match region.category {
        Category::Message | Category::Completion => role::POINT2POINT,
        Category::Collective if region.name.ends_with("arrier") => role::BARRIER,
        Category::Collective => role::COLL_OTHER,
        Category::OneSided => role::RMA,
        Category::Io => role::FILE_IO,
        Category::Runtime if region.waits => role::TASK_WAIT,
        Category::Runtime => role::WRAPPER,
        Category::Recorder => return (role::ARTIFICIAL, paradigm::MEASUREMENT_SYSTEM),
        _ => role::FUNCTION,
    };
    (role, if region.name.starts_with("MPI_") { paradigm::MPI } else { paradigm::USER })
}

/// Roles are coarser than categories, so our regions' descriptions state theirs.
pub fn describe(category: Category, waits: bool) -> String {
    format!("{}{}", category.name(), if waits { ", waits" } else { "" })
}

/// The reverse of [`describe`].
pub fn described(description: &str) -> Option<(Category, bool)> {
    let name = description.strip_suffix(", waits");
    let mut categories = (0..=u8::MAX).map(Category::from_code);
    let category = categories.find(|category| category.name() == name.unwrap_or(description))?;
    Some((category, name.is_some()))
}
