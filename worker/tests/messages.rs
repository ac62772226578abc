//! A job that does not fit its upload is a result, not a panic.

use std::sync::Arc;

use trommel_rules::{ReadSettings, RulesFile};
use trommel_transport::{Location, Memory, ObjectStore};
use trommel_worker::{Job, Load, Options, Scratch, Upload, Worker};

#[test]
fn a_chunk_that_does_not_fit_is_not_read() {
    let (store, place) = (Arc::new(Memory::default()), Location::s3("s3://bucket/a").unwrap());
    store.create(&place, b"id\n1\n2\n").unwrap();
    let text = "tables: {t: {columns: [{name: id, type: int}]}}".into();
    let load = Load {
        id: String::new(),
        started: Default::default(),
        rules: vec![RulesFile { name: String::new(), text }],
        flags: ReadSettings::default(),
        uploads: vec![Upload { source: "a".into(), object: store.find(&place).unwrap().unwrap(), datasets: None }],
        options: Options::default(),
    };
    let program = load.compile().unwrap();
    let reading = serde_json::json!({"sides": [null, null], "mixed_currencies": false, "mixed_percentages": false});
    for (offset, line, readings, fits) in [(4, 0, 1, true), (4, 0, 0, false), (0, 0, 1, false), (4, u64::MAX, 1, false)]
    {
        let stretch = serde_json::json!({"start": {"near": {"offset": offset, "line": line}}, "stop": 99});
        let job =
            serde_json::json!({"upload": 0, "chunk": 1, "stretch": stretch, "readings": vec![&reading; readings]});
        let mut worker = Worker::new(&load, &program, store.clone(), 1, Arc::new(drop));
        let mut scratch = Scratch::new(store.clone(), place.join("scratch"));
        let result = worker.work(&Job::Chunk(serde_json::from_value(job).unwrap()), &mut scratch).unwrap();
        assert_eq!(!format!("{result:?}").contains("does not fit"), fits, "{offset}, {line}, {readings}");
    }
}
