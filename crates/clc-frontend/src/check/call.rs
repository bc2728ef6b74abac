//! Calls, and the choice between overloads.

use super::convert::{Purpose, encloses};
use super::{Checker, Meaning};
use crate::builtins::{self, Signature, TypeList};
use crate::diagnostics::Diagnostic;
use crate::names::Symbol;
use crate::session::{Checked, Reported};
use crate::syntax::ast::{self, ExprKind as Syntax};
use crate::tree::*;
use crate::types::{Scalar, Type};
use smallvec::SmallVec;

/// How well an argument fits a parameter, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    /// Or a pointer that gains qualifiers.
    Promotion,
    Conversion,
    Splat,
    /// A pointer conversion that gets a warning. It counts only if no overload does without one.
    Mismatch,
}

struct Candidate {
    signature: Signature,
    /// `None` for a built-in.
    function: Option<FunctionId>,
    fits: SmallVec<[Fit; 8]>,
}

impl Candidate {
    fn is_no_worse_than(&self, other: &Candidate) -> bool {
        self.fits.iter().zip(&other.fits).all(|(mine, theirs)| mine <= theirs)
    }
}

impl Checker<'_, '_> {
    pub(super) fn call(&mut self, mut callee: &ast::Expr, args: &[&ast::Expr]) -> Checked<ExprId> {
        while let Syntax::Paren(inner) = callee.kind {
            callee = inner;
        }
        let Syntax::Name(name) = callee.kind else { return self.fail("only a function can be called") };
        let text = self.text(name);
        let overloads = match self.names.get(name) {
            Some((Meaning::Function, _)) => self.functions.get(&name).cloned().unwrap_or_default(),
            Some((Meaning::Poisoned, _)) => return Err(Reported),
            Some(_) => return self.fail(format!("'{text}' is not a function here")),
            None => match self.intrinsic(text, args) {
                Some(result) => return result,
                None => SmallVec::new(),
            },
        };
        let values: SmallVec<[Checked<ExprId>; 8]> = args.iter().map(|arg| self.value(arg)).collect();
        let values = values.into_iter().collect::<Checked<Vec<_>>>()?;
        let (signature, function) = match overloads[..] {
            [(id, pos)] if !self.unit[id].attributes.overloadable => {
                let wanted = self.unit[id].params.len();
                if wanted != args.len() {
                    let error = Diagnostic::error(self.pos, wrong_count(text, &[wanted], args.len()));
                    return Err(self.session.report(error.related(pos, "declared here")));
                }
                (self.signature(id), Some(id))
            }
            _ => self.resolve(name, overloads.iter().map(|&(id, _)| id).collect(), &values)?,
        };
        let mut values = values;
        for ((value, arg), &param) in values.iter_mut().zip(args).zip(&signature.params) {
            if self.ty(*value) != param {
                *value = self.at(arg.pos, |this| this.coerce(*value, param, Purpose::Pass))?;
            }
        }
        let Some(callee) = function else {
            return Ok(self.add(ExprKind::Builtin(text.into(), values), signature.result));
        };
        if signature.result != Type::Void {
            self.complete_size(signature.result, "the result")?;
        }
        if let Some(caller) = self.function.id.filter(|_| !self.unevaluated) {
            self.calls.entry((caller, callee)).or_insert_with(|| {
                self.function.body.callees.push(callee);
                self.pos
            });
        }
        Ok(self.add(ExprKind::Call(callee, values), signature.result))
    }

    fn signature(&self, id: FunctionId) -> Signature {
        Signature { result: self.unit[id].result, params: self.unit[id].params.iter().map(|param| param.ty).collect() }
    }

    /// Chooses among the program's overloads of a name and the built-in ones. The program's win a tie.
    fn resolve(
        &mut self,
        name: Symbol,
        own: Vec<FunctionId>,
        args: &[ExprId],
    ) -> Checked<(Signature, Option<FunctionId>)> {
        let key = (name, args.iter().map(|&arg| self.ty(arg)).collect::<TypeList>());
        if let Some(signature) = self.resolved.get(&key).filter(|_| own.is_empty()) {
            return Ok((signature.clone(), None));
        }
        let (text, types) = (self.text(name), &key.1);
        let family = builtins::family(self.session, text);
        if family.is_none() && own.is_empty() {
            return Err(self.undeclared(name, "function"));
        }
        let built_in = family.map(|family| family.candidates(self.session, &mut self.unit.types, types));
        let declared = own.iter().map(|&id| (self.signature(id), Some(id)));
        let all = declared.chain(built_in.into_iter().flatten().map(|signature| (signature, None)));
        let mut candidates: Vec<Candidate> = all
            .filter(|(signature, _)| signature.params.len() == args.len())
            .filter_map(|(signature, function)| {
                let fits = args.iter().zip(&signature.params).map(|(&arg, &to)| self.fit(arg, to));
                Some(Candidate { fits: fits.collect::<Option<_>>()?, signature, function })
            })
            .collect();
        if candidates.iter().any(|candidate| !candidate.fits.contains(&Fit::Mismatch)) {
            candidates.retain(|candidate| !candidate.fits.contains(&Fit::Mismatch));
        }
        let Some(best) = candidates
            .iter()
            .reduce(|best, next| if best.is_no_worse_than(next) || !next.is_no_worse_than(best) { best } else { next })
        else {
            let mut counts: Vec<_> = family.into_iter().flat_map(|family| family.arities()).collect();
            counts.extend(own.iter().map(|&id| self.unit[id].params.len()));
            if !counts.contains(&args.len()) {
                counts.sort_unstable();
                counts.dedup();
                return self.fail(wrong_count(text, &counts, args.len()));
            }
            return self.fail(format!("no overload of '{text}' takes {}", self.show_list(types)));
        };
        // Built-ins that fit equally and have one result differ only in the sign of a mask.
        let is_rival = |other: &&Candidate| {
            let is_alike = other.signature.params == best.signature.params
                || other.function.is_none() && other.signature.result == best.signature.result && text == "select";
            !best.is_no_worse_than(other) || other.fits == best.fits && !is_alike
        };
        if let Some(rival) = candidates.iter().find(is_rival) {
            let error = Diagnostic::error(self.pos, format!("the call {text}{} is ambiguous", self.show_list(types)));
            let [best, rival] = [best, rival].map(|it| self.show_list(&it.signature.params));
            return Err(self
                .session
                .report(error.note(format!("it could be {text}{best} or {text}{rival}; add a cast"))));
        }
        // A mere prototype of a built-in is that built-in.
        let twin = candidates.iter().rfind(|other| other.function.is_none() && other.signature == best.signature);
        let function =
            best.function.filter(|&id| twin.is_none() || self.unit[id].body.is_some() || self.function.id == Some(id));
        if own.is_empty() && !args.iter().any(|&arg| self.is_null(arg)) {
            self.resolved.insert(key, best.signature.clone());
        }
        Ok((best.signature.clone(), function))
    }

    fn show_list(&self, types: &[Type]) -> String {
        format!("({})", types.iter().map(|&ty| self.unit.types.name(ty)).collect::<Vec<_>>().join(", "))
    }

    fn fit(&self, arg: ExprId, to: Type) -> Option<Fit> {
        let from = self.ty(arg);
        Some(match (from, to) {
            _ if from == to => Fit::Exact,
            (Type::Scalar(from), Type::INT) if from < Scalar::Int => Fit::Promotion,
            (Type::Scalar(Scalar::Float), Type::Scalar(Scalar::Double)) => Fit::Promotion,
            (Type::Scalar(_), Type::Scalar(_)) | (Type::Pointer(_), Type::BOOL) => Fit::Conversion,
            (Type::Scalar(_), Type::Vector(..)) => Fit::Splat,
            (_, Type::Pointer(_) | Type::Event) if self.is_null(arg) => Fit::Conversion,
            (_, Type::Sampler) if from.is_integer() => Fit::Conversion,
            (Type::Pointer(from), Type::Pointer(to)) => {
                let (from, to) = (self.unit.types[from], self.unit.types[to]);
                match () {
                    _ if !encloses(to.space, from.space) => return None,
                    _ if from.ty == to.ty && from.space == to.space && from.is_const <= to.is_const => Fit::Promotion,
                    _ if from.ty == to.ty || from.ty == Type::Void || to.ty == Type::Void => Fit::Conversion,
                    _ => Fit::Mismatch,
                }
            }
            _ => return None,
        })
    }
}

pub fn wrong_count(name: &str, wanted: &[usize], given: usize) -> String {
    let wanted: Vec<_> = wanted.iter().map(usize::to_string).collect();
    format!("wrong number of arguments for '{name}': expected {}, have {given}", wanted.join(" or "))
}
