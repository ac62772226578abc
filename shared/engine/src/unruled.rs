//! A dataset as it reads with no rules to say what it holds.

use trommel_formats::{Dataset, Error, Head, HeaderRows, Layout, Part};
use trommel_report::{Code, ReadReport, join};
use trommel_rules::{Header, ReadSettings};

pub struct Unruled {
    /// The dataset's name, with the path of its records if it is a nested document's further one.
    pub name: String,
    /// The `records` that selects such a one.
    pub records: Option<String>,
    pub head: Head,
    pub choice: Option<HeaderRows>,
    pub header: Header,
    pub layout: Layout,
}

impl Unruled {
    /// The values of `records` for the dataset itself, which is `None`, and for each further one in it.
    pub fn selections(dataset: &Dataset, read: &ReadSettings) -> Result<Vec<Option<String>>, Error> {
        let further = if read.records.is_some() { Vec::new() } else { dataset.further_records(read)? };
        Ok([None].into_iter().chain(further.into_iter().map(Some)).collect())
    }

    pub fn open(dataset: &Dataset, read: &ReadSettings, records: Option<&String>) -> Result<Self, Error> {
        Self::open_as(dataset, read, records, None)
    }

    /// With `chosen`, takes the dialect and header that matching settled on, rather than the likeliest.
    pub fn open_as(
        dataset: &Dataset,
        read: &ReadSettings,
        records: Option<&String>,
        chosen: Option<&ReadReport>,
    ) -> Result<Self, Error> {
        let read = &ReadSettings { records: records.or(read.records.as_ref()).cloned(), ..read.clone() };
        let part = read.selects_lines().then(|| Part::new(dataset, read)).transpose()?;
        let mut heads = part.as_ref().map_or_else(|| dataset.heads(read), Part::heads)?;
        let is_chosen = |head: &Head| {
            chosen.is_none_or(|chosen| {
                ReadReport { header_row: chosen.header_row, header_height: chosen.header_height, ..head.report(None) }
                    == *chosen
            })
        };
        let head = heads
            .find(is_chosen)
            .ok_or_else(|| Error::new(Code::NoMatch, "it has nothing at the path that `records` gives"))?;
        if let Some(error) = head.emptiness().filter(|_| head.is_empty()) {
            return Err(error);
        }
        let by_line = |chosen: &ReadReport| {
            head.choices()
                .into_iter()
                .chain([head.likeliest()])
                .find(|choice| head.report(*choice) == *chosen)
                .flatten()
        };
        let choice = chosen.map_or_else(|| head.likeliest(), by_line);
        head.check_encoding(choice)?;
        let header = head.header(choice);
        let layout = head.layout(choice, &header, |_| false)?;
        let layout = part.map_or(layout.clone(), |part| part.finish(layout, None, Vec::new()));
        Ok(Self {
            name: join(&dataset.name, records.map_or("", String::as_str)),
            records: records.cloned(),
            head,
            choice,
            header,
            layout,
        })
    }
}
