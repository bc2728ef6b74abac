//! Tests that are written as files of OpenCL C.

mod cases;
mod checks;

use crate::harness::Test;

macro_rules! files {
    ($folder:literal: $($name:literal)*) => {
        [$(($name, include_str!(concat!("../../kernels/", $folder, $name, ".cl")))),*]
    };
}

pub fn tests() -> Vec<Test> {
    let checked = files!("": "atomic" "barrier" "builtin" "c11_atomic" "generic" "half" "language"
        "preprocessor" "program_scope" "rejected" "sub_group");
    let cases = files!("cases/": "atomic-retry-loops-between-barriers" "barrier-in-loop-with-uneven-trip-counts"
        "barrier-loop-with-per-item-guards" "barrier-with-early-returns" "build-options-with-quoted-spaces"
        "loop-bounds-from-work-item-ids" "macros-named-after-builtins" "mul-hi-signed-64-bit" "printf-vector-arguments"
        "struct-arguments-by-value" "vec3-packed-and-padded" "vector-literals-and-swizzles");
    let checks = checked.into_iter().flat_map(|(group, text)| checks::tests(group, text));
    checks.chain(cases.into_iter().map(|(name, text)| cases::test(name, text))).collect()
}
