//! `printf`. A kernel hands its operands to the host, which reads the format and renders them.

mod number;
mod specifier;

use crate::emit::{Parts, Pointer};
use crate::ir::{Op, Print};
use crate::launch::PRINTF_BUFFER_SIZE;
use crate::library::Call;
use cranecl_clc_frontend::types::Scalar;
use specifier::Specifier;
use std::sync::Arc;

/// How an argument travels.
#[derive(Clone, Copy, Debug)]
enum Kind {
    /// An object, an offset and an address.
    Pointer,
    /// Some lanes: `double`s, or integers of 64 bits.
    Numbers { lanes: usize, is_float: bool },
}

/// The arguments of one call, the format included.
#[derive(Debug)]
struct Printf(Vec<Kind>);

pub fn call<'e>(call: &Call<'_, 'e>) -> Option<Parts<'e>> {
    if call.name != "printf" {
        return None;
    }
    let (mut kinds, mut operands) = (Vec::new(), Vec::new());
    for argument in &call.arguments {
        let parts = &argument.parts;
        if argument.ty.is_pointer() {
            kinds.push(Kind::Pointer);
            operands.extend([parts[0], parts[1], Pointer::from_parts(parts).address()]);
        } else {
            kinds.push(Kind::Numbers { lanes: parts.len(), is_float: parts.iter().all(|part| part.ty.is_float()) });
            let widest = |ty: Scalar| if ty.is_float() { Scalar::Double } else { Scalar::Long };
            operands.extend(parts.iter().map(|part| part.to(widest(part.ty))));
        }
    }
    let index = call.emitter.module().prints.len() as u32;
    call.emitter.module().prints.push(Arc::new(Printf(kinds)));
    Some(call.emitter.node(Op::Print(index), &operands, &[Scalar::Int]))
}

/// An argument that has arrived.
#[derive(Clone, Copy)]
struct Value<'v> {
    kind: Kind,
    bits: &'v [u64],
}

impl Value<'_> {
    fn integer(self, lane: usize) -> u64 {
        match self.kind {
            Kind::Pointer => self.bits[2],
            Kind::Numbers { is_float: true, .. } => self.float(lane) as i64 as u64,
            Kind::Numbers { .. } => self.bits.get(lane).copied().unwrap_or(0),
        }
    }

    fn float(self, lane: usize) -> f64 {
        match self.kind {
            Kind::Numbers { is_float: true, .. } => self.bits.get(lane).map_or(0.0, |&bits| f64::from_bits(bits)),
            _ => self.integer(lane) as i64 as f64,
        }
    }

    fn string(self, memory: &dyn Fn(u64, u64) -> Vec<u8>) -> Vec<u8> {
        let mut bytes = if let Kind::Pointer = self.kind { memory(self.bits[0], self.bits[1]) } else { Vec::new() };
        bytes.truncate(bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len()));
        bytes
    }
}

impl Print for Printf {
    /// A conversion that is malformed, or has no argument, is printed as it stands.
    fn render(&self, mut operands: &[u64], memory: &dyn Fn(u64, u64) -> Vec<u8>, output: &mut Vec<u8>) {
        let mut values = self.0.iter().map_while(|&kind| {
            let count = if let Kind::Numbers { lanes, .. } = kind { lanes } else { 3 };
            Some(Value { kind, bits: operands.split_off(..count)? })
        });
        let format = values.next().map(|format| format.string(memory)).unwrap_or_default();
        let (mut rest, end) = (&format[..], output.len() + PRINTF_BUFFER_SIZE);
        while let Some((&byte, after)) = rest.split_first().filter(|_| output.len() <= end) {
            rest = after;
            if byte == b'%' {
                if let Some(after) = rest.strip_prefix(b"%") {
                    rest = after;
                } else if let Some((specifier, after)) =
                    Specifier::parse(rest, || Some(values.next()?.integer(0) as i32))
                    && let Some(value) = values.next()
                {
                    convert(&specifier, value, memory, output);
                    rest = after;
                    continue;
                }
            }
            output.push(byte);
        }
    }
}

fn convert(specifier: &Specifier, value: Value, memory: &dyn Fn(u64, u64) -> Vec<u8>, output: &mut Vec<u8>) {
    for lane in 0..specifier.lanes {
        output.extend((lane > 0).then_some(b','));
        let field = match specifier.conversion {
            b'c' => specifier::Field::text(vec![value.integer(lane) as u8]),
            b's' => {
                let mut text = value.string(memory);
                text.truncate(specifier.precision.unwrap_or(usize::MAX));
                specifier::Field::text(text)
            }
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'p' => number::integer(specifier, value.integer(lane)),
            _ => number::float(specifier, value.float(lane)),
        };
        specifier.pad(&field, output);
    }
}
