//! Parquet as an input.

use std::{io::Read, sync::Arc};

use arrow_schema::SchemaRef;
use bytes::Bytes;
use parquet::{
    arrow::{
        ProjectionMask,
        arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder},
    },
    errors::ParquetError,
    file::reader::{ChunkReader, Length},
};

use super::{Slab, Slabs, legacy};
use crate::{Content, Error, content::Seeker};

/// About how much is decoded at a time, however large the row groups are.
const SLAB_BYTES: i64 = 256 << 10;

pub(super) struct File {
    source: Source,
    metadata: ArrowReaderMetadata,
}

fn failure(error: impl std::fmt::Display) -> Error {
    Error::corrupt("Parquet", error)
}

impl File {
    pub fn open(content: Arc<dyn Content>) -> Result<(SchemaRef, Self), Error> {
        let source = Source(content);
        // A writer's Arrow schema would bring in a dozen other layouts of the same values.
        let metadata = ArrowReaderMetadata::load(&source, ArrowReaderOptions::new().with_skip_arrow_metadata(true))
            .map_err(failure)?;
        Ok((metadata.schema().clone(), Self { source, metadata }))
    }

    pub fn slabs(&self) -> Result<Slabs, Error> {
        let groups = self.metadata.metadata().row_groups();
        let least = 8 * self.metadata.parquet_schema().num_columns() as i64;
        let row_bytes =
            groups.iter().map(|group| group.total_byte_size() / group.num_rows().max(1)).fold(least.max(1), i64::max);
        let reader = |metadata: ArrowReaderMetadata, columns: ProjectionMask| {
            let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(self.source.clone(), metadata);
            reader
                .with_projection(columns)
                .with_batch_size((SLAB_BYTES / row_bytes).max(1) as usize)
                .build()
                .map_err(failure)
        };
        let (legacy, coarse) = (legacy::fields(&self.metadata), legacy::coarse(&self.metadata).map_err(failure)?);
        let fine =
            || reader(self.metadata.clone(), ProjectionMask::roots(self.metadata.parquet_schema(), legacy.clone()));
        let mut fine = (!legacy.is_empty()).then(fine).transpose()?;
        let mut reader =
            reader(coarse, ProjectionMask::all())?.map(move |records| match fine.as_mut().and_then(Iterator::next) {
                Some(fine) => legacy::completed(&records?, &legacy, &fine?),
                None => Ok(records?),
            });
        let mut left = groups.iter().fold(0, |rows: i64, group| rows.saturating_add(group.num_rows()));
        Ok(Box::new(std::iter::from_fn(move || match reader.next() {
            Some(Ok(records)) => {
                left -= records.num_rows() as i64;
                Some(Ok(Slab {
                    rows: records.num_rows(),
                    weight: records.get_array_memory_size(),
                    decode: Box::new(|| Ok(records)),
                }))
            }
            Some(Err(error)) => Some(Err(failure(error))),
            None => (std::mem::take(&mut left) != 0).then(|| Err(failure("it has not as many rows as it declares"))),
        })))
    }
}

#[derive(Clone)]
struct Source(Arc<dyn Content>);

impl Length for Source {
    fn len(&self) -> u64 {
        self.0.size().unwrap_or(0)
    }
}

impl ChunkReader for Source {
    type T = Seeker;

    fn get_read(&self, start: u64) -> Result<Seeker, ParquetError> {
        Ok(Seeker::new(self.0.clone(), start))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if start.saturating_add(length as u64) > self.len() {
            return Err(ParquetError::EOF("it points past its own end".into()));
        }
        let mut bytes = vec![0; length];
        self.0.open(start)?.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
