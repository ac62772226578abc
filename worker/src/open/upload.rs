//! Cleans a whole upload, dataset by dataset, and takes back what turns out not to load.

use std::ops::ControlFlow;

use trommel_engine::{Counts, Plan, Stretch};
use trommel_formats::{Dataset, Entry, Error, Look, visit};
use trommel_report::{Code, DatasetReport, Problem, Status, join};

use super::{Closed, Found};
use crate::{
    Asked, Upload, Worker,
    sink::{Sink, Undo},
};

/// Why the cleaning of an upload or a dataset ended early.
enum Stop<E> {
    Sink(E),
    /// With the name of the dataset that it happened in.
    Data(String, Error),
}

impl Worker<'_> {
    pub(super) fn clean_upload<S: Sink>(
        &self,
        upload: &Upload,
        content: Asked,
        threads: usize,
        sink: &mut S,
    ) -> Result<Found, S::Error> {
        let (rules, source) = (&self.program.rules, &upload.source);
        if rules.ignores(source) {
            return Ok(Found { datasets: Vec::new(), ignored: vec![source.clone()] });
        }
        let (mark, mut found, mut entries) = (sink.mark(), Found::default(), 0);
        let mut each = |entry| {
            entries += 1;
            match entry {
                Entry::Ignored(name) => found.ignored.push(join(source, &name)),
                Entry::Dataset(dataset) if !upload.wants(&dataset.name) => {}
                Entry::Dataset(dataset) => match self.clean_dataset(source, &dataset, threads, sink) {
                    Ok(closed) => found.datasets.extend(closed),
                    Err(stop) => return ControlFlow::Break(stop),
                },
            }
            ControlFlow::Continue(())
        };
        let is_ignored = |name: &str| rules.ignores(&join(source, name));
        let (name, error) = match content()
            .map_err(Error::from)
            .and_then(|content| visit(content, &rules.read, &is_ignored, &mut each))
        {
            Ok(ControlFlow::Continue(())) if entries > 0 => return Ok(found),
            Ok(ControlFlow::Continue(())) => (String::new(), Error::holds_nothing()),
            Ok(ControlFlow::Break(Stop::Sink(error))) => return Err(error),
            Ok(ControlFlow::Break(Stop::Data(name, error))) => (name, error),
            Err(error) => (String::new(), error),
        };
        sink.undo(mark, Undo::Everything)?;
        let mut problem = Problem::from(error);
        if !name.is_empty() {
            problem.message = format!("in {name}, {}", problem.message);
        }
        Ok(Found { datasets: vec![Closed::held(DatasetReport::unread(source, "", problem))], ignored: Vec::new() })
    }

    /// Cleans each part of the dataset that rule sets select. An error in the data is one that spoils the upload.
    fn clean_dataset<S: Sink>(
        &self,
        source: &str,
        dataset: &Dataset,
        threads: usize,
        sink: &mut S,
    ) -> Result<Vec<Closed>, Stop<S::Error>> {
        let (mark, is_member) = (sink.mark(), !dataset.name.is_empty());
        let mut parts = Vec::new();
        for planned in self.program.plan(source, dataset, &self.load.id) {
            let part = match planned {
                Ok(plan) => match self.clean_part(&plan, threads, sink).map_err(Stop::Sink)? {
                    Ok(counts) => Ok((plan.account, counts)),
                    Err(error) if error.wants_thorough_look() && dataset.look() != Look::Thorough => {
                        sink.undo(mark, Undo::Everything).map_err(Stop::Sink)?;
                        return self.clean_dataset(source, &dataset.with_look(Look::Thorough), threads, sink);
                    }
                    Err(error) => Err(Closed::broken(&plan.account.report, error).report),
                },
                Err(report) => Err(match self.unreadable.get(&join(source, &dataset.name)) {
                    Some(error) if report.problems.iter().any(|problem| problem.code == Code::NoMatch) => {
                        Closed::broken(&report, error.clone()).report
                    }
                    _ => *report,
                }),
            };
            let spoiler = part
                .as_ref()
                .err()
                .and_then(|report| report.problems.iter().find(|problem| problem.code.spoils_upload()));
            if let Some(Problem { code, message }) = spoiler.filter(|_| is_member) {
                return Err(Stop::Data(dataset.name.clone(), Error::new(*code, message)));
            }
            parts.push(part);
        }

        let records: Vec<u64> = parts.iter().flatten().map(|(_, counts)| counts.tally.data_records()).collect();
        let close = |part| match part {
            Ok((account, counts)) => Closed::new(account, counts, &records, self),
            Err(report) => Closed::held(report),
        };
        let mut closed: Vec<Closed> = parts.into_iter().map(close).collect();
        if let Some(held) = closed.iter().find(|part| part.report.status == Status::Held).map(|part| part.report.path())
        {
            for part in closed.iter_mut().filter(|part| part.report.status != Status::Held) {
                part.report.raise(Problem::new(
                    Code::HeldTogether,
                    format!("{held} is held, and the parts of a file load together"),
                ));
                part.loaded = None;
            }
            sink.undo(mark, Undo::Rows).map_err(Stop::Sink)?;
        }
        Ok(closed)
    }

    /// Guesses the readings, and cleans the part again if its votes prove the guess wrong.
    fn clean_part<S: Sink>(
        &self,
        plan: &Plan<'_>,
        threads: usize,
        sink: &mut S,
    ) -> Result<Result<Counts, Error>, S::Error> {
        let (mark, mut readings) = (sink.mark(), plan.canvass(u64::MAX, threads).readings);
        loop {
            let mut counts = self.clean_preamble(plan, sink)?;
            match self.clean(plan, Stretch::whole(&plan.layout), &readings, threads, sink)?.1 {
                Ok(body) => counts.merge(&body, 0),
                Err(error) => return sink.undo(mark, Undo::Everything).map(|()| Err(error)),
            }
            let settled = plan.account.election.settle(&counts.votes);
            if counts.are_indifferent(&readings, &settled) {
                return Ok(Ok(counts));
            }
            sink.undo(mark, Undo::Everything)?;
            readings = settled;
        }
    }
}

impl Upload {
    /// Whether this member or sheet, or a part of it, is among the datasets to load.
    pub fn wants(&self, name: &str) -> bool {
        let is_wanted = |wanted: &String| {
            name.is_empty() || wanted.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        self.datasets.as_ref().is_none_or(|wanted| wanted.iter().any(is_wanted))
    }
}
