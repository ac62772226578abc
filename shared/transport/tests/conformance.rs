//! What every store and every queue must do. The tests that need a server are ignored here, and run by
//! `tests/fleet`, which starts one and names it in `TROMMEL_STATE` and `TROMMEL_AMQP_URL`.

use std::{
    env,
    io::{self, ErrorKind, Read},
    ops::{ControlFlow, Range},
    thread,
    time::{Duration, SystemTime},
};

use trommel_transport::{
    Amqp, Depth, Extent, Folder, InProcess, Location, Memory, Object, ObjectStore, Part, Queue, S3, Store, nonce,
};

const MIB: u64 = 1 << 20;

fn noise(length: u64) -> Vec<u8> {
    let mut bytes = vec![0; length as usize];
    fastrand::Rng::with_seed(length).fill(&mut bytes);
    bytes
}

fn write(store: &dyn Store, location: &Location, bytes: &[u8]) {
    let mut writer = store.write(location).unwrap();
    bytes.chunks(3_000_000).for_each(|chunk| writer.append(chunk).unwrap());
    writer.finish().unwrap();
}

fn read(store: &dyn Store, location: &Location, version: Option<&str>, range: Range<u64>) -> io::Result<Vec<u8>> {
    let read = |sure| {
        let mut bytes = Vec::new();
        store.read(location, version, range.clone(), sure)?.read_to_end(&mut bytes).map(|_| bytes)
    };
    let [lazily, in_part, ahead] = [0, (range.end - range.start) / 3, u64::MAX].map(read);
    for other in [in_part, ahead] {
        assert!(other.map_err(|error| error.kind()) == lazily.as_ref().cloned().map_err(io::Error::kind));
    }
    lazily
}

fn check_store(store: &dyn Store, root: &Location, pin: impl Fn(&Location) -> Object) {
    let (large, at) = (noise(20 * MIB), root.join("a folder/ü+&%20?#.bin"));
    write(store, &at, &large);
    let Object { size, version, .. } = pin(&at);
    assert_eq!(size, 20 * MIB);
    for range in [0..size, 0..0, 5..6, 100_000..3 * MIB, size - 1..size, size..size] {
        let expected = &large[range.start as usize..range.end as usize];
        assert!(read(store, &at, Some(&version), range).unwrap() == expected);
    }
    assert_eq!(read(store, &at, None, size - 1..size + 1).unwrap_err().kind(), ErrorKind::InvalidData);
    assert_eq!(read(store, &root.join("absent"), None, 0..1).unwrap_err().kind(), ErrorKind::NotFound);

    let (empty, replaced) = (root.join("empty"), root.join("replaced"));
    write(store, &empty, b"");
    assert_eq!(read(store, &empty, Some(&pin(&empty).version), 0..0).unwrap(), b"");
    write(store, &replaced, b"old");
    let old = pin(&replaced);
    write(store, &replaced, b"newer");
    assert_eq!(read(store, &replaced, Some(&old.version), 0..3).unwrap_err().kind(), ErrorKind::InvalidData);

    for kept in [1, 9 * MIB] {
        let (cut, written) = (root.join(&format!("cut-{kept}")), &large[..10 * MIB as usize]);
        let mut writer = store.write(&cut).unwrap();
        writer.append(written).unwrap();
        let left = if writer.cut_back(kept).unwrap() { &written[..kept as usize] } else { written };
        writer.append(b"end").and_then(|()| writer.finish()).unwrap();
        assert!(read(store, &cut, None, 0..pin(&cut).size).unwrap() == [left, b"end"].concat());
    }

    let mixed = [3..9, 1..12 * MIB, MIB..2 * MIB, 7..7, 4 * MIB..10 * MIB, 13 * MIB..20 * MIB, 5..8];
    for (number, ranges) in [&mixed[..0], &mixed[..1], &mixed[1..2], &mixed].into_iter().enumerate() {
        let extent = |range: &Range<u64>| Part::Extent(Extent { location: at.clone(), range: range.clone() });
        let parts: Vec<Part> = ranges.iter().map(extent).chain([Part::Bytes(vec![7; number])]).collect();
        let slices = ranges.iter().map(|range| &large[range.start as usize..range.end as usize]);
        let expected = [slices.collect::<Vec<_>>().concat(), vec![7; number]].concat();
        let composed = root.join(&format!("composed/{number}"));
        store.compose(&composed, &parts).unwrap();
        for other in [Part::Bytes(b"other".into()), extent(&(2..7 * MIB))] {
            assert_eq!(store.compose(&composed, &[other]).unwrap_err().kind(), ErrorKind::AlreadyExists);
        }
        assert!(read(store, &composed, None, 0..pin(&composed).size).unwrap() == expected);
    }
}

fn check_object_store(store: &dyn ObjectStore, root: &Location) {
    check_store(store, &root.join("store"), |location| store.find(location).unwrap().unwrap());

    let once = root.join("once");
    assert_eq!((store.get(&once).unwrap(), store.find(&once).unwrap()), (None, None));
    let winners: Vec<u8> = thread::scope(|scope| {
        let rivals = (0..8).map(|rival| {
            scope.spawn({
                let once = &once;
                move || store.create(once, &[rival]).unwrap().then_some(rival)
            })
        });
        rivals.collect::<Vec<_>>().into_iter().filter_map(|rival| rival.join().unwrap()).collect()
    });
    assert_eq!((winners.len(), store.get(&once).unwrap()), (1, Some(winners.clone())));
    assert!(store.create(&once, &winners).unwrap(), "a repeat finds its own bytes");

    let (source, twice) = (root.join("source"), root.join("twice"));
    write(store, &source, &noise(6 * MIB));
    let parts = [Part::Extent(Extent { location: source.clone(), range: 0..6 * MIB })];
    (0..2).for_each(|_| store.compose(&twice, &parts).unwrap());
    assert!(store.get(&twice).unwrap() == store.get(&source).unwrap());

    let many = root.join("many");
    let mut names: Vec<Location> = (0..1010).map(|number| many.join(&format!("{number} +%2B/é"))).collect();
    names.iter().chain([&root.join("many-more")]).for_each(|name| assert!(store.create(name, b"x").unwrap()));
    names.sort();
    let listed = store.list(&many, usize::MAX).unwrap();
    assert!(listed.iter().map(|object| &object.location).eq(&names));
    assert_eq!(Some(&listed[0]), store.find(&names[0]).unwrap().as_ref());
    assert!(store.list(&many, 5).unwrap().len() > 5);
    let scan = |prefix: &str, after| {
        let mut found = Vec::new();
        let mut keep = |object: Object, written: SystemTime| {
            assert!(written > SystemTime::now() - Duration::from_secs(3600));
            found.push(object.location);
            ControlFlow::Continue(())
        };
        store.scan(&root.join(prefix), after, &mut keep).unwrap();
        found
    };
    assert!(scan("many/", Some(&names[4])) == names[5..]);
    assert_eq!(scan("man", None).len(), names.len() + 1);
    store.remove(&[root.join("absent")]).unwrap();
    store.clear(&many).unwrap();
    assert_eq!(store.list(&many, usize::MAX).unwrap(), []);
    assert!(store.find(&root.join("many-more")).unwrap().is_some());
}

fn check_queue<Q: Queue>(connect: impl Fn() -> Q) {
    const SOON: Duration = Duration::from_secs(30);
    const A_MOMENT: Duration = Duration::from_millis(200);
    let (sender, first, second) = (connect(), connect(), connect());
    assert_eq!(sender.depth().unwrap(), Depth::default());
    ["a", "b", "c"].iter().for_each(|job| sender.publish(job.as_bytes()).unwrap());
    assert_eq!(sender.depth().unwrap(), Depth { waiting: 3, receivers: 0 });

    assert_eq!(first.receive(SOON).unwrap().unwrap(), b"a");
    assert_eq!(first.receive(A_MOMENT).unwrap(), None, "one job at a time");
    assert_eq!(second.receive(SOON).unwrap().unwrap(), b"b");
    assert_eq!(sender.depth().unwrap(), Depth { waiting: 1, receivers: 2 });
    second.acknowledge().unwrap();
    assert_eq!(second.receive(SOON).unwrap().unwrap(), b"c");
    second.acknowledge().unwrap();
    drop(first);
    assert_eq!(second.receive(SOON).unwrap().unwrap(), b"a", "the job of one who left comes back");
    second.acknowledge().unwrap();
    assert_eq!(second.receive(A_MOMENT).unwrap(), None);

    sender.announce(b"unheard").unwrap();
    [&sender, &second].iter().for_each(|listener| assert_eq!(listener.listen(A_MOMENT).unwrap(), None));
    sender.announce(b"heard").unwrap();
    [&sender, &second].iter().for_each(|listener| assert_eq!(listener.listen(SOON).unwrap().unwrap(), b"heard"));
}

#[test]
fn folder() {
    let folder = tempfile::tempdir().unwrap();
    let pin = |location: &Location| Folder::pin(location.as_path().into(), &location.as_path().metadata().unwrap());
    check_store(&Folder, &folder.path().to_owned().into(), pin);
}

#[test]
fn memory() {
    check_object_store(&Memory::default(), &Location::s3("s3://bucket/root").unwrap());
}

#[test]
#[ignore = "needs S3"]
fn s3() {
    check_object_store(&S3, &Location::s3(&env::var("TROMMEL_STATE").unwrap()).unwrap());
}

#[test]
fn in_process() {
    let queue = InProcess::default();
    check_queue(|| queue.connect());
}

#[test]
#[ignore = "needs RabbitMQ"]
fn rabbitmq() {
    let (url, name) = (env::var("TROMMEL_AMQP_URL").unwrap(), nonce());
    check_queue(|| Amqp::new(&url, &name, Duration::from_secs(60)).unwrap());
}
