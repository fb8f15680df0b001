//! What spans and instants share: a region, entered from a call site, with arguments.

use weftline_analysis::samples::{frames, name_of};
use weftline_analysis::units::place;
use weftline_model::{Argument, LabelId, Value};

use super::Subject;
use crate::error::Result;

/// A call path keeps its innermost frames, up to this many.
const MAX_FRAMES: usize = 64;

replies! {
    pub struct Entry {
        pub region: u32,
        /// The call site, or else where the region is declared.
        pub site: Option<Site>,
        /// The call path, the innermost first, as functions and their places. It may be cut short.
        path: Vec<(String, String)>,
        /// Names and values.
        arguments: Vec<(String, String)>,
    }

    /// What is not known is empty or 0.
    #[derive(Default)]
    pub struct Site {
        function: String,
        pub file: String,
        pub line: u32,
        module: String,
        address: u64,
    }
}

impl Entry {
    pub fn describe(subject: &Subject, label: LabelId, arguments: &[Argument]) -> Result<Self> {
        let trace = &subject.trace;
        let label = trace.labels()?.get(label.index()).copied().unwrap_or_default();
        let sites = trace.sites()?;
        let called = label.site.and_then(|site| sites.get(site.index())).map(|site| Site {
            function: site.function.clone(),
            file: site.file.clone(),
            line: site.line,
            module: site.module.clone(),
            address: site.address,
        });
        let region = trace.regions()?.get(label.region.index());
        let declared = region.filter(|region| !region.file.is_empty()).map(|region| Site {
            file: region.file.clone(),
            line: region.line,
            ..Site::default()
        });
        let path = label.site.and_then(|site| sites.get(site.index())?.path);
        let path = path.map(|path| frames(trace, path)).transpose()?.unwrap_or_default();
        let frame =
            |site: &weftline_model::Site| (name_of(site).to_owned(), place(&site.file, site.line));
        Ok(Self {
            path: path.into_iter().take(MAX_FRAMES).map(frame).collect(),
            region: label.region.0,
            site: called.or(declared),
            arguments: arguments_of(subject, arguments)?,
        })
    }
}

/// Their names and values.
pub fn arguments_of(subject: &Subject, arguments: &[Argument]) -> Result<Vec<(String, String)>> {
    let keys = subject.trace.keys()?;
    Ok(arguments.iter().map(|it| (keys[it.key.index()].clone(), text(&it.value))).collect())
}

/// JSON numbers would lose large integers, infinities and NaN.
fn text(value: &Value) -> String {
    match value {
        Value::Int(number) => number.to_string(),
        Value::Uint(number) => number.to_string(),
        Value::Float(number) => format!("{number:?}"),
        Value::Text(text) => text.clone(),
    }
}
