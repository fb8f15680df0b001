//! The browser viewer, bundled at build time so that the binary needs no files beside it.

/// One file of the bundle.
#[derive(Clone, Copy, Debug)]
pub struct Asset {
    /// Its file name.
    pub name: &'static str,
    /// Its media type.
    pub media_type: &'static str,
    /// Its contents.
    pub bytes: &'static [u8],
}

macro_rules! asset {
    ($name:literal, $media_type:literal) => {
        Asset {
            name: $name,
            media_type: $media_type,
            bytes: include_bytes!(concat!(env!("WEFTLINE_WEB_DIST"), "/", $name)),
        }
    };
}

/// The page.
pub const PAGE: Asset = asset!("index.html", "text/html; charset=utf-8");

/// Its script.
pub const SCRIPT: Asset = asset!("main.js", "text/javascript; charset=utf-8");
/// Its style sheet.
pub const STYLE: Asset = asset!("main.css", "text/css; charset=utf-8");
/// Its icon.
pub const ICON: Asset = asset!("icon.svg", "image/svg+xml");

/// What the page loads, by addresses relative to its own.
pub const RESOURCES: &[Asset] = &[SCRIPT, STYLE, ICON];
