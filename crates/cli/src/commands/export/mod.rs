//! `weftline export`.

mod page;

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use weftline_analysis::{Filter, TaskGraph};
use weftline_formats::{Export, chrome, dot, otf2, perfetto, pprof, tau};
use weftline_tables::{Table, csv, parquet};

use crate::destination::{self, Encoding, Layout, Out, Source};
use crate::progress::Bar;
use crate::selection::{self, Chosen};
use crate::terminal::say;
use crate::{traces, units};

const NEEDS_FOLDER: &str = "this format is a folder; name one with -o";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// A folder that holds traces.otf2, for Vampir and Scalasca
    Otf2,
    /// Chrome's trace JSON
    Chrome,
    /// Perfetto's protobuf
    Perfetto,
    /// A gzipped profile by call path
    Pprof,
    /// A folder of TAU profiles, for ParaProf
    Tau,
    /// A folder of Parquet tables, or one table
    Parquet,
    /// One table as CSV, or a folder of them
    Csv,
    /// The task graph by type, and the program's own tree, for Graphviz
    Dot,
    /// The viewer and the trace as one page that opens offline
    Html,
}

#[derive(clap::Args)]
pub struct Args {
    /// The format to write
    #[arg(long, value_name = "FORMAT")]
    to: Format,
    /// The file or folder to write; a name that ends in .gz is gzipped [default: standard output]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// The one table to write as Parquet or CSV
    #[arg(long, value_name = "NAME", value_parser = tables())]
    table: Option<Table>,
    /// With more events than this, an HTML page keeps a coarser picture [default: 300000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1000..=page::MOST_EVENTS))]
    max_events: Option<u64>,
    /// Put the source lines that the trace names into an HTML page, if they are under this folder
    #[arg(long, value_name = "FOLDER")]
    source_root: Vec<PathBuf>,
    #[command(flatten)]
    selection: selection::Args,
}

fn tables() -> impl TypedValueParser<Value = Table> {
    PossibleValuesParser::new(Table::ALL.map(Table::name))
        .try_map(|name| Table::from_name(&name).ok_or("no table"))
}

fn own_tables(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let paths = Table::ALL.into_iter().map(|it| folder.join(it.name()).with_extension(ending));
    paths.filter(|path| destination::is_export(path)).collect()
}

fn wrong_usage(message: &str) -> ! {
    clap::Error::raw(ErrorKind::ArgumentConflict, format!("{message}\n")).exit()
}

impl Args {
    /// What goes into the folder, if the export is one.
    fn layout(&self) -> Option<Layout> {
        let path = self.output.as_deref().filter(|_| self.table.is_none());
        let says_folder = |path: &Path| path.is_dir() || path.to_string_lossy().ends_with('/');
        let tables = |own_files| Layout { own_files, is_part: |_| false };
        Some(match self.to {
            Format::Otf2 => Layout { own_files: otf2::own_files, is_part: otf2::is_part },
            Format::Tau => Layout { own_files: tau::own_files, is_part: tau::is_part },
            Format::Parquet if path.is_some() => tables(|folder| own_tables(folder, "parquet")),
            Format::Csv if path.is_some_and(says_folder) => {
                tables(|folder| own_tables(folder, "csv"))
            }
            _ => return None,
        })
    }
}

pub fn run(mut args: Args) -> Result<()> {
    args.output.take_if(|path| path == Path::new("-"));
    let (layout, Args { to, output, table, max_events, source_root, selection }) =
        (args.layout(), args);
    let is_tabular = matches!(to, Format::Parquet | Format::Csv);
    if table.is_some() && !is_tabular {
        wrong_usage("--table is for --to parquet and --to csv");
    } else if layout.is_some() && output.is_none() {
        wrong_usage(NEEDS_FOLDER);
    } else if to != Format::Html && (max_events.is_some() || !source_root.is_empty()) {
        wrong_usage("--max-events and --source-root are for --to html");
    }
    let chosen = selection.open()?;
    if to == Format::Html {
        return page::export(chosen, output.as_deref(), &source_root, max_events);
    }
    let Chosen { trace, filter, inputs, .. } = &chosen;
    let (scratch, bar) = (env::temp_dir(), Bar::start());
    let export = Export::new(trace, filter, &scratch, &bar)?;
    let usual = if trace.run().profile { Table::Profile } else { Table::Spans };
    let one_file = |out: Out| write_file(to, table.unwrap_or(usual), filter, &export, out);
    match (&output, &layout) {
        (Some(path), Some(layout)) => {
            destination::folder(path, layout, inputs, |it| write_folder(to, filter, &export, it))?;
        }
        (path, _) => {
            let is_text = matches!(to, Format::Chrome | Format::Csv | Format::Dot);
            let encoding = Encoding { is_text, may_gzip: to != Format::Pprof };
            let source = Source { inputs, command: &trace.run().command };
            destination::file(path.as_deref(), encoding, &source, one_file)?;
        }
    }
    let left_out = export.left_out();
    drop(bar);
    traces::warn_of(trace.run());
    if !left_out.is_empty() {
        say!("The format has no place for: {}.", traces::by_kind(&left_out));
    }
    if let Some(path) = output.filter(|_| is_tabular && table.is_none()) {
        let (names, one) = (Table::ALL.map(Table::name).join(", "), usual.name());
        match layout {
            Some(_) => {
                say!("wrote the tables {names} in {}; --table NAME writes one file", path.display())
            }
            None => say!("wrote the table {one}; --table NAME writes another, and -o FOLDER/ all"),
        }
    }
    Ok(())
}

fn write_file(
    format: Format,
    table: Table,
    filter: &Filter,
    export: &Export,
    out: Out,
) -> Result<()> {
    match format {
        Format::Chrome => chrome::write(export, out)?,
        Format::Perfetto => perfetto::write(export, out)?,
        Format::Pprof => pprof::write(export, out)?,
        Format::Parquet | Format::Csv => {
            export.progress.begin(table.name(), table.estimate(export.trace, &export.selection)?);
            let write = if format == Format::Csv { csv::write } else { parquet::write };
            write(export.trace, &export.selection, table, out, &mut |rows| {
                export.progress.advance(rows)
            })?;
        }
        Format::Dot => {
            let graph = TaskGraph::of(export.trace, filter)?;
            ensure!(
                !graph.types.is_empty() || !graph.tree.is_empty(),
                "there are no tasks to draw; record a program with OpenMP tasks, HPX, tokio, rayon \
                 or the task API"
            );
            dot::write(&graph, units::time, &mut { out })?;
        }
        Format::Otf2 | Format::Tau | Format::Html => wrong_usage(NEEDS_FOLDER),
    }
    Ok(())
}

fn write_folder(format: Format, filter: &Filter, export: &Export, folder: &Path) -> Result<()> {
    let ending = match format {
        Format::Otf2 => return Ok(otf2::write(export, folder)?),
        Format::Tau => return Ok(tau::write(export, folder)?),
        Format::Csv => "csv",
        _ => "parquet",
    };
    Table::ALL.into_iter().try_for_each(|table| {
        let path = folder.join(table.name()).with_extension(ending);
        destination::create(&path, false, |out| write_file(format, table, filter, export, out))
    })
}
