//! A table as a Parquet file, compressed with Snappy, with a row group for each batch.

use std::fs::File;
use std::io::{self, Write};

use arrow_schema::DataType;
use parquet::arrow::arrow_writer::{ArrowWriter, ArrowWriterOptions};
use parquet::basic::{Compression, Encoding};
use parquet::errors::ParquetError;
use parquet::file::metadata::{KeyValue, ParquetMetaDataReader};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::ColumnPath;
use weftline_analysis::Selection;
use weftline_model::Run;
use weftline_store::{Result, Trace, pipeline};

use crate::Table;

/// The key of the metadata that describes the run.
const ABOUT: &str = "weftline";
const GROUP_ROWS: usize = 1 << 18;

/// Writes the selected rows. `progress` hears how many more have been written.
pub fn write(
    trace: &Trace,
    selection: &Selection,
    table: Table,
    out: &mut (dyn Write + Send),
    progress: &mut dyn FnMut(u64),
) -> Result<()> {
    // With Arrow's schema in the file, readers would take the names for categories.
    let options = ArrowWriterOptions::new()
        .with_properties(properties(table, trace.run()))
        .with_schema_root(table.name().into())
        .with_skip_arrow_metadata(true);
    let mut file =
        ArrowWriter::try_new_with_options(&mut *out, table.schema(), options).map_err(plain)?;
    let scan = |visit: &mut dyn FnMut(_) -> _| table.scan(trace, selection, GROUP_ROWS, visit);
    pipeline(1, scan, |batch| {
        file.write(&batch).and_then(|()| file.flush()).map_err(plain)?;
        progress(batch.num_rows() as u64);
        Ok(())
    })?;
    file.close().map_err(plain)?;
    Ok(out.flush()?)
}

/// Whether [`write`] wrote a file. Another program that passes our metadata on names itself as the
/// file's creator.
pub fn is_own(file: &File) -> bool {
    ParquetMetaDataReader::new().parse_and_finish(file).is_ok_and(|metadata| {
        let metadata = metadata.file_metadata();
        metadata.created_by().is_some_and(|creator| creator.starts_with("parquet-rs"))
            && metadata.key_value_metadata().into_iter().flatten().any(|pair| pair.key == ABOUT)
    })
}

/// Unwraps the system's error, so that callers can tell a full disk from a closed pipe.
fn plain(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |io| *io),
        other => io::Error::other(other),
    }
}

fn properties(table: Table, run: &Run) -> WriterProperties {
    let about = serde_json::json!({
        "complete": run.complete,
        "started_unix_ns": run.started_unix_ns,
        "warnings": run.warnings,
    });
    // Indexes of pages would stay in memory until the file's end.
    let mut builder = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_key_value_metadata(Some(vec![KeyValue::new(ABOUT.into(), about.to_string())]));
    for field in table.schema().fields() {
        let path = || ColumnPath::from(field.name().as_str());
        builder = match field.data_type() {
            DataType::Int64 | DataType::UInt64 => builder
                .set_column_dictionary_enabled(path(), false)
                .set_column_encoding(path(), Encoding::DELTA_BINARY_PACKED),
            // Readers skip row groups by time and process. The least and greatest name seldom help.
            DataType::Dictionary(..) | DataType::Utf8 => {
                builder.set_column_statistics_enabled(path(), EnabledStatistics::None)
            }
            _ => builder,
        };
    }
    builder.build()
}
