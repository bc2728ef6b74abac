//! Sites: the places where compiled code asks its host for something slow or rare.

use super::*;
use crate::check::Shortcuts;
use crate::frame;

/// Past this many sites, shortcuts would take longer to compile than they are likely to save.
const MOST_SITES_WITH_SHORTCUTS: usize = 3000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Read,
    Write,
    /// An atomic that other threads may see.
    Update,
}

impl Usage {
    pub fn of(op: Op) -> Self {
        if matches!(op, Op::Load(_)) { Self::Read } else { Self::Write }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Request {
    /// `[mask, object, offset]`: answer with the address to use for an access whose guard failed.
    Locate {
        size: u64,
        usage: Usage,
    },
    /// `[mask, object, offset, elements...]`: do a whole load or store, lane by lane.
    Transfer {
        access: Access,
        usage: Usage,
    },
    /// `[mask, arguments...]`.
    Host(u32),
    /// `[mask, operands...]`.
    Print(u32),
    /// `[mask, operands...]`, with one lane.
    Probe(Probe, u32),
    Stopped,
}

/// Where the host finds, or leaves, one number for each lane.
#[derive(Clone, Copy, Debug)]
pub enum Row {
    Constant(u64),
    /// The first lane is at this offset in the frame.
    Linear(u64, Scalar, i32),
    Vector(u64, Scalar),
}

#[derive(Clone, Debug)]
pub struct Site {
    pub request: Request,
    pub location: Location,
    pub operands: Vec<Row>,
    pub results: Vec<Row>,
}

impl Vectoriser<'_> {
    /// Room that is only in use until the next piece of code asks for some.
    pub fn exchange(&mut self, types: impl Iterator<Item = Type>) -> Vec<u64> {
        let mut room = Bump(0);
        let offsets: Vec<_> = types.map(|ty| take_room(&mut room, ty)).collect();
        if room.0 > self.memory.exchange.1 {
            let size = room.0.next_power_of_two();
            self.memory.exchange = (self.memory.slots.take(size, 64), size);
        }
        offsets.into_iter().map(|offset| self.memory.exchange.0 + offset).collect()
    }

    /// Each operand comes with its stride, in case it is a scalar.
    pub fn ask(&mut self, request: Request, operands: &[(Value, i32)], results: &[Type]) -> Values {
        let types: Vec<_> =
            operands.iter().map(|operand| self.out.ty(operand.0)).chain(results.iter().copied()).collect();
        // A loop over lanes may be using the exchange when it needs an address.
        let places = match request {
            Request::Locate { .. } => (0..3).map(|index| u64::from(frame::ANSWER) + 8 * index).collect(),
            _ => self.exchange(types.iter().copied()),
        };
        let mut site = Site { request, location: self.out.location, operands: Vec::new(), results: Vec::new() };
        for ((&(value, stride), &at), ty) in operands.iter().zip(&places).zip(&types) {
            site.operands.push(match self.out.constant(value).filter(|_| stride == 0) {
                Some(bits) => Row::Constant(bits),
                None => {
                    self.put(at, value);
                    if ty.is_vector() { Row::Vector(at, ty.scalar) } else { Row::Linear(at, ty.scalar, stride) }
                }
            });
        }
        let places = &places[operands.len()..];
        site.results = places.iter().zip(results).map(|(&at, ty)| Row::Vector(at, ty.scalar)).collect();
        let number = self.out.int(Scalar::I32, self.memory.sites.len() as i64);
        self.memory.sites.push(site);
        self.put(frame::SITE, number);
        let code = self.get(frame::STUB, Scalar::I64);
        self.out.node(Op::Invoke { preserving: true }, &[code, self.frame], []);
        places.iter().zip(results).map(|(&at, &ty)| self.get(at, ty)).collect()
    }

    /// A scalar with a bit for each lane that is on.
    pub fn mask_bits(&mut self) -> Value {
        self.out.pure(Op::Bits, &[self.mask], Scalar::I64.into())
    }

    /// Hands a whole node to the host.
    pub fn ask_for_node(&mut self, node: &Node, request: Request, results: &[Type]) -> Values {
        let mut operands = vec![(self.mask_bits(), 0)];
        for &arg in &node.args {
            let stride = self.shape(arg).stride().filter(|_| self.shape(arg).is_scalar());
            operands.push((self.held(arg), stride.unwrap_or(0)));
        }
        self.ask(request, &operands, results)
    }

    /// Asks the checker, unless the code can settle the probe by itself.
    pub fn probe(&mut self, value: Value, probe: Probe, number: u32) -> Values {
        let (node, location) = (&self.function[value], self.out.location);
        let item = self.local_linear_id();
        let shortcuts = Shortcuts {
            module: self.context.module,
            kernel: self.context.setting.instrumented.expect("only a checked kernel has probes"),
            board: self.word(frame::BOARD),
            item,
            location,
            is_sparing: self.memory.sites.len() > MOST_SITES_WITH_SHORTCUTS,
        };
        let args: Values = node.args.iter().map(|&arg| self.scalar(arg)).collect();
        let ask = |this: &mut Self| this.ask_for_lanes(value, Request::Probe(probe, number));
        shortcuts.probe(self, probe, number, &args, node.results as usize, ask)
    }

    pub fn ask_for_lanes(&mut self, value: Value, request: Request) -> Values {
        let results: Vec<_> = self.function.results(value).map(|result| self.held_type(result)).collect();
        self.ask_for_node(&self.function[value], request, &results)
    }
}
