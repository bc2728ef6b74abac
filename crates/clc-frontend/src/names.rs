//! Interned text, and tables that map it to declarations.

use bumpalo::Bump;
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// The text of an identifier or a literal. The default is the empty text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Symbol(pub u32);

pub struct Names<'a> {
    arena: &'a Bump,
    symbols: RefCell<FxHashMap<&'a str, Symbol>>,
    texts: RefCell<Vec<&'a str>>,
}

impl<'a> Names<'a> {
    pub fn new(arena: &'a Bump) -> Self {
        let symbols = FxHashMap::with_capacity_and_hasher(100, Default::default());
        Names { arena, symbols: RefCell::new(symbols), texts: RefCell::new(vec![""]) }
    }

    pub fn intern(&self, text: &'a str) -> Symbol {
        *self.symbols.borrow_mut().entry(text).or_insert_with(|| {
            let mut texts = self.texts.borrow_mut();
            texts.push(text);
            Symbol(texts.len() as u32 - 1)
        })
    }

    pub fn intern_copy(&self, text: &str) -> Symbol {
        let known = self.symbols.borrow().get(text).copied();
        known.unwrap_or_else(|| self.intern(self.arena.alloc_str(text)))
    }

    pub fn text(&self, symbol: Symbol) -> &'a str {
        self.texts.borrow()[symbol.0 as usize]
    }
}

/// A value for every symbol, at first the default.
#[derive(Default)]
pub struct PerSymbol<T>(Vec<T>);

impl<T: Default> PerSymbol<T> {
    pub fn get(&self, symbol: Symbol) -> Option<&T> {
        self.0.get(symbol.0 as usize)
    }

    pub fn entry(&mut self, symbol: Symbol) -> &mut T {
        let index = symbol.0 as usize;
        if index >= self.0.len() {
            self.0.resize_with(index + 64, T::default);
        }
        &mut self.0[index]
    }
}

/// C's nested scopes, with look-ups in constant time.
pub struct Scopes<T> {
    /// One more than the index of the innermost declaration.
    innermost: PerSymbol<u32>,
    /// Each with the value of `innermost` that it hides.
    declarations: Vec<(Symbol, T, u32)>,
    /// Where each scope but the file's starts in `declarations`.
    starts: Vec<u32>,
}

impl<T> Default for Scopes<T> {
    fn default() -> Self {
        Scopes { innermost: PerSymbol::default(), declarations: Vec::new(), starts: Vec::new() }
    }
}

impl<T: Copy> Scopes<T> {
    pub fn enter(&mut self) {
        self.starts.push(self.declarations.len() as u32);
    }

    pub fn leave(&mut self) {
        let Some(start) = self.starts.pop() else { return };
        for (name, _, hidden) in self.declarations.drain(start as usize..).rev() {
            *self.innermost.entry(name) = hidden;
        }
    }

    pub fn at_file_scope(&self) -> bool {
        self.starts.is_empty()
    }

    pub fn declare(&mut self, name: Symbol, value: T) {
        let innermost = self.innermost.entry(name);
        self.declarations.push((name, value, *innermost));
        *innermost = self.declarations.len() as u32;
    }

    pub fn get(&self, name: Symbol) -> Option<T> {
        self.get_from(name, 0)
    }

    /// Looks in the innermost scope only.
    pub fn get_here(&self, name: Symbol) -> Option<T> {
        self.get_from(name, self.starts.last().copied().unwrap_or(0))
    }

    /// The declarations in every open scope, outermost first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Symbol, T)> {
        self.declarations.iter().map(|&(name, value, _)| (name, value))
    }

    fn get_from(&self, name: Symbol, start: u32) -> Option<T> {
        let index = self.innermost.get(name)?.checked_sub(1).filter(|&index| index >= start)?;
        Some(self.declarations[index as usize].1)
    }
}
