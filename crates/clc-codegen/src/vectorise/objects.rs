//! Where objects are, and whether offsets lie inside them.

use super::*;
use crate::frame::{self, Home};

/// Past this many objects, a lost pointer is looked up by the host.
const MOST_CANDIDATES: usize = 12;

/// An object's memory. Each part is a scalar, or a vector where the lanes have different objects.
#[derive(Clone, Copy)]
pub struct Extent {
    /// The first lane's copy, unless it is interleaved.
    pub base: Value,
    pub size: Value,
    /// How far one lane's copy is from the next.
    pub stride: Value,
}

impl Vectoriser<'_> {
    pub fn known_extent(&mut self, object: ObjectId, writes: bool) -> Extent {
        let Context { module, setting, .. } = self.context;
        let (layout, private) = (setting.facts.layout, self.context.private(object));
        let mut size = self.out.long(setting.facts.size(module, object, writes).unwrap_or(0));
        let base = match layout.homes[object.index()] {
            Home::Nowhere => self.out.long(0),
            Home::Address(address) => self.out.long(address),
            Home::Frame(offset) => self.in_frame(offset),
            Home::Record => self.out.offset(self.item.record, private.map_or(0, |private| private.start as i64)),
            Home::Argument(at) => {
                size = self.word(at + frame::size_for(writes));
                self.word(at + frame::BASE)
            }
        };
        Extent { base, size, stride: self.out.long(private.map_or(0, |private| private.stride)) }
    }

    /// The extent of the object that a scalar or a vector names.
    pub fn extent(&mut self, object: Value, writes: bool) -> Extent {
        if let Some(id) = self.out.constant(object) {
            return self.known_extent(ObjectId(id as u32), writes);
        }
        // Choosing between two that are known is cheaper than looking each lane's up.
        if let (Op::Select, &[condition, then, otherwise]) = (self.out[object].op, &self.out[object].args[..])
            && [then, otherwise].iter().all(|&side| self.out.constant(side).is_some())
        {
            let (a, b, lanes) = (self.extent(then, writes), self.extent(otherwise, writes), self.out.ty(object).lanes);
            let [base, size, stride] = [(a.base, b.base), (a.size, b.size), (a.stride, b.stride)].map(|(a, b)| {
                let [then, otherwise] = [a, b].map(|part| self.out.splat(part, lanes));
                if a == b { a } else { self.out.select(condition, then, otherwise) }
            });
            return Extent { base, size, stride };
        }
        // Lanes that are off may hold any number.
        let object = self.out.immediate(Binary::MinU, object, self.context.module.objects.len() as i64 - 1);
        let ty = self.out.ty(object).with(Scalar::I64);
        let part = |this: &mut Self, offset: u32| {
            let address = this.in_frame(this.context.setting.facts.layout.table + offset);
            let transfer = Transfer { spread: Spread::Indexed(frame::ENTRY), ..Transfer::dense(Element::I64) };
            let all = this.out.int(ty.with(Scalar::Bool), 1);
            this.out.node(Op::Read(transfer), &[address, all, object], [ty])[0]
        };
        let mut extent = Extent {
            base: part(self, frame::BASE),
            size: part(self, frame::size_for(writes)),
            stride: self.out.long(0),
        };
        if self.context.has_escaping_private {
            let (is_private, record) = (part(self, frame::IS_PRIVATE), self.out.splat(self.item.record, ty.lanes));
            let record = self.out.and(record, is_private);
            extent =
                Extent { base: self.out.add_values(extent.base, record), stride: part(self, frame::STRIDE), ..extent };
        }
        extent
    }

    /// The number of each lane, as `I64`.
    pub fn lane_numbers(&mut self, lanes: u8) -> Value {
        let zero = self.out.long(0);
        if lanes == 1 { zero } else { self.spread(zero, 1) }
    }

    /// Where the copies of an object start for the lanes with these numbers.
    pub fn start(&mut self, extent: Extent, lane: Value) -> Value {
        let lanes = self.out.ty(lane).lanes;
        let [base, stride] = [extent.base, extent.stride].map(|part| self.out.splat(part, lanes));
        let distance = self.out.binary(Binary::Mul, lane, stride);
        self.out.add_values(base, distance)
    }

    pub fn address(&mut self, object: Value, offset: Value, lanes: u8) -> Value {
        let object = if lanes == 1 { self.scalar(object) } else { self.held(object) };
        let (extent, lane, offset) =
            (self.extent(object, false), self.lane_numbers(lanes), self.in_lanes(offset, lanes));
        let start = self.start(extent, lane);
        self.out.add_values(start, offset)
    }

    /// Local objects come before the records in the frame, and private ones are in them.
    pub fn space(&mut self, address: Value, lanes: u8) -> Value {
        let (address, ty) = (self.in_lanes(address, lanes), Scalar::I32.lanes(lanes.into()));
        let (records, limit) = (self.word(frame::RECORDS), self.word(frame::LIMIT));
        let global = self.out.int(ty, Space::Global as i64);
        [(self.frame, Space::Local), (records, Space::Private), (limit, Space::Global)].into_iter().fold(
            global,
            |below, (start, space)| {
                let (start, space) = (self.out.splat(start, lanes), self.out.int(ty, space as i64));
                let is_reached = self.out.compare(Compare::LeU, start, address);
                self.out.select(is_reached, space, below)
            },
        )
    }

    /// Whether `bytes` at each offset fit in an object of this size.
    pub fn fits(&mut self, offset: Value, bytes: u64, size: Value) -> Value {
        let limit = self.out.offset(size, 1 - bytes as i64);
        let limit = if bytes > 1 { self.out.immediate(Binary::MaxS, limit, 0) } else { limit };
        let limit = self.out.splat(limit, self.out.ty(offset).lanes);
        self.out.compare(Compare::LtU, offset, limit)
    }

    /// The addresses of an access through any pointer, and whether each may be used. All operands are already emitted.
    /// Without a `lane`, the pointer is known not to lead to private memory.
    pub fn resolve(
        &mut self,
        object: Value,
        offset: Value,
        lane: Option<Value>,
        access: Access,
        writes: bool,
    ) -> (Value, Value) {
        let (extent, ty) = (self.extent(object, writes), self.out.ty(offset));
        let number = lane.unwrap_or_else(|| self.out.int(ty, 0));
        let start = self.start(extent, number);
        let address = self.out.add_values(start, offset);
        if access.in_bounds {
            return (address, self.out.int(ty.with(Scalar::Bool), 1));
        }
        let mut is_allowed = self.fits(offset, access.size(), extent.size);
        let is_lost = self.out.compare_with(Compare::Eq, object, ObjectId::ANYWHERE.0.into());
        if self.context.has_lost_pointers && self.out.constant(is_lost) != Some(0) {
            let is_lost = self.out.splat(is_lost, ty.lanes);
            for &candidate in self.context.escaping.iter().take(MOST_CANDIDATES) {
                let extent = self.known_extent(candidate, writes);
                let start = self.start(extent, number);
                let offset = self.out.binary(Binary::Sub, address, start);
                let fits = self.fits(offset, access.size(), extent.size);
                let is_found = self.out.and(is_lost, fits);
                is_allowed = self.out.binary(Binary::Or, is_allowed, is_found);
            }
        }
        (address, is_allowed)
    }

    /// The one address to use for an access by one lane, or by all alike. It is harmless if the pointer is stray.
    pub fn guarded_address(
        &mut self,
        object: Value,
        offset: Value,
        lane: Option<Value>,
        access: Access,
        usage: Usage,
    ) -> Value {
        let (address, is_allowed) = self.resolve(object, offset, lane, access, usage != Usage::Read);
        // A misaligned atomic may trap.
        let skew =
            self.out.immediate(Binary::And, address, if usage == Usage::Update { access.size() as i64 - 1 } else { 0 });
        let is_aligned = self.out.compare_with(Compare::Eq, skew, 0);
        let is_allowed = self.out.and(is_allowed, is_aligned);
        let is_refused = self.out.not(is_allowed);
        let locate = |this: &mut Self| {
            let one = this.out.long(1);
            let mask = if let Some(lane) = lane { this.out.binary(Binary::Shl, one, lane) } else { this.mask_bits() };
            this.ask(Request::Locate { size: access.size(), usage }, &[(mask, 0), (object, 0), (offset, 0)], &[]);
            [this.get(frame::ANSWER, Scalar::I64)][..].into()
        };
        self.branch(is_refused, true, locate, |_| [address][..].into())[0]
    }

    /// The number of the last lane that is on.
    pub fn last_lane(&mut self) -> Value {
        let bits = self.mask_bits();
        let zeros = self.out.unary(Unary::Clz, bits);
        self.out.immediate(Binary::Xor, zeros, 63)
    }
}
