//! Small uploads that are hard to cut, and what one machine makes of them.

use std::{collections::BTreeMap, sync::Arc};

use trommel_rules::RulesFile;
use trommel_transport::{Location, Memory, ObjectStore, nonce};
use trommel_worker::{Load, Worker, run_here};

use crate::world::at;

const RULES: &str = "
tables:
  orders:
    columns: [{name: id, type: int}, {name: day, type: date}, {name: note, type: string}]
    lineage: [source_file";

pub fn rules() -> Vec<RulesFile> {
    let lineage = if fastrand::u8(..4) == 0 { ", source_line]" } else { "]" };
    vec![RulesFile { name: "rules.yaml".into(), text: format!("{RULES}{lineage}") }]
}

pub fn upload() -> String {
    match fastrand::u8(..10) {
        0 => return String::new(),
        1 => return "other,columns\n1,2\n".into(),
        _ => {}
    }
    let rows = fastrand::choice([1, 3, 30, 60]).unwrap();
    // Only one row says which way round the dates are.
    let (telling_row, telling_day) =
        (fastrand::choice([1, rows]).unwrap(), fastrand::choice(["25/03/2025", "03/25/2025"]).unwrap());
    let row = |id| {
        let day = if id == telling_row { telling_day } else { "01/02/2025" };
        match fastrand::u8(..20) {
            0 => format!("x{id},{day},invalid\n"),
            1 => format!("{id},{day}\n"),
            2 | 3 => format!("{id},{day},\"quoted\n{}end\"\n", format!("7,{day},like a row\n").repeat(5)),
            _ => format!("{id},{day},plain\n"),
        }
    };
    std::iter::once("id,day,note\n".to_owned()).chain((1..=rows).map(row)).collect()
}

/// Each file under a prefix, with the report's timing left out.
pub fn files(memory: &Memory, out: &Location) -> BTreeMap<String, Vec<u8>> {
    let file = |location: Location| {
        let (name, bytes) = (location.below(out).unwrap().to_owned(), memory.get(&location).unwrap().unwrap());
        if name != "report.json" {
            return (name, bytes);
        }
        let mut report: serde_json::Value = serde_json::from_slice(&bytes).unwrap();
        report["timing"].take();
        (name, report.to_string().into())
    };
    memory.list(out, usize::MAX).unwrap().into_iter().map(|object| file(object.location)).collect()
}

pub fn run_alone(memory: &Memory, load: &Load) -> BTreeMap<String, Vec<u8>> {
    let (program, folder) = (load.compile().unwrap(), at(&format!("alone/{}", nonce())));
    let worker = Worker::new(load, &program, Arc::new(memory.clone()), 1, Arc::new(|_| {}));
    run_here(worker, &folder.join("scratch")).unwrap().publish(memory, &folder.join("out")).unwrap();
    files(memory, &folder.join("out"))
}
