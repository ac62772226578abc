//! Two old Parquet types are wider than what the library reads them as. Two readings of one give all of it.
//!
//! `INT96` has nanoseconds and any year, and an `INTERVAL` has months as well as days.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, IntervalMonthDayNanoArray, RecordBatch,
    cast::AsArray,
    types::{
        IntervalDayTime, IntervalDayTimeType, IntervalMonthDayNano, IntervalYearMonthType, TimestampMicrosecondType,
        TimestampNanosecondType,
    },
};
use arrow_schema::{DataType, FieldRef, IntervalUnit, Schema, TimeUnit};
use parquet::{
    arrow::arrow_reader::ArrowReaderMetadata,
    basic::{ConvertedType, Type},
    errors::{ParquetError, Result},
    schema::types::ColumnDescPtr,
};

fn is_legacy(leaf: &ColumnDescPtr) -> bool {
    leaf.physical_type() == Type::INT96 || leaf.converted_type() == ConvertedType::INTERVAL
}

/// The places of the file's own fields that are of these types.
pub(super) fn fields(metadata: &ArrowReaderMetadata) -> Vec<usize> {
    let schema = metadata.parquet_schema();
    let leaves = schema.columns().iter().enumerate().filter(|(_, leaf)| is_legacy(leaf));
    let roots = leaves.map(|(leaf, _)| schema.get_column_root_idx(leaf));
    roots.filter(|root| !metadata.schema().field(*root).data_type().is_nested()).collect()
}

/// The type to read a leaf as, for the large part of each value: microseconds, and months.
pub(super) fn coarse(kind: &DataType, leaf: Option<&ColumnDescPtr>, is_nested: bool) -> Result<DataType> {
    Ok(match kind {
        DataType::Timestamp(..) if leaf.is_some_and(is_legacy) => DataType::Timestamp(TimeUnit::Microsecond, None),
        DataType::Interval(_) if is_nested => return Err(ParquetError::NYI("a nested INTERVAL".into())),
        DataType::Interval(_) => DataType::Interval(IntervalUnit::YearMonth),
        _ => kind.clone(),
    })
}

/// The coarse records, with what the library's own reading of their legacy `fields` adds.
pub(super) fn completed(coarse: &RecordBatch, fields: &[usize], fine: &RecordBatch) -> Result<RecordBatch> {
    let mut columns = coarse.columns().to_vec();
    fields.iter().zip(fine.columns()).for_each(|(field, fine)| columns[*field] = whole(&columns[*field], fine));
    let retyped =
        |(field, column): (&FieldRef, &ArrayRef)| field.as_ref().clone().with_data_type(column.data_type().clone());
    let fields: Vec<_> = coarse.schema_ref().fields().iter().zip(&columns).map(retyped).collect();
    Ok(RecordBatch::try_new(Schema::new(fields).into(), columns)?)
}

fn whole(coarse: &ArrayRef, fine: &ArrayRef) -> ArrayRef {
    if let Some(months) = coarse.as_primitive_opt::<IntervalYearMonthType>() {
        let interval = |(months, rest): (Option<i32>, Option<IntervalDayTime>)| {
            Some(IntervalMonthDayNano::new(months?, rest?.days, i64::from(rest?.milliseconds) * 1_000_000))
        };
        let intervals = months.iter().zip(fine.as_primitive::<IntervalDayTimeType>()).map(interval);
        return Arc::new(intervals.collect::<IntervalMonthDayNanoArray>());
    }
    // Nanoseconds wrap round outside the years 1677 to 2262.
    let nanoseconds = fine.as_primitive::<TimestampNanosecondType>().iter();
    let microseconds = nanoseconds.map(|value| value.map(|value| value.div_euclid(1000)));
    if microseconds.eq(coarse.as_primitive::<TimestampMicrosecondType>()) { fine } else { coarse }.clone()
}
