//! The integer functions of each type, against arithmetic that cannot overflow.

use crate::harness::{Element, evaluate, expect};

type Exact<'a> = &'a dyn Fn([i128; 3]) -> i128;

fn check<T: Element + Into<i128> + PartialEq>(least: i128, greatest: i128, wrap: fn(i128) -> T) {
    let bits = size_of::<T>() as i128 * 8;
    let mut random = fastrand::Rng::with_seed(2);
    let mut operand = || match random.u8(..4) {
        0 => wrap([least, greatest, 0][random.usize(..3)] + random.i128(-2..3)),
        _ => wrap(random.i128(..) >> random.u32(64..128)),
    };
    let rows: Vec<[T; 3]> = (0..2048).map(|_| [operand(), operand(), operand()]).collect();
    let unsigned = |x: i128| x & ((1 << bits) - 1);
    let high = |x: i128, y: i128| x.wrapping_mul(y) >> bits;
    let functions: [(&str, Exact); 15] = [
        ("abs(x)", &|[x, ..]| x.abs()),
        ("abs_diff(x, y)", &|[x, y, _]| (x - y).abs()),
        ("add_sat(x, y)", &|[x, y, _]| (x + y).clamp(least, greatest)),
        ("sub_sat(x, y)", &|[x, y, _]| (x - y).clamp(least, greatest)),
        ("mad_sat(x, y, z)", &|[x, y, z]| x.saturating_mul(y).saturating_add(z).clamp(least, greatest)),
        ("hadd(x, y)", &|[x, y, _]| (x + y) >> 1),
        ("rhadd(x, y)", &|[x, y, _]| (x + y + 1) >> 1),
        ("mad_hi(x, y, z)", &|[x, y, z]| high(x, y) + z),
        ("clamp(x, y, z)", &|[x, y, z]| x.max(y).min(z)),
        ("clz(x)", &|[x, ..]| i128::from(unsigned(x).leading_zeros()) - 128 + bits),
        ("ctz(x)", &|[x, ..]| i128::from(x.trailing_zeros()).min(bits)),
        ("popcount(x)", &|[x, ..]| unsigned(x).count_ones().into()),
        ("rotate(x, y)", &|[x, y, _]| x << y.rem_euclid(bits) | unsigned(x) >> (bits - y.rem_euclid(bits))),
        ("bitselect(x, y, z)", &|[x, y, z]| x & !z | y & z),
        ("bit_reverse(x)", &|[x, ..]| x.reverse_bits() >> (128 - bits)),
    ];
    for (expression, exact) in functions {
        for (row, found) in rows.iter().zip(evaluate::<T, T, 3>(expression, &rows)) {
            assert_eq!(found, wrap(exact(row.map(Into::into))), "{} {expression} of {row:?}", T::NAME);
        }
    }
}

macro_rules! types {
    ($($ty:ident)*) => {$(
        #[test]
        fn $ty() {
            check::<$ty>($ty::MIN.into(), $ty::MAX.into(), |wide| wide as $ty);
        }
    )*};
}

types!(i8 u8 i16 u16 i32 u32 i64 u64);

#[test]
fn narrow_vectors_wrap_without_promotion() {
    let body = "char2 c = (char2)(127, -128) * (char)one; uchar2 u = (uchar2)(200, 1) * (uchar)one;
        vstore2(convert_int2((c + c) / (char2)2), 0, out);
        vstore2(convert_int2(u << (uchar2)9 >> (uchar2)1), 1, out);
        vstore2(convert_int2(-c < (char2)0), 2, out);
        out[6] = upsample(c.y, u.x);";
    expect("", body, &[-1, 0, 72, 1, -1, -1, -32568]);
}

#[test]
fn bit_fields() {
    let body = "uint x = 0x12345678 * one;
        out[0] = bitfield_insert(x, 0xFFFu, 4, 8); out[1] = bitfield_insert(x, 7u, 0, 32);
        out[2] = bitfield_extract_unsigned(x, 8, 12); out[3] = bitfield_extract_signed(x, 0, 4);
        out[4] = bitfield_extract_signed(x, 32, 0);";
    expect("", body, &[0x1234_5FF8, 7, 0x456, -8, 0]);
}

#[test]
fn shuffles_use_the_low_bits_of_the_mask() {
    let body = "int8 a = (int8)(0, 1, 2, 3, 4, 5, 6, 7) * 10;
        vstore4(shuffle2(a, a + 1, (uint4)(3, 8, 31, 16) * (uint)one), 0, out);
        vstore2(shuffle(a.hi, (uint2)(5, 2) * (uint)one), 2, out);
        vstore2(shuffle(a, (uint2)(9, 7)), 3, out);";
    expect("", body, &[30, 1, 71, 0, 50, 60, 10, 70]);
}
