//! The footer of a file whose row groups were encoded apart.

use std::sync::Arc;

use parquet::{
    basic::{Compression, Encoding, LogicalType, Repetition, TimeUnit, Type as Physical},
    errors::Result,
    file::{
        metadata::{ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData},
        statistics::{Statistics, ValueStatistics},
    },
    schema::types::{ColumnDescPtr, SchemaDescriptor, Type},
};
use trommel_rules::ColumnType;

use super::{Field, INT64_DIGITS, MAGIC, RowGroup, chunk::Chunk};

pub fn footer<'a>(fields: &[Field], groups: impl Iterator<Item = &'a RowGroup>) -> Result<Vec<u8>> {
    let leaves = fields.iter().map(|field| leaf(field).map(Arc::new)).collect::<Result<_>>()?;
    let schema =
        Arc::new(SchemaDescriptor::new(Arc::new(Type::group_type_builder("schema").with_fields(leaves).build()?)));
    let mut offset = MAGIC.len() as u64;
    let groups = groups.map(|group| {
        let start = offset;
        let columns = group.chunks.iter().zip(schema.columns()).map(|(chunk, column)| {
            offset += chunk.bytes;
            chunk_metadata(chunk, column, group.rows, offset - chunk.bytes)
        });
        RowGroupMetaData::builder(schema.clone())
            .set_column_metadata(columns.collect::<Result<_>>()?)
            .set_num_rows(group.rows.cast_signed())
            .set_total_byte_size(group.chunks.iter().map(|chunk| chunk.uncompressed_bytes.cast_signed()).sum())
            .set_file_offset(start.cast_signed())
            .build()
    });
    let groups = groups.collect::<Result<Vec<_>>>()?;
    let rows = groups.iter().map(RowGroupMetaData::num_rows).sum();
    let writer = concat!("trommel version ", env!("CARGO_PKG_VERSION")).to_owned();
    let metadata = ParquetMetaData::new(FileMetaData::new(2, rows, Some(writer), None, schema, None), groups);
    let mut footer = Vec::new();
    ParquetMetaDataWriter::new(&mut footer, &metadata).finish()?;
    use_type_orders(&mut footer, fields.len());
    Ok(footer)
}

/// The library gives floats the format's newest order, which Polars 1 refuses and pyarrow ignores, and has no setting
/// for it. Our bounds suit the older order too. The orders are the metadata's last field: three bytes for each column.
fn use_type_orders(footer: &mut [u8], columns: usize) {
    const TYPE_ORDER: [u8; 3] = [0x1C, 0, 0];
    const TOTAL_ORDER: [u8; 3] = [0x2C, 0, 0];
    let end = footer.len() - MAGIC.len() - size_of::<u32>() - 1;
    for order in footer[end - 3 * columns..end].as_chunks_mut().0 {
        assert!(matches!(*order, TYPE_ORDER | TOTAL_ORDER), "the parquet crate has changed its footer");
        *order = TYPE_ORDER;
    }
}

fn leaf(field: &Field) -> Result<Type> {
    let (precision, scale) = (field.precision.into(), field.scale.into());
    let (physical, logical) = match field.kind {
        ColumnType::String | ColumnType::Enum => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        ColumnType::Bool => (Physical::BOOLEAN, None),
        ColumnType::Int => (Physical::INT64, None),
        ColumnType::Float => (Physical::DOUBLE, None),
        ColumnType::Decimal if field.precision <= INT64_DIGITS => {
            (Physical::INT64, Some(LogicalType::decimal(scale, precision)))
        }
        ColumnType::Decimal => (Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::decimal(scale, precision))),
        ColumnType::Date => (Physical::INT32, Some(LogicalType::Date)),
        ColumnType::Datetime => (Physical::INT64, Some(LogicalType::timestamp(false, TimeUnit::MICROS))),
        ColumnType::Timestamp => (Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::MICROS))),
    };
    let mut leaf = Type::primitive_type_builder(&field.name, physical)
        .with_repetition(Repetition::OPTIONAL)
        .with_logical_type(logical);
    if field.kind == ColumnType::Decimal {
        leaf = leaf.with_precision(precision).with_scale(scale);
    }
    if physical == Physical::FIXED_LEN_BYTE_ARRAY {
        leaf = leaf.with_length(size_of::<i128>() as i32);
    }
    leaf.build()
}

fn chunk_metadata(chunk: &Chunk, column: &ColumnDescPtr, rows: u64, offset: u64) -> Result<ColumnChunkMetaData> {
    let has_dictionary = chunk.dictionary_bytes > 0;
    let encodings = [Encoding::RLE, chunk.encoding.into()].into_iter().chain(has_dictionary.then_some(Encoding::PLAIN));
    ColumnChunkMetaData::builder(column.clone())
        .set_encodings(encodings.collect())
        .set_compression(if chunk.is_compressed { Compression::SNAPPY } else { Compression::UNCOMPRESSED })
        .set_num_values(rows.cast_signed())
        .set_total_compressed_size(chunk.bytes.cast_signed())
        .set_total_uncompressed_size(chunk.uncompressed_bytes.cast_signed())
        .set_dictionary_page_offset(has_dictionary.then_some(offset.cast_signed()))
        .set_data_page_offset((offset + chunk.dictionary_bytes).cast_signed())
        .set_statistics(statistics(chunk, column.physical_type()))
        .build()
}

fn statistics(chunk: &Chunk, physical: Physical) -> Statistics {
    fn typed<T>(chunk: &Chunk, decode: impl Fn(&[u8]) -> Option<T>) -> ValueStatistics<T> {
        let [min, max] = [0, 1].map(|end| decode(&chunk.bounds.as_ref()?[end]));
        let is_exact = chunk.bounds_are_exact && min.is_some();
        ValueStatistics::new(min, max, None, Some(chunk.nulls), false)
            .with_min_is_exact(is_exact)
            .with_max_is_exact(is_exact)
    }
    match physical {
        Physical::BOOLEAN => Statistics::Boolean(typed(chunk, |bytes| Some(bytes == [1]))),
        Physical::INT32 => Statistics::Int32(typed(chunk, |bytes| bytes.try_into().ok().map(i32::from_le_bytes))),
        Physical::INT64 => Statistics::Int64(typed(chunk, |bytes| bytes.try_into().ok().map(i64::from_le_bytes))),
        Physical::DOUBLE => Statistics::Double(
            typed(chunk, |bytes| bytes.try_into().ok().map(f64::from_le_bytes)).with_nan_count(Some(0)),
        ),
        Physical::BYTE_ARRAY => Statistics::ByteArray(typed(chunk, |bytes| Some(bytes.to_vec().into()))),
        _ => Statistics::FixedLenByteArray(typed(chunk, |bytes| Some(bytes.to_vec().into()))),
    }
}
