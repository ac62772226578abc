//! Whole loads in memory, and the promises that each must keep.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use trommel_engine::{
    Program,
    infer::{Draft, Survey},
};
use trommel_report::{Report, Status};
use trommel_rules::{ReadSettings, RulesFile};
use trommel_transport::{Location, Memory, ObjectStore};
use trommel_worker::{Load, Options, Upload, Worker, run_here};

pub struct Trial {
    pub store: Arc<Memory>,
    pub load: Load,
}

pub struct Loaded {
    pub report: Report,
    pub files: BTreeMap<String, Vec<u8>>,
}

pub fn place(name: &str) -> Location {
    Location::s3("s3://bucket/fuzz").unwrap().join(name)
}

impl Trial {
    pub fn new(rules: &str, upload: &[u8], options: Options) -> Self {
        let store = Arc::new(Memory::default());
        store.create(&place("a"), upload).unwrap();
        let uploads =
            vec![Upload { source: "a".into(), object: store.find(&place("a")).unwrap().unwrap(), datasets: None }];
        let rules = vec![RulesFile { name: "rules".into(), text: rules.into() }];
        let flags = ReadSettings::default();
        Self { store, load: Load { id: "id".into(), started: Default::default(), rules, flags, uploads, options } }
    }

    pub fn worker<'a>(&'a self, program: &'a Program) -> Worker<'a> {
        Worker::new(&self.load, program, self.store.clone(), 1, Arc::new(drop))
    }

    fn run(&self, program: &Program) -> Loaded {
        let manifest = run_here(self.worker(program), &place("scratch")).unwrap();
        manifest.publish(&*self.store, &place("out")).unwrap();
        let file = |(path, _): &(String, _)| (path.clone(), self.store.get(&place("out").join(path)).unwrap().unwrap());
        Loaded { files: manifest.files.iter().map(file).collect(), report: manifest.report }
    }
}

/// Loads the upload, unless the rules are refused. The accounts must balance, and splitting must change nothing.
pub fn load(rules: &str, upload: &[u8]) -> Option<Loaded> {
    let whole = Trial::new(rules, upload, Options::default());
    let program = whole.load.compile().ok()?;
    let whole = whole.run(&program);
    for dataset in whole.report.datasets.iter().filter(|dataset| dataset.status != Status::Held) {
        assert_eq!(dataset.records, dataset.rows + dataset.rejected + dataset.skipped);
    }
    let chunk_size = Some(16.max(upload.len() as u64 / 4));
    let cut = Trial::new(rules, upload, Options { chunk_size, ..Options::default() }).run(&program);
    assert_eq!(serde_json::json!(whole.report.datasets), serde_json::json!(cut.report.datasets));
    assert_eq!(whole.files, cut.files);
    Some(whole)
}

/// As [`load`], by inferred rules, which must be valid and lose no cell.
pub fn load_unruled(upload: &[u8]) -> Loaded {
    let (mut draft, read) = (Draft::default(), ReadSettings::default());
    draft.add(Survey::of("a", Ok(Arc::new(Bytes::copy_from_slice(upload))), &read, 1));
    let rules = draft.to_yaml(&read);
    let loaded = load(&rules, upload).unwrap_or_else(|| panic!("these rules are refused:\n{rules}"));
    assert_eq!(String::from_utf8_lossy(&loaded.files[Report::LOSSES]), "", "under\n{rules}");
    if draft.warnings().iter().all(|(status, _)| *status == Status::Ok) {
        assert_ne!(loaded.report.status, Status::Held, "{:?} under\n{rules}", loaded.report.datasets);
    }
    loaded
}
