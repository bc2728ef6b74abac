use crate::{assert_refused, build, build_with, clean};
use cranecl_clc_frontend::{Target, Unit};

/// The text of a unit's last string.
fn last_string(unit: Unit) -> Vec<u8> {
    let mut bytes = unit.globals.last().unwrap().data.clone().unwrap().bytes;
    assert_eq!(bytes.pop(), Some(0));
    bytes
}

#[track_caller]
fn expands(definitions: &str, call: &str, expected: &str) {
    let show = "#define QUOTE(...) #__VA_ARGS__\n#define SHOW(...) QUOTE(__VA_ARGS__)";
    let unit = clean(build(&format!("{show}\n{definitions}\nconstant char text[] = SHOW({call});"), ""));
    assert_eq!(String::from_utf8(last_string(unit)).unwrap(), expected);
}

#[test]
fn macros_do_not_expand_inside_themselves() {
    expands("#define a a + b\n#define b a * 2", "a; b", "a + a * 2; a + b * 2");
    expands("#define f(x) x f\n#define id(x) x", "id(f(1)(2))", "1 f(2)");
    expands("#define f(a) a * g\n#define g(a) f(a)", "f(2)(9)", "2 * 9 * g");
    expands("#define id(x) x", "id(id)(1) id(id(id(2))) id", "id(1) 2 id");
}

#[test]
fn a_call_may_take_its_arguments_from_after_another_macro() {
    expands("#define twice(x) x x\n#define alias twice", "alias(1) alias\n(2)", "1 1 2 2");
    expands("#define NONE\n#define f() 1\n#define later(m) m NONE", "later(f)()", "f ()");
}

#[test]
fn pasting_takes_unexpanded_and_empty_operands() {
    let cat = "#define cat(a, b, c) a ## b ## c\n#define one 1\n#define onex 7";
    expands(cat, "cat(one, x,) cat(,,) cat(, 1, 2) cat(<,,<=) cat(a b, c, d e)", "7 12 <<= a bcd e");
    expands("#define hashes # ## #", "hashes", "##");
    expands("#define e(a) 1e ## a ## 5f", "e(+)", "1e+5f");
}

#[test]
fn stringifying_keeps_spacing_and_escapes_literals() {
    expands("", r#"  a  +/**/b(c)  "x\n" '"'  "#, r#"a + b(c) "x\n" '"'"#);
    expands("#define dir some/where", "dir/file.h", "some/where/file.h");
}

#[test]
fn variadic_macros() {
    let log = "#define log(format, ...) p(format, ## __VA_ARGS__)\n#define all(rest...) [rest]";
    expands(log, "log(a) log(a, b, (c, d)) all() all(1, 2)", "p(a) p(a, b, (c, d)) [] [1, 2]");
}

#[test]
fn conditions_follow_c() {
    let holds = [
        "-1 < 0 && !(-1 < 0u)",
        "(2 || 1 / 0) == 1 && !(0 && 1 % 0)",
        "1 << 40 > 0xffffffff && -8 >> 1 == -4",
        "(0 ? 1u : -1) > 0",
        "2 + 3 * 4 - 010 == 0b110 && 'a' == 97 && '\\377' < 0",
        "defined FLT_MAX && defined(cl_khr_fp64) && !defined nothing && nothing == 0",
        "__OPENCL_C_VERSION__ == CL_VERSION_1_2 && !defined __opencl_c_generic_address_space",
        "__has_attribute(packed) && __has_builtin(sqrt) && !__has_include(<absent.h>)",
    ];
    for condition in holds {
        expands(&format!("#if {condition}\n#define R yes\n#else\n#define R no\n#endif"), "R", "yes");
    }
    expands("#if 0\n#if junk(\ndon't\n#else\n#endif\n#elif 1\n#define R 1\n#elif 1/0\n#else\n#error\n#endif", "R", "1");
}

#[test]
fn lines_files_and_counters() {
    expands("#line 70 \"other.cl\"", "__FILE__ __LINE__ __COUNTER__ __COUNTER__", "\"other.cl\" 70 0 1");
    expands("#define A \\\n 1\\\n2 /* two\nlines */ 3", "A __LINE__", "12 3 7");
    expands("#define A 1\n#pragma push_macro(\"A\")\n#undef A\n#pragma pop_macro(\"A\")", "A", "1");
}

#[test]
fn files_as_people_save_them() {
    let saved: [&[u8]; 5] = [
        b"\xef\xbb\xbf#define A \"ab\" \\\r\n \"c\"\r\nconstant char s[] = A;\r\n",
        b"// caf\xe9\n/* \xff\xfe */ constant char s[] = \"abc\"; // no newline",
        b"#define A \"abc\"\rconstant char s[] = A;\r",
        b"??=define A \"abc\"\nconstant\xc2\xa0char s<::> = A;\n\x1a",
        b"constant char s[] = \"a\\\nb\" /\\\n* comment */ \"\\x63\";\0",
    ];
    for text in saved {
        assert_eq!(last_string(clean(build_with(text, "", &Target::FULL, &[]))), b"abc");
    }
    assert_eq!(last_string(clean(build_with(b"constant char s[] = \"\xe97\";", "", &Target::FULL, &[]))), b"\xe97");
    assert_refused(build_with(b"\xff\xfei\0n\0t\0", "", &Target::FULL, &[]), "UTF-16");
}

#[test]
fn includes_look_beside_the_includer_then_in_folders() {
    let headers: [(&str, &[u8]); 4] = [
        ("lib/a.h", b"#pragma once\n#include \"b.h\"\nconstant int once = 1;"),
        ("lib/b.h", b"#define B \"beside\""),
        ("b.h", b"#error the wrong b.h"),
        ("my dir/c.h", b"#define C \" folder\""),
    ];
    let text = b"#include \"lib/a.h\"\n#include M(WHERE/../lib/a.h)\n#include <c.h>\nconstant char s[] = B C;";
    let unit = clean(build_with(text, "-I\"my dir\" -D WHERE=lib -D S(x)=#x -DM(x)=S(x)", &Target::FULL, &headers));
    assert_eq!(unit.files[unit.globals[0].location.file as usize], "lib/a.h");
    assert_eq!(last_string(unit), b"beside folder");
}
