//! The objects that a program has not released when it ends.

use crate::handle::{Object, Ref};
use crate::objects::*;

/// The most objects of one type that a message describes.
const DESCRIBED: usize = 5;

/// Runs after the program's `atexit` handlers and the destructors of its statics, which may still release objects.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn conclude() {
        let _ = std::panic::catch_unwind(|| cranecl_runtime::conclude_checks(leaks));
    }
    conclude
};

fn leaks() -> Vec<String> {
    let all = [
        report::<Memory>(|memory| Some(memory.inner.describe())),
        report::<Kernel>(|kernel| Some(format!("'{}'", kernel.inner.info().name))),
        report::<Program>(|_| None),
        report::<Sampler>(|_| None),
        report::<Event>(|_| None),
        report::<CommandBuffer>(|_| None),
        report::<Queue>(|_| None),
        report::<Context>(|_| None),
    ];
    all.into_iter().flatten().collect()
}

fn report<T: Object>(describe: impl Fn(&T) -> Option<String>) -> Option<String> {
    let held: Vec<_> = Ref::<T>::all().filter(|object| object.reference_count() > 0).collect();
    let mut names: Vec<_> = held.iter().take(DESCRIBED).filter_map(|object| describe(object)).collect();
    names.extend((!names.is_empty() && held.len() > DESCRIBED).then(|| "...".into()));
    let details = if names.is_empty() { String::new() } else { format!(": {}", names.join(", ")) };
    match held.len() {
        0 => None,
        1 => Some(format!("1 {} was never released{details}", T::NAME)),
        count => Some(format!("{count} {}s were never released{details}", T::NAME)),
    }
}
