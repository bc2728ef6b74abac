//! Chooses how one register's worth of lanes is read or written: densely, with shuffles, by a gather, or lane by lane.

use super::split::Splitter;
use super::*;
use crate::frame;

impl Splitter<'_> {
    pub fn transfer(&mut self, access: Move, values: &[Value]) -> Values {
        let (transfer, lanes) = (access.transfer, self.out.ty(access.mask).lanes);
        let (is_full, size) = (self.out.constant(access.mask) == Some(1), transfer.element.size());
        let whole = Move { mask: self.out.int(Scalar::Bool.lanes(lanes.into()), 1), ..access };
        let (is_harmless, is_dense) = (is_full || (transfer.readable && values.is_empty()), transfer.is_dense());
        if is_dense && !is_harmless && size >= self.target.least_masked_bytes {
            return access.emit(&mut self.out, values);
        }
        if is_dense && !is_harmless && transfer.readable && transfer.exclusive {
            let earlier = whole.emit(&mut self.out, &[])[0];
            let merged = self.out.select(access.mask, values[0], earlier);
            return whole.emit(&mut self.out, &[merged]);
        }
        let step = Self::shuffled_step(transfer, !values.is_empty());
        let together = |this: &mut Self| match step {
            Some(step) if !is_dense => this.shuffled(whole, step, values),
            _ => whole.emit(&mut this.out, values),
        };
        if !is_dense && step.is_none() {
            return self.scattered(access, values);
        }
        if is_harmless {
            return together(self);
        }
        let off = self.out.not(access.mask);
        let is_any_off = self.out.any(off);
        let apart = |this: &mut Self| {
            let is_any_on = this.out.any(access.mask);
            this.when(is_any_on, false, |this| this.scattered(access, values))
        };
        self.branch(is_any_off, false, apart, together)
    }

    fn scattered(&mut self, mut access: Move, values: &[Value]) -> Values {
        let (transfer, ty) = (access.transfer, self.out.ty(access.mask));
        if values.is_empty()
            && transfer.size().is_multiple_of(16)
            && ty.lanes == self.lanes_for(transfer.element.size() == 8)
        {
            return self.read_rows(access);
        }
        let is_native = if values.is_empty() { self.target.has_gathers } else { self.target.has_scatters };
        if !is_native || transfer.element.size() < 4 {
            return self.lane_by_lane(access, values);
        }
        if let Spread::Stride(step) = transfer.spread {
            let index = self.out.leaf(Op::Ramp { start: 0, step }, ty.with(Scalar::I32));
            access = Move { transfer: Transfer { spread: Spread::Indexed(1), ..transfer }, index, ..access };
        }
        access
            .elements(&mut self.out, values)
            .into_iter()
            .flat_map(|(access, value)| access.emit(&mut self.out, value))
            .collect()
    }

    /// The address of each lane. Those that are off point into the frame, so that there is no branch.
    pub fn lane_addresses(&mut self, access: Move, writes: bool) -> Values {
        let lanes = self.out.ty(access.mask).lanes;
        let distances: Values = match access.transfer.spread {
            Spread::Stride(stride) => {
                (0..lanes).map(|lane| self.out.int(Scalar::I64, i64::from(stride) * i64::from(lane))).collect()
            }
            Spread::Indexed(scale) => {
                let indices = self.take_apart(access.index);
                let distance = |index| {
                    let is_wide = self.out.ty(index).scalar.is_wide();
                    let index = if is_wide { index } else { self.out.convert(Convert::SignExtend, index, Scalar::I64) };
                    self.out.immediate(Binary::Mul, index, scale.into())
                };
                indices.into_iter().map(distance).collect()
            }
        };
        let bits = self.out.pure(Op::Bits, &[access.mask], Scalar::I64.into());
        let idle = self.out.offset(self.frame, if writes { frame::SINK } else { frame::ZEROS }.into());
        let address = |(lane, distance): (u8, Value)| {
            let (address, bit) =
                (self.out.add_values(access.address, distance), self.out.immediate(Binary::And, bits, 1 << lane));
            let is_on = self.out.compare_with(Compare::Ne, bit, 0);
            if access.transfer.readable && !writes { address } else { self.out.select(is_on, address, idle) }
        };
        (0..).zip(distances).map(address).collect()
    }

    fn lane_by_lane(&mut self, access: Move, values: &[Value]) -> Values {
        let element = access.transfer.element;
        let addresses = self.lane_addresses(access, !values.is_empty());
        let mut results = Values::new();
        for index in 0..access.transfer.count {
            let addresses: Values = addresses
                .iter()
                .map(|&address| self.out.offset(address, i64::from(index) * element.size() as i64))
                .collect();
            if let Some(&value) = values.get(usize::from(index)) {
                addresses
                    .into_iter()
                    .zip(self.take_apart(value))
                    .for_each(|(address, scalar)| self.out.write(address, element, scalar));
            } else {
                let scalars: Values = addresses.into_iter().map(|address| self.out.read(address, element, 1)).collect();
                results.push(self.put_together(&scalars));
            }
        }
        results
    }
}
