//! Reads the text form, exactly as it stands: nothing is folded, and nothing is verified.

use super::*;
use rustc_hash::FxHashMap;
use std::str::FromStr;

const END: &str = "\n";

struct Parser<'a> {
    words: Vec<(usize, &'a str)>,
    position: usize,
    function: Function,
    names: FxHashMap<&'a str, Value>,
}

/// The error names the line and the word that it stopped at. A `;` starts a comment.
pub fn parse(text: &str) -> Result<Module, String> {
    let words = (1..).zip(text.lines()).flat_map(|(number, line)| {
        line.split(';').take(1).flat_map(str::split_whitespace).chain([END]).map(move |word| (number, word))
    });
    let mut parser =
        Parser { words: words.collect(), position: 0, function: Function::default(), names: Default::default() };
    parser.module().ok_or_else(|| {
        let (line, word) = parser.words[parser.position.saturating_sub(1)];
        format!("line {line}: cannot read {word:?}")
    })
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<&'a str> {
        Some(self.words.get(self.position)?.1)
    }

    fn word(&mut self) -> Option<&'a str> {
        self.peek().inspect(|_| self.position += 1)
    }

    fn take(&mut self, word: &str) -> bool {
        self.peek() == Some(word) && self.word().is_some()
    }

    fn expect(&mut self, word: &str) -> Option<()> {
        (self.word()? == word).then_some(())
    }

    fn number<T: FromStr>(&mut self) -> Option<T> {
        self.word()?.parse().ok()
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.expect("(")?;
        std::iter::from_fn(|| (!self.take(")")).then(|| item(self))).collect()
    }

    fn module(&mut self) -> Option<Module> {
        let mut module = Module::default();
        while let Some(word) = self.word() {
            match word {
                END => {}
                "parameter" => {
                    let kinds = [("none", Memory::None), ("global", Memory::Global), ("local", Memory::Local)];
                    let memory = self.word().and_then(|word| kinds.iter().find(|kind| kind.0 == word))?.1;
                    module.parameters.push(Parameter { memory, size: self.number()?, fixed: self.number()? });
                }
                "object" => {
                    let (name, element_size) = (self.word()?.to_owned(), self.number()?);
                    module.add_object(Object { name, element_size, storage: self.storage()? });
                }
                "pattern" => {
                    let pattern = self.list(Self::number)?;
                    self.function.patterns.push(pattern);
                }
                "function" => {
                    self.function.name = self.word()?.to_owned();
                    self.names.clear();
                    self.region()?;
                    module.add_function(std::mem::take(&mut self.function));
                }
                _ => return None,
            }
        }
        Some(module)
    }

    fn storage(&mut self) -> Option<Storage> {
        Some(match self.word()? {
            "argument" => Storage::Argument(self.number()?),
            "private" => Storage::Private { size: self.number()?, align: self.number()? },
            "local" => Storage::Local { size: self.number()?, align: self.number()? },
            "constant" => Storage::Constant(Constant {
                align: self.number()?,
                bytes: self.list(Self::number)?.into(),
                pointers: self.list(|this| Some((this.number()?, ObjectId(this.number()?))))?,
            }),
            _ => return None,
        })
    }

    fn typed(word: &'a str) -> Option<(&'a str, Type)> {
        let (name, ty) = word.split_once(':')?;
        let (scalar, lanes) = ty.split_once('x').unwrap_or((ty, "1"));
        Some((name, Scalar::from_name(scalar)?.lanes(lanes.parse().ok()?)))
    }

    fn add(&mut self, op: Op, ty: Type, args: Values) -> Value {
        self.function.nodes.push(Node { op, ty, results: 0, location: Location::default(), args });
        Value::new(self.function.nodes.len() - 1)
    }

    fn define(&mut self, op: Op, (name, ty): (&'a str, Type), args: Values) -> Value {
        let value = self.add(op, ty, args);
        self.names.insert(name, value);
        value
    }

    fn operands(&mut self) -> Option<Values> {
        let mut values = Values::new();
        while !matches!(self.peek()?, END | "(") {
            let word = self.word()?;
            values.push(match Self::typed(word) {
                Some((op, ty)) => self.add(read(op).filter(|op| op.is_constant())?, ty, Values::new()),
                None => *self.names.get(word)?,
            });
        }
        Some(values)
    }

    fn region(&mut self) -> Option<RegionId> {
        let region = RegionId::new(self.function.regions.len());
        let params =
            self.list(|this| Self::typed(this.word()?).map(|name| this.define(Op::Param, name, Values::new())))?;
        self.function.regions.push(Region { params: params.into(), ..Region::default() });
        self.expect("{")?;
        while !self.take("}") {
            if self.take("yield") {
                self.function[region].yields = self.operands()?;
            } else if !self.take(END) {
                let node = self.node()?;
                self.function[region].nodes.push(node);
            }
        }
        Some(region)
    }

    fn node(&mut self) -> Option<Value> {
        let mut defined = Vec::new();
        while let Some(name) = Self::typed(self.peek()?) {
            defined.push(name);
            self.position += 1;
        }
        self.take("=");
        let (mut op, args) = (read(self.word()?)?, self.operands()?);
        match &mut op {
            Op::If { then, otherwise, .. } => (*then, *otherwise) = deeper(|| self.region().zip(self.region()))?,
            Op::Loop { body, .. } => *body = deeper(|| self.region())?,
            op if op.is_pure() => return Some(self.define(*op, *defined.first()?, args)),
            _ => {}
        }
        let node = self.add(op, Type::VOID, args);
        self.function[node].results = defined.len() as u32;
        for name in defined {
            self.define(Op::Result, name, Values::new());
        }
        Some(node)
    }
}
