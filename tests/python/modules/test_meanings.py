"""arith and math at their edges, bit for bit, in both front ends."""

import itertools
import math
import operator
import random
from fractions import Fraction

import mlir_scalars
import pytest
from mlir_scalars import COUNT, FLOATS, MODES, Case, signed


@pytest.fixture(params=["linalg", "triton"])
def check(request, tmp_path):
    return lambda cases, rows: mlir_scalars.check(request.param, tmp_path, cases, rows)


def near_ties(source, target):
    """Numbers of the source at, just below and just above the target's numbers and midpoints."""
    one = 1 << target.fraction_bits
    for code in (0, one - 1, (target.bias << target.fraction_bits) + 1, 3 * one, target.top - 1):
        low, high = target.size_of(code), target.size_of(code + 1)
        for size, step in itertools.product((low, (low + high) / 2), (-1, 0, 1)):
            yield max(source.encode(size) + step, 0)


@pytest.mark.parametrize("source", ["f32", "f64"])
def test_truncf_rounds_once_in_each_mode(check, source):
    wide = FLOATS[source]
    targets = {name: it for name, it in FLOATS.items() if it.width < wide.width}
    cases = [
        Case(
            f"arith.truncf %a {mode} : !{source} to !{name}",
            source,
            name,
            lambda a, it=it, mode=mode: it.encode(wide.decode(a), mode),
        )
        for name, it in targets.items()
        for mode in MODES
    ]
    sizes = {bits for it in targets.values() for bits in near_ties(wide, it)}
    sizes |= {wide.top - 1, wide.top, wide.top + 1, wide.sign - 1}
    check(cases, [(it | sign,) for it in sorted(sizes) for sign in (0, wide.sign)])


def test_integers_are_rounded_once(check):
    def case(sign, count, name):
        def meaning(a):
            return FLOATS[name].encode(signed(a, count) if sign == "s" else a)

        return Case(f"arith.{sign}itofp %a : !i{count} to !{name}", f"i{count}", name, meaning)

    names = ["f32", "f16", "bf16", "f8E5M2"]
    cases = [case(*it) for it in itertools.product("su", (32, 64), names)]
    ties = [
        (1 << power) + (odd << power - digits) + step
        for power in (24, 25, 30, 31, 36, 47, 48, 53, 60, 62, 63)
        for digits, odd, step in itertools.product((8, 24), (1, 3), (-1, 0, 1))
    ]
    check(cases, [(it * sign,) for it in (0, 1, 65519, 65520, 2**63, *ties) for sign in (1, -1)])


@pytest.mark.parametrize("name", ["f32", "f16", "bf16"])
def test_zeros_and_nans(check, name):
    it = FLOATS[name]

    def extreme(choose):
        def meaning(a, b):
            if it.is_nan(a) or it.is_nan(b):
                return None
            return choose(a, b, key=lambda x: (it.decode(x), not x & it.sign))

        return meaning

    def comparison(relation, if_unordered):
        def meaning(a, b):
            is_unordered = it.is_nan(a) or it.is_nan(b)
            return if_unordered if is_unordered else relation(it.decode(a), it.decode(b))

        return meaning

    payload = it.sign | it.top | 5
    meanings = {
        "arith.maximumf %a, %b": extreme(max),
        "arith.minimumf %a, %b": extreme(min),
        "arith.negf %a": lambda a, b: a ^ it.sign,
        "math.absf %a": lambda a, b: a % it.sign,
        "math.copysign %a, %b": lambda a, b: a % it.sign | b & it.sign,
        '"arith.bitcast"(%a)': lambda a, b: a,
    }
    cases = [
        Case(
            f"{text} : (!{name}) -> !{name}" if '"' in text else f"{text} : !{name}", name, name, f
        )
        for text, f in meanings.items()
    ]
    for relation, kind in itertools.product(("eq", "ne", "lt", "ge"), "ou"):
        meaning = comparison(getattr(operator, relation), kind == "u")
        cases.append(Case(f"arith.cmpf {kind}{relation}, %a, %b : !{name}", name, "i1", meaning))
    sizes = [0, it.encode(1), it.encode(2.5), it.top, payload % it.sign, it.sign - 1]
    check(cases, list(itertools.product([x | s for x in sizes for s in (0, it.sign)], repeat=2)))


@pytest.mark.parametrize("name", ["f16", "bf16"])
def test_a_narrow_fma_rounds_once(check, name):
    it = FLOATS[name]

    def meaning(*operands):
        a, b, c = (Fraction(it.decode(x)) for x in operands)
        return it.encode(a * b + c)

    # Each product lies midway between two numbers, and the addend is too small for a float32 sum.
    one = 1 << it.fraction_bits
    tiny = it.encode(2**-14)
    rows = [
        (it.encode(1.5), it.encode(Fraction(one + odd, one) * 2**14), tiny | sign)
        for odd in (1, 3, 5, 7)
        for sign in (0, it.sign)
    ]
    rows.append((it.top - 1, it.encode(2), it.sign | it.top - 1))
    draw = random.Random(0)
    rows += [tuple(it.encode(draw.gauss(0, 4)) for _ in range(3)) for _ in range(COUNT - len(rows))]
    check([Case(f"math.fma %a, %b, %c : !{name}", name, name, meaning)], rows)


@pytest.mark.parametrize("count", [8, 32, 64])
def test_integers(check, count):
    name, lowest = f"i{count}", -(1 << count - 1)

    def case(operation, function, has_sign, is_defined=lambda a, b: True):
        def meaning(a, b):
            a, b = (signed(it, count) if has_sign else it for it in (a, b))
            return function(a, b) if is_defined(a, b) else NotImplemented

        return Case(f"arith.{operation} %a, %b : !{name}", name, name, meaning)

    def dividing(rounding):
        return lambda a, b: rounding(Fraction(a, b))

    def fits(a, b):
        return (a, b) != (lowest, -1)

    cases = [
        case("muli", operator.mul, False),
        case("divsi", dividing(math.trunc), True, fits),
        case("ceildivsi", dividing(math.ceil), True, fits),
        case("floordivsi", dividing(math.floor), True, fits),
        case("remsi", lambda a, b: a - b * math.trunc(Fraction(a, b)), True, fits),
        case("divui", operator.floordiv, False),
        case("ceildivui", dividing(math.ceil), False),
        case("remui", operator.mod, False),
        case("maxsi", max, True),
        case("minui", min, False),
        case("shli", operator.lshift, False, lambda a, b: b < count),
        case("shrui", operator.rshift, False, lambda a, b: b < count),
        case("shrsi", operator.rshift, True, lambda a, b: 0 <= b < count),
        Case(f"math.absi %a : !{name}", name, name, lambda a, b: abs(signed(a, count))),
    ]
    edges = [1, -1, 2, -2, 7, -7, count - 1, lowest, lowest + 1, ~lowest]
    check(cases, list(itertools.product([0, *edges], edges)))
