// The preprocessor, and the predefined macros. src/files/checks.rs describes the format.

//! test expansion
#define TWICE(x) ((x) + (x))
#define APPLY(f, x) f(x)
#define NOTHING
#define CALLED_LATER TWICE
TEST {
    int loop = 1, TWICE = 5;
#define loop (loop + 1)
    CHECK(APPLY(TWICE, TWICE(id)) == 4 * id && CALLED_LATER(2) NOTHING == 4);
    CHECK(loop == 2 && TWICE == 5);
#undef loop
    CHECK(loop == 1);
}

//! test pasting_and_quoting
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define QUOTE(x) #x
#define QUOTED(x) QUOTE(x)
#define WIDTH 4
TEST {
    JOIN(int, WIDTH) v = PASTE(1, 0);
    v PASTE(+, =) PASTE(, 1);
    CHECK(v.w == 11 && sizeof QUOTE(WIDTH) == 6 && sizeof QUOTED(WIDTH) == 2);
    CHECK(sizeof QUOTE(  a   "\n"  ) == 7);
}

//! test conditionals
#define ONE 1
#if defined ONE && !defined(TWO) && UNKNOWN == 0 && -1 < 0 && !(-1 < 0u) && (1 << 40) > 0 && 'a' == 97
#  if 0
#    error not reached
#    unknown directive
#  elif ONE ? 2 : 1 / 0
#    define RESULT 1
#  else
#    define RESULT 2
#  endif
#endif
TEST { CHECK(RESULT == 1); }

//! test lines_and_comments
#define LONG_MACRO 1 + \
    2 /* a comment
    over two lines */ + 3
TEST {
    int spl\
it = LONG_MACRO; // a comment that goes on \
    split = 0;
    CHECK(split == 6 && __LINE__ == 8);
}

//! test options
//! options -D PLAIN -DVALUE=7 -D NEGATIVE=-2 -cl-fast-relaxed-math -w
TEST { CHECK(PLAIN == 1 && VALUE == 7 && NEGATIVE == -2 && __FAST_RELAXED_MATH__ == 1); }

//! test predefined_constants
TEST {
    CHECK(CHAR_BIT == 8 && CHAR_MIN == -128 && UCHAR_MAX == 255 && SHRT_MIN == -32768 && USHRT_MAX == 65535);
    CHECK(INT_MIN == -INT_MAX - 1 && UINT_MAX == ~0u && LONG_MAX == 0x7fffffffffffffff && LONG_MIN < 0);
    CHECK(as_uint(FLT_MAX) == 0x7f7fffff && FLT_MIN == 0x1p-126f && FLT_EPSILON == 0x1p-23f && FLT_MANT_DIG == 24);
    CHECK(MAXFLOAT == FLT_MAX && isinf(HUGE_VALF) && isinf(INFINITY) && isnan(NAN));
    CHECK(M_PI_F == 3.14159265f && M_E_F == 2.71828183f && M_SQRT2_F == 1.41421356f && M_LN2_F == 0.69314718f);
}
