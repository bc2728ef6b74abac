//! Evaluates expressions on a device, on scalars and on vectors, and checks each result.

use super::Number;
use crate::harness::{Rig, needs};
use anyhow::{Result, bail};
use cranecl_binding::{FpConfig, Untyped};
use std::fmt::Write;

/// One result, with the arguments that gave it.
#[derive(Clone, Copy)]
pub struct Sample {
    pub arguments: [u64; 3],
    pub result: u64,
    pub is_vector: bool,
}

/// Says what the result should have been, if it is wrong.
type Judge<'a> = Box<dyn Fn(Sample) -> Option<String> + 'a>;

pub struct Case<'a> {
    /// Of `x`, `y` and `z`. `#` stands for the vector's width, and `T` for the arguments' type.
    pub expression: String,
    pub result: Number,
    pub judge: Judge<'a>,
}

impl<'a> Case<'a> {
    /// A case with one right result, or with any where `expected` gives none. All NaNs count as the same.
    pub fn exact(expression: impl Into<String>, result: Number, expected: impl Fn(Sample) -> Option<u64> + 'a) -> Self {
        let judge = move |sample: Sample| {
            let is_nan = |bits| result.is_float() && result.float(bits).is_nan();
            let agrees = |&bits: &u64| bits == sample.result || (is_nan(bits) && is_nan(sample.result));
            expected(sample).filter(|bits| !agrees(bits)).map(|bits| result.show(bits))
        };
        Self { expression: expression.into(), result, judge: Box::new(judge) }
    }
}

/// A multiple of every width.
pub const COUNT: usize = 3072;

/// How many wrong expressions a failure lists.
const SHOWN: usize = 12;

const WIDTHS: [usize; 5] = [2, 3, 4, 8, 16];

impl Rig {
    pub(super) fn needs_number(&self, number: Number) -> Result<()> {
        match number.bits {
            _ if number == Number::HALF => {
                self.needs("cl_khr_fp16")?;
                needs(
                    self.device.half_fp_config()?.contains(FpConfig::ROUND_TO_NEAREST),
                    "halves that round to nearest",
                )
            }
            ..32 if !self.has_version(1, 1) => self.needs("cl_khr_byte_addressable_store"),
            _ if number == Number::DOUBLE => self.needs("cl_khr_fp64"),
            _ => Ok(()),
        }
    }

    /// Whether the device may treat this value of that type as zero.
    pub(super) fn flushes(&self) -> Result<impl Fn(Number, f64) -> bool + Copy + use<>> {
        let (float, half) =
            (self.device.single_fp_config()?, self.device.half_fp_config().unwrap_or(FpConfig::empty()));
        Ok(move |number: Number, value| {
            let config = if number == Number::HALF { half } else { float };
            number != Number::DOUBLE && !config.contains(FpConfig::DENORM) && number.is_subnormal(value)
        })
    }
}

/// Runs the cases, leaving out those whose result's type the device lacks. `variant` picks the vectors' width.
pub fn check(rig: &Rig, input: Number, arguments: &[[u64; 3]], variant: usize, mut cases: Vec<Case>) -> Result<()> {
    rig.needs_number(input)?;
    cases.retain(|case| rig.needs_number(case.result).is_ok());
    let width = Some(WIDTHS[variant % WIDTHS.len()]).filter(|&width| width != 3 || rig.has_version(1, 1)).unwrap_or(4);
    let mut kernel = rig.kernel(&source(input, width, arguments.len(), &cases)?)?;
    let columns: Vec<_> = (0..3).flat_map(|column| arguments.iter().map(move |row| row[column])).collect();
    let out = rig.zeroed::<u64>(2 * cases.len() * arguments.len())?;
    kernel.set_args((Untyped(&rig.buffer(&input.pack(&columns))?), &out))?;
    rig.launch(&kernel, arguments.len())?;

    let (out, flushes, mut faults) = (rig.read(&out)?, rig.flushes()?, Vec::new());
    let has_flushed = |row: &[u64; 3]| input.is_float() && row.iter().any(|&bits| flushes(input, input.float(bits)));
    for (index, block) in out.chunks(arguments.len()).enumerate() {
        let (case, is_vector) = (&cases[index % cases.len()], index >= cases.len());
        let rows = arguments.iter().zip(case.result.unpack(bytemuck::cast_slice(block)));
        let samples = rows.filter(|(row, _)| !has_flushed(row)).map(|(&arguments, result)| Sample {
            arguments,
            result,
            is_vector,
        });
        let mut wrong = samples.filter_map(|sample| Some((sample, (case.judge)(sample)?)));
        if let Some((sample, expected)) = wrong.next() {
            let suffix = if is_vector { width.to_string() } else { String::new() };
            faults.push(
                describe(case, input, &suffix, sample)
                    + &format!(" instead of {expected} ({} wrong)", 1 + wrong.count()),
            );
        }
    }
    if !faults.is_empty() {
        let rest = faults.split_off(faults.len().min(SHOWN)).len();
        faults.extend((rest > 0).then(|| format!("and {rest} more expressions")));
        bail!("{}", faults.join("\n"));
    }
    Ok(())
}

fn spelt(case: &Case, input: Number, suffix: &str) -> String {
    case.expression.replace('T', &format!("{}#", input.name)).replace('#', suffix)
}

fn describe(case: &Case, input: Number, suffix: &str, sample: Sample) -> String {
    let text = spelt(case, input, suffix);
    let is_used = |name: &str| text.split(|c: char| !c.is_alphanumeric()).any(|word| word == name);
    let used = ["x", "y", "z"].into_iter().zip(sample.arguments).filter(|(name, _)| is_used(name));
    let values: Vec<_> = used.map(|(name, bits)| format!("{name} = {}", input.show(bits))).collect();
    format!("{text} for {}{suffix} {} is {}", input.name, values.join(", "), case.result.show(sample.result))
}

/// The results of each case on scalars, and then on vectors, go to blocks of `count` words.
fn source(input: Number, width: usize, count: usize, cases: &[Case]) -> Result<String> {
    let ty = input.name;
    let mut text =
        format!("kernel void k(global const {ty} *in, global ulong *out) {{\nsize_t i = get_global_id(0);\n");
    let place = |block: usize, case: &Case| format!("(global {} *)(out + {})", case.result.name, block * count);
    writeln!(text, "{{ {ty} x = in[i], y = in[{count} + i], z = in[2 * {count} + i], spare; int exponent;")?;
    for (block, case) in cases.iter().enumerate() {
        writeln!(text, "({})[i] = ({});", place(block, case), spelt(case, input, ""))?;
    }
    let load = |column: usize| format!("vload{width}(i, in + {})", column * count);
    writeln!(text, "}}\nif (i < {}) {{", count / width)?;
    writeln!(text, "{ty}{width} x = {}, y = {}, z = {}, spare; int{width} exponent;", load(0), load(1), load(2))?;
    for (block, case) in cases.iter().enumerate() {
        let expression = spelt(case, input, &width.to_string());
        writeln!(text, "vstore{width}(({expression}), i, {});", place(cases.len() + block, case))?;
    }
    Ok(text + "} }")
}
