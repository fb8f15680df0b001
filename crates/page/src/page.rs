//! Puts the viewer and the contents into one page. The contents are JSON, gzipped, in base64, so
//! no name from the trace ever stands in the markup.

use std::io::{self, BufWriter, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use base64::write::EncoderWriter;
use flate2::Compression;
use flate2::write::GzEncoder;
use weftline_web::{ICON, SCRIPT, STYLE};

use super::Contents;

const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; \
    img-src blob: data:; base-uri 'none'; form-action 'none'";

pub fn write(contents: &Contents, mut out: &mut dyn Write) -> io::Result<()> {
    write!(
        out,
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>Weftline</title>\n<link rel=\"icon\" href=\"data:{};base64,{}\">\n<style>",
        ICON.media_type,
        BASE64_STANDARD.encode(ICON.bytes)
    )?;
    out.write_all(STYLE.bytes)?;
    out.write_all(b"</style>\n<script id=\"contents\" type=\"application/gzip\">")?;
    let gzip =
        GzEncoder::new(EncoderWriter::new(&mut out, &BASE64_STANDARD), Compression::default());
    let mut json = BufWriter::new(gzip);
    serde_json::to_writer(&mut json, contents)?;
    json.into_inner()?.finish()?.finish()?;
    out.write_all(b"</script>\n<script type=\"module\">")?;
    out.write_all(SCRIPT.bytes)?;
    out.write_all(
        b"</script></head>\n<body><noscript>This page needs JavaScript.</noscript></body></html>\n",
    )
}
