//! A table as a Parquet file, compressed with Snappy, with a row group for each batch.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType as ArrowType, FieldRef};
use parquet::basic::{Compression, Encoding, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::errors::{ParquetError, Result as Written};
use parquet::file::metadata::{KeyValue, ParquetMetaDataReader};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::{ColumnPath, Type};
use weftline_analysis::Selection;
use weftline_model::Run;
use weftline_store::{Result, Trace, pipeline};

use crate::Table;
use crate::view::{Values, View};

/// The key of the metadata that describes the run.
const ABOUT: &str = "weftline";
const GROUP_ROWS: usize = 1 << 18;
/// How many values the encoder is handed at once. They stay in the cache.
const STRIDE: usize = 1 << 12;

/// Writes the selected rows. `progress` hears how many more have been written.
pub fn write(
    trace: &Trace,
    selection: &Selection,
    table: Table,
    out: &mut (dyn Write + Send),
    progress: &mut dyn FnMut(u64),
) -> Result<()> {
    let (schema, properties) = (schema(table).map_err(plain)?, properties(table, trace.run()));
    let mut file =
        SerializedFileWriter::new(&mut *out, schema.into(), properties.into()).map_err(plain)?;
    let scan = |visit: &mut dyn FnMut(_) -> _| table.scan(trace, selection, GROUP_ROWS, visit);
    pipeline(1, scan, |batch| {
        write_group(&mut file, &batch).map_err(plain)?;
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

fn schema(table: Table) -> Written<Type> {
    let column = |field: &FieldRef| {
        let (physical, logical) = match field.data_type() {
            ArrowType::Int64 => (Physical::INT64, None),
            ArrowType::UInt64 => (Physical::INT64, Some(LogicalType::integer(64, false))),
            ArrowType::Float64 => (Physical::DOUBLE, None),
            ArrowType::Boolean => (Physical::BOOLEAN, None),
            _ => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        };
        let repetition =
            if field.is_nullable() { Repetition::OPTIONAL } else { Repetition::REQUIRED };
        let builder = Type::primitive_type_builder(field.name(), physical);
        builder.with_logical_type(logical).with_repetition(repetition).build().map(Arc::new)
    };
    let columns = table.schema().fields().iter().map(column).collect::<Written<_>>()?;
    Type::group_type_builder(table.name()).with_fields(columns).build()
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
            ArrowType::Int64 | ArrowType::UInt64 => builder
                .set_column_dictionary_enabled(path(), false)
                .set_column_encoding(path(), Encoding::DELTA_BINARY_PACKED),
            // Readers skip row groups by time and process. The least and greatest name seldom help.
            ArrowType::Dictionary(..) | ArrowType::Utf8 => {
                builder.set_column_statistics_enabled(path(), EnabledStatistics::None)
            }
            _ => builder,
        };
    }
    builder.build()
}

fn write_group(
    file: &mut SerializedFileWriter<impl Write + Send>,
    batch: &RecordBatch,
) -> Written<()> {
    let mut group = file.next_row_group()?;
    for (array, field) in batch.columns().iter().zip(batch.schema_ref().fields()) {
        let (column, is_nullable) = (&View::of(array), field.is_nullable());
        let mut writer = group.next_column()?.expect("the schema has the batch's fields");
        let mut chunk = Chunk { writer: &mut writer, column, is_nullable, rows: batch.num_rows() };
        match &column.values {
            Values::Int(values) => chunk.fill::<Int64Type>(|row| values[row]),
            Values::Uint(values) => chunk.fill::<Int64Type>(|row| values[row].cast_signed()),
            Values::Float(values) => chunk.fill::<DoubleType>(|row| values[row]),
            Values::Flag(values) => chunk.fill::<BoolType>(|row| values.value(row)),
            Values::Name { codes, words } => {
                let words: Vec<ByteArray> = words.iter().flatten().map(Into::into).collect();
                chunk.fill::<ByteArrayType>(|row| words[codes[row] as usize].clone())
            }
            Values::Text(texts) => chunk.fill::<ByteArrayType>(|row| texts.value(row).into()),
        }?;
        writer.close()?;
    }
    group.close().map(drop)
}

/// One column of one row group.
struct Chunk<'a, 'w> {
    writer: &'a mut SerializedColumnWriter<'w>,
    column: &'a View<'a>,
    is_nullable: bool,
    rows: usize,
}

impl Chunk<'_, '_> {
    fn fill<T: DataType>(&mut self, value: impl Fn(usize) -> T::T) -> Written<()> {
        let (column, mut values, mut levels) = (self.column, Vec::new(), Vec::new());
        for first in (0..self.rows).step_by(STRIDE) {
            let rows = first..self.rows.min(first + STRIDE);
            values.clear();
            values.extend(rows.clone().filter(|&row| column.has(row)).map(&value));
            levels.clear();
            if self.is_nullable {
                levels.extend(rows.map(|row| i16::from(column.has(row))));
            }
            let levels = self.is_nullable.then_some(&levels[..]);
            self.writer.typed::<T>().write_batch(&values, levels, None)?;
        }
        Ok(())
    }
}
