//! Tells profilers and people about the code that is made.

use crate::backend::{Assembled, Code};
use crate::ir::Function;
use std::ops::Range;
use std::sync::OnceLock;

/// One function that has just been compiled.
pub struct NewCode<'a> {
    /// With its back end and its lanes, as in `blur [avx512 x32]`.
    pub name: String,
    pub addresses: Range<usize>,
    /// Empty unless listings were asked for.
    pub listing: &'a str,
}

type Observer = fn(&NewCode);

static OBSERVER: OnceLock<(Observer, bool)> = OnceLock::new();

/// Only the first call counts.
pub fn observe_code(observer: Observer, with_listings: bool) {
    OBSERVER.get_or_init(|| (observer, with_listings));
}

pub(crate) fn wants_listings() -> bool {
    OBSERVER.get().is_some_and(|observer| observer.1)
}

pub(crate) fn announce(functions: &[Function], assembled: &[Assembled], code: &Code, label: impl Fn() -> String) {
    let Some((observer, _)) = OBSERVER.get() else { return };
    for ((function, assembled), &start) in functions.iter().zip(assembled).zip(&code.entries) {
        let (name, addresses) =
            (format!("{} [{}]", function.name, label()), start..start + assembled.bytes.len() - assembled.entry);
        observer(&NewCode { name, addresses, listing: &assembled.listing });
    }
}
