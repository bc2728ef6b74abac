#!/usr/bin/env python3
"""Fits the maths library's polynomials and writes src/library/maths/polynomials.rs. Needs mpmath.

Each is a weighted minimax fit by Lawson's method on a grid. Coefficients are rounded lowest first, and the
leading ones are followed by a new fit of the rest, which then absorb the rounding error.
"""

import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mpmath import mp

mp.prec = 300
GRID = 200
ROUNDS = 12
REFITTED = 3

Real = Any
Curve = Callable[[Real], Real]


class Target(NamedTuple):
    """The function that P should equal, and the factor from P's error to the result's relative error."""

    function: Curve
    weight: Curve


class Fit(NamedTuple):
    name: str
    meaning: str
    target: Target
    low: float
    high: float
    terms: int


def near_minimax(xs: list[Real], ys: list[Real], weights: list[Real], powers: range) -> list[Real]:
    """Least squares, again and again, with more emphasis each time on the points with the largest errors."""
    emphasis = [mp.one] * len(xs)
    columns = [[x**p for x in xs] for p in range(2 * powers[-1] + 1)]
    for _ in range(ROUNDS):
        shares = [e * w * w for e, w in zip(emphasis, weights)]
        targets = [share * y for share, y in zip(shares, ys)]
        moments = [mp.fdot(shares, column) for column in columns]
        rows = [[moments[p + q] for q in powers] for p in powers]
        solution = list(mp.lu_solve(mp.matrix(rows), mp.matrix([mp.fdot(targets, columns[p]) for p in powers])))
        errors = [abs(mp.fdot(solution, [columns[p][i] for p in powers]) - ys[i]) * weights[i] for i in range(len(xs))]
        worst = max(errors)
        emphasis = [e * error / worst for e, error in zip(emphasis, errors)]
    return solution


def solve(fit: Fit, bits: int) -> tuple[list[float], float]:
    """The coefficients, and the result's largest relative error."""
    xs = [fit.low + (fit.high - fit.low) * (1 - mp.cos(mp.pi * (i + 0.5) / GRID)) / 2 for i in range(GRID)]
    ys, weights = [fit.target.function(x) for x in xs], [abs(fit.target.weight(x)) for x in xs]
    coefficients = []
    for power in range(fit.terms):
        if power <= REFITTED:
            rest = near_minimax(xs, ys, weights, range(power, fit.terms))
        with mp.workprec(bits):
            coefficients.append(float(+rest.pop(0)))
        ys = [y - coefficients[-1] * x**power for x, y in zip(xs, ys)]
    return coefficients, float(max(abs(y) * w for y, w in zip(ys, weights)))


def odd(f: Curve, scale: Real = 1) -> Target:
    """scale f(r) = scale r + r z P(z), z = r^2."""
    return Target(
        lambda z: scale * (f(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, lambda z: z * mp.sqrt(z) / f(mp.sqrt(z)) / scale
    )


def second_order(f: Curve) -> Target:
    """f(r) = r + r^2 P(r)."""
    return Target(lambda r: (f(r) - r) / r**2, lambda r: r**2 / f(r))


def power_of(base: Real) -> Target:
    """base^r = 1 + r P(r)."""
    return Target(lambda r: mp.expm1(r * mp.log(base)) / r, lambda r: r / base**r)


def fits(double: bool) -> Iterator[Fit]:
    def pick(single: Real, wide: Real) -> Real:
        return wide if double else single

    half_ln2, s_squared, eighth_turn = 0.3467, 0.02944, pick(0.8, 0.786)
    pole, last = pick(2, 4), pick(10.1, 27.3)

    def scaled_erfc(t: Real) -> Real:
        a = pole * (1 + t) / (1 - t)
        return mp.erfc(a) * mp.exp(a * a) * (a + pole)

    def stirling(u: Real) -> Real:
        z = 1 / mp.sqrt(u)
        return z * (mp.loggamma(z) - (z - 0.5) * mp.log(z) + z - mp.log(2 * mp.pi) / 2)

    def log_gamma(r: Real) -> Real:
        return mp.loggamma(r + 2) / (r * (r + 1))

    cosine = Target(lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, lambda z: z / mp.cos(mp.sqrt(z)))
    erf = Target(lambda a: mp.log(mp.erfc(a)) / a, lambda a: a * mp.erfc(a) / mp.erf(a))
    erfc = Target(scaled_erfc, lambda t: 1 / scaled_erfc(t))
    series = "(r) = r + r z P(z), z = r^2"

    yield Fit("EXP", "exp(r) = 1 + r P(r)", power_of(mp.e), -half_ln2, half_ln2, pick(6, 11))
    yield Fit("EXP2", "2^r = 1 + r P(r)", power_of(2), -0.5002, 0.5002, pick(6, 11))
    yield Fit("EXP10", "10^r = 1 + r P(r)", power_of(10), -0.1506, 0.1506, pick(6, 11))
    yield Fit("EXPM1", "exp(r) - 1 = r + r^2 P(r)", second_order(mp.expm1), -half_ln2, half_ln2, pick(5, 10))
    if double:
        yield Fit("LOG", "2 atanh(s) = 2 s + s z P(z), z = s^2", odd(mp.atanh, 2), 0, s_squared, 7)
    else:
        yield Fit("LOG", "log(1 + f) = f + f^2 P(f)", second_order(mp.log1p), -0.293, 0.4143, 8)
    meaning = "c atanh(s) = c s + s z P(z), z = s^2, c = 2 / log(2)"
    yield Fit("LOG2", meaning, odd(mp.atanh, 2 / mp.log(2)), 0, s_squared, pick(3, 8))
    yield Fit("SIN", "sin" + series, odd(mp.sin), 0, eighth_turn**2, pick(3, 6))
    yield Fit("COS", "cos(r) = 1 + z P(z), z = r^2", cosine, 0, eighth_turn**2, pick(4, 7))
    yield Fit("ATAN", "atan" + series, odd(mp.atan), 0, 1, pick(8, 19))
    yield Fit("ASIN", "asin" + series, odd(mp.asin), 0, 0.25, pick(5, 12))
    yield Fit("SINH", "sinh" + series, odd(mp.sinh), 0, 1, pick(3, 7))
    yield Fit("ERF", "erfc(a) = exp(a P(a))", erf, 0, pick(4, 6), pick(7, 21))
    meaning = f"erfc(a) = exp(-a^2) P(t) / (a + {pole}), t = (a - {pole}) / (a + {pole})"
    yield Fit("ERFC", meaning, erfc, -1, (last - pole) / (last + pole), pick(10, 22))
    meaning = "log(gamma(z)) = (z - 1/2) log(z) - z + log(2 pi) / 2 + P(1 / z^2) / z"
    yield Fit("STIRLING", meaning, Target(stirling, mp.sqrt), 0, 0.1112, pick(3, 10))
    meaning = "log(gamma(2 + r)) = r (1 + r) P(r)"
    yield Fit("LGAMMA", meaning, Target(log_gamma, lambda r: 1 / log_gamma(r)), -1, 1, pick(12, 27))


def field(name: str, fit: Fit, bits: int) -> str:
    coefficients, error = solve(fit, bits)
    lines = [f"// {fit.meaning}, on [{fit.low:.4g}, {fit.high:.4g}]: relative error {error:.1e}.", f"{name}: &["]
    numbers = "".join(f"{coefficient!r}, " for coefficient in coefficients)
    lines += textwrap.wrap(numbers, 116, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False)
    return "".join(f"    {line}\n" for line in [*lines, "],"])


def main() -> None:
    text = "//! Written by `tools/fit_polynomials.py`.\n#![allow(clippy::approx_constant)]\n\nuse super::Polynomial;\n"
    for single, double in zip(fits(False), fits(True)):
        text += f"\n#[rustfmt::skip]\npub const {single.name}: Polynomial = Polynomial {{\n"
        text += field("single", single, 24) + field("double", double, 53) + "};\n"
    (Path(__file__).parents[1] / "src/library/maths/polynomials.rs").write_text(text)


if __name__ == "__main__":
    main()
