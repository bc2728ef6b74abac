//! Simplifies reads and writes before they are split: to single scalars, and to whole words instead of narrow elements.

use super::split::Splitter;
use super::*;

impl Expander<'_> {
    pub fn transfer(&mut self, access: Move, values: &[Value]) -> Values {
        let (transfer, lanes) = (access.transfer, self.out.ty(access.mask).lanes);
        let size = transfer.element.size();
        let is_shuffled = Splitter::shuffled_step(transfer, !values.is_empty()).is_some();
        let word = transfer.size().min(4) as i32;
        let fills_words = word != 3
            && (transfer.size() as i32) % word == 0
            && matches!(transfer.spread, Spread::Stride(stride) if stride % word == 0);
        match transfer.spread {
            Spread::Indexed(scale) if lanes == 1 => {
                let index = self.wide_index(access.index);
                let distance = self.out.immediate(Binary::Mul, index, scale.into());
                let address = self.out.add_values(access.address, distance);
                self.scalar_transfer(Move { address, ..access }, values)
            }
            _ if lanes == 1 => self.scalar_transfer(access, values),
            Spread::Stride(0) if values.is_empty() => {
                let scalars = self.scalar_transfer(access, values);
                scalars.into_iter().map(|scalar| self.out.splat(scalar, lanes)).collect()
            }
            Spread::Indexed(scale) if ![1, 2, 4, 8].contains(&scale) => {
                let power = 1 << scale.trailing_zeros().min(3);
                let index = self.out.immediate(Binary::Mul, access.index, (scale / power).into());
                self.transfer(
                    Move { transfer: Transfer { spread: Spread::Indexed(power), ..transfer }, index, ..access },
                    values,
                )
            }
            Spread::Stride(stride) if transfer.count > 1 && stride == size as i32 => self.one_by_one(access, values),
            _ if size < 4 && transfer.count > 1 && (!is_shuffled || fills_words) => self.packed(access, values),
            _ if size < 4 && values.is_empty() && !transfer.is_dense() && !is_shuffled => self.narrow_read(access),
            _ => access.emit(&mut self.out, values),
        }
    }

    fn wide_index(&mut self, index: Value) -> Value {
        if self.out.ty(index).scalar.is_wide() {
            index
        } else {
            self.out.convert(Convert::SignExtend, index, Scalar::I64)
        }
    }

    fn scalar_transfer(&mut self, access: Move, values: &[Value]) -> Values {
        let element = access.transfer.element;
        let mut results = Values::new();
        for (Move { address, .. }, value) in access.elements(&mut self.out, values) {
            match value {
                &[value] => self.out.write(address, element, value),
                _ => results.push(self.out.read(address, element, 1)),
            }
        }
        results
    }

    fn one_by_one(&mut self, access: Move, values: &[Value]) -> Values {
        access
            .elements(&mut self.out, values)
            .into_iter()
            .flat_map(|(access, value)| self.transfer(access, value))
            .collect()
    }

    /// Moves several narrow elements as fewer, wider ones.
    fn packed(&mut self, access: Move, values: &[Value]) -> Values {
        let (element, bytes) = (access.transfer.element, access.transfer.size());
        let word = match bytes {
            _ if bytes.is_multiple_of(4) => Element::I32,
            2 => Element::U16,
            _ => return self.one_by_one(access, values),
        };
        let (each, bits) = ((word.size() / element.size()) as usize, 8 * element.size() as i64);
        let pack = |fields: &[Value]| {
            let fields = (0..).zip(fields).map(|(place, &field)| {
                let field = self.out.immediate(Binary::And, field, (1 << bits) - 1);
                self.out.immediate(Binary::Shl, field, place * bits)
            });
            fields
                .collect::<Values>()
                .into_iter()
                .reduce(|a, b| self.out.binary(Binary::Or, a, b))
                .expect("a word has fields")
        };
        let words: Values = values.chunks(each).map(pack).collect();
        let access = access.part(&mut self.out, 0, word, (bytes / word.size()) as usize);
        let words = self.transfer(access, &words);
        let unpack = |(word, place): (Value, usize)| {
            let field = self.out.immediate(Binary::ShrU, word, place as i64 * bits);
            self.out.as_loaded(field, element)
        };
        words.into_iter().flat_map(|word| (0..each).map(move |place| (word, place))).map(unpack).collect()
    }

    /// Gathers bytes as the aligned words that hold them, which cannot cross into another page.
    fn narrow_read(&mut self, access: Move) -> Values {
        let (transfer, ty) = (access.transfer, self.out.ty(access.mask).with(Scalar::I32));
        let offsets = match transfer.spread {
            _ if !self.target.has_gathers || transfer.element.size() != 1 => None,
            Spread::Stride(step) => Some(self.out.leaf(Op::Ramp { start: 0, step }, ty)),
            Spread::Indexed(1) => Some(access.index),
            Spread::Indexed(_) => None,
        };
        let Some(offsets) = offsets else { return access.emit(&mut self.out, &[]) };
        let out = &mut self.out;
        let (address, skew) =
            (out.immediate(Binary::And, access.address, -4), out.immediate(Binary::And, access.address, 3));
        let skew = out.reinterpret(skew, out.ty(offsets).scalar);
        let (skew, within) = (out.splat(skew, ty.lanes), out.immediate(Binary::And, offsets, 3));
        // The low bits are added apart, so that a 32-bit index cannot overflow.
        let (within, words) = (out.add_values(within, skew), self.immediate(Binary::ShrS, offsets, 2));
        let carry = self.out.immediate(Binary::ShrU, within, 2);
        let index = self.out.add_values(words, carry);
        let words = Transfer { element: Element::I32, spread: Spread::Indexed(4), ..transfer };
        let word = Move { transfer: words, address, index, ..access }.emit(&mut self.out, &[])[0];
        let within = self.out.reinterpret(within, Scalar::I32);
        let shift = self.out.immediate(Binary::Shl, within, 3);
        let field = self.binary(Binary::ShrU, word, shift);
        [self.out.as_loaded(field, transfer.element)][..].into()
    }
}
