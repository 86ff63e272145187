//! Arrow frames.

use std::sync::Arc;

use isogrove_data::CellText;
use isogrove_table::Reader;
use isogrove_table::arrow_array::types::Int8Type;
use isogrove_table::arrow_array::*;

use super::*;

#[test]
fn a_frame_in_slices_gives_what_its_csv_gives() {
    let csv = table(
        "n,x,price,ok,town,size,day,seen,at,wait,typed,void,user_id\n\
         1,0.5,12.30,true,Ayr,S,2024-03-25,2024-03-25T13:30:00.5+01:00,13:30:00,90,25/03/2024,,a1\n\
         ,,,,,,,,,,,,a2\n\
         3,2.5,-0.05,false,Ely,L,1969-12-31,2024-07-01T02:00:00+02:00,00:15:00,1.5,soon,,a3\n",
    );
    fn gapped<T>(first: T, last: T) -> Vec<Option<T>> {
        vec![Some(first), None, Some(last)]
    }
    let columns: [(_, ArrayRef); 13] = [
        ("n", Arc::new(UInt8Array::from(gapped(1, 3)))),
        ("x", Arc::new(Float32Array::from(gapped(0.5, 2.5)))),
        (
            "price",
            Arc::new(
                Decimal128Array::from(gapped(1230, -5)).with_precision_and_scale(9, 2).unwrap(),
            ),
        ),
        ("ok", Arc::new(BooleanArray::from(gapped(true, false)))),
        ("town", Arc::new(StringViewArray::from(gapped(" Ayr", "Ely")))),
        ("size", Arc::new(DictionaryArray::<Int8Type>::from_iter(gapped("S", "L")))),
        ("day", Arc::new(Date32Array::from(gapped(19_807, -1)))),
        (
            "seen",
            Arc::new(
                TimestampMillisecondArray::from(gapped(1_711_369_800_500, 1_719_792_000_000))
                    .with_timezone("Europe/Berlin"),
            ),
        ),
        ("at", Arc::new(Time32SecondArray::from(gapped(48_600, 900)))),
        ("wait", Arc::new(DurationMillisecondArray::from(gapped(90_000, 1500)))),
        ("typed", Arc::new(LargeStringArray::from(gapped("25/03/2024", "soon")))),
        ("void", Arc::new(NullArray::new(3))),
        ("user_id", Arc::new(StringArray::from(vec!["a1", "a2", "a3"]))),
    ];
    let whole = RecordBatch::try_from_iter(columns).unwrap();
    let options = ReadOptions { recall_rows: true, ..ReadOptions::default() };
    let bits = |table: &Table| table.matrix().map(|value| value.to_bits());
    for pool in pools() {
        let slices = [whole.slice(0, 1), whole.slice(1, 0), whole.slice(1, 2)].map(Ok);
        let reader =
            Reader::from_arrow(RecordBatchIterator::new(slices, whole.schema()), "frame", &options);
        let frame = reader.unwrap().read_to_end(&pool).unwrap();
        assert_eq!(kinds::kinds(&frame), kinds::kinds(&csv));
        assert_eq!(shown(&frame.layout().left_out), ["void (empty)", "user_id (an ID)"]);
        assert_eq!(bits(&frame), bits(&csv));
        assert_eq!(
            [kinds::levels(&frame, 4), kinds::levels(&frame, 5)],
            [["Ayr", "Ely"], ["S", "L"]]
        );
        assert_eq!(frame.cell_text(0, 2).unwrap(), "12.30");
        assert_eq!(
            frame.cells(2).join(","),
            "3,2.5,-0.05,false,Ely,L,1969-12-31,2024-07-01T02:00:00,00:15:00,1.5,soon,,a3"
        );
    }
}
