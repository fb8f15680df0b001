//! The files that probes need: X10 that is always the same, and the table of this program's sites.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use crate::choice::Choice;
use crate::survey::Survey;

const FIXED: [(&str, &str); 4] = [
    ("weftline/Probe.x10", include_str!("../support/weftline/Probe.x10")),
    ("weftline/Ticket.x10", include_str!("../support/weftline/Ticket.x10")),
    ("weftline/Parcel.x10", include_str!("../support/weftline/Parcel.x10")),
    ("weftline/weftline_x10.h", include_str!("../support/weftline/weftline_x10.h")),
];
/// Java limits a method's length and a string's.
const CALLS_A_METHOD: usize = 500;
const BYTES_A_STRING: usize = 2048;

/// Nothing of a name but letters and digits reaches the source as it is.
fn encode(text: &[u8]) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'/').remove(b'-');
    percent_encode(text, ESCAPED).to_string()
}

pub fn files(surveys: &[Survey], choice: &Choice, scope: &str) -> Vec<(&'static str, String)> {
    let mut calls = Vec::new();
    for (survey, ids) in surveys.iter().zip(&choice.files) {
        for (site, _) in survey.sites.iter().zip(ids).filter(|(_, id)| id.is_some()) {
            let line = site.line.to_string();
            let fields = [site.form.word(), &site.class, site.method, survey.path, &line];
            let fields = fields.iter().chain(&site.captures).map(|it| encode(it.as_bytes()));
            calls.push(("SITE", fields.collect::<Vec<_>>().join(" ")));
        }
    }
    calls.extend(scope.as_bytes().chunks(BYTES_A_STRING).map(|piece| ("RULES", encode(piece))));

    let (mut parts, mut all) = (String::new(), String::new());
    for (part, calls) in calls.chunks(CALLS_A_METHOD).enumerate() {
        all += &format!("        part{part}();\n");
        parts += &format!("\n    static def part{part}():void {{\n");
        for (code, text) in calls {
            parts += &format!("        Probe.define(Probe.{code}, \"{text}\");\n");
        }
        parts += "    }\n";
    }
    let sites = format!(
        "package weftline;\n\n\
         /** Each probe's statement, class, method, file, line and captured variables, and the scope. */\n\
         final class Sites {{\n    static def define():void {{\n{all}    }}\n{parts}}}\n"
    );
    let fixed = FIXED.into_iter().map(|(path, text)| (path, text.to_owned()));
    fixed.chain([("weftline/Sites.x10", sites)]).collect()
}
