//! Cleans a stretch of a dataset into a sink. Open and chunk jobs both come here.

use std::{marker::PhantomData, mem};

use trommel_engine::{
    Cleaned, Cleaner, Consumer, Counts, Covered, Plan, Reading, Stretch,
    write::{Rows, Schema},
};
use trommel_formats::{Batch, Error};

use crate::{
    Worker,
    sink::{Sink, Written},
};

impl Worker<'_> {
    /// Writes the rejects that stand above the body.
    pub(crate) fn clean_preamble<S: Sink>(&self, plan: &Plan<'_>, sink: &mut S) -> Result<Counts, S::Error> {
        let (written, counts) = prepared::<S>(plan, plan.preamble());
        sink.write(written).map(|()| counts)
    }

    pub(crate) fn clean<S: Sink>(
        &self,
        plan: &Plan<'_>,
        stretch: Stretch,
        readings: &[Reading],
        threads: usize,
        sink: &mut S,
    ) -> Result<(Covered, Result<Counts, Error>), S::Error> {
        let options = &self.load.options;
        let schema = &self.program.schemas[plan.account.table];
        let block_size = options.block_size(schema.block_size());
        let schema = Some(schema).filter(|_| !options.dry_run);
        let cleaning = Cleaning::<S> { plan, readings, schema, grain: options.grain(), sink: PhantomData };
        let mut sum = plan.no_counts();
        let (covered, error) = stretch.read(&plan.layout, block_size, threads, &cleaning, |segments| {
            segments.into_iter().try_for_each(|(written, counts)| {
                sum.merge(&counts, 0);
                sink.write(written)
            })
        })?;
        Ok((covered, error.map_or(Ok(sum), Err)))
    }
}

struct Cleaning<'a, S> {
    plan: &'a Plan<'a>,
    readings: &'a [Reading],
    schema: Option<&'a Schema>,
    /// A block that comes to more, as a row group of the input may, is cut into several segments.
    grain: u64,
    sink: PhantomData<fn(S)>,
}

impl<S> Cleaning<'_, S> {
    fn cleaner(&self, bytes: usize) -> Cleaner<'_> {
        let bytes = self.grain.min(bytes as u64) as usize;
        self.plan.cleaner(self.readings, bytes, self.schema.map_or_else(Rows::discarded, |schema| schema.rows(bytes)))
    }
}

impl<S: Sink> Consumer for Cleaning<'_, S> {
    type Part<'a>
        = (&'a Self, Cleaner<'a>, Self::Made)
    where
        Self: 'a;
    type Made = Vec<(Written<S::Rows>, Counts)>;

    fn begin(&self, bytes: usize) -> Self::Part<'_> {
        (self, self.cleaner(bytes), Vec::new())
    }

    fn take((cleaning, cleaner, made): &mut Self::Part<'_>, batch: &mut Batch) {
        let written = cleaner.cleaned.rows.written();
        if written as u64 >= cleaning.grain {
            made.push(prepared::<S>(cleaning.plan, mem::replace(cleaner, cleaning.cleaner(written)).cleaned));
        }
        cleaner.clean(batch);
    }

    fn end(&self, (_, cleaner, mut made): Self::Part<'_>) -> Self::Made {
        made.push(prepared::<S>(self.plan, cleaner.cleaned));
        made
    }
}

fn prepared<S: Sink>(
    plan: &Plan<'_>,
    Cleaned { rows, rejects, losses, counts }: Cleaned,
) -> (Written<S::Rows>, Counts) {
    (Written { table: plan.account.table, rows: S::prepare(rows), rejects, losses }, counts)
}
