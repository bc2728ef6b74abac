//! Cuts huge functions into pieces, since a back end's time and memory grow faster than a function does.
//!
//! A piece is a run of nodes from one region, and may hold calls of other pieces. There is no recursion, so each value
//! that is used outside the piece that defines it has a fixed slot in the frame.

use super::*;
use crate::frame;
use crate::opt::rewrite::{Rewrite, Source};
use rustc_hash::{FxHashMap, FxHashSet};

/// In nodes. Only for the largest functions is it worth moving values through memory.
const LARGEST_WHOLE: usize = 30_000;
const PIECE: usize = 4000;

/// The kernel stays last, and the other functions keep their numbers.
pub fn outline(functions: &mut Vec<Function>, slots: &mut Bump) {
    let (kernel, mut pieces) = (functions.len() - 1, Vec::new());
    for function in functions.iter_mut() {
        if function.regions.iter().map(|region| region.nodes.len()).sum::<usize>() > LARGEST_WHOLE {
            let mut made = rebuild(std::mem::take(function), kernel + pieces.len(), slots);
            *function = made.pop().expect("the function itself is last");
            pieces.append(&mut made);
        }
    }
    functions.splice(kernel..kernel, pieces);
}

/// Moves runs of nodes to new regions, and leaves calls that have those regions' places in the result as callees.
/// The function's body is last.
fn cut(function: &mut Function) -> Vec<RegionId> {
    let (mut sizes, mut pieces) = (vec![0; function.regions.len()], Vec::new());
    // A region is numbered after the one that holds it.
    for index in (0..sizes.len()).rev() {
        let (mut calls, mut run, mut size) = (Vec::new(), Vec::new(), 0);
        for value in std::mem::take(&mut function.regions[index].nodes) {
            let node = &function[value];
            size += 1 + node.results as usize + node.op.regions().map(|inner| sizes[inner.index()]).sum::<usize>();
            run.push(value);
            if size >= PIECE {
                let (op, location) = (Op::Call(FunctionId::new(pieces.len())), node.location);
                calls.push(Value::new(function.nodes.len()));
                function.nodes.push(Node { op, ty: Type::VOID, results: 0, location, args: Values::new() });
                pieces.push(RegionId::new(function.regions.len()));
                function.regions.push(Region { nodes: std::mem::take(&mut run), ..Region::default() });
                size = 0;
            }
        }
        sizes[index] = size + calls.len();
        calls.append(&mut run);
        function.regions[index].nodes = calls;
    }
    pieces.push(Function::BODY);
    pieces
}

/// The pieces get the numbers from `first` on.
fn rebuild(mut function: Function, first: usize, slots: &mut Bump) -> Vec<Function> {
    let pieces = cut(&mut function);
    let (function, frame) = (&function, function[Function::BODY].params[0]);
    let (mut definers, mut callers) = (vec![None; function.nodes.len()], vec![None; pieces.len()]);
    let mut inputs = vec![Vec::new(); pieces.len()];
    for (piece, &region) in pieces.iter().enumerate() {
        let mut used = FxHashSet::<Value>::default();
        function.walk(region, &mut |value, node| {
            let inner = || node.op.regions().map(|inner| &function[inner]);
            let params = inner().flat_map(|inner| inner.params.iter().copied());
            function.results(value).chain([value]).chain(params).for_each(|it| definers[it.index()] = Some(piece));
            used.extend(node.args.iter().chain(inner().flat_map(|inner| &inner.yields)));
            if let Op::Call(callee) = node.op {
                callers[callee.index()] = Some(piece);
            }
        });
        inputs[piece].extend(used.into_iter().filter(|value| definers[value.index()] != Some(piece)));
        inputs[piece].sort_unstable();
    }
    let (mut places, mut outputs) = (FxHashMap::default(), vec![Vec::new(); pieces.len()]);
    for (piece, inputs) in inputs.iter_mut().enumerate() {
        inputs.retain(|&value| {
            let Some(definer) = definers[value.index()] else { return true };
            places.entry(value).or_insert_with(|| take_room(slots, function.ty(value)));
            let is_returned = callers[definer] == Some(piece);
            outputs[definer].extend(is_returned.then_some(value));
            !is_returned
        });
    }
    let mut source = Source::new(function);
    let copy = |(piece, &region): (usize, &RegionId)| {
        let name = if region == Function::BODY { function.name.clone() } else { format!("{}.{piece}", function.name) };
        let mut out = NodeBuilder::like(&Function { name, patterns: function.patterns.clone(), ..Function::default() });
        let mut this =
            Outliner { frame: out.param(function.ty(frame)), out, places: &places, outputs: &outputs, first };
        for &value in &inputs[piece] {
            let copy = match &function[value] {
                _ if value == frame => this.frame,
                node if node.op.is_constant() => this.out.leaf(node.op, node.ty),
                node => this.load(value, node.ty),
            };
            source.set(&[value], &[copy]);
        }
        this.region(&mut source, region);
        this.out.finish(&[])
    };
    pieces.iter().enumerate().map(copy).collect()
}

struct Outliner<'a> {
    out: NodeBuilder,
    frame: Value,
    places: &'a FxHashMap<Value, u64>,
    /// For each piece, the values that its caller uses.
    outputs: &'a [Vec<Value>],
    first: usize,
}

emits!(Outliner<'_>);

impl Outliner<'_> {
    fn load(&mut self, value: Value, ty: Type) -> Value {
        let address = self.out.offset(self.frame, self.places[&value] as i64);
        self.out.restore(address, ty)
    }

    fn publish(&mut self, source: &mut Source, value: Value) {
        if let Some(&place) = self.places.get(&value) {
            let (address, copy) = (self.out.offset(self.frame, place as i64), source.get(&mut self.out, value));
            self.out.save(address, copy);
        }
    }
}

impl Rewrite for Outliner<'_> {
    fn entered(&mut self, source: &mut Source, region: RegionId) {
        source.function[region].params.iter().for_each(|&param| self.publish(source, param));
    }

    fn node(&mut self, source: &mut Source, value: Value) -> Values {
        let function = source.function;
        let Op::Call(piece) = function[value].op else {
            let copies = self.copy(source, value);
            source.define(value, &copies);
            function.results(value).chain([value]).for_each(|value| self.publish(source, value));
            return copies;
        };
        let table = self.out.pure(Op::Field(frame::FUNCTIONS, Element::I64), &[self.frame], Scalar::I64.into());
        let code = calls::entry(&mut self.out, table, self.first + piece.index());
        self.out.node(Op::Invoke { preserving: false }, &[code, self.frame], []);
        for &output in &self.outputs[piece.index()] {
            source.set(&[output], &[self.load(output, function.ty(output))]);
        }
        Values::new()
    }
}
