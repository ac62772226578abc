//! A feed's rules: as they are now if they are sound, and else as they last were.

use std::{io, ops::ControlFlow, sync::Arc};

use tracing::{info, warn};
use trommel_engine::Program;
use trommel_rules::{Rules, RulesFile};
use trommel_transport::{Location, Object, ObjectStore, is_outage};
use trommel_worker::{for_each_request, is_rules_file};

use super::{Feed, entry::Event, settings::Settings};

const MOST_BYTES: u64 = 8 << 20;

type Reading = Result<Vec<RulesFile>, String>;

#[derive(Default)]
pub struct Rulebook {
    /// For rules in the store, their objects when they were last read.
    objects: Vec<Object>,
    read: Option<Reading>,
    in_force: Option<Arc<InForce>>,
    error: Option<String>,
}

pub struct InForce {
    pub files: Vec<RulesFile>,
    pub rules: Rules,
}

impl Feed {
    /// Reads the rules again. There are none in force only if they have never been sound.
    pub fn rules(&self, store: &dyn ObjectStore, settings: &Settings) -> io::Result<Option<Arc<InForce>>> {
        let mut book = self.rulebook.lock();
        let (objects, read) = book.read(store, settings)?;
        // A folder that is swapped while it is read shows some old files and some new.
        if Some(&read) != book.read.as_ref() && read == book.read(store, settings)?.1 {
            match read.clone().and_then(|files| compile(files, settings)) {
                Ok(sound) => {
                    let record = || Event::Rules(sound.files.clone());
                    self.journal().append(|history, _| (history.rules != sound.files).then(record))?;
                    info!(feed = self.name, digest = sound.rules.digest, "read a feed's rules");
                    (book.in_force, book.error) = (Some(sound), None);
                }
                Err(error) => {
                    warn!(feed = self.name, error, "a feed's rules are broken");
                    book.error = Some(error);
                }
            }
            book.read = Some(read.clone());
        }
        if Some(read) == book.read {
            book.objects = objects;
        }
        if book.error.is_some() {
            let files = self.journal().history().rules.clone();
            if book.in_force.as_ref().is_none_or(|in_force| in_force.files != files) {
                book.in_force = compile(files, settings).ok();
            }
        }
        self.view.lock().rules_error.clone_from(&book.error);
        Ok(book.in_force.clone())
    }
}

impl Rulebook {
    /// An outage is no fault of the rules. Unchanged ones in the store cost one list request.
    fn read(&self, store: &dyn ObjectStore, settings: &Settings) -> io::Result<(Vec<Object>, Reading)> {
        if !settings.rules.is_s3() {
            return Ok((Vec::new(), (settings.helpers.read_rules)(settings.rules.as_path())));
        }
        let read = find(store, &settings.rules).and_then(|objects| match &self.read {
            Some(read) if objects == self.objects => Ok((objects, read.clone())),
            _ => for_each_request(store, &objects, |object| fetch(store, object)).map(|files| (objects, Ok(files))),
        });
        match read {
            Err(error) if !is_outage(&error) => Ok((Vec::new(), Err(error.to_string()))),
            read => read,
        }
    }
}

/// The object of that name, or the YAML files in and below that folder.
fn find(store: &dyn ObjectStore, rules: &Location) -> io::Result<Vec<Object>> {
    let mut objects = Vec::new();
    store.scan(rules, None, &mut |object, _| {
        let is_named = object.location == *rules && !rules.to_string().ends_with('/');
        if is_named || object.location.below(rules).is_some_and(is_rules_file) {
            objects.push(object);
        }
        ControlFlow::Continue(())
    })?;
    match objects.iter().map(|object| object.size).sum() {
        _ if objects.is_empty() => {
            Err(io::Error::new(io::ErrorKind::NotFound, format!("there are no rules at {rules}")))
        }
        ..=MOST_BYTES => Ok(objects),
        _ => Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("the rules at {rules} are over the limit of 8 MiB"),
        )),
    }
}

fn fetch(store: &dyn ObjectStore, Object { location, .. }: &Object) -> io::Result<RulesFile> {
    let bytes = store.get(location)?.ok_or_else(|| io::Error::other(format!("{location} vanished")))?;
    let unreadable = |_| io::Error::new(io::ErrorKind::InvalidData, format!("{location} is not UTF-8"));
    Ok(RulesFile { name: location.to_string(), text: String::from_utf8(bytes).map_err(unreadable)? })
}

fn compile(files: Vec<RulesFile>, settings: &Settings) -> Result<Arc<InForce>, String> {
    let program =
        Rules::parse(&files, &Default::default()).and_then(|rules| Program::new(rules, settings.options.format));
    program.map(|program| Arc::new(InForce { files, rules: program.rules })).map_err(|error| error.to_string())
}
