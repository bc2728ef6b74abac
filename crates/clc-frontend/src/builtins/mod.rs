//! The types, constants and functions that every program can name. Each is looked up when it is first used.

mod overloads;
mod table;

pub use overloads::{Signature, TypeList};
pub use table::family;

use crate::options::Version;
use crate::session::Session;
use crate::types::{Access, ImageKind, Scalar, Type};

pub fn exists(session: &Session, name: &str) -> bool {
    family(session, name).is_some()
}

/// Whether the device can compute with a type.
pub fn has_scalar(session: &Session, scalar: Scalar) -> bool {
    match scalar {
        Scalar::Half => session.target.has("cl_khr_fp16"),
        Scalar::Double => session.target.has("cl_khr_fp64"),
        _ => true,
    }
}

/// Splits a vector's width from the end of a name. It is 1 if there are no digits.
fn split_lanes(name: &str) -> Option<(&str, u8)> {
    let stem = name.trim_end_matches(|last: char| last.is_ascii_digit());
    let widths = [("", 1), ("2", 2), ("3", 3), ("4", 4), ("8", 8), ("16", 16)];
    widths.iter().find(|(digits, _)| *digits == &name[stem.len()..]).map(|&(_, lanes)| (stem, lanes))
}

/// A scalar or vector type other than `bool`.
pub fn arithmetic_type(name: &str) -> Option<Type> {
    let (stem, lanes) = split_lanes(name)?;
    Scalar::ELEMENTS.into_iter().find(|element| element.name() == stem).map(|it| Type::with_lanes(it, lanes))
}

/// Whether a type's size depends on the device's address width.
pub fn is_address_sized(name: &str) -> bool {
    matches!(name, "size_t" | "uintptr_t" | "ptrdiff_t" | "intptr_t")
}

/// The type of a built-in typedef.
pub fn named_type(session: &Session, name: &str) -> Option<Type> {
    let modern = session.options.version >= Version::V2_0;
    Some(match name {
        "size_t" | "uintptr_t" => Type::ULONG,
        "ptrdiff_t" | "intptr_t" => Type::LONG,
        "sampler_t" => Type::Sampler,
        "event_t" => Type::Event,
        "cl_mem_fence_flags" => Type::UINT,
        "memory_order" if modern => Type::UINT,
        "memory_scope" if modern => Type::UINT,
        "atomic_flag" if modern => Type::Atomic(Scalar::Int),
        _ if name.starts_with("image") => {
            let kind = ImageKind::ALL.into_iter().find(|kind| kind.name() == name)?;
            let is_missing = name.contains("depth") && !session.target.has("cl_khr_depth_images");
            return (!is_missing).then_some(Type::Image(kind, Access::ReadOnly));
        }
        _ => match name.strip_prefix("atomic_").filter(|name| modern && !name.starts_with("atomic_")) {
            Some(name) => match named_type(session, name)? {
                Type::Scalar(scalar) if scalar >= Scalar::Int => Type::Atomic(scalar),
                _ => return None,
            },
            None => arithmetic_type(name).filter(|ty| ty.element().is_some_and(|it| has_scalar(session, it)))?,
        },
    })
}

/// The value of a built-in enumeration constant. They are those of SPIR.
pub fn named_constant(session: &Session, name: &str) -> Option<u64> {
    let has = |feature| session.has_modern(feature);
    Some(match name.strip_prefix("memory_").filter(|_| session.options.version >= Version::V2_0)? {
        "order_relaxed" => 0,
        "order_acquire" => 2,
        "order_release" => 3,
        "order_acq_rel" => 4,
        "order_seq_cst" if has("__opencl_c_atomic_order_seq_cst") => 5,
        "scope_work_item" => 0,
        "scope_work_group" => 1,
        "scope_device" if has("__opencl_c_atomic_scope_device") => 2,
        "scope_all_svm_devices" | "scope_all_devices" if has("__opencl_c_atomic_scope_all_devices") => 3,
        "scope_sub_group" if has("__opencl_c_subgroups") => 4,
        _ => return None,
    })
}

/// Why a name from the specification is missing, if it is one.
pub fn why_missing(session: &Session, name: &str) -> Option<&'static str> {
    const ENQUEUE: [&str; 8] = [
        "queue_t",
        "clk_event_t",
        "ndrange_",
        "enqueue_kernel",
        "enqueue_marker",
        "get_default_queue",
        "get_kernel_",
        "create_user_event",
    ];
    if ENQUEUE.iter().any(|start| name.starts_with(start)) {
        return Some("this device has no device-side enqueue");
    }
    if name == "pipe" || name == "reserve_id_t" || name.ends_with("read_pipe") || name.ends_with("write_pipe") {
        return Some("this device has no pipes");
    }
    let options = crate::Options { version: session.target.version, ..Default::default() };
    let is_known = |target| {
        let other = Session::new(session.arena, &options, target);
        named_type(&other, name).is_some() || named_constant(&other, name).is_some() || exists(&other, name)
    };
    if named_type(session, name).is_some() || exists(session, name) {
        None
    } else if is_known(session.target) {
        Some("it needs a later language version, such as -cl-std=CL3.0")
    } else {
        is_known(&crate::Target::FULL).then_some("it needs an extension or feature that this device does not have")
    }
}

pub fn unknown_type_message(session: &Session, name: &str) -> String {
    let reason = why_missing(session, name).map_or(String::new(), |reason| format!(": {reason}"));
    format!("unknown type name '{name}'{reason}")
}
