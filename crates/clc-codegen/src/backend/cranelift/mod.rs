//! The back end for every kernel and every CPU, with registers of 128 bits.

mod select;

use super::Assembled;
use crate::Error;
use crate::frame;
use crate::ir::*;
use crate::legalise::Target;
use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self as clif, InstBuilder, LibCall};
use cranelift_codegen::isa::{self, CallConv, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, FinalizedRelocTarget};
use std::sync::OnceLock;

pub const TARGET: Target = Target {
    registers: if cfg!(target_arch = "x86_64") { 16 } else { 32 },
    register_bytes: 16,
    has,
    has_lane_shifts: false,
    least_masked_bytes: u64::MAX,
    has_halves: false,
    has_gathers: false,
    has_scatters: false,
    has_lane_moves: true,
};

fn has(op: Op, ty: Type, from: Scalar) -> bool {
    use {Binary::*, Convert::*};
    match op {
        _ if !ty.is_vector() => true,
        Op::Unary(op) => !matches!(op, Unary::Clz | Unary::Popcount),
        Op::Binary(op) => !op.divides_integers() && !matches!(op, MulHighS | MulHighU | RotateLeft),
        Op::Convert(SignedToFloat) => from == Scalar::I32,
        Op::Convert(UnsignedToFloat | FloatToUnsigned) => from.bits() == 32 && ty.scalar.bits() == 32,
        Op::Convert(FloatToSigned | Chop) => ty.scalar == Scalar::I32,
        _ => true,
    }
}

fn internal(error: impl std::fmt::Debug) -> Error {
    Error::Internal(format!("{error:?}"))
}

/// Runs a compilation for this CPU.
fn for_host(compilation: impl Fn(&dyn TargetIsa) -> Result<Assembled, Error>) -> Result<Assembled, Error> {
    static HOST: OnceLock<Result<OwnedTargetIsa, String>> = OnceLock::new();
    let make = |cpu: isa::Builder| {
        let mut flags = settings::builder();
        let verifies = if cfg!(debug_assertions) { "true" } else { "false" };
        // Our own passes have done what Cranelift's optimiser would.
        let chosen = [
            ("opt_level", "none"),
            ("enable_verifier", verifies),
            ("unwind_info", "false"),
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
        ];
        chosen.into_iter().try_for_each(|(name, value)| flags.set(name, value)).map_err(|error| error.to_string())?;
        cpu.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())
    };
    if cfg!(feature = "check-aarch64") {
        compilation(&*make(isa::lookup_by_name("aarch64-unknown-linux-gnu").map_err(internal)?).map_err(internal)?)?;
    }
    compilation(&**HOST.get_or_init(|| make(cranelift_native::builder()?)).as_ref().map_err(internal)?)
}

fn signature(convention: CallConv) -> clif::Signature {
    clif::Signature { params: vec![clif::AbiParam::new(clif::types::I64)], returns: Vec::new(), call_conv: convention }
}

/// Makes a function whose one parameter is the frame.
fn compile(
    isa: &dyn TargetIsa,
    convention: CallConv,
    with_listing: bool,
    body: impl FnOnce(&mut FuncCursor, clif::Value),
) -> Result<Assembled, Error> {
    let mut function = clif::Function::with_name_signature(Default::default(), signature(convention));
    let entry = function.dfg.make_block();
    let frame = function.dfg.append_block_param(entry, clif::types::I64);
    let mut cursor = FuncCursor::new(&mut function);
    cursor.insert_block(entry);
    body(&mut cursor, frame);
    cursor.ins().return_(&[]);
    let mut context = Context::for_function(function);
    context.set_disasm(with_listing);
    let code = context.compile(isa, &mut Default::default()).map_err(|error| internal(error.inner))?;
    let mut bytes = code.buffer.data().to_vec();
    for relocation in code.buffer.relocs() {
        let (Reloc::Abs8, FinalizedRelocTarget::ExternalName(clif::ExternalName::LibCall(call))) =
            (relocation.kind, &relocation.target)
        else {
            return Err(internal(relocation));
        };
        let address = library_call(*call).ok_or_else(|| internal(call))? as i64 + relocation.addend;
        bytes[relocation.offset as usize..][..8].copy_from_slice(&address.to_le_bytes());
    }
    let stack = code.buffer.frame_layout().map_or(0, |layout| layout.frame_to_fp_offset as usize) + 256;
    Ok(Assembled { bytes, entry: 0, stack, listing: code.vcode.clone().unwrap_or_default() })
}

/// What Cranelift calls on a CPU that lacks an instruction.
fn library_call(call: LibCall) -> Option<usize> {
    macro_rules! calls {
        ($($call:ident => $function:ident($($arg:ident),*): $ty:ty),*) => {
            match call {
                $(LibCall::$call => {
                    extern "C" fn $function($($arg: $ty),*) -> $ty {
                        libm::$function($($arg),*)
                    }
                    Some($function as *const () as usize)
                })*
                _ => None,
            }
        };
    }
    calls!(
        FmaF32 => fmaf(a, b, c): f32, FmaF64 => fma(a, b, c): f64, CeilF32 => ceilf(a): f32, CeilF64 => ceil(a): f64,
        FloorF32 => floorf(a): f32, FloorF64 => floor(a): f64, TruncF32 => truncf(a): f32, TruncF64 => trunc(a): f64,
        NearestF32 => roundevenf(a): f32, NearestF64 => roundeven(a): f64
    )
}

pub fn assemble(function: &Function, with_listing: bool) -> Result<Assembled, Error> {
    for_host(|isa| {
        compile(isa, isa.default_call_conv(), with_listing, |cursor, frame| {
            select::select(cursor, function, frame, isa)
        })
    })
}

pub fn stub() -> Result<Assembled, Error> {
    for_host(|isa| {
        compile(isa, CallConv::PreserveAll, false, |cursor, frame| {
            let handler =
                cursor.ins().load(clif::types::I64, clif::MemFlagsData::trusted(), frame, frame::HANDLER as i32);
            let signature = cursor.func.import_signature(signature(isa.default_call_conv()));
            cursor.ins().call_indirect(signature, handler, &[frame]);
        })
    })
}
