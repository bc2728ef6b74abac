//! Halves have the same bits on every back end, whether or not it has instructions for them.

use crate::launches::{on_each_backend, run};
use crate::{buffer, row};
use half::f16;

const ROWS: usize = 1 << 16;

/// Every half as `x`, beside random ones as `y` and `z`.
fn operands() -> Vec<[u16; 3]> {
    let mut random = fastrand::Rng::with_seed(1);
    // Few digits make ties likely.
    let mut other = || random.u16(..) & [0xFFFF, 0xFF80, 0x8003][random.usize(..3)];
    (0..=u16::MAX).map(|x| [x, other(), other()]).collect()
}

fn check(expression: &str, is_right: impl Fn([u16; 3], u16) -> bool) {
    let rows = operands();
    let columns: Vec<_> = (0..3).flat_map(|column| rows.iter().map(move |row| row[column])).collect();
    let source = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void run(global half *in, global half *out) {{
            int i = get_global_id(0);
            half x = in[i], y = in[{ROWS} + i], z = in[2 * {ROWS} + (i ^ 1)];
            out[i] = {expression};
        }}"
    );
    for (backend, kernel) in on_each_backend(&source).enumerate() {
        // A group of one makes scalar code.
        for group in [1, 64] {
            let (mut input, mut out) = (bytemuck::pod_collect_to_vec(&columns), vec![0; ROWS / 2]);
            assert!(!run(&kernel, row(ROWS as u64, group), &[buffer(&mut input), buffer(&mut out)]).failed);
            for (index, &found) in bytemuck::cast_slice::<_, u16>(&out).iter().enumerate() {
                let row = [rows[index][0], rows[index][1], rows[index ^ 1][2]];
                assert!(is_right(row, found), "{expression} of {row:x?} is {found:x} on back end {backend}");
            }
        }
    }
}

/// `exact` may itself round, where that cannot change the nearest half.
fn check_rounded(expression: &str, exact: fn(f64, f64, f64) -> f64) {
    check(expression, |row, found| {
        let [x, y, z] = row.map(|bits| f16::from_bits(bits).to_f64());
        let exact = exact(x, y, z);
        let step = libm::ldexp(1.0, libm::ilogb(exact).clamp(-14, 16) - 10);
        let nearest = f16::from_f64((exact / step).round_ties_even() * step);
        nearest.to_bits() == found || (exact.is_nan() && f16::from_bits(found).is_nan())
    });
}

#[test]
fn arithmetic_is_correctly_rounded() {
    check_rounded("x + y", |x, y, _| x + y);
    check_rounded("x * z", |x, _, z| x * z);
    check_rounded("fma(x, y, z)", f64::mul_add);
    check_rounded("fabs(x * y)", |x, y, _| (x * y).abs());
}

#[test]
fn a_chosen_value_keeps_its_bits_even_if_it_is_a_signalling_nan() {
    check("as_ushort(y) & 2 ? x : z", |[x, y, z], found| found == if y & 2 != 0 { x } else { z });
    check("-x", |[x, ..], found| found == x ^ 0x8000);
}
