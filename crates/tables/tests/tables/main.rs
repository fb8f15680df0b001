//! Writes made-up traces as tables, reads the files with other readers, and compares what comes
//! back with what went in.

mod files;
mod plan;

use std::io::{self, Write};

use proptest::prelude::*;
use weftline_analysis::Filter;
use weftline_tables::{Table, csv, parquet};

use self::files::Cell;
use self::plan::{Item, Plan};

fn filters() -> impl Strategy<Value = Filter> {
    let processes = proptest::option::of((0..plan::PROCESSES).prop_map(|one| vec![one..=one]));
    let times = (proptest::option::of(0..300u64), proptest::option::of(300..900u64));
    (times, processes).prop_map(|((start, end), processes)| Filter { start, end, processes })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_table_comes_back_from_both_formats(plan in plan::any(), filter in filters()) {
        let trace = plan.build();
        for table in Table::ALL {
            let expected = plan.expected(table, &filter);
            let in_parquet = files::parquet(&trace, &filter, table);
            prop_assert_eq!(files::sorted(in_parquet), files::sorted(expected.clone()), "{:?}", table);
            let in_csv = files::csv(&trace, &filter, table);
            prop_assert_eq!(files::sorted(in_csv), files::sorted(files::as_text(expected)), "{:?}", table);
        }
    }
}

fn plain(count: usize, name: impl Fn(usize) -> String) -> Plan {
    let item = |at| Item { name: name(at), length: 1, ..Item::default() };
    Plan { items: (0..count).map(item).collect() }
}

#[test]
fn a_formula_stays_text() {
    let names = ["=1+1", "+x", "-x", "@x", "\tx", "\rx", " =x", "=a,\"b\"", "a=b"];
    let fields = ["'=1+1", "'+x", "'-x", "'@x", "\"'\tx\"", "\"'\rx\"", "' =x"];
    let fields = fields.into_iter().chain(["\"'=a,\"\"b\"\"\"", "a=b"]);
    assert_eq!(names.map(csv::field).to_vec(), Vec::from_iter(fields));
}

#[test]
fn rows_go_on_over_many_batches() {
    let trace = plain(20_000, |at| format!("name {}", at % 7)).build();
    let expected = Vec::from_iter((0..20_000).map(|at| Cell::Text(format!("name {}", at % 7))));
    let whole = Filter::default();
    for rows in
        [files::parquet(&trace, &whole, Table::Spans), files::csv(&trace, &whole, Table::Spans)]
    {
        assert!(rows.iter().map(|row| &row["name"]).eq(&expected));
    }
    let selection = whole.select(&trace).unwrap();
    assert_eq!(Table::Spans.estimate(&trace, &selection).unwrap(), 20_000);
}

#[test]
fn long_names_end_a_batch_early() {
    let trace = plain(5, |at| at.to_string().repeat(6 << 20)).build();
    let (selection, mut sizes) = (Filter::default().select(&trace).unwrap(), Vec::new());
    let scanned = Table::Spans.scan(&trace, &selection, 1000, &mut |batch| {
        sizes.push(batch.num_rows());
        Ok(())
    });
    assert_eq!((scanned.unwrap(), sizes), ((), vec![3, 2]));
}

#[test]
fn a_time_that_no_column_holds_is_refused() {
    let trace = Plan { items: vec![Item { gap: 1 << 63, ..Item::default() }] }.build();
    let selection = Filter::default().select(&trace).unwrap();
    let error = csv::write(&trace, &selection, Table::Spans, &mut io::sink(), &mut |_| {});
    assert!(error.unwrap_err().to_string().contains("9223372036854775808 is past 2^63"));
}

#[test]
fn a_full_disk_is_reported_as_that() {
    struct Full;
    impl Write for Full {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            Err(io::ErrorKind::StorageFull.into())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    for count in [1, 5000] {
        let trace = plain(count, |at| at.to_string()).build();
        let selection = Filter::default().select(&trace).unwrap();
        for write in [csv::write, parquet::write] {
            let error = write(&trace, &selection, Table::Spans, &mut Full, &mut |_| {});
            let Err(weftline_store::Error::Io(error)) = error else { panic!("{error:?}") };
            assert_eq!(error.kind(), io::ErrorKind::StorageFull);
        }
    }
}

#[test]
fn a_table_of_the_first_release_is_still_ours() {
    let spans = "name,category,process,world,thread,start_ns,end_ns,duration_ns,lane,finished,\
                 resumed,task,function,file,line,arguments";
    let is_own = |ending| csv::is_own(format!("{spans}{ending}").as_bytes());
    assert_eq!(["\n", ",stack\n", ",mine\n"].map(is_own), [true, true, false]);
}
