//! The rare arguments that are left to the `libm` crate, in double precision.

use crate::emit::Number;
use crate::ir::HostFunction;
use cranecl_clc_frontend::types::Scalar::Double;

macro_rules! host_functions {
    ($($name:ident($first:ident $(, $second:ident)?) = $body:expr;)*) => {$(
        pub fn $name<'e>($first: Number<'e> $(, $second: Number<'e>)?) -> Number<'e> {
            let call = |bits: &[u64]| {
                let $first = f64::from_bits(bits[0]);
                $(let $second = f64::from_bits(bits[1]);)?
                f64::to_bits($body)
            };
            let function = HostFunction { name: stringify!($name), call };
            $first.emitter.host(function, &[$first.to(Double) $(, $second.to(Double))?], Double).to($first.ty)
        }
    )*};
}

host_functions! {
    sin(x) = libm::sin(x);
    cos(x) = libm::cos(x);
    tan(x) = libm::tan(x);
    fmod(x, y) = libm::fmod(x, y);
    remainder(x, y) = libm::remainder(x, y);
    quotient(x, y) = (libm::remquo(x, y).1 % 128).into();
}
