use crate::{assert_refused, build, build_with, clean};
use cranecl_clc_frontend::{Options, Target, Version};

#[test]
fn options_are_split_as_a_shell_would() {
    let options =
        Options::parse("-D SUM=\"2 + 3\" -DFLAG\t-I 'a -g b'\r\n-UX -D K=DIG(1)DIG(2) -cl-std=CL3.0").unwrap();
    let macros: Vec<_> = options.macros.iter().map(|(name, text)| (name.as_str(), text.as_deref())).collect();
    assert_eq!(macros, [("SUM", Some("2 + 3")), ("FLAG", Some("1")), ("X", None), ("K", Some("DIG(1)DIG(2)"))]);
    assert_eq!((options.include_dirs, options.version, options.debug), (vec!["a -g b".into()], Version::V3_0, false));
}

#[test]
fn wrong_options_are_named() {
    for (text, message) in [("-fast", "'-fast'"), ("-D", "needs a value"), ("-cl-std=CL9", "CL9"), ("-I \"a", "quot")] {
        assert!(Options::parse(text).unwrap_err().0.contains(message), "{text}");
    }
    assert!(Options::parse_link("-DX").is_err() && Options::parse("-create-library").is_err());
}

#[test]
fn warnings_can_be_dropped_or_made_errors() {
    let text = "#warning careful\n";
    assert!(build(text, "").log.starts_with("warning: careful"));
    clean(build(text, "-w -Werror"));
    assert_refused(build(text, "-Werror"), "error: careful");
}

#[test]
fn the_language_follows_the_device() {
    let small = Target { version: Version::V3_0, extensions: &[], features: &[] };
    let needs = [
        ("double d(void);", "cl_khr_fp64"),
        ("void f(global half *p) { p[0] = p[1]; }", "cl_khr_fp16"),
        ("half4 f(void);", "extension or feature"),
        ("global int counter;", "__constant"),
        ("void f(global int *p) { int *q = p; }", "address space"),
        ("uint f(void) { return get_sub_group_id(); }", "extension or feature"),
        ("int f(int x) { return work_group_reduce_add(x); }", "extension or feature"),
        ("int f(int x) { return bit_reverse(x); }", "extension or feature"),
        ("void f(read_write image2d_t image);", "read-write"),
    ];
    for (text, message) in needs {
        clean(build(text, "-cl-std=CL3.0"));
        assert_refused(build_with(text.as_bytes(), "-cl-std=CL3.0", &small, &[]), message);
    }
    clean(build_with(
        b"_Static_assert(sizeof 1.0 == 4); float f(global half *p) { return vload_half(0, p); }",
        "",
        &small,
        &[],
    ));
    assert_refused(build_with(b"", "-cl-std=CL3.1", &small, &[]), "does not support -cl-std=CL3.1");
}
