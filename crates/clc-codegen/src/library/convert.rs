//! `convert_type` and `as_type`.

use super::Call;
use crate::emit::{Number, Parts, Rounding};
use cranecl_clc_frontend::types::Type;

pub fn call<'e>(call: &Call<'_, 'e>) -> Option<Parts<'e>> {
    let suffixes = call.name.strip_prefix("convert_")?;
    let (ty, rounding) = (call.result_element(), Rounding::in_name(suffixes));
    Some(call.each(|[x]| {
        if ty.is_float() {
            return x.to_float(ty, rounding.unwrap_or(Rounding::Nearest));
        }
        let whole = match rounding {
            Some(rounding) if x.ty.is_float() && rounding != Rounding::Zero => x.round(rounding),
            _ => x,
        };
        if suffixes.contains("_sat") { whole.saturate(ty) } else { whole }
    }))
}

/// The same bytes as another scalar or vector type. The padding of a 3-vector reads as zero.
pub fn reinterpret<'e>(lanes: &[Number<'e>], to: Type) -> Parts<'e> {
    let (from, element) = (lanes[0].ty, to.element().expect("only scalars and vectors are reinterpreted"));
    let (from_bits, to_bits) = (from.bits() as usize, element.bits() as usize);
    let source = |index: usize| lanes.get(index).copied().unwrap_or_else(|| lanes[0].constant(0));
    let lane = |index: usize| {
        let (first, shift) = (index * to_bits / from_bits, index * to_bits % from_bits);
        if from_bits == to_bits {
            return source(first).reinterpret(element);
        }
        let piece = |piece: usize| source(first + piece).bits().to(element.unsigned());
        let bits = if from_bits > to_bits {
            (source(first).bits() >> shift as i64).to(element.unsigned())
        } else {
            (1..to_bits / from_bits).fold(piece(0), |bits, next| bits | piece(next) << (next * from_bits) as i64)
        };
        bits.reinterpret(element)
    };
    (0..to.lanes().into()).map(lane).collect()
}
