//! The built-in functions. Each is Rust code that writes IR, so there is nothing to load or parse, and the result is
//! optimised and vectorised like a user's code. The front end has already chosen the overload.

mod atomic;
mod collective;
mod common;
mod convert;
mod geometric;
mod image;
mod integer;
mod maths;
mod space;
mod sub_group;
mod vector;
mod work_item;

pub use collective::MAX_GROUP_SIZE;
pub use convert::reinterpret;
pub use image::IMAGE_PARTS;
pub use sub_group::needs_whole_sub_group;

use crate::emit::{Emitter, Number, Parts, Pointer};
use cranecl_clc_frontend::types::{Pointee, Scalar, Type};

pub struct Argument<'e> {
    pub ty: Type,
    pub pointee: Option<Pointee>,
    pub parts: Parts<'e>,
}

/// A call whose arguments have been evaluated.
pub struct Call<'c, 'e> {
    pub emitter: &'e Emitter,
    pub name: &'c str,
    pub arguments: Vec<Argument<'e>>,
    pub result: Type,
    /// Whether races are looked for.
    pub is_checked: bool,
}

/// Writes the code for a call. It is `None` if there is no such function.
pub fn call<'e>(call: &Call<'_, 'e>) -> Option<Parts<'e>> {
    let families = [
        work_item::call,
        common::call,
        integer::call,
        maths::call,
        geometric::call,
        convert::call,
        vector::call,
        atomic::call,
        collective::call,
        sub_group::call,
        image::call,
        space::call,
        crate::printf::call,
    ];
    families.iter().find_map(|family| family(call))
}

/// Whether a function has no effects, and costs no more than a few operators.
pub fn is_cheap(name: &str) -> bool {
    const CHEAP: [&str; 14] = [
        "abs", "clamp", "fabs", "fma", "fmax", "fmin", "isfinite", "isinf", "isnan", "mad", "mad24", "max", "min",
        "mul24",
    ];
    CHEAP.contains(&name) || work_item::query(name).is_some()
}

fn one(number: Number) -> Parts {
    smallvec::smallvec![number]
}

impl<'e> Call<'_, 'e> {
    fn parts(&self, index: usize) -> &[Number<'e>] {
        &self.arguments[index].parts
    }

    pub fn scalar(&self, index: usize) -> Number<'e> {
        self.parts(index)[0]
    }

    fn pointer(&self, index: usize) -> Pointer<'e> {
        Pointer::from_parts(self.parts(index))
    }

    /// The type that an argument points to.
    fn target(&self, index: usize) -> Type {
        self.arguments[index].pointee.expect("the argument is a pointer").ty
    }

    /// The element type of the first argument, if that is a scalar or a vector.
    fn first_element(&self) -> Option<Scalar> {
        self.arguments.first()?.ty.element()
    }

    fn result_element(&self) -> Scalar {
        self.result.element().expect("the result is a scalar or a vector")
    }

    /// Lane `lane` of each of the first arguments. A scalar serves for every lane.
    fn lane<const N: usize>(&self, lane: usize) -> [Number<'e>; N] {
        std::array::from_fn(|index| *self.parts(index).get(lane).unwrap_or(&self.scalar(index)))
    }

    /// Computes each lane of the result, and converts it to the result's type.
    fn each<const N: usize>(&self, compute: impl Fn([Number<'e>; N]) -> Number<'e>) -> Parts<'e> {
        (0..self.result.lanes().into()).map(|lane| compute(self.lane(lane)).to(self.result_element())).collect()
    }

    /// As `each`, but with `float`s in place of `half`s.
    fn each_widened<const N: usize>(&self, compute: impl Fn([Number<'e>; N]) -> Number<'e>) -> Parts<'e> {
        self.each(|operands| compute(operands.map(widen)))
    }
}

/// A `half` as a `float`, and anything else as it is.
fn widen(number: Number) -> Number {
    if number.ty == Scalar::Half { number.to(Scalar::Float) } else { number }
}
