//! Parquet and Avro, read by their own schemas. Both libraries give Arrow batches, so the rest is shared.

mod avro;
mod parquet;
mod strings;
mod text;
mod walk;

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use trommel_rules::{Format, ReadSettings};

use self::text::Column;
use crate::{
    Batch, Cell, Content, Error, Row,
    blocks::{Parcel, Parcels},
    content::seekable,
    nested::{Flattener, View, Visitor},
    producer::guard,
};

pub(crate) struct Table {
    pub format: Format,
    schema: SchemaRef,
    file: File,
}

enum File {
    Avro(avro::File),
    Parquet(parquet::File),
}

/// Some rows, with whatever decoding can be left to the thread that will clean them.
struct Slab {
    rows: usize,
    weight: usize,
    pieces: Pieces,
}

/// Decoded rows, and about how many bytes of text they come to.
struct Piece {
    records: RecordBatch,
    weight: usize,
}

type Slabs = Box<dyn Iterator<Item = Result<Slab, Error>> + Send>;
type Pieces = Box<dyn Iterator<Item = Result<Piece, Error>> + Send>;

impl Table {
    pub fn open(format: Format, content: Arc<dyn Content>, read: &ReadSettings) -> Result<Self, Error> {
        let (schema, file) = guard(|| match format {
            Format::Avro => avro::File::open(content, read).map(|(schema, file)| (schema, File::Avro(file))),
            _ => parquet::File::open(seekable(content)?, read).map(|(schema, file)| (schema, File::Parquet(file))),
        })?;
        Ok(Self { format, schema, file })
    }

    /// Tells the visitor of a record that has every field.
    pub fn describe(&self, read: &ReadSettings, visitor: &mut impl Visitor) -> Result<(), Error> {
        walk::describe(self.schema.fields(), read, visitor)
    }

    /// A record's line is its number, from 1.
    pub fn parcels(&self, view: &Arc<View>, read: &ReadSettings) -> Result<Parcels, Error> {
        let mut slabs = guard(|| match &self.file {
            File::Avro(file) => file.slabs(read),
            File::Parquet(file) => Ok(file.slabs()),
        })?;
        let is_flat = !self.schema.fields().iter().any(|field| field.data_type().is_nested())
            && view.names.len() == self.schema.fields().len();

        let (view, read, mut next_line) = (view.clone(), Arc::new(read.clone()), 1);
        let slabs = std::iter::from_fn(move || guard(|| slabs.next().transpose()).transpose());
        Ok(Box::new(slabs.map(move |slab| {
            let Slab { rows, weight, mut pieces } = slab?;
            let (view, read, mut line) = (view.clone(), read.clone(), next_line);
            next_line += rows as u64;
            let unpack = move |each: &mut dyn FnMut(&mut Batch)| {
                let Some(Piece { records, weight }) = guard(|| pieces.next().transpose())? else { return Ok(None) };

                match is_flat {
                    true => unpack_flat(&records, line, &read, each)?,
                    false => unpack_nested(&records, line, &view, &read, each)?,
                }
                line += records.num_rows() as u64;
                Ok(Some(weight))
            };
            Ok(Parcel { weight: weight.max(1), unpack: Box::new(unpack) })
        })))
    }
}

fn unpack_flat(
    records: &RecordBatch,
    line: u64,
    read: &ReadSettings,
    each: &mut dyn FnMut(&mut Batch),
) -> Result<(), Error> {
    let columns = records
        .schema_ref()
        .fields()
        .iter()
        .zip(records.columns())
        .map(|(field, array)| Column::new(field, array))
        .collect::<Result<Vec<_>, _>>()?;
    let (width, mut batch) = (columns.len(), Batch::new(columns.len()));
    let step = (4096 / width.max(1)).max(16);
    for first in (0..records.num_rows()).step_by(step) {
        let rows = first..records.num_rows().min(first + step);
        batch.rows.extend(rows.clone().map(|row| Row { raw: Cell::NULL, line: line + row as u64 }));
        batch.cells.resize(rows.len() * width, Cell::NULL);
        for (position, column) in columns.iter().enumerate() {
            column.push_all(rows.clone(), &mut batch.text, &mut batch.cells[position..], width);
            if batch.text.0.len() > read.record_limit() {
                let is_too_long =
                    |row: &usize| batch.row(*row).iter().map(|cell| cell.len()).sum::<usize>() > read.record_limit();
                if let Some(row) = (0..rows.len()).find(|row| is_too_long(row) || batch.text.0.len() > 1 << 30) {
                    return Err(Error::record_too_long(read.record_limit()).at(batch.rows[row].line));
                }
            }
        }
        each(&mut batch);
        batch.clear(0);
    }
    Ok(())
}

fn unpack_nested(
    records: &RecordBatch,
    line: u64,
    view: &View,
    read: &ReadSettings,
    each: &mut dyn FnMut(&mut Batch),
) -> Result<(), Error> {
    let mut flush = |batch: &mut Batch| {
        each(batch);
        batch.clear(0);
        Ok(())
    };
    let mut flattener = Flattener::new(view, read, Some(&mut flush));
    walk::records(records, line, &mut flattener)?;
    let mut last = flattener.batch;
    flush(&mut last)
}
