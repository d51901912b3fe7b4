use std::io::{Seek, SeekFrom, Write};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use super::*;
use crate::Watch;

fn load(cache: &Cache, builds: &AtomicU32) -> Result<Table, Error> {
    cache.load_or_build("demo", 9000, || {
        builds.fetch_add(1, SeqCst);
        std::thread::sleep(std::time::Duration::from_millis(20));
        let mut pages = Pages::zeroed(9000)?;
        pages.fill(7);
        Ok(pages)
    })
}

fn names_in(folder: &Path) -> Vec<String> {
    files(folder, "").unwrap().into_iter().map(|file| file.name).collect()
}

#[test]
fn a_table_is_built_once_however_many_ask_together() {
    let folder = tempfile::tempdir().unwrap();
    let (cache, builds) = (Cache::at(folder.path()), AtomicU32::new(0));
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert_eq!(load(&cache, &builds).unwrap().content(), [7; 9000]));
        }
    });
    assert_eq!(builds.load(SeqCst), 1);
    assert_eq!(names_in(folder.path()), ["demo.table"]);
}

#[test]
fn a_large_table_that_its_builder_keeps_is_there_for_the_next() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::at(folder.path());
    for (name, length) in [("aligned", 8192), ("ragged", 9000)] {
        let build = || Pages::zeroed(length).map(|mut pages| (pages.fill(7), pages).1);
        let built = cache.load_or_build(name, LEAST_KEPT_AS_BUILT, build).unwrap();
        let loaded = cache.load_or_build(name, LEAST_KEPT_AS_BUILT, || panic!("built again")).unwrap();
        assert!(loaded.content() == vec![7; length] && loaded.digest() == built.digest());
    }
}

#[test]
fn any_damage_is_rebuilt() {
    let folder = tempfile::tempdir().unwrap();
    let (cache, builds) = (Cache::at(folder.path()), AtomicU32::new(0));
    load(&cache, &builds).unwrap();
    let path = folder.path().join("demo.table");
    let whole = fs::read(&path).unwrap();
    let flipped = |at: usize| [&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat();
    let damaged = [0, 16, 24, 32, 41, 4000, 4096, whole.len() - 1].map(flipped);
    let resized = [Vec::new(), whole[..100].to_vec(), whole[..5000].to_vec(), [&whole[..], &[0]].concat()];
    for (bytes, rebuilt) in damaged.iter().chain(&resized).zip(2..) {
        fs::write(&path, bytes).unwrap();
        assert_eq!(load(&cache, &builds).unwrap().content(), [7; 9000]);
        assert_eq!(builds.load(SeqCst), rebuilt);
    }
}

#[test]
fn a_folder_without_room_is_passed_over_or_refused_before_the_build() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::at(folder.path());
    assert_eq!(cache.load_or_build("demo", 1 << 60, || Pages::zeroed(3)).unwrap().content(), [0; 3]);
    let refusal = cache.without_fallback().load_or_build("demo", 1 << 60, || panic!("built"));
    assert!(matches!(refusal, Err(Error::CacheUnwritable { cause, .. }) if cause.to_string().contains("is free")));
    assert!(names_in(folder.path()).is_empty());
}

#[test]
fn clearing_spares_other_files_and_a_build_removes_what_a_killed_one_left() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["notes.txt", "demo.x1.table-partial", "other.x2.table-partial"] {
        fs::write(folder.path().join(name), "x").unwrap();
    }
    let cache = Cache::at(folder.path());
    load(&cache, &AtomicU32::new(0)).unwrap();
    assert_eq!(names_in(folder.path()), ["demo.table", "notes.txt", "other.x2.table-partial"]);
    assert_eq!(cache.clear().unwrap(), [Entry { name: "demo".into(), bytes: 4096 + 9000 }]);
    assert_eq!(names_in(folder.path()), ["notes.txt"]);
}

#[test]
fn a_change_after_loading_is_seen_and_the_next_load_mends_it() {
    let folder = tempfile::tempdir().unwrap();
    let (cache, builds, watch) = (Cache::at(folder.path()), AtomicU32::new(0), Watch::default());
    let table = load(&cache, &builds).unwrap();
    table.check(&watch).unwrap();
    let mut file = File::options().write(true).open(folder.path().join("demo.table")).unwrap();
    file.seek(SeekFrom::Start(9000)).and_then(|_| file.write_all(&[6])).unwrap();
    for table in [&table, &cache.load_unchecked("demo").unwrap()] {
        assert!(matches!(table.check(&watch), Err(Error::TableChanged { name }) if name == "demo"));
    }
    assert_eq!(load(&cache, &builds).unwrap().content(), [7; 9000]);
    load(&Cache::none(), &builds).unwrap().check(&watch).unwrap();
}

#[test]
#[cfg(unix)]
fn a_strangers_table_is_trusted_only_where_not_everyone_can_write() {
    use std::os::unix::fs::PermissionsExt;

    let open_to_all = tempfile::tempdir().unwrap();
    let (folder, builds) = (open_to_all.path().join("cache"), AtomicU32::new(0));
    let owner_of = |path: &std::path::Path| Ok(if path.with_added_extension("planted").exists() { 4242 } else { 0 });
    let cache = Cache { trust: Trust { owner_of }, ..Cache::at(&folder) };
    load(&cache, &builds).unwrap();
    for (planted, within) in [(&folder.join("demo.table"), &*folder), (&folder, open_to_all.path())] {
        fs::write(planted.with_added_extension("planted"), "").unwrap();
        let before = builds.load(SeqCst);
        for (mode, built) in [(0o755, 0), (0o1777, 1)] {
            fs::set_permissions(within, fs::Permissions::from_mode(mode)).unwrap();
            load(&cache, &builds).unwrap();
            assert_eq!((builds.load(SeqCst) - before, cache.load_unchecked("demo").is_none()), (built, built == 1));
        }
        let refusal = load(&cache.clone().without_fallback(), &builds).err().unwrap().to_string();
        assert!(refusal.contains(&format!("{} belongs to user 4242", planted.display())), "{refusal}");
        fs::set_permissions(within, fs::Permissions::from_mode(0o755)).unwrap();
    }
}
