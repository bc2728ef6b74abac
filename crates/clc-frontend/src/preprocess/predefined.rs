//! The predefined macros. Each is looked up when a program first names it.

use crate::options::Version;
use crate::session::Session;

/// What follows the name in a predefined macro's `#define`.
pub fn lookup(session: &Session, name: &str) -> Option<String> {
    if let "kernel_exec" | "__kernel_exec" = name {
        return Some("(X, T) __kernel __attribute__((work_group_size_hint(X, 1, 1), vec_type_hint(T)))".into());
    }
    if name == "ATOMIC_VAR_INIT" && session.options.version >= Version::V2_0 {
        return Some("(value) (value)".into());
    }
    if !name.starts_with(|first: char| first.is_ascii_uppercase() || first == '_') && !name.starts_with("cl_") {
        return None;
    }
    let number = || environment(session, name).or_else(|| image_constant(name)).map(|value| format!(" {value}"));
    let text = || limit(session, name).map(|text| format!(" {text}"));
    text().or_else(number).or_else(|| maths_constant(session, name))
}

/// Macros that describe the device and the options.
fn environment(session: &Session, name: &str) -> Option<u32> {
    let (options, target) = (session.options, session.target);
    let holds = match name {
        "__OPENCL_VERSION__" => return Some(target.version as u32),
        "__OPENCL_C_VERSION__" => return Some(options.version as u32),
        "CL_VERSION_1_0" => return Some(100),
        "CL_VERSION_1_1" => return Some(110),
        "CL_VERSION_1_2" => return Some(120),
        "CL_VERSION_2_0" => return Some(200),
        "CL_VERSION_3_0" => return Some(300),
        "CL_VERSION_3_1" => return Some(310),
        "__ENDIAN_LITTLE__" | "__STDC__" | "__CRANECL__" => true,
        "__IMAGE_SUPPORT__" => target.has("__opencl_c_images"),
        "__FAST_RELAXED_MATH__" => options.fast_relaxed_math,
        _ if name.starts_with("__opencl_c_") => {
            let everywhere = ["integer_dot_product", "_ext_", "kernel_clock"].iter().any(|part| name.contains(part));
            session.has_modern(name) || everywhere && target.has(name)
        }
        _ => name.starts_with("cl_") && target.has(name),
    };
    holds.then_some(1)
}

fn limit(session: &Session, name: &str) -> Option<&'static str> {
    if name.starts_with("DBL_") && !session.target.has("cl_khr_fp64")
        || name.starts_with("HALF_") && !session.target.has("cl_khr_fp16")
    {
        return None;
    }
    Some(match name {
        "NULL" => "((void *)0)",
        // A build depends on nothing but its source and options.
        "__DATE__" => "\"Jan  1 1970\"",
        "__TIME__" => "\"00:00:00\"",
        "__STDC_VERSION__" => "199901L",
        "CHAR_BIT" => "8",
        "CHAR_MAX" | "SCHAR_MAX" => "127",
        "CHAR_MIN" | "SCHAR_MIN" => "(-127 - 1)",
        "UCHAR_MAX" => "255",
        "SHRT_MAX" => "32767",
        "SHRT_MIN" => "(-32767 - 1)",
        "USHRT_MAX" => "65535",
        "INT_MAX" | "FP_ILOGBNAN" => "2147483647",
        "INT_MIN" | "FP_ILOGB0" => "(-2147483647 - 1)",
        "UINT_MAX" => "0xffffffffU",
        "LONG_MAX" => "0x7fffffffffffffffL",
        "LONG_MIN" => "(-0x7fffffffffffffffL - 1)",
        "ULONG_MAX" => "0xffffffffffffffffUL",
        "INFINITY" | "HUGE_VALF" => "__builtin_inff()",
        "HUGE_VAL" => "__builtin_inf()",
        "NAN" => "__builtin_nanf(\"\")",
        "FLT_RADIX" | "DBL_RADIX" | "HALF_RADIX" => "2",
        "FLT_DIG" => "6",
        "FLT_MANT_DIG" => "24",
        "FLT_MAX_10_EXP" => "+38",
        "FLT_MAX_EXP" => "+128",
        "FLT_MIN_10_EXP" => "-37",
        "FLT_MIN_EXP" => "-125",
        "FLT_MAX" | "MAXFLOAT" => "0x1.fffffep127f",
        "FLT_MIN" => "0x1.0p-126f",
        "FLT_EPSILON" => "0x1.0p-23f",
        "DBL_DIG" => "15",
        "DBL_MANT_DIG" => "53",
        "DBL_MAX_10_EXP" => "+308",
        "DBL_MAX_EXP" => "+1024",
        "DBL_MIN_10_EXP" => "-307",
        "DBL_MIN_EXP" => "-1021",
        "DBL_MAX" => "0x1.fffffffffffffp1023",
        "DBL_MIN" => "0x1.0p-1022",
        "DBL_EPSILON" => "0x1.0p-52",
        "HALF_DIG" => "3",
        "HALF_MANT_DIG" => "11",
        "HALF_MAX_10_EXP" => "+4",
        "HALF_MAX_EXP" => "+16",
        "HALF_MIN_10_EXP" => "-4",
        "HALF_MIN_EXP" => "-13",
        "HALF_MAX" => "0x1.ffcp15h",
        "HALF_MIN" => "0x1.0p-14h",
        "HALF_EPSILON" => "0x1.0p-10h",
        "CLK_LOCAL_MEM_FENCE" => "1",
        "CLK_GLOBAL_MEM_FENCE" => "2",
        "CLK_IMAGE_MEM_FENCE" => "4",
        "ATOMIC_FLAG_INIT" if session.options.version >= Version::V2_0 => "0",
        _ => return None,
    })
}

fn maths_constant(session: &Session, name: &str) -> Option<String> {
    use std::f64::consts::*;
    let name = name.strip_prefix("M_")?;
    let (name, suffix) = match (name.strip_suffix("_F"), name.strip_suffix("_H")) {
        (Some(name), _) => (name, "f"),
        (_, Some(name)) if session.target.has("cl_khr_fp16") => (name, "h"),
        _ => (name, ""),
    };
    let value = match name {
        "E" => E,
        "LOG2E" => LOG2_E,
        "LOG10E" => LOG10_E,
        "LN2" => LN_2,
        "LN10" => LN_10,
        "PI" => PI,
        "PI_2" => FRAC_PI_2,
        "PI_4" => FRAC_PI_4,
        "1_PI" => FRAC_1_PI,
        "2_PI" => FRAC_2_PI,
        "2_SQRTPI" => FRAC_2_SQRT_PI,
        "SQRT2" => SQRT_2,
        "SQRT1_2" => FRAC_1_SQRT_2,
        _ => return None,
    };
    Some(format!(" {value}{suffix}"))
}

/// A sampler's bits are those of SPIR, and formats have the values of the API.
fn image_constant(name: &str) -> Option<u32> {
    const ORDERS: &str = "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx DEPTH DEPTH_STENCIL sRGB sRGBx \
                          sRGBA sBGRA ABGR";
    const TYPES: &str = "SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 UNORM_SHORT_555 \
                         UNORM_INT_101010 SIGNED_INT8 SIGNED_INT16 SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16 \
                         UNSIGNED_INT32 HALF_FLOAT FLOAT UNORM_INT24 UNORM_INT_101010_2";
    Some(match name.strip_prefix("CLK_")? {
        "NORMALIZED_COORDS_FALSE" | "ADDRESS_NONE" => 0,
        "NORMALIZED_COORDS_TRUE" => 1,
        "ADDRESS_CLAMP_TO_EDGE" => 2,
        "ADDRESS_CLAMP" => 4,
        "ADDRESS_REPEAT" => 6,
        "ADDRESS_MIRRORED_REPEAT" => 8,
        "FILTER_NEAREST" => 0x10,
        "FILTER_LINEAR" => 0x20,
        name => ORDERS.split(' ').zip(0x10B0..).chain(TYPES.split(' ').zip(0x10D0..)).find(|it| it.0 == name)?.1,
    })
}
