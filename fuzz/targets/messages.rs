//! Any message decodes or is refused, and any chunk that it names is a result.
#![no_main]

use std::sync::LazyLock;

use trommel_engine::Program;
use trommel_fuzz::{Trial, place};
use trommel_worker::{
    Job, JobResult, Options, Scratch,
    fleet::{Hint, Task, Work, decode, encode},
};

const RULES: &str = "tables: {t: {columns: [{name: id, type: int}, {name: day, type: date}], lineage: [source_line]}}";

fn trial() -> Trial {
    Trial::new(RULES, b"id,day\n1,01/02/2025\nx,25/12/2025\n\"3\n\",\n4\n", Options::default())
}

static PROGRAM: LazyLock<Program> = LazyLock::new(|| trial().load.compile().unwrap());

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    _ = (decode::<Hint>(data), decode::<JobResult>(data));
    let Ok(task) = decode::<Task>(data) else { return };
    assert_eq!(decode::<Task>(&encode(&task)).unwrap().work.to_string(), task.work.to_string());
    if let Work::Job(job @ Job::Chunk(chunk)) = &task.work
        && chunk.upload == 0
    {
        let trial = trial();
        let result = trial.worker(&PROGRAM).work(job, &mut Scratch::new(trial.store.clone(), place("scratch")));
        decode::<JobResult>(&encode(&result.unwrap())).unwrap();
    }
});
