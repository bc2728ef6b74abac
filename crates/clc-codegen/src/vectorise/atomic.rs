//! Atomics, lane by lane. One thread runs a whole work-group, so those on local memory need no lock.

use super::*;

impl Vectoriser<'_> {
    pub fn atomic(&mut self, node: &Node, op: Atomic, access: Access) -> Values {
        let is_exclusive =
            self.function.object(node.args[0]).is_some_and(|object| self.context.module.is_in_frame(object));
        let is_common = node.args[..2].iter().all(|&arg| self.shape(arg).is_uniform())
            && !self.context.may_be_private(self.function, node.args[0]);
        let update = |this: &mut Self, lane: Option<Value>, args: &[Value]| {
            let address = this.guarded_address(
                args[0],
                args[1],
                lane,
                access,
                if is_exclusive { Usage::Write } else { Usage::Update },
            );
            this.update(op, address, &args[2..], is_exclusive)
        };
        let old = match op.binary() {
            _ if self.lanes == 1 => {
                let args: Values = node.args.iter().map(|&arg| self.scalar(arg)).collect();
                update(self, None, &args)
            }
            // The lanes' operands are combined first, and each lane sees those of the lanes before it.
            Some(binary) if is_common => {
                let identity = self.out.int(access.element.scalar(), binary.identity(access.element.scalar()) as i64);
                let (before, total) = self.each_lane(&node.args[2..], identity, |this, _, args, sum| {
                    (sum, this.out.binary(binary, sum, args[0]))
                });
                let args = [self.scalar(node.args[0]), self.scalar(node.args[1]), total];
                let old = update(self, None, &args);
                let old = self.out.splat(old, self.lanes);
                self.out.binary(binary, old, before)
            }
            _ => {
                self.remark(|_| "an atomic runs for one work-item at a time".into());
                let nothing = self.out.undefined(access.element.scalar().into());
                self.each_lane(&node.args, nothing, |this, lane, args, _| (update(this, Some(lane), args), nothing)).0
            }
        };
        [old][..].into()
    }

    fn update(&mut self, op: Atomic, address: Value, operands: &[Value], is_exclusive: bool) -> Value {
        let ty = self.out.ty(operands[0]);
        if !is_exclusive {
            let args: Values = [address].iter().chain(operands).copied().collect();
            return self.out.node(Op::Update(op), &args, [ty])[0];
        }
        let old = self.out.restore(address, ty);
        let new = match (op.binary(), operands) {
            (Some(binary), _) => self.out.binary(binary, old, operands[0]),
            (_, &[expected, new]) => {
                let matches = self.out.compare(Compare::Eq, old, expected);
                self.out.select(matches, new, old)
            }
            _ => operands[0],
        };
        self.out.save(address, new);
        old
    }

    /// Loops over the lanes that are on. `work` takes a lane's number, its `inputs` and a carried value, and gives the
    /// lane's result and the next carried value. This gives all the results, and the last carried value.
    fn each_lane(
        &mut self,
        inputs: &[Value],
        carried: Value,
        work: impl FnOnce(&mut Self, Value, &[Value], Value) -> (Value, Value),
    ) -> (Value, Value) {
        let forms: Values = inputs
            .iter()
            .map(|&input| self.in_lanes(input, if self.shape(input).is_uniform() { 1 } else { self.lanes }))
            .collect();
        let ty = Type { lanes: self.lanes, ..self.out.ty(carried) };
        let types: Vec<_> = [ty].into_iter().chain(forms.iter().map(|&form| self.out.ty(form))).collect();
        let places = self.exchange(types.into_iter());
        for (&at, &form) in places[1..].iter().zip(&forms) {
            if self.out.ty(form).is_vector() {
                self.put(at, form);
            }
        }
        let first = [self.mask_bits(), carried];
        let inside = self.out.open_loop(&first);
        let below = self.out.offset(inside[0], -1);
        let (left, trailing) = (self.out.and(inside[0], below), self.out.and_not(below, inside[0]));
        let lane = self.out.unary(Unary::Popcount, trailing);
        let pick = |(&at, &form): (&u64, &Value)| match self.out.ty(form) {
            Type { lanes: 1, .. } => form,
            Type { scalar, .. } => {
                let address = self.lane_address(at, scalar, lane);
                self.out.restore(address, scalar.into())
            }
        };
        let args: Values = places[1..].iter().zip(&forms).map(pick).collect();
        let (result, carried) = work(self, lane, &args, inside[1]);
        let address = self.lane_address(places[0], ty.scalar, lane);
        self.out.save(address, result);
        let again = self.out.compare_with(Compare::Ne, left, 0);
        let last = self.out.close_loop(&first, again, &[left, carried], &[carried], Unroll::Never)[0];
        (self.get(places[0], ty), last)
    }
}
