//! Comparisons, tests of floating-point values, and `select`.

use super::elementwise::{COUNT, Case, check};
use super::number::{Kind, Number};
use crate::harness::Test;
use std::cmp::Ordering::{self, Equal, Greater, Less};

pub fn tests() -> Vec<Test> {
    let test = |(variant, number): (usize, Number)| {
        Test::new(format!("relational/{}", number.name), move |rig| {
            check(rig, number, &number.arguments(COUNT, true), variant + 4, cases(number))
        })
    };
    Number::ALL.into_iter().enumerate().map(test).collect()
}

/// True is 1 for a scalar, and all ones for a vector.
fn truth(number: Number, expression: &str, holds: impl Fn(u64, u64) -> bool + 'static) -> Case<'static> {
    let result = number.as_kind(Kind::Signed);
    Case::exact(expression, result, move |sample| {
        let holds = i128::from(holds(sample.arguments[0], sample.arguments[1]));
        Some(result.wrap(if sample.is_vector { -holds } else { holds }))
    })
}

fn cases(number: Number) -> Vec<Case<'static>> {
    let order = move |x, y| match number.kind {
        Kind::Float => number.float(x).partial_cmp(&number.float(y)),
        _ => Some(number.integer(x).cmp(&number.integer(y))),
    };
    let comparisons: [(&str, &str, &[Option<Ordering>]); 9] = [
        ("x == y", "isequal", &[Some(Equal)]),
        ("x != y", "isnotequal", &[Some(Less), Some(Greater), None]),
        ("x < y", "isless", &[Some(Less)]),
        ("x <= y", "islessequal", &[Some(Less), Some(Equal)]),
        ("x > y", "isgreater", &[Some(Greater)]),
        ("x >= y", "isgreaterequal", &[Some(Greater), Some(Equal)]),
        ("x < y || x > y", "islessgreater", &[Some(Less), Some(Greater)]),
        ("x <= y || x > y", "isordered", &[Some(Less), Some(Equal), Some(Greater)]),
        ("!(x <= y || x > y)", "isunordered", &[None]),
    ];
    let mut cases = Vec::new();
    for (operator, function, orders) in comparisons {
        let spellings = [operator.to_owned()].into_iter().chain(number.is_float().then(|| format!("{function}(x, y)")));
        cases.extend(spellings.map(|text| truth(number, &text, move |x, y| orders.contains(&order(x, y)))));
    }
    if number.is_float() {
        let test = |name: &str, holds: fn(Number, f64) -> bool| {
            truth(number, name, move |x, _| holds(number, number.float(x)))
        };
        cases.extend([
            test("isnan(x)", |_, x| x.is_nan()),
            test("isinf(x)", |_, x| x.is_infinite()),
            test("isfinite(x)", |_, x| x.is_finite()),
            test("isnormal(x)", |number, x| x.is_normal() && !number.is_subnormal(x)),
            test("signbit(x)", |_, x| x.is_sign_negative()),
        ]);
    }
    let select = format!("select(x, y, as_{}#(z))", number.as_kind(Kind::Signed).name);
    cases.push(Case::exact(select, number, move |sample| {
        let [x, y, z] = sample.arguments;
        let chooses_second = if sample.is_vector { z >> (number.bits - 1) != 0 } else { z != 0 };
        Some(if chooses_second { y } else { x })
    }));
    cases
}
