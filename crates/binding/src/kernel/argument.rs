//! What can be passed to a kernel.

use super::parameter::Class;
use crate::{Buffer, Element, Image, Kernel, Memory, Result, Sampler, Svm, SvmPointer};
use std::marker::PhantomData;
use std::sync::Arc;

/// An [`Element`], a reference to a [`Buffer`], an [`Svm`], an [`Image`] or a [`Sampler`], or one of [`Local`], [`Null`],
/// [`Bytes`], [`SvmPointer`] and [`Untyped`].
pub trait Argument {
    #[doc(hidden)]
    fn describe(&self) -> Described<'_>;
}

/// It cannot be named or made outside this crate, so no other type can be an `Argument` of its own making.
pub struct Described<'a>(pub(super) Class, pub(super) Payload<'a>);

#[derive(Clone, Copy)]
pub(super) enum Payload<'a> {
    Bytes(&'a [u8]),
    /// Local memory of this size, or a null pointer.
    Size(usize),
    Memory(&'a Arc<Memory>),
    /// An address in shared virtual memory.
    Pointer(&'a Arc<Memory>, usize),
    Sampler(&'a Sampler),
}

/// Local memory for some elements.
#[derive(Clone, Copy, Debug)]
pub struct Local<T>(usize, PhantomData<T>);

impl<T: Element> Local<T> {
    pub fn new(len: usize) -> Self {
        Self(len, PhantomData)
    }
}

/// A null `global` or `constant` pointer.
#[derive(Clone, Copy, Debug)]
pub struct Null;

/// A value of any type, as its bytes.
#[derive(Clone, Copy, Debug)]
pub struct Bytes<'a>(pub &'a [u8]);

/// An argument whose element type is not checked.
#[derive(Clone, Copy, Debug)]
pub struct Untyped<A>(pub A);

macro_rules! arguments {
    ($([$($generics:tt)*] $type:ty: |$self:ident| $class:expr, $payload:expr;)*) => {$(
        impl<$($generics)*> Argument for $type {
            #[inline]
            fn describe(&$self) -> Described<'_> {
                Described($class, $payload)
            }
        }
    )*};
}

arguments! {
    [T: Element] T: |self| Class::Value(T::TYPE), Payload::Bytes(bytemuck::bytes_of(self));
    [] Bytes<'_>: |self| Class::Value(None), Payload::Bytes(self.0);
    [T: Element] &Buffer<T>: |self| Class::Buffer(T::TYPE), Payload::Memory(&self.memory);
    [T: Element] &Svm<T>: |self| Class::Buffer(T::TYPE), Payload::Pointer(&self.memory, self.start);
    [T: Element] SvmPointer<'_, T>: |self| Class::Buffer(T::TYPE), Payload::Pointer(self.memory, self.address);
    [] Null: |self| Class::Buffer(None), Payload::Size(size_of::<usize>());
    [T: Element] Local<T>: |self| Class::Local(T::TYPE), Payload::Size(self.0.saturating_mul(size_of::<T>()));
    [] &Image: |self| Class::Image, Payload::Memory(&self.memory);
    [] &Sampler: |self| Class::Sampler, Payload::Sampler(self);
}

impl<A: Argument> Argument for Untyped<A> {
    #[inline]
    fn describe(&self) -> Described<'_> {
        let Described(class, payload) = self.0.describe();
        let class = match class {
            Class::Value(_) => Class::Value(None),
            Class::Buffer(_) => Class::Buffer(None),
            Class::Local(_) => Class::Local(None),
            Class::Image | Class::Sampler => class,
        };
        Described(class, payload)
    }
}

/// A tuple of up to 16 [`Argument`]s.
pub trait Arguments {
    #[doc(hidden)]
    const COUNT: usize;

    #[doc(hidden)]
    fn set(self, kernel: &mut Kernel) -> Result<()>;
}

macro_rules! tuples {
    ($($done:ident $number:tt)* ;) => {};
    ($($done:ident $number:tt)* ; $next:ident $index:tt $($rest:tt)*) => {
        impl<$($done: Argument,)* $next: Argument> Arguments for ($($done,)* $next,) {
            const COUNT: usize = $index + 1;

            #[inline]
            fn set(self, kernel: &mut Kernel) -> Result<()> {
                $(kernel.set_arg($number, self.$number)?;)*
                kernel.set_arg($index, self.$index)
            }
        }

        tuples!($($done $number)* $next $index ; $($rest)*);
    };
}

tuples!(; A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11 M 12 N 13 O 14 P 15);
