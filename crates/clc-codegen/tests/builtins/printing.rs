//! `printf`.

use crate::harness::{build, launch};

fn check(arguments: &str, expected: &str) {
    let program = build(&format!("kernel void run() {{ printf({arguments}); }}"));
    assert_eq!(String::from_utf8(launch(&program, [1, 1], &mut []).printed).unwrap(), expected, "{arguments}");
}

#[test]
fn integers() {
    check(r#""%5d|%-5d|%05d|%+.3d|% d|%.0d", 1, 2, -3, 4, 5, 0"#, "    1|2    |-0003|+004| 5|");
    check(
        r#""%#x %#06X %#o %#x %u %hhd %lu", 255, 171, 8, 0, -1, 200, -1L"#,
        "0xff 0X00AB 010 0 4294967295 -56 18446744073709551615",
    );
    check(r#""%*d|%.*d", -4, 7, 3, 7"#, "7   |007");
}

#[test]
fn floats() {
    check(
        r#""%f %8.2f %-8.0f| %#.0f %010.1f", 1.5f, -2.345, 2.5, 3.0, -1.25"#,
        "1.500000    -2.35 2       | 3. -0000001.2",
    );
    check(
        r#""%e %.2E %g %g %g %#.3g", 1234.5, 1e-300, 1e5, 1e6, 0.0001, 1.0"#,
        "1.234500e+03 1.00E-300 100000 1e+06 0.0001 1.00",
    );
    check(r#""%a %.1A %a %.0a", 0.75, 255.0, 0.0, 1.5"#, "0x1.8p-1 0X2.0P+7 0x0p+0 0x2p+0");
    check(r#""%05f %F %+f", INFINITY, NAN, -INFINITY"#, "  inf NAN -inf");
}

#[test]
fn text_and_vectors() {
    check(r#""%c%3s|%-4.2s|100%%", 'a', "b", "cde""#, "a  b|cd  |100%");
    check(
        r#""%2v3hhd %.1v2hlf %#v2lx", (char3)(1, -2, 3), (float2)(1, 2), (ulong2)(10, 11)"#,
        " 1,-2, 3 1.0,2.0 0xa,0xb",
    );
}

#[test]
fn formats_that_do_not_match_their_arguments_are_harmless() {
    check(r#""%y %s| %v4hld %d %", 5, 6"#, "%y | 6,0,0,0 %d %");
}
