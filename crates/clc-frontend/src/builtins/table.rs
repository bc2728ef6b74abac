//! The signatures of the built-in functions, in the notation of [`super::overloads`].

use crate::options::Version;
use crate::session::Session;
use crate::types::{Scalar, Type};

/// The overloads of one name.
#[derive(Clone, Copy)]
pub struct Family {
    pub forms: &'static str,
    /// The type that the name spells out, as `convert_int4` does. For `vload4` only its width counts.
    pub named: Option<Type>,
}

pub fn family(session: &Session, name: &str) -> Option<Family> {
    let plain = || {
        let forms = maths(name).or_else(|| general(session, name)).or_else(|| images(session, name));
        forms.or_else(|| atomics(session, name)).or_else(|| groups(session, name)).or_else(|| bits(session, name))
    };
    plain().map(|forms| Family { forms, named: None }).or_else(|| suffixed(session, name))
}

fn maths(name: &str) -> Option<&'static str> {
    if let Some(name) = name.strip_prefix("native_").or_else(|| name.strip_prefix("half_")) {
        return match name {
            "cos" | "exp" | "exp2" | "exp10" | "log" | "log2" | "log10" | "recip" | "rsqrt" | "sin" | "sqrt"
            | "tan" => Some("float T T"),
            "divide" | "powr" => Some("float T T T"),
            _ => None,
        };
    }
    Some(match name {
        "acos" | "acosh" | "acospi" | "asin" | "asinh" | "asinpi" | "atan" | "atanh" | "atanpi" | "cbrt" | "ceil"
        | "cos" | "cosh" | "cospi" | "erf" | "erfc" | "exp" | "exp2" | "exp10" | "expm1" | "fabs" | "floor"
        | "lgamma" | "log" | "log2" | "log10" | "log1p" | "logb" | "rint" | "round" | "rsqrt" | "sin" | "sinh"
        | "sinpi" | "sqrt" | "tan" | "tanh" | "tanpi" | "tgamma" | "trunc" | "degrees" | "radians" | "sign" => {
            "real T T"
        }
        "atan2" | "atan2pi" | "copysign" | "fdim" | "fmod" | "hypot" | "maxmag" | "minmag" | "nextafter" | "pow"
        | "powr" | "remainder" => "real T T T",
        "fma" | "mad" => "real T T T T",
        "fmax" | "fmin" => "real T T T|real T T S",
        "fract" | "modf" | "sincos" => "real T T out*T",
        "frexp" | "lgamma_r" => "real T T out*intN",
        "remquo" => "real T T T out*intN",
        "ilogb" => "real intN T",
        "ldexp" => "real T T intN|real T T int",
        "pown" | "rootn" => "real T T intN",
        "nan" => "real T U",
        "mix" => "real T T T T|real T T T S",
        "step" => "real T T T|real T S T",
        "smoothstep" => "real T T T T|real T S S T",
        "max" | "min" => "number T T T|number T T S",
        "clamp" => "number T T T T|number T T S S",
        "abs" => "integer U T",
        "abs_diff" => "integer U T T",
        "add_sat" | "sub_sat" | "hadd" | "rhadd" | "mul_hi" | "rotate" => "integer T T T",
        "mad_hi" | "mad_sat" => "integer T T T T",
        "clz" | "ctz" | "popcount" => "integer T T",
        "upsample" => "narrow wide T U",
        "mul24" => "int32 T T T",
        "mad24" => "int32 T T T T",
        "cross" => "real/34 T T T",
        "distance" => "real/1234 S T T",
        "length" => "real/1234 S T",
        "normalize" => "real/1234 T T",
        "fast_distance" => "float/1234 S T T",
        "fast_length" => "float/1234 S T",
        "fast_normalize" => "float/1234 T T",
        "isequal" | "isnotequal" | "isgreater" | "isgreaterequal" | "isless" | "islessequal" | "islessgreater"
        | "isordered" | "isunordered" => "real truth T T",
        "isfinite" | "isinf" | "isnan" | "isnormal" | "signbit" => "real truth T",
        "any" | "all" => "signed int T",
        "bitselect" => "number T T T T",
        "select" => "number T T T I|number T T T U",
        "shuffle" => "number/248G TM T UM",
        "shuffle2" => "number/248G TM T T UM",
        _ => return None,
    })
}

fn general(session: &Session, name: &str) -> Option<&'static str> {
    let modern = session.options.version >= Version::V2_0;
    Some(match name {
        "get_work_dim" => "- uint",
        "get_global_size" | "get_global_id" | "get_local_size" | "get_local_id" | "get_num_groups" | "get_group_id"
        | "get_global_offset" => "- ulong uint",
        "get_enqueued_local_size" if modern => "- ulong uint",
        "get_global_linear_id" | "get_local_linear_id" if modern => "- ulong",
        "barrier" | "mem_fence" | "read_mem_fence" | "write_mem_fence" => "- void uint",
        "work_group_barrier" if modern => "- void uint|- void uint uint",
        "async_work_group_copy" => {
            "number event_t local*T fromglobal*T ulong event_t|number event_t global*T fromlocal*T ulong event_t"
        }
        "async_work_group_strided_copy" => {
            "number event_t local*T fromglobal*T ulong ulong event_t|\
             number event_t global*T fromlocal*T ulong ulong event_t"
        }
        "wait_group_events" => "- void int out*event_t",
        "prefetch" => "number void fromglobal*T ulong",
        // The checker knows the rest of their rules.
        "printf" => "- int in*char",
        "to_global" | "to_local" | "to_private" | "get_fence"
            if session.has_modern("__opencl_c_generic_address_space") =>
        {
            "- uint in*void"
        }
        _ => return None,
    })
}

fn images(session: &Session, name: &str) -> Option<&'static str> {
    macro_rules! read {
        ($set:literal) => {
            concat!(
                $set,
                " texel sampled sampler_t place|",
                $set,
                " texel sampled sampler_t point|",
                $set,
                " texel readable place"
            )
        };
    }
    let forms = match name {
        "read_imagef" => read!("float/1"),
        "read_imagei" => read!("int/1"),
        "read_imageui" => read!("uint/1"),
        "read_imageh" => read!("half/1"),
        "write_imagef" => "float/1 void writable place texel",
        "write_imagei" => "int/1 void writable place texel",
        "write_imageui" => "uint/1 void writable place texel",
        "write_imageh" => "half/1 void writable place texel",
        "get_image_width" | "get_image_channel_data_type" | "get_image_channel_order" => "- int image",
        "get_image_height" => "- int tall",
        "get_image_depth" => "- int deep",
        "get_image_dim" => "- extent tall",
        "get_image_array_size" => "- ulong layered",
        _ => return None,
    };
    session.target.has("__opencl_c_images").then_some(forms)
}

fn atomics(session: &Session, name: &str) -> Option<&'static str> {
    let (operation, is_atom) = match name.strip_prefix("atomic_") {
        Some(operation) => (operation, false),
        None => (name.strip_prefix("atom_")?, true),
    };
    let wide = is_atom && session.target.has("cl_khr_int64_base_atomics");
    Some(match operation {
        "xchg" if wide => "word/1 T shared*T T|float/1 T shared*T T",
        "xchg" => "int32/1 T shared*T T|float/1 T shared*T T",
        "add" | "sub" | "min" | "max" | "and" | "or" | "xor" if wide => "word/1 T shared*T T",
        "add" | "sub" | "min" | "max" | "and" | "or" | "xor" => "int32/1 T shared*T T",
        "inc" | "dec" if wide => "word/1 T shared*T",
        "inc" | "dec" => "int32/1 T shared*T",
        "cmpxchg" if wide => "word/1 T shared*T T T",
        "cmpxchg" => "int32/1 T shared*T T T",
        _ if is_atom || session.options.version < Version::V2_0 => return None,
        "init" => "atomic/1 void any*A T",
        "work_item_fence" => "- void uint uint uint",
        _ => return c11_atomics(session, operation),
    })
}

fn c11_atomics(session: &Session, operation: &str) -> Option<&'static str> {
    let explicit = operation.strip_suffix("_explicit");
    macro_rules! ordered {
        ($form:literal, $orders:literal) => {
            if explicit.is_some() { concat!($form, $orders, "|", $form, $orders, " uint") } else { $form }
        };
    }
    let floats = session.target.has("cl_ext_float_atomics");
    Some(match explicit.unwrap_or(operation) {
        "store" => ordered!("atomic/1 void any*A T", " uint"),
        "load" => ordered!("atomic/1 T any*A", " uint"),
        "exchange" => ordered!("atomic/1 T any*A T", " uint"),
        "compare_exchange_strong" | "compare_exchange_weak" => ordered!("atomic/1 bool any*A out*T T", " uint uint"),
        "fetch_add" | "fetch_sub" | "fetch_min" | "fetch_max" if floats => ordered!("atomic/1 T any*A T", " uint"),
        "fetch_add" | "fetch_sub" | "fetch_min" | "fetch_max" | "fetch_and" | "fetch_or" | "fetch_xor" => {
            ordered!("word/1 T any*A T", " uint")
        }
        "flag_test_and_set" => ordered!("int/1 bool any*A", " uint"),
        "flag_clear" => ordered!("int/1 void any*A", " uint"),
        _ => return None,
    })
}

/// The operation of `reduce_add`, `scan_inclusive_add` or `scan_exclusive_add`.
fn collective(name: &str) -> Option<&str> {
    ["reduce_", "scan_inclusive_", "scan_exclusive_"].iter().find_map(|kind| name.strip_prefix(kind))
}

fn groups(session: &Session, name: &str) -> Option<&'static str> {
    if let Some(name) = name.strip_prefix("work_group_") {
        let more = session.target.has("cl_khr_work_group_uniform_arithmetic");
        let forms = match (name, collective(name)) {
            ("all" | "any", _) => "- int int",
            ("broadcast", _) => "big/1 T T ulong|big/1 T T ulong ulong|big/1 T T ulong ulong ulong",
            (_, Some("add" | "min" | "max")) => "big/1 T T",
            (_, Some("mul")) if more => "big/1 T T",
            (_, Some("and" | "or" | "xor")) if more => "word/1 T T",
            (_, Some("logical_and" | "logical_or" | "logical_xor")) if more => "- int int",
            _ => return None,
        };
        return session.has_modern("__opencl_c_work_group_collective_functions").then_some(forms);
    }
    if !name.contains("sub_group") || !session.target.has("__opencl_c_subgroups") {
        return None;
    }
    let has = |extension: &str| session.target.has(&format!("cl_khr_subgroup_{extension}"));
    let core = |extension: &str| session.options.version >= Version::V3_1 || has(extension);
    Some(match name {
        "get_sub_group_size"
        | "get_max_sub_group_size"
        | "get_num_sub_groups"
        | "get_enqueued_num_sub_groups"
        | "get_sub_group_id"
        | "get_sub_group_local_id" => "- uint",
        "get_sub_group_eq_mask"
        | "get_sub_group_ge_mask"
        | "get_sub_group_gt_mask"
        | "get_sub_group_le_mask"
        | "get_sub_group_lt_mask"
            if has("ballot") =>
        {
            "- uint4"
        }
        _ => match name.strip_prefix("sub_group_")? {
            "barrier" => "- void uint|- void uint uint",
            "all" | "any" => "- int int",
            "broadcast" if core("extended_types") => "number T T uint",
            "broadcast" => "big/1 T T uint",
            "elect" if has("non_uniform_vote") => "- int",
            "non_uniform_all" | "non_uniform_any" if has("non_uniform_vote") => "- int int",
            "non_uniform_all_equal" if has("non_uniform_vote") => "number/1 int T",
            "non_uniform_broadcast" if has("ballot") => "number T T uint",
            "broadcast_first" if has("ballot") => "number T T",
            "ballot" if has("ballot") => "- uint4 int",
            "inverse_ballot" if has("ballot") => "- int uint4",
            "ballot_bit_extract" if has("ballot") => "- int uint4 uint",
            "ballot_bit_count"
            | "ballot_inclusive_scan"
            | "ballot_exclusive_scan"
            | "ballot_find_lsb"
            | "ballot_find_msb"
                if has("ballot") =>
            {
                "- uint uint4"
            }
            "shuffle" | "shuffle_xor" if core("shuffle") => "number/1 T T uint",
            "shuffle_up" | "shuffle_down" if core("shuffle_relative") => "number/1 T T uint",
            "rotate" if core("rotate") => "number/1 T T int",
            "clustered_rotate" if core("rotate") => "number/1 T T int uint",
            name => {
                let partial = name.strip_prefix("non_uniform_").filter(|_| has("non_uniform_arithmetic"));
                let clustered = name.strip_prefix("clustered_reduce_").filter(|_| has("clustered_reduce"));
                match (collective(name), partial.and_then(collective), clustered) {
                    (Some("add" | "min" | "max"), ..) if core("extended_types") => "number/1 T T",
                    (Some("add" | "min" | "max"), ..) => "big/1 T T",
                    (_, Some("add" | "mul" | "min" | "max"), _) => "number/1 T T",
                    (_, Some("and" | "or" | "xor"), _) => "integer/1 T T",
                    (_, Some("logical_and" | "logical_or" | "logical_xor"), _) => "- int int",
                    (.., Some("add" | "mul" | "min" | "max")) => "number/1 T T uint",
                    (.., Some("and" | "or" | "xor")) => "integer/1 T T uint",
                    (.., Some("logical_and" | "logical_or" | "logical_xor")) => "- int int uint",
                    _ => return None,
                }
            }
        },
    })
}

/// Bit fields and dot products.
fn bits(session: &Session, name: &str) -> Option<&'static str> {
    let core = |extension: &str| session.options.version >= Version::V3_1 || session.target.has(extension);
    let forms = match name {
        "bitfield_insert" => "integer T T T uint uint",
        "bitfield_extract_signed" => "integer I T uint uint",
        "bitfield_extract_unsigned" => "integer U T uint uint",
        "bit_reverse" => "integer T T",
        "dot" if !core("cl_khr_integer_dot_product") => return Some("real/1234 S T T"),
        "dot" => "real/1234 S T T|- uint uchar4 uchar4|- int char4 char4|- int uchar4 char4|- int char4 uchar4",
        "dot_acc_sat" => {
            "- uint uchar4 uchar4 uint|- int char4 char4 int|- int uchar4 char4 int|- int char4 uchar4 int"
        }
        "dot_4x8packed_uu_uint" => "- uint uint uint",
        "dot_4x8packed_ss_int" | "dot_4x8packed_us_int" | "dot_4x8packed_su_int" => "- int uint uint",
        "dot_acc_sat_4x8packed_uu_uint" => "- uint uint uint uint",
        "dot_acc_sat_4x8packed_ss_int" | "dot_acc_sat_4x8packed_us_int" | "dot_acc_sat_4x8packed_su_int" => {
            "- int uint uint int"
        }
        _ => return None,
    };
    core(if name.starts_with("dot") { "cl_khr_integer_dot_product" } else { "cl_khr_extended_bit_ops" })
        .then_some(forms)
}

/// Functions whose names hold a type, a width or a rounding mode.
fn suffixed(session: &Session, name: &str) -> Option<Family> {
    let unrounded = ["_rte", "_rtz", "_rtp", "_rtn"].iter().find_map(|mode| name.strip_suffix(mode));
    let stem = unrounded.unwrap_or(name);
    if let Some(target) = stem.strip_prefix("convert_") {
        let unsaturated = target.strip_suffix("_sat");
        let named = super::arithmetic_type(unsaturated.unwrap_or(target))?;
        let element = named.element()?;
        let exists = super::has_scalar(session, element) && !(unsaturated.is_some() && element.is_float());
        return exists.then_some(Family { forms: "number named T", named: Some(named) });
    }
    let (stem, lanes) = super::split_lanes(stem)?;
    let forms = match stem {
        "vstore_half" | "vstorea_half" => "single_or_double void T ulong out*half",
        _ if unrounded.is_some() => return None,
        "vload_half" | "vloada_half" => "float T ulong in*half",
        "vload" if lanes > 1 => "number T ulong in*S",
        "vstore" if lanes > 1 => "number void T ulong out*S",
        _ => return None,
    };
    Some(Family { forms, named: Some(Type::with_lanes(Scalar::Int, lanes)) })
}
