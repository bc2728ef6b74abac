//! Writes random kernels that have no race, so that every way of compiling one must give the same bits.

use fastrand::Rng;
use std::fmt::Write;

pub const INPUT_WORDS: usize = 1024;
/// The words of the output that belong to each work-item, in each of its two halves.
pub const WORDS_PER_ITEM: usize = 12;
pub const COUNTERS: usize = 8;

const INTEGERS: [&str; 8] = ["int", "uint", "long", "ulong", "char", "uchar", "short", "ushort"];
const FLOATS: [&str; 2] = ["float", "double"];

const PRELUDE: &str = "
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef union { uint words[8]; ulong longs[4]; ushort shorts[16]; uchar bytes[32]; int4 quads[2]; } punned;
typedef union { global const uint *pointer; ulong bits; } hidden;
typedef struct { uint *words; int scale; } handle;
constant uint table[16] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53};
#define ID ((get_global_id(2) - get_global_offset(2)) * get_global_size(1) + get_global_id(1) - get_global_offset(1)) \\
    * get_global_size(0) + get_global_id(0) - get_global_offset(0)
#define ITEMS (get_global_size(0) * get_global_size(1) * get_global_size(2))
#define CONTEXT global const uint *in, global uint *out, global uint *counters, int n, uint m
#define PASSED in, out, counters, n, m
#define VARIABLES \\
    int id = ID, x = get_global_id(0), fuel = 6; \\
    int v_int = in[id % 1024], w_int = x; uint v_uint = id * 2654435761u, w_uint = m; \\
    long v_long = (long)v_int * v_int, w_long = n; ulong v_ulong = v_uint * 0x9e3779b97f4a7c15ul, w_ulong = get_global_id(0); \\
    char v_char = id * 7, w_char = n; uchar v_uchar = v_int, w_uchar = 200; \\
    short v_short = v_uint, w_short = -3; ushort v_ushort = v_int >> 9, w_ushort = m; \\
    float v_float = v_short * 0.37f, w_float = n; double v_double = v_int * 1e-3, w_double = x; \\
    uint array[8] = {1, id, 3, n}; punned mixed = {{id, v_int, 2, m, v_uint, 5, 6, 7}}; int4 quad = (int4)(id, n, v_int, 4);
#define DIGEST (v_int + 3 * w_int + 5 * v_uint + 7 * w_uint + (v_long >> 20) + w_long + (v_ulong >> 31) + 11 * w_ulong \\
    + v_char + 13 * w_char + v_uchar + w_uchar + v_short + w_short + v_ushort + 17 * w_ushort + bits(v_float) + bits(w_float) \\
    + bits(v_double) + 3 * bits(w_double) + quad.x + 3 * quad.y + 5 * quad.z + 7 * quad.w + array[id & 7] + mixed.words[2])
uint bits(double number) { return isnan(number) ? 1 : as_ulong(number) % 4294967291ul; }
";

pub struct Generator {
    rng: Rng,
    text: String,
    functions: usize,
    labels: usize,
    /// Whether the kernel may use its group.
    is_cooperative: bool,
    is_in_kernel: bool,
    loops: Vec<usize>,
}

impl Generator {
    pub fn kernel(rng: &mut Rng) -> String {
        let (is_cooperative, text) = (rng.bool(), PRELUDE.into());
        let mut this = Self {
            rng: rng.fork(),
            text,
            functions: 0,
            labels: 0,
            is_cooperative,
            is_in_kernel: false,
            loops: Vec::new(),
        };
        for number in 0..this.rng.usize(0..3) {
            let attribute = this.pick(&["", "__attribute__((noinline))"]);
            this.line(format!(
                "{attribute} uint f{number}(CONTEXT, int a, uint *p, global const uint *q) {{ VARIABLES"
            ));
            this.line("w_int = a; v_uint += p[a & 3] + q[a & 63];".into());
            this.block(2, false);
            this.line("p[v_int & 3] += v_uchar; return DIGEST; }".into());
            this.functions += 1;
        }
        this.is_in_kernel = true;
        this.line("kernel void run(CONTEXT) { VARIABLES".into());
        if is_cooperative {
            this.line("local uint tile[512]; local uint sums[4];".into());
            this.line("int size = get_local_size(0) * get_local_size(1) * get_local_size(2);".into());
            this.line("int lane = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);".into());
        }
        for _ in 0..this.rng.usize(1..4) {
            this.block(3, is_cooperative);
        }
        this.line("out[id] += DIGEST; }".into());
        this.text
    }

    fn line(&mut self, line: String) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.rng.usize(..choices.len())]
    }

    fn variable(&mut self, ty: &str) -> String {
        format!("{}_{ty}", self.pick(&["v", "v", "w"]))
    }

    fn constant(&mut self) -> String {
        match self.rng.u8(0..5) {
            0 => self
                .pick(&["0", "1", "(-1)", "INT_MIN", "INT_MAX", "UINT_MAX", "LONG_MIN", "255", "7", "0x7ffffff0"])
                .into(),
            1 => self.rng.u32(..).to_string(),
            2 => (1 << self.rng.u8(0..8)).to_string(),
            _ => self.rng.u8(0..40).to_string(),
        }
    }

    /// Mostly of the kinds that the vectoriser treats specially, and sometimes out of bounds.
    fn index(&mut self) -> String {
        let base = match (self.loops.last().copied(), self.rng.u8(0..4)) {
            (Some(counter), 0) => format!("i{counter}"),
            (Some(counter), 1) => format!("(x + i{counter} * {})", self.rng.u8(0..20)),
            _ => self.pick(&["x", "x", "id", "get_global_id(0)", "(uint)x", "n", "(x + n)"]).into(),
        };
        let (small, power) = (self.rng.u8(1..20), 1 << self.rng.u8(0..8));
        match self.rng.u8(0..16) {
            0 => format!("{base} * {} + {small}", self.rng.u8(2..6)),
            1 => format!("{base} * {small}"),
            2 => format!("{base} - {small}"),
            3 => format!("300 - {base}"),
            4 => format!("clamp((int){base} - {small}, 0, n)"),
            5 => format!("{base} {} {}", self.pick(&["%", "/"]), self.pick(&["n", "m", "48", "64", "100"])),
            6 => format!("({base} ^ {})", self.pick(&["m", "16", "64", "1"])),
            7 => format!("({base} & {}{})", self.pick(&["", "~"]), power - 1),
            8 => format!("({base} >> {})", small % 8),
            9 => format!("(int)({base} + 0x7fffffe0u) - 0x7fffffe0L"),
            10 => format!("({} & 1023)", self.integer(1)),
            11 => format!("v_char + n * {small}L"),
            12 => format!("v_uchar * {small}"),
            13 => format!("{base} * 16 + get_global_id(1)"),
            _ => base,
        }
    }

    fn load(&mut self) -> String {
        let (index, ty, lanes) = (self.index(), self.pick(&INTEGERS), self.pick(&["2", "3", "4", "8"]));
        match self.rng.u8(0..14) {
            0 => format!("((global const {ty} *)in)[{index}]"),
            1 => format!("vload{lanes}({index}, (global const {ty} *)in).s{}", self.rng.u8(0..2)),
            2 => format!("table[({index}) {}]", self.pick(&["& 15", "% 19"])),
            3 => format!("array[({index}) {}]", self.pick(&["& 7", "% 9"])),
            4 => format!("array[{}]", self.rng.u8(0..8)),
            5 => self.punned(),
            6 => format!("({} ? in + 5 : (global const uint *)0)[{index}]", self.condition(1)),
            7 => format!("((hidden){{.bits = (ulong)in + 4 * (({index}) & 255)}}).pointer[3]"),
            8 => format!("({} ? array : mixed.words)[({index}) & 7]", self.condition(1)),
            9 => format!("((uint *)((ulong)array + 4 * (({index}) & 3)))[1]"),
            10 => format!("((handle){{array, 2}}).words[{}]", self.rng.u8(0..8)),
            _ => format!("in[{index}]"),
        }
    }

    fn punned(&mut self) -> String {
        let (member, count) = [("words", 8), ("longs", 4), ("shorts", 16), ("bytes", 32)][self.rng.usize(..4)];
        let index = if self.rng.u8(0..4) == 0 {
            format!("({}) & {}", self.index(), count - 1)
        } else {
            self.rng.u8(0..count).to_string()
        };
        format!("mixed.{member}[{index}]")
    }

    fn integer(&mut self, depth: u32) -> String {
        let ty = self.pick(&INTEGERS);
        if depth == 0 {
            return if self.rng.u8(0..4) == 0 { self.constant() } else { self.variable(ty) };
        }
        let (a, b) = (self.integer(depth - 1), self.integer(depth - 1));
        match self.rng.u8(0..14) {
            0 | 1 => self.load(),
            2 => format!("({} ? {a} : {b})", self.condition(depth - 1)),
            3 => format!("({ty})({a})"),
            4 => format!("{}(({ty}){a}, ({ty}){b})", self.pick(&["min", "max", "mul_hi", "rotate", "add_sat", "hadd"])),
            5 => format!("{}(({ty}){a})", self.pick(&["clz", "popcount", "abs"])),
            6 => format!("convert_{ty}_sat({})", self.float(depth - 1)),
            7 => format!("({a} {} {})", self.pick(&["/", "%", "<<", ">>", "*", "&"]), self.constant()),
            8 => format!("({})", self.index()),
            _ => format!("({a} {} {b})", self.pick(&["+", "-", "*", "&", "|", "^", "<<", ">>", "/", "%"])),
        }
    }

    fn float(&mut self, depth: u32) -> String {
        let ty = self.pick(&FLOATS);
        if depth == 0 {
            return self.variable(ty);
        }
        let (a, b) = (self.float(depth - 1), self.float(depth - 1));
        match self.rng.u8(0..9) {
            0 => format!("({ty})({})", self.integer(depth - 1)),
            1 => format!(
                "{}(({ty}){a})",
                self.pick(&["-", "fabs", "sqrt", "floor", "ceil", "trunc", "rint", "cos", "exp"])
            ),
            2 => format!(
                "fma(({ty}){}{a}, ({ty}){b}, ({ty}){}{})",
                self.pick(&["", "- "]),
                self.pick(&["", "- "]),
                self.float(0)
            ),
            3 => format!("({a} {} {b} ? {a} : {b})", self.pick(&["<", ">"])),
            4 => format!("({} ? {a} : {})", self.condition(depth - 1), self.pick(&["0", "1.5f"])),
            _ => format!("({a} {} {b})", self.pick(&["+", "-", "*", "/"])),
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        let comparison = self.pick(&["<", "<=", ">", ">=", "==", "!="]);
        match self.rng.u8(0..7) {
            0 if depth > 0 => format!(
                "({} {} {})",
                self.condition(depth - 1),
                self.pick(&["&&", "||", "!="]),
                self.condition(depth - 1)
            ),
            1 => format!("({} {comparison} {})", self.float(depth), self.float(0)),
            2 => format!("(x {comparison} {})", self.pick(&["n", "m", "17", "3"])),
            3 => format!("({} & 1)", self.integer(depth)),
            4 => format!("(n {comparison} 20)"),
            _ => format!("({} {comparison} {})", self.integer(depth), self.integer(0)),
        }
    }

    /// A small number that is the same for a whole group, though that may be hard to see.
    fn common(&mut self) -> &'static str {
        self.pick(&[
            "2",
            "(n & 3)",
            "(int)(get_group_id(0) % 3)",
            "(int)((x - get_local_id(0)) % 3)",
            "(int)(in[get_group_id(1)] & 3)",
        ])
    }

    fn block(&mut self, depth: u32, is_common: bool) {
        for _ in 0..self.rng.usize(1..5) {
            match self.rng.u8(0..10) {
                0..3 if depth > 0 => self.control(depth - 1, is_common),
                3 | 4 if is_common => self.cooperate(depth),
                _ => self.simple(is_common),
            }
        }
    }

    fn simple(&mut self, is_common: bool) {
        let (value, ty, float) = (self.integer(2), self.pick(&INTEGERS), self.pick(&FLOATS));
        let (plane, own) = (self.rng.usize(..WORDS_PER_ITEM), format!("(out + {WORDS_PER_ITEM} * ITEMS)"));
        let line = match self.rng.u8(0..21) {
            0 | 1 => format!("{} = {};", self.variable(float), self.float(2)),
            2 => format!("array[{}] = {value};", self.rng.u8(0..8)),
            3 => format!("array[({}) {}] += {value};", self.index(), self.pick(&["& 7", "& 7", "& 7", "% 9"])),
            4 => format!("{} = {value};", self.punned()),
            5 => format!(
                "quad = quad.yzwx * (int){value} + {};",
                self.pick(&["mixed.quads[1]", "((global const int4 *)in)[v_uchar]", "((global const int4 *)in)[x]"])
            ),
            6 | 7 => format!("out[{plane} * ITEMS + {}] += {value};", if plane == 1 { "ITEMS - 1 - id" } else { "id" }),
            8 => format!("{own}[{WORDS_PER_ITEM} * id + (uint){} % {WORDS_PER_ITEM}] ^= {value};", self.integer(0)),
            9 => {
                let lanes = self.pick(&["2", "3", "4"]);
                let narrow = self.pick(&["uchar", "ushort", "uint"]);
                format!(
                    "vstore{lanes}(convert_{narrow}{lanes}(quad.{}), id, (global {narrow} *)(out + ITEMS * (2 * {WORDS_PER_ITEM} + 4 * {})));",
                    &"xyzw"[..lanes.parse().unwrap()],
                    self.unique()
                )
            }
            10 => format!(
                "((global {ty} *)(out + ITEMS * (2 * {WORDS_PER_ITEM} + 4 * {})))[id] = {value};",
                self.unique()
            ),
            11 => {
                let (op, counter) = [("add", 0), ("xor", 2), ("max", 4), ("or", 6)][self.rng.usize(..4)];
                format!("atomic_{op}(counters + {counter} + {}, (uint){value});", self.pick(&["0", "(x & 1)"]))
            }
            12 | 13 if self.functions > 0 => {
                let (callee, private) = (
                    self.rng.usize(..self.functions),
                    self.pick(&["array", "mixed.words + 2", "v_int & 1 ? array : mixed.words"]),
                );
                format!(
                    "v_uint += f{callee}(PASSED, {}, {private}, in + {});",
                    self.pick(&["x", "n", "v_int"]),
                    self.pick(&["0", "x", "v_uchar"])
                )
            }
            16 => {
                let (row, length) = (self.pick(&["(x & 3)", "id % 4", "(v_uchar & 3)"]), self.rng.u8(1..100));
                format!(
                    "for (int k = 0; k < {length}; k++) v_long = v_long * 3 + ((global const {ty} *)in)[{row} * 101 + k];"
                )
            }
            17 => {
                let (fields, room) = (self.rng.u8(2..5), self.unique());
                let own = format!(
                    "((global {} *)(out + ITEMS * (2 * {WORDS_PER_ITEM} + 4 * {room})))",
                    self.pick(&["uchar", "short", "int"])
                );
                (0..fields)
                    .map(|_| format!("{own}[id * {fields} + {}] = {};", self.rng.u8(..fields), self.integer(1)))
                    .collect()
            }
            18 => (0..self.rng.u8(2..6))
                .map(|field| format!("w_uint += w_uint * 5 + ((global const {ty} *)in)[x * 3 + {field}];"))
                .collect(),
            14 if !is_common && !self.loops.is_empty() => {
                format!("if {} {};", self.condition(1), self.pick(&["break", "continue"]))
            }
            15 if !is_common && !self.is_in_kernel => format!("if {} return v_uint;", self.condition(1)),
            15 if !self.is_cooperative && self.is_in_kernel => {
                format!("if ({} && (v_int & 3) == 0) return;", self.condition(1))
            }
            _ => format!("{} {} {value};", self.variable(ty), self.pick(&["=", "+=", "^="])),
        };
        self.line(line);
    }

    /// A number that no other statement has.
    fn unique(&mut self) -> usize {
        self.labels += 1;
        self.labels
    }

    fn control(&mut self, depth: u32, is_common: bool) {
        let (number, condition) = (self.unique(), self.condition(1));
        // A jump must not skip a barrier.
        let outer = if is_common { std::mem::take(&mut self.loops) } else { Vec::new() };
        let nested = |this: &mut Self, before: String| {
            this.line(before);
            this.block(depth, false);
        };
        match self.rng.u8(0..8) {
            0..3 => {
                let (first, limit) =
                    (self.pick(&["0", "0", "x & 3", "1"]), self.pick(&["4", "n % 5", "(v_uchar & 7)", "8", "x % 6"]));
                self.loops.push(number);
                let step = self.pick(&["++", "+= 2"]);
                let head = match self.rng.u8(0..6) {
                    0 => format!("({first}) - 1; i{number}++ < {limit};"),
                    1 => format!("{limit}; i{number}-- > ({first});"),
                    2 if !limit.contains("v_") => format!("0; i{number} != {limit}; i{number}++"),
                    _ => format!("{first}; i{number} < {limit}; i{number}{step}"),
                };
                nested(self, format!("for (int i{number} = {head}) {{"));
                self.loops.pop();
            }
            3 => {
                let selector = self.integer(1);
                nested(self, format!("switch ({selector} & 7) {{ case 0: case 5: ;"));
                ["case 1: ;", "break; case 2: ;", "break; default: ;"]
                    .into_iter()
                    .for_each(|label| nested(self, label.into()));
            }
            // A loop with two entries.
            4 => {
                nested(self, format!("{{ if {condition} goto middle{number}; top{number}: ;"));
                nested(self, format!("middle{number}: ;"));
                self.line(format!("if (fuel-- > (v_int & 3)) goto top{number};"));
            }
            kind => {
                nested(self, format!("if {condition} {{"));
                if kind == 5 {
                    nested(self, "} else {".into());
                }
            }
        }
        self.line("}".into());
        if is_common {
            self.loops = outer;
        }
    }

    fn cooperate(&mut self, depth: u32) {
        let (number, common, value) = (self.unique(), self.common(), self.integer(1));
        const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE);";
        match self.rng.u8(0..6) {
            kind @ 0..3 if depth > 0 => {
                self.line(match kind {
                    0 => format!("for (int i{number} = 0; i{number} < {common}; i{number}++) {{"),
                    1 => format!("if ({common} > 0) {{"),
                    _ => format!("for (int i{number} = 0; i{number} < 2 + (lane & 3); i{number}++) if (i{number} >= 2) v_int++; else {{"),
                });
                self.block(depth - 1, true);
                self.cooperate(0);
                self.line("}".into());
            }
            3 => self.line(format!(
                "if (lane == 0) for (int k = 0; k < 4; k++) sums[k] = k; {BARRIER} atomic_add(sums + (v_int & 3), (uint){value}); \
                 {BARRIER} w_uint += sums[n & 3]; {BARRIER}"
            )),
            _ => {
                let other = self.pick(&["(lane + 1) % size", "size - 1 - lane", "v_uchar % size", "0", "max(lane - n, 0)", "min(lane ^ 16, size - 1)"]);
                self.line(format!("tile[lane] = {value}; {BARRIER} v_int += tile[{other}]; {BARRIER}"));
            }
        }
    }
}
