//! Loads and stores, with their guards.
//!
//! A linear access is guarded by one scalar comparison, and any other by one of vectors. If a guard fails for any
//! lane, the host does the whole access. The address that is checked is always the one that is used.

use super::objects::Extent;
use super::shape::Certainty;
use super::*;
use crate::frame::MARGIN;

/// An access to an object that is the same in all lanes, though each lane may have a copy of it.
#[derive(Clone, Copy)]
struct Site<'a> {
    node: &'a Node,
    access: Access,
    extent: Extent,
    private: Option<Private>,
    /// The object is in the frame.
    is_exclusive: bool,
}

/// An offset as a uniform part plus a 32-bit index times a scale.
struct Indexed {
    uniform: Value,
    index: Value,
    is_signed: bool,
    scale: i64,
}

impl<'a> Vectoriser<'a> {
    pub fn access(&mut self, node: &'a Node, access: Access) -> Values {
        let (object, offset) = (node.args[0], node.args[1]);
        let is_common = self.shape(object).is_uniform() && !self.context.may_be_private(self.function, object);
        if self.lanes == 1 || (is_common && self.shape(offset).is_uniform()) {
            return self.uniform_access(node, access);
        }
        let known = self.function.object(object).filter(|&object| object != ObjectId::ANYWHERE);
        if known.is_none() && (!is_common || self.context.has_lost_pointers) {
            self.remark_on_scattering(node);
            return self.general_access(node, access);
        }
        let object = self.scalar(object);
        let site = Site {
            node,
            access,
            extent: self.extent(object, node.op.writes()),
            private: known.and_then(|object| self.context.private(object)),
            is_exclusive: known.is_some_and(|object| self.context.module.is_in_frame(object)),
        };
        let is_interleaved = site.private.is_some_and(|private| private.is_interleaved);
        match self.shape(offset).stride() {
            Some(stride) if stride == 0 || (!is_interleaved && stride.unsigned_abs() < 1 << 24) => {
                self.linear_access(site, stride)
            }
            _ => {
                self.remark_on_scattering(node);
                self.scattered_access(site)
            }
        }
    }

    /// Whether an access is certainly of neighbouring elements.
    pub fn is_dense(&self, node: &Node, access: Access) -> bool {
        let is_shared = self.function.object(node.args[0]).is_some_and(|object| self.context.private(object).is_none());
        is_shared
            && access.count == 1
            && self.shape(node.args[1]) == Shape::Linear(access.size() as i32, Certainty::Exact)
    }

    fn stored(&mut self, node: &Node) -> Values {
        node.args[2..].iter().map(|&value| self.vector(value)).collect()
    }

    fn no_index(&mut self) -> Value {
        self.out.undefined(Scalar::I32.into())
    }

    fn uniform_access(&mut self, node: &Node, access: Access) -> Values {
        let (object, offset) = (self.scalar(node.args[0]), self.scalar(node.args[1]));
        let values: Values = node.args[2..].iter().map(|&value| self.in_last_lane(value)).collect();
        let address = self.guarded_address(object, offset, None, access, Usage::of(node.op));
        let place = [address, self.out.boolean(true), self.no_index()];
        self.out.transfer(Transfer { count: access.count, ..Transfer::dense(access.element) }, place, &values)
    }

    fn in_last_lane(&mut self, value: Value) -> Value {
        if self.shape(value).is_uniform() {
            return self.scalar(value);
        }
        let (vector, lane) = (self.vector(value), self.last_lane());
        self.in_lane(vector, lane)
    }

    /// One lane of a vector, by its `I64` number.
    pub fn in_lane(&mut self, vector: Value, lane: Value) -> Value {
        let ty = self.out.ty(vector);
        let at = self.exchange([ty].into_iter())[0];
        self.put(at, vector);
        let address = self.lane_address(at, ty.scalar, lane);
        self.out.restore(address, ty.scalar.into())
    }

    /// Where one lane is of a vector that was put in the frame.
    pub fn lane_address(&mut self, at: u64, scalar: Scalar, lane: Value) -> Value {
        let (start, distance) =
            (self.in_frame(at), self.out.immediate(Binary::Mul, lane, Element::of(scalar).size() as i64));
        self.out.add_values(start, distance)
    }

    fn slow_access(&mut self, node: &Node, access: Access) -> Values {
        let usage = Usage::of(node.op);
        let results = vec![
            access.element.scalar().lanes(self.lanes.into());
            if usage == Usage::Write { 0 } else { access.count.into() }
        ];
        self.ask_for_node(node, Request::Transfer { access, usage }, &results)
    }

    /// Does the access with `fast` if it is allowed in every lane that is on.
    fn if_allowed(
        &mut self,
        node: &Node,
        access: Access,
        is_allowed: Value,
        fast: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        let refused = self.out.and_not(self.mask, is_allowed);
        let is_refused = self.out.any(refused);
        self.branch(is_refused, true, |this| this.slow_access(node, access), fast)
    }

    fn general_access(&mut self, node: &Node, access: Access) -> Values {
        let (object, offset, lane) =
            (self.held(node.args[0]), self.vector(node.args[1]), self.lane_numbers(self.lanes));
        let (address, is_allowed) = self.resolve(object, offset, Some(lane), access, node.op.writes());
        let (zero, values) = (self.out.long(0), self.stored(node));
        let transfer = Transfer { count: access.count, spread: Spread::Indexed(1), ..Transfer::dense(access.element) };
        self.if_allowed(node, access, is_allowed, |this| {
            this.out.transfer(transfer, [zero, this.mask, address], &values)
        })
    }

    fn linear_access(&mut self, site: Site<'a>, stride: i32) -> Values {
        let Site { node, access, extent, private, is_exclusive } = site;
        let (offset, span) = (self.scalar(node.args[1]), i64::from(stride) * (i64::from(self.lanes) - 1));
        let mut is_allowed = self.is_linear(node.args[1]);
        if !access.in_bounds {
            let lowest = self.out.offset(offset, span.min(0));
            let fits = self.fits(lowest, access.size() + span.unsigned_abs(), extent.size);
            is_allowed = self.out.and(is_allowed, fits);
        }
        // Where masks are cheap, a region may run with every lane off, and a proof says nothing then.
        let is_near =
            is_exclusive && !self.context.plan.has_masks && span.unsigned_abs() + access.size() <= MARGIN.into();
        let transfer = Transfer {
            element: access.element,
            count: access.count,
            spread: Spread::Stride(stride + private.map_or(0, |private| private.stride as i32)),
            readable: !access.in_bounds || self.is_full() || is_near || (private.is_some() && stride == 0),
            exclusive: is_exclusive,
        };
        let (values, index) = (self.stored(node), self.no_index());
        let has_edges = self.shape(node.args[1]).certainty() == Certainty::BetweenEdges;
        let is_usual = has_edges || (self.context.plan.has_masks && !self.is_full() && stride != 0 && is_exclusive);
        let otherwise =
            |this: &mut Self| if is_usual { this.scattered_access(site) } else { this.slow_access(node, access) };
        let is_refused = self.out.not(is_allowed);
        self.branch(is_refused, true, otherwise, |this| {
            this.each_piece(site, transfer, offset, &values, |this, offset| {
                [this.out.add_values(extent.base, offset), this.mask, index]
            })
        })
    }

    /// Does an access whose operands `place` makes from an offset: whole, or for an interleaved object element by
    /// element, from the offset in the first lane's copy.
    fn each_piece(
        &mut self,
        site: Site,
        transfer: Transfer,
        offset: Value,
        values: &[Value],
        place: impl Fn(&mut Self, Value) -> [Value; 3],
    ) -> Values {
        let Some(Private { stride: piece, is_interleaved: true, .. }) = site.private else {
            let place = place(self, offset);
            return self.out.transfer(transfer, place, values);
        };
        let (size, mut results) = (transfer.element.size(), Values::new());
        for index in 0..usize::from(transfer.count) {
            let offset = self.out.offset(offset, (index as u64 * size) as i64);
            let within = self.out.immediate(Binary::And, offset, if size == piece { 0 } else { piece as i64 - 1 });
            let whole = self.out.binary(Binary::Sub, offset, within);
            let spread = self.out.immediate(Binary::Mul, whole, self.lanes.into());
            let offset = self.out.add_values(spread, within);
            let place = place(self, offset);
            results.extend(self.out.transfer(
                Transfer { count: 1, ..transfer },
                place,
                values.get(index..=index).unwrap_or(&[]),
            ));
        }
        results
    }

    fn scattered_access(&mut self, site: Site<'a>) -> Values {
        let Site { node, access, extent, private, is_exclusive } = site;
        let (offsets, values) = (self.vector(node.args[1]), self.stored(node));
        let indexed = self.split(node.args[1], 8).filter(|indexed| (1..1 << 20).contains(&indexed.scale));
        let is_allowed = match &indexed {
            _ if access.in_bounds => self.mask,
            Some(indexed) => self.index_fits(indexed, access.size(), extent.size),
            None => self.fits(offsets, access.size(), extent.size),
        };
        let is_small = is_exclusive || self.out.constant(extent.size).is_some_and(|size| size < 1 << 31);
        let is_usable =
            |indexed: &Indexed| !access.in_bounds || (indexed.is_signed && [1, 2, 4, 8].contains(&indexed.scale));
        let (base, index, scale) = match indexed.filter(|indexed| private.is_none() && is_usable(indexed)) {
            Some(Indexed { uniform, index, scale, .. }) => (self.out.add_values(extent.base, uniform), index, scale),
            None if is_small => (extent.base, self.out.convert(Convert::Narrow, offsets, Scalar::I32), 1),
            None => (extent.base, offsets, 1),
        };
        let transfer =
            Transfer { count: access.count, spread: Spread::Indexed(scale as u32), ..Transfer::dense(access.element) };
        self.if_allowed(node, access, is_allowed, |this| {
            this.each_piece(site, transfer, index, &values, |this, index| {
                let zero = this.out.int(this.out.ty(index).scalar, 0);
                let copies = this.spread(zero, private.map_or(0, |private| private.stride as i32));
                [base, this.mask, this.out.add_values(index, copies)]
            })
        })
    }

    fn split(&mut self, offset: Value, levels: u32) -> Option<Indexed> {
        let node = &self.function[offset];
        let levels = levels.checked_sub(1).filter(|_| self.saved[offset.index()].is_none())?;
        if let Some((inner, factor)) = self.function.scaled(offset) {
            let inner = self.split(inner, levels)?;
            let uniform = self.out.immediate(Binary::Mul, inner.uniform, factor as i64);
            return Some(Indexed { uniform, scale: inner.scale.checked_mul(factor as i64)?, ..inner });
        }
        match node.op {
            Op::Convert(op @ (Convert::SignExtend | Convert::ExtendSmall | Convert::ZeroExtend)) => Some(Indexed {
                uniform: self.out.long(0),
                index: self.vector(node.args[0]),
                is_signed: op != Convert::ZeroExtend,
                scale: 1,
            }),
            Op::Binary(Binary::Add) => {
                let side = node.args.iter().position(|&arg| self.shape(arg).is_uniform())?;
                let (inner, addend) = (self.split(node.args[1 - side], levels)?, self.scalar(node.args[side]));
                Some(Indexed { uniform: self.out.add_values(inner.uniform, addend), ..inner })
            }
            _ => None,
        }
    }

    /// Turns the object's bounds into bounds on the index, so that the lanes compare in 32 bits. They also keep the
    /// index where `Spread::Indexed` wants it.
    fn index_fits(&mut self, indexed: &Indexed, bytes: u64, size: Value) -> Value {
        let &Indexed { uniform, index, is_signed, scale } = indexed;
        let out = &mut self.out;
        let clamp = |out: &mut NodeBuilder, value, low, high| {
            let value = out.immediate(Binary::MaxS, value, low);
            out.immediate(Binary::MinS, value, high)
        };
        let most = i64::from(i32::MAX) / if [1, 2, 4, 8].contains(&scale) { 1 } else { scale };
        let least = if is_signed { -most } else { 0 };
        let uniform = clamp(out, uniform, -1 << 61, 1 << 61);
        let (zero, past_last) = (out.long(0), out.offset(size, 1 - bytes as i64));
        // The least index whose offset is at least each of these.
        let [first, end] = [zero, past_last].map(|offset| {
            let distance = out.binary(Binary::Sub, offset, uniform);
            let distance = clamp(out, distance, least * scale, most * scale);
            let positive = out.offset(distance, -least * scale + scale - 1);
            let quotient = out.immediate(Binary::DivU, positive, scale);
            out.offset(quotient, least)
        });
        let count = out.binary(Binary::Sub, end, first);
        let count = out.immediate(Binary::MaxS, count, 0);
        let [first, count] = [first, count].map(|bound| {
            let bound = out.convert(Convert::Narrow, bound, Scalar::I32);
            out.splat(bound, self.lanes)
        });
        let position = out.binary(Binary::Sub, index, first);
        out.compare(Compare::LtU, position, count)
    }
}
