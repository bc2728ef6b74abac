//! Integer operators and functions.

use super::elementwise::{COUNT, Case, Sample, check};
use super::number::{Kind, Number};
use crate::harness::{Rig, Test};

pub fn tests() -> Vec<Test> {
    let tests = |(variant, number): (usize, Number)| {
        let test = |name: &str, cases: fn(&Rig, Number) -> Vec<Case<'static>>, variant| {
            Test::new(format!("integer/{name}_{}", number.name), move |rig| {
                check(rig, number, &number.arguments(COUNT, true), variant, cases(rig, number))
            })
        };
        let bits = Test::new(format!("integer/bit_fields_{}", number.name), move |rig| {
            rig.needs("cl_khr_extended_bit_ops")?;
            check(rig, number, &number.arguments(COUNT, true), variant + 1, bit_fields(number))
        });
        [test("operators", operators, variant), test("functions", functions, variant + 2), bits]
    };
    Number::ALL.into_iter().filter(|number| !number.is_float()).enumerate().flat_map(tests).collect()
}

/// A case whose result is wrapped to its type. Where `expected` gives none, it is undefined.
fn case<R: Into<Option<i128>>>(
    (input, result): (Number, Number),
    expression: &str,
    expected: impl Fn(i128, i128, i128) -> R + 'static,
) -> Case<'static> {
    Case::exact(expression, result, move |sample| {
        let [x, y, z] = sample.arguments.map(|bits| input.integer(bits));
        expected(x, y, z).into().map(|value| result.wrap(value))
    })
}

fn operators(_: &Rig, number: Number) -> Vec<Case<'static>> {
    let same = (number, number);
    // A signed result that does not fit is undefined, and ours are to be the same on any device.
    let fitting =
        move |value: i128| (number.kind == Kind::Unsigned || number.saturate(value) == value).then_some(value);
    // A scalar is promoted to `int` before it is shifted, and a vector is not.
    let shift = |expression: &str, apply: fn(i128, i128) -> i128| {
        Case::exact(expression, number, move |Sample { arguments: [x, y, _], is_vector, .. }| {
            let bits = if is_vector { number.bits } else { number.bits.max(32) };
            Some(number.wrap(apply(number.integer(x), number.integer(y) & i128::from(bits - 1))))
        })
    };
    // Odd and positive, so that no division is undefined.
    let divisor = move |y: i128| y & number.max() | 1;
    let divide = |operator| format!("x {operator} (y & (T)({}UL) | (T)1)", number.max());
    vec![
        case(same, "x + y", move |x, y, _| fitting(x + y)),
        case(same, "x - y", move |x, y, _| fitting(x - y)),
        case(same, "x * y", move |x, y, _| fitting(x.wrapping_mul(y)).filter(|_| number.bits != 16 || x * y < 1 << 31)),
        case(same, "-x", move |x, _, _| fitting(-x)),
        case(same, &divide('/'), move |x, y, _| x / divisor(y)),
        case(same, &divide('%'), move |x, y, _| x % divisor(y)),
        case(same, "x / (T)7", |x, _, _| x / 7),
        case(same, "x % (T)16", |x, _, _| x % 16),
        case(same, "x & y | ~x ^ z", |x, y, z| x & y | (!x ^ z)),
        shift("x << y", |x, count| x << count),
        shift("x >> y", |x, count| x >> count),
        case(same, "x < y ? z : x", |x, y, z| if x < y { z } else { x }),
    ]
}

fn functions(rig: &Rig, number: Number) -> Vec<Case<'static>> {
    let (same, unsigned, bits) = ((number, number), (number, number.as_kind(Kind::Unsigned)), number.bits);
    // Only the product of two `ulong`s can pass the end of an `i128`.
    let high = move |x: i128, y: i128| {
        x.checked_mul(y).map_or_else(|| ((x as u128 * y as u128) >> 64) as i128, |it| it >> bits)
    };
    let mut cases = vec![
        case(unsigned, "abs(x)", |x, _, _| x.abs()),
        case(unsigned, "abs_diff(x, y)", |x, y, _| (x - y).abs()),
        case(same, "add_sat(x, y)", move |x, y, _| number.saturate(x + y)),
        case(same, "sub_sat(x, y)", move |x, y, _| number.saturate(x - y)),
        case(same, "hadd(x, y)", |x, y, _| (x + y) >> 1),
        case(same, "rhadd(x, y)", |x, y, _| (x + y + 1) >> 1),
        case(same, "min(x, y)", |x, y, _| x.min(y)),
        case(same, "max(x, y)", |x, y, _| x.max(y)),
        case(same, "clz(x)", move |x, _, _| i128::from(number.wrap(x).leading_zeros() + bits - 64)),
        case(same, "mul_hi(x, y)", move |x, y, _| high(x, y)),
        case(same, "mad_hi(x, y, z)", move |x, y, z| high(x, y) + z),
        case(same, "mad_sat(x, y, z)", move |x, y, z| number.saturate(x.saturating_mul(y).saturating_add(z))),
        case(same, "rotate(x, y)", move |x, y, _| {
            let moved = u128::from(number.wrap(x)) << (y & i128::from(bits - 1));
            (moved | moved >> bits) as i128
        }),
        case(same, "bitselect(x, y, z)", |x, y, z| x & !z | y & z),
    ];
    if bits == 32 {
        cases.push(case(same, "mul24(x >> 17, y >> 17)", |x, y, _| (x >> 17) * (y >> 17)));
        cases.push(case(same, "mad24(x >> 18, y >> 18, z >> 2)", |x, y, z| (x >> 18) * (y >> 18) + (z >> 2)));
    }
    if let Some(wide) = Number::find(2 * bits, number.kind) {
        let expression = format!("upsample(x, as_{}#(y))", unsigned.1.name);
        cases.push(case((number, wide), &expression, move |x, y, _| x << bits | i128::from(number.wrap(y))));
    }
    if rig.has_version(1, 1) {
        cases.push(case(same, "clamp(x, min(y, z), max(y, z))", |x, y, z| x.clamp(y.min(z), y.max(z))));
    }
    if rig.has_version(1, 2) {
        cases.push(case(same, "popcount(x)", move |x, _, _| i128::from(number.wrap(x).count_ones())));
    }
    cases
}

fn bit_fields(number: Number) -> Vec<Case<'static>> {
    let (bits, same) = (number.bits, (number, number));
    let reversed = move |x, _, _| i128::from(number.wrap(x).reverse_bits() >> (64 - bits));
    let mut cases = vec![case(same, "bit_reverse(x)", reversed)];
    for (offset, count) in [(0, bits), (bits, 0), (3, 0), (0, 1), (2, 5), (bits - 3, 3), (1, bits - 1)] {
        let (ones, field) = ((1i128 << count) - 1, format!("{offset}u, {count}u"));
        let extract = |name: &str, kind, sign: i128| {
            let expected = move |x: i128, _, _| (x >> offset & ones ^ sign) - sign;
            case((number, number.as_kind(kind)), &format!("bitfield_extract_{name}(x, {field})"), expected)
        };
        cases.extend([
            case(same, &format!("bitfield_insert(x, y, {field})"), move |x, y, _| {
                x & !(ones << offset) | (y & ones) << offset
            }),
            extract("unsigned", Kind::Unsigned, 0),
            extract("signed", Kind::Signed, (ones + 1) / 2),
        ]);
    }
    cases
}
