//! Seeded random input. `FRONTEND_ROUNDS` sets how much.

use crate::files::cases;
use crate::{build, build_with, clean};
use cranecl_clc_frontend::tree::ExprKind;
use cranecl_clc_frontend::types::Type;
use cranecl_clc_frontend::{Options, Target, Unit, compile_preprocessed};
use fastrand::Rng;

fn seeds() -> impl Iterator<Item = Rng> {
    (0..std::env::var("FRONTEND_ROUNDS").map_or(3000, |rounds| rounds.parse().unwrap())).map(Rng::with_seed)
}

fn pick<'t>(rng: &mut Rng, choices: &[&'t str]) -> &'t str {
    choices[rng.usize(..choices.len())]
}

/// Whatever the text, there is an error or else a sound unit that its stored form gives again.
fn assert_sound(text: &[u8], options: &str) {
    let outcome = std::panic::catch_unwind(|| {
        let compilation = build_with(text, options, &Target::FULL, &[]);
        let Some(unit) = compilation.unit else { return assert!(compilation.log.contains("error: ")) };
        assert_typed(&unit);
        let again = clean(compile_preprocessed(&unit.preprocessed, &Target::FULL));
        assert_eq!((again.preprocessed, again.exprs.len()), (unit.preprocessed, unit.exprs.len()));
    });
    assert!(outcome.is_ok(), "with the options '{options}' and the source:\n{}", String::from_utf8_lossy(text));
}

fn assert_typed(unit: &Unit) {
    for expr in &unit.exprs {
        let same = match expr.kind {
            ExprKind::Binary { left, right, .. } => vec![left, right],
            ExprKind::Conditional { then, otherwise, .. } | ExprKind::Select { then, otherwise, .. } => {
                vec![then, otherwise]
            }
            ExprKind::Assign { place, value, .. } | ExprKind::Modify { place, value, .. } => vec![place, value],
            ExprKind::Unary(_, inner) | ExprKind::Load { place: inner, .. } => vec![inner],
            _ => vec![],
        };
        assert!(expr.ty != Type::Error && same.iter().all(|&id| unit[id].ty == expr.ty), "{expr:?}");
    }
}

#[test]
fn mutated_programs_get_an_error_or_a_sound_unit() {
    let corpus: Vec<_> = cases("accepted").into_iter().chain(cases("diagnostics")).collect();
    let is_break = |it: char| !it.is_alphanumeric() && it != '_';
    let split = |text| {
        str::split_inclusive(text, is_break)
            .flat_map(|it| <[&str; 2]>::from(it.split_at(it.trim_end_matches(is_break).len())))
    };
    let pieces: Vec<Vec<&str>> =
        corpus.iter().map(|case| split(&case.text).filter(|it| !it.is_empty()).collect()).collect();
    for mut rng in seeds() {
        let index = rng.usize(..corpus.len());
        let mut text = pieces[index].clone();
        for _ in 0..rng.usize(1..4) {
            let (at, donor) = (rng.usize(..text.len()), &pieces[rng.usize(..pieces.len())]);
            let start = rng.usize(..donor.len());
            match rng.u8(..8) {
                0 => drop(text.remove(at)),
                1 => drop(text.splice(at..at, donor[start..].iter().copied().take(rng.usize(1..12)))),
                // Swapping like for like usually gets past the parser.
                _ => {
                    let is_like = |other: &&&str| other.starts_with(is_break) == text[at].starts_with(is_break);
                    let donor = if rng.bool() { &donor[start..] } else { &pieces[index][at.saturating_sub(30)..] };
                    text[at] = donor.iter().filter(is_like).nth(rng.usize(..8)).unwrap_or(&"");
                }
            }
        }
        let mut bytes = text.concat().into_bytes();
        if rng.u8(..10) == 0 {
            let at = rng.usize(..bytes.len());
            if rng.bool() { bytes[at] = rng.u8(..) } else { bytes.truncate(at) }
        }
        assert_sound(&bytes, &corpus[index].options);
    }
}

#[test]
fn random_directives_get_an_error_or_a_sound_unit() {
    let starts = [
        "#define A",
        "#define F(x,y)",
        "#define V(...)",
        "#if",
        "#elif",
        "#else",
        "#endif",
        "#line",
        "#pragma",
        "#include",
        "#undef",
        "",
        "",
    ];
    let words: Vec<_> = r#"A F V x y __VA_ARGS__ ( ( ) ) , # ## defined 1 0x 1e "s" 'c' " \ / * ? : < > ; _Pragma pack unroll __LINE__ __has_include é ??/"#.split(' ').collect();
    for mut rng in seeds() {
        let mut text = String::new();
        for _ in 0..rng.usize(1..8) {
            text += pick(&mut rng, &starts);
            (0..rng.usize(..7)).for_each(|_| text.extend([pick(&mut rng, &[" ", " ", ""]), pick(&mut rng, &words)]));
            text += "\n";
        }
        assert_sound(text.as_bytes(), "");
    }
}

/// An expression of any types, which is often wrong.
fn expression(rng: &mut Rng, depth: u32, leaves: &[&str], shapes: &[&str]) -> String {
    if depth == 0 || rng.u8(..5) == 0 {
        return pick(rng, leaves).into();
    }
    let mut parts = pick(rng, shapes).split('@');
    let first = String::from(parts.next().unwrap());
    parts.fold(first, |text, part| text + &expression(rng, depth - 1, leaves, shapes) + part)
}

#[test]
fn random_expressions_get_an_error_or_a_sound_unit() {
    let leaves: Vec<_> = r#"i c f h v w p q s a t e m 0 1 -1L 2.5f true NULL "s" g T K"#.split(' ').collect();
    let shapes: Vec<_> = "(@+@);(@-@);(@/@);(@<<@);(@<@);(@&&@);(@=@);(@*=@);(@,@);(@?@:@);(@?:@);!@;~@;(-@);(*@);(&@);(@)++;@[@];\
        (@).x;(@).hi;(@)->x;(int)@;(void)@;(bool)@;(int3)(@,@);(float4)(@);(S){@,@};(int[]){[@]=@};(global int*)@;sizeof(@);\
        max(@,@);select(@,@,@);vload4(@,@);shuffle(@,@);as_int(@);read_imagef(@,@);atomic_load(@);printf(@,@);(typeof(@))@"
        .split(';')
        .collect();
    let top = "typedef struct { int x; float y[2]; } S; constant int T[2] = {1, 2}; constant S K = {1};";
    let head = "void g(int i, uchar c, float f, half h, float4 v, int3 w, global int *p, void *q, S s, atomic_int *t, event_t e, image2d_t m)";
    for mut rng in seeds() {
        let depth = rng.u32(1..4);
        let value = expression(&mut rng, depth, &leaves, &shapes);
        let context =
            pick(&mut rng, &["@;", "@;", "S z[] = {@};", "constant S z = {@};", "constant int3 z = @;", "int z[@];"]);
        assert_sound(
            format!("{top} {head} {{ int a[2]; {} }}", context.replace('@', &value)).as_bytes(),
            "-cl-std=CL3.0",
        );
    }
}

/// The preprocessor and the parser arrange operators by separate means.
#[test]
fn the_preprocessor_and_the_checker_agree_on_arithmetic() {
    let shapes: Vec<_> = "@ + @;@ - @;@ * @;@ & @;@ | @;@ ^ @;(@ < @) * 1L;(@ == @ && @ || @) * 1L;(@ ? @ : @);(@) / 7L;(@) % 5L;((@) >> 3);~@;- @;(@)".split(';').collect();
    for mut rng in seeds() {
        let value = expression(&mut rng, 4, &["0L", "1L", "7L", "1234567L", "0x7fffffffffffffffL"], &shapes);
        let unit = clean(build(&format!("constant long value = {value};"), ""));
        let folded = u64::from_le_bytes(unit.globals[0].data.as_ref().unwrap().bytes[..].try_into().unwrap());
        clean(build(&format!("#if ({value}) != {folded}u\n#error {value}\n#endif"), ""));
    }
}

#[test]
fn random_options_are_refused_or_usable() {
    let words = [
        "-D",
        "-U",
        "-I",
        "X",
        "=",
        "(",
        ")",
        "x",
        "#",
        "\"",
        "'",
        "\\",
        " ",
        " ",
        "\n",
        "é",
        "/*",
        "-w",
        "-cl-std=",
        "CL3.0",
        "-cl-fast-relaxed-math",
    ];
    for mut rng in seeds() {
        let text: String = (0..rng.usize(..8)).map(|_| pick(&mut rng, &words)).collect();
        if let Ok(options) = Options::parse(&text) {
            let kept = Options { macros: Vec::new(), include_dirs: Vec::new(), ..options };
            assert_eq!(Options::parse(&kept.after_preprocessing()), Ok(kept));
            assert_sound(b"constant int x = X;", &text);
        }
    }
}
