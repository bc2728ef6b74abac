//! Runs the compiler and kernels on a thread of the host's, whatever its stack and its floating-point modes.

use crate::{Error, Result, error, os};
use cranecl_clc_frontend::limits::STACK_BYTES;
use memmap2::MmapMut;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

thread_local! {
    /// Kept between calls. Only the pages that have been touched take memory.
    static STACK: Cell<Option<MmapMut>> = const { Cell::new(None) };
}

/// Calls `work` on a deep stack with the default floating-point modes, and turns a panic into an error.
///
/// `work` must not call back into the host, whose runtime may expect to be on its own stack.
pub fn run<T>(work: impl FnOnce() -> T) -> Result<T> {
    let mut stack = match STACK.try_with(Cell::take) {
        Ok(Some(stack)) => stack,
        _ => os::map_stack(STACK_BYTES).map_err(|cause| error!(OutOfHostMemory, "no memory for a stack: {cause}"))?,
    };
    let modes = FloatModes::reset();
    // SAFETY: the mapping is page-aligned and ours alone, and no panic unwinds out of the closure.
    let outcome = unsafe { psm::on_stack(stack.as_mut_ptr(), stack.len(), || catch_unwind(AssertUnwindSafe(work))) };
    drop(modes);
    // While a thread ends, the stack is unmapped instead.
    let _ = STACK.try_with(|kept| kept.set(Some(stack)));
    outcome.map_err(Error::from_panic)
}

/// The host's modes, if they were not the default ones. Dropping it puts them back.
struct FloatModes(Option<register::Value>);

impl FloatModes {
    fn reset() -> Self {
        let host = register::read();
        let differs = host & !register::STATUS != register::DEFAULT;
        if differs {
            register::write(register::DEFAULT);
        }
        Self(differs.then_some(host))
    }
}

impl Drop for FloatModes {
    fn drop(&mut self) {
        if let Some(host) = self.0 {
            register::write(host);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub type Value = u32;
    pub const DEFAULT: Value = 0x1f80;
    /// The sticky exception flags, which any function may set.
    pub const STATUS: Value = 0x3f;

    pub fn read() -> Value {
        let mut value = 0;
        // SAFETY: it writes four bytes to `value`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut value, options(nostack, preserves_flags)) };
        value
    }

    pub fn write(value: Value) {
        // SAFETY: the value is the default one, or the one that the host called us with.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const value, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub type Value = u64;
    pub const DEFAULT: Value = 0;
    /// The exception flags are in another register.
    pub const STATUS: Value = 0;

    pub fn read() -> Value {
        let value;
        // SAFETY: reading the register has no effect.
        unsafe { asm!("mrs {}, fpcr", out(reg) value, options(nostack, preserves_flags)) };
        value
    }

    pub fn write(value: Value) {
        // SAFETY: the value is the default one, or the one that the host called us with.
        unsafe { asm!("msr fpcr, {}", in(reg) value, options(nostack)) };
    }
}
