//! Says why a line is slower than it might be.

use super::*;

impl Vectoriser<'_> {
    pub fn remark(&mut self, text: impl FnOnce(&Self) -> String) {
        if self.context.plan.has_remarks {
            let remark = (self.out.location, text(self));
            self.memory.remarks.push(remark);
        }
    }

    pub fn remark_on_scattering(&mut self, node: &Node) {
        self.remark(|this| {
            let kind = if matches!(node.op, Op::Load(_)) { "a gather" } else { "a scatter" };
            let Some(object) = this.function.object(node.args[0]).filter(|&object| object != ObjectId::ANYWHERE) else {
                return format!("{kind}, because it is not known which object the pointer leads into");
            };
            format!(
                "{kind} of '{}', because {}",
                this.context.module.objects[object.index()].name,
                this.cause(node.args[1])
            )
        });
    }

    /// Follows an offset back to where it stops being linear.
    fn cause(&self, mut value: Value) -> String {
        while let Some(&arg) = self.function[value].args.iter().find(|&&arg| self.shape(arg) == Shape::Varying) {
            value = arg;
        }
        let node = &self.function[value];
        let owner = self.function.nodes[..=value.index()].iter().rfind(|node| node.op != Op::Result);
        match owner.map_or(node.op, |owner| owner.op) {
            _ if self.shape(value) != Shape::Varying => {
                "its index differs between work-items, and it is private".into()
            }
            Op::Load(_) | Op::Atomic(..) => "its index comes from memory".into(),
            Op::Binary(Binary::Mul) if node.args.iter().any(|&arg| self.shape(arg).is_uniform()) => {
                "its stride is not a constant (it may become one at launch)".into()
            }
            Op::Binary(op) => format!("its index goes through '{}'", op.name()),
            Op::Convert(_) => "its index is converted from another type".into(),
            Op::Call(_) | Op::Host(_) => "its index comes from a call".into(),
            _ => "its index depends on a branch or a loop in which work-items differ".into(),
        }
    }
}
