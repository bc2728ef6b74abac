//! Old, damaged and foreign files.

use super::{GRID, Place};

#[test]
fn the_first_format_still_replays() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compare/format-1.rec");
    Place::new().expect(&["replay", path], 0, &["the same"]);
}

#[test]
fn damage_to_any_byte_is_noticed() {
    let place = Place::with_recording(GRID);
    let (path, whole) = (place.path("b.rec"), std::fs::read(place.path("a.rec")).unwrap());
    for at in 0..whole.len() {
        let mut bytes = whole.clone();
        bytes[at] ^= 1 << (at % 8);
        std::fs::write(&path, bytes).unwrap();
        assert!(cranecl_recording::Recording::open(&path).and_then(|it| it.verify()).is_err(), "byte {at}");
    }
    place.expect(&["replay", "b.rec"], 2, &["b.rec: the recording is damaged: the frame at byte"]);
}

#[test]
fn a_file_that_is_cut_short_replays_what_it_has() {
    let place = Place::with_recording(GRID);
    let bytes = std::fs::read(place.path("a.rec")).unwrap();
    std::fs::write(place.path("a.rec"), &bytes[..bytes.len() - 5]).unwrap();
    place.expect(&["replay", "a.rec"], 2, &["cut short", "1 launch, 1 the same"]);
}

#[test]
fn other_files_and_mistakes_are_named() {
    let place = Place::with_recording(GRID);
    place.expect(&["replay", "k.cl"], 2, &["k.cl: this is not a cranecl recording"]);
    place.expect(&["replay", "none"], 2, &["none: cannot read it"]);
    place.expect(&["replay", "a.rec", "--on", "./none.so"], 2, &["cannot load"]);
    place.expect(&["extract", "a.rec", "--launch", "2", "-o", "out"], 2, &["there is no launch 2"]);
    place.expect(&["extract", "a.rec", "--launch", "1", "-o", "."], 2, &["is not empty"]);
    place.expect(&["compare", "--on", "cranecl", "k.cl"], 2, &["--on at least twice"]);
    place.expect(&["compare", "--on", "cranecl", "--on", "cranecl", "--", "true"], 2, &["launched no kernel"]);
    std::fs::write(place.path("new.rec"), b"CRANECL-REC\0\x03\0\0\0").unwrap();
    place.expect(&["replay", "new.rec"], 2, &["has format 3, and this release reads up to 2"]);
}
