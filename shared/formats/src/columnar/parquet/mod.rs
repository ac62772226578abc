//! Parquet as an input.

mod legacy;
mod source;
mod weight;

use std::{iter, slice, sync::Arc};

use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};

use parquet::{
    arrow::{
        ProjectionMask,
        arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder},
    },
    basic::Encoding,
    errors::ParquetError,
    file::{
        metadata::{ColumnChunkMetaData, RowGroupMetaData},
        reader::Length,
    },
    schema::types::ColumnDescPtr,
};

use trommel_rules::ReadSettings;

use self::source::Source;
use super::{Piece, Pieces, Slab, Slabs};
use crate::{Content, Error, allowance::Allowance};

/// About how much is decoded at a time, however large the row groups are.
const PIECE_BYTES: usize = 256 << 10;
/// Rows that turn out to be more than this are divided.
const LARGEST_PIECE: usize = 4 * PIECE_BYTES;
/// A row group up to this size is left whole to the thread that will clean it, so several are decoded at once.
const SMALL_GROUP: usize = 16 << 20;

#[derive(Clone)]
pub(super) struct File {
    content: Arc<dyn Content>,
    /// The reading that the library chooses, and the one that is asked of it.
    own: ArrowReaderMetadata,
    asked: ArrowReaderMetadata,
    legacy: Arc<[usize]>,
    record_limit: usize,
}

fn failure(error: impl std::fmt::Display) -> Error {
    Error::corrupt("Parquet", error)
}

impl File {
    pub fn open(content: Arc<dyn Content>, read: &ReadSettings) -> Result<(SchemaRef, Self), Error> {
        let source = Source::new(content.clone(), iter::empty());
        // A writer's Arrow schema would bring in a dozen other layouts of the same values.
        let own = ArrowReaderMetadata::load(&source, ArrowReaderOptions::new().with_skip_arrow_metadata(true))
            .map_err(failure)?;
        let chunks = own.metadata().row_groups().iter().flat_map(RowGroupMetaData::columns);
        let expanded = chunks.map(|chunk| chunk.uncompressed_size().unsigned_abs()).fold(0, u64::saturating_add);
        Allowance::new(source.len(), read).check(expanded)?;
        let (asked, legacy) = (asked(&own).map_err(failure)?, legacy::fields(&own).into());
        Ok((own.schema().clone(), Self { content, own, asked, legacy, record_limit: read.record_limit() }))
    }

    /// The first row group is decoded here, piece by piece, and shows what a row weighs. So is any that is not small.
    pub fn slabs(&self) -> Slabs {
        let (file, mut groups) = (self.clone(), 0..self.own.metadata().num_row_groups());
        let (mut current, mut row_size, mut row_weight): (Pieces, _, _) = (Box::new(iter::empty()), 0, None);
        let mut next = move || loop {
            if let Some(piece) = current.next().transpose()? {
                let rows = piece.records.num_rows();
                row_weight = Some(piece.weight / rows.max(1));
                // However short its values are, it keeps the pages that they lie in.
                let weight = piece.weight.max(rows.saturating_mul(row_size).min(SMALL_GROUP));
                return Ok(Some(Slab { rows, weight, pieces: Box::new(iter::once(Ok(piece))) }));
            }
            let Some(index) = groups.next() else { return Ok(None) };
            let group = file.own.metadata().row_group(index);
            let (rows, size) = (usize::try_from(group.num_rows()).unwrap_or(0), decoded_size(group));
            row_size = (size / rows.max(1)).max(1);
            let pieces = file.pieces(index, PIECE_BYTES / row_size).map_err(failure)?;
            match row_weight.map(|each| size.max(rows.saturating_mul(each))) {
                Some(weight @ ..=SMALL_GROUP) => return Ok(Some(Slab { rows, weight, pieces })),
                _ => current = pieces,
            }
        };
        Box::new(iter::from_fn(move || next().transpose()))
    }

    fn pieces(&self, group: usize, batch_rows: usize) -> Result<Pieces, ParquetError> {
        let reader = |reading: &ArrowReaderMetadata, columns: ProjectionMask| {
            let chunks = reading.metadata().row_group(group).columns().iter().enumerate();
            let chunks = chunks.filter(|(leaf, _)| columns.leaf_included(*leaf)).map(|(_, chunk)| chunk);
            let source = Source::new(self.content.clone(), chunks);
            let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(source, reading.clone());
            reader.with_row_groups(vec![group]).with_projection(columns).with_batch_size(batch_rows.max(1)).build()
        };
        let legacy = self.legacy.clone();
        let fine = || reader(&self.own, ProjectionMask::roots(self.own.parquet_schema(), legacy.iter().copied()));
        let mut fine = (!legacy.is_empty()).then(fine).transpose()?;
        let mut batches = reader(&self.asked, ProjectionMask::all())?.map(move |records| {
            match fine.as_mut().and_then(Iterator::next) {
                Some(fine) => legacy::completed(&records?, &legacy, &fine?),
                None => Ok(records?),
            }
        });
        let mut left = self.own.metadata().row_group(group).num_rows();
        let counted = iter::from_fn(move || match batches.next() {
            Some(records) => Some(records.inspect(|records| left -= records.num_rows() as i64).map_err(failure)),
            None => (std::mem::take(&mut left) != 0).then(|| Err(failure("it has not as many rows as it declares"))),
        });
        let limit = self.record_limit;
        // A row's lists may be flattened to many records, so it may be larger than one, as an Avro block may.
        let checked = move |piece: Piece| match piece.weight > (8 * limit).clamp(LARGEST_PIECE, 1 << 28) {
            true => Err(Error::record_too_long(limit)),
            false => Ok(piece),
        };
        Ok(Box::new(counted.flat_map(move |records| match records {
            Ok(records) => weight::divided(records, LARGEST_PIECE).into_iter().map(checked).collect(),
            Err(error) => vec![Err(error)],
        })))
    }
}

/// About how many bytes a row group comes to. Strings that repeat may make it far more, unless the writer has counted them.
fn decoded_size(group: &RowGroupMetaData) -> usize {
    let size = |chunk: &ColumnChunkMetaData| {
        // Strings that share their starts are spelt out as they are decoded, so few are decoded at a time.
        let least = if chunk.encodings().any(|encoding| encoding == Encoding::DELTA_BYTE_ARRAY) { 1024 } else { 8 };
        let strings = chunk.unencoded_byte_array_data_bytes();
        let each = chunk.column_descr().type_length().max(if strings.is_some() { 8 } else { least });
        let size = chunk.num_values().saturating_mul(each.into()).max(chunk.uncompressed_size());
        usize::try_from(size.max(strings.unwrap_or(0))).unwrap_or(0)
    };
    group.columns().iter().map(size).fold(0, usize::saturating_add)
}

/// Strings are read as views, so that a dictionary's values are not copied for each row before they have been weighed.
fn asked(own: &ArrowReaderMetadata) -> Result<ArrowReaderMetadata, ParquetError> {
    fn retyped(
        field: &Field,
        leaves: &mut slice::Iter<'_, ColumnDescPtr>,
        is_nested: bool,
    ) -> Result<FieldRef, ParquetError> {
        let mut inner = |field: &FieldRef| retyped(field, leaves, true);
        let kind = match field.data_type() {
            DataType::Struct(members) => DataType::Struct(members.iter().map(inner).collect::<Result<_, _>>()?),
            DataType::List(item) => DataType::List(inner(item)?),
            DataType::Map(entry, is_sorted) => DataType::Map(inner(entry)?, *is_sorted),
            kind => match legacy::coarse(kind, leaves.next(), is_nested)? {
                DataType::Utf8 => DataType::Utf8View,
                DataType::Binary => DataType::BinaryView,
                kind => kind,
            },
        };
        Ok(field.clone().with_data_type(kind).into())
    }
    let mut leaves = own.parquet_schema().columns().iter();
    let fields = own.schema().fields().iter().map(|field| retyped(field, &mut leaves, false));
    let schema = Schema::new(fields.collect::<Result<Vec<_>, _>>()?);
    ArrowReaderMetadata::try_new(own.metadata().clone(), ArrowReaderOptions::new().with_schema(schema.into()))
}
