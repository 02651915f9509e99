"""Runs operations of arith and math on bit patterns, in a linalg region or in a Triton kernel."""

import math
import re
from fractions import Fraction
from typing import NamedTuple

import torch
from mlir_text import call, load

from torch_ocl.triton import from_ttir

COUNT = 512
MODES = ["to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"]


class Float(NamedTuple):
    """A format in exact arithmetic. `top` is the first code that is no finite number."""

    width: int
    fraction_bits: int
    bias: int
    top: int

    @property
    def sign(self):
        return 1 << self.width - 1

    @property
    def has_infinity(self):
        return self.top < self.sign - 1

    def size_of(self, code):
        exponent, fraction = divmod(code, 1 << self.fraction_bits)
        digits = fraction + (min(exponent, 1) << self.fraction_bits)
        return digits * Fraction(2) ** (max(exponent, 1) - self.bias - self.fraction_bits)

    def is_nan(self, bits):
        if self.top == self.sign:
            return bits == self.sign
        return bits % self.sign >= self.top + self.has_infinity

    def decode(self, bits):
        if self.is_nan(bits):
            return math.nan
        code = bits % self.sign
        size = math.inf if code == self.top else float(self.size_of(code))
        return -size if bits & self.sign else size

    def encode(self, x, mode=MODES[0]):
        """None stands for any NaN."""
        if x != x:
            return None
        is_negative = x < 0 or (x == 0 and math.copysign(1, x) < 0)
        code = self.top
        if abs(x) != math.inf:
            size = abs(Fraction(x))
            exponent = max(math.frexp(size)[1] - 1 if size else -self.bias, 1 - self.bias)
            if size and size < Fraction(2) ** exponent and exponent > 1 - self.bias:
                exponent -= 1
            steps = size / Fraction(2) ** (exponent - self.fraction_bits)
            goes_down = mode in ("toward_zero", "upward" if is_negative else "downward")
            rounding = {MODES[0]: round, MODES[4]: lambda it: math.floor(it + Fraction(1, 2))}
            whole = rounding.get(mode, math.floor if goes_down else math.ceil)(steps)
            below = exponent + self.bias - 1 << self.fraction_bits
            code = min(below + whole, self.top - goes_down)
        if code == self.top and not self.has_infinity:
            return None
        return code | self.sign * (is_negative and (code > 0 or self.top < self.sign))


FLOATS = {
    "f64": Float(64, 52, 1023, 0x7FF << 52),
    "f32": Float(32, 23, 127, 0xFF << 23),
    "f16": Float(16, 10, 15, 0x7C00),
    "bf16": Float(16, 7, 127, 0x7F80),
    "f8E5M2": Float(8, 2, 15, 0x7C),
    "f8E4M3FN": Float(8, 3, 7, 0x7F),
    "f8E5M2FNUZ": Float(8, 2, 16, 0x80),
    "f8E4M3FNUZ": Float(8, 3, 8, 0x80),
}


class Case(NamedTuple):
    """`text` takes %a, %b and %c, and writes types as !f32. `meaning` takes and gives bits."""

    text: str
    operand: str
    result: str
    meaning: object


def width(name):
    return FLOATS[name].width if name in FLOATS else int(name[1:])


def signed(bits, count):
    return (bits + (1 << count - 1)) % (1 << count) - (1 << count - 1)


def steps(case, k):
    """From the i64 operands %a, %b and %c to the i64 result %r{k}."""
    lines = []

    def convert(value, operation, source, target):
        if source == target:
            return value
        lines.append(f"%v{k}_{len(lines)} = arith.{operation} {value} : !{source} to !{target}")
        return lines[-1].split()[0]

    given, made = (f"i{width(it)}" for it in (case.operand, case.result))
    operands = {
        it: convert(convert(it, "trunci", "i64", given), "bitcast", given, case.operand)
        for it in ("%a", "%b", "%c")
    }
    lines.append(f"%y{k} = " + re.sub(r"%[abc]\b", lambda it: operands[it[0]], case.text))
    bits = convert(convert(f"%y{k}", "bitcast", case.result, made), "extui", made, "i64")
    return "\n".join([*lines, f"%r{k} = arith.ori {bits}, {bits} : !i64\n"])


def linalg_text(cases):
    result = f"tensor<{len(cases)}x{COUNT}xi64>"
    operand = f"tensor<{COUNT}xi64>"
    body = "".join(
        f"""{steps(it, k)}%k{k} = arith.constant {k} : index
        %is{k} = arith.cmpi eq, %row, %k{k} : index
        %s{k + 1} = arith.select %is{k}, %r{k}, %s{k} : i64\n"""
        for k, it in enumerate(cases)
    )
    return f"""func.func @main(%x: {operand}, %y: {operand}, %z: {operand}) -> {result} {{
      %r = tensor.generate {{
      ^bb0(%row: index, %i: index):
        %a = tensor.extract %x[%i] : {operand}
        %b = tensor.extract %y[%i] : {operand}
        %c = tensor.extract %z[%i] : {operand}
        %s0 = arith.constant 0 : i64
        {body.replace("!", "")}
        tensor.yield %s{len(cases)} : i64
      }} : {result}
      return %r : {result} }}"""


def triton_text(cases):
    def block(element):
        return f"tensor<128x{element}>"

    pointers = block("!tt.ptr<i64>")

    def place(name, pointer, offset):
        return f"""%o_{name} = arith.constant dense<{offset}> : !i32
        %i_{name} = arith.addi %i, %o_{name} : !i32
        %s_{name} = tt.splat {pointer} : !tt.ptr<i64> -> {pointers}
        %p_{name} = tt.addptr %s_{name}, %i_{name} : {pointers}, !i32\n"""

    loads = (f"{place(it, '%' + it * 2, 0)}%{it} = tt.load %p_{it} : {pointers}\n" for it in "abc")
    stores = (
        f"{steps(it, k)}{place(k, '%out', k * COUNT)}tt.store %p_{k}, %r{k} : {pointers}\n"
        for k, it in enumerate(cases)
    )
    parameters = ", ".join(f"%{it}: !tt.ptr<i64>" for it in ("aa", "bb", "cc", "out"))
    text = f"""tt.func public @k({parameters}) {{
        %program = tt.get_program_id x : i32
        %size = arith.constant 128 : i32
        %first = arith.muli %program, %size : i32
        %firsts = tt.splat %first : i32 -> !i32
        %range = tt.make_range {{start = 0 : i32, end = 128 : i32}} : !i32
        %i = arith.addi %firsts, %range : !i32
        {"".join(loads)}{"".join(stores)}tt.return }}"""
    return re.sub(r"!(?!tt\.)(\w+)", lambda it: block(it[1]), text)


def columns(rows):
    assert len(rows) <= COUNT
    padded = [(*rows[i % len(rows)], 0, 0)[:3] for i in range(COUNT)]
    return torch.tensor([[signed(it, 64) for it in row] for row in padded]).T.contiguous()


def mistakes(cases, rows, results):
    for case, found in zip(cases, results.tolist(), strict=True):
        for row, number in zip(rows, found, strict=False):
            operands = [it % (1 << width(case.operand)) for it in row]
            bits, wanted = number % 2**64, case.meaning(*operands)
            if wanted is NotImplemented:
                continue
            is_nan = wanted is None and FLOATS[case.result].is_nan(bits)
            if not is_nan and (wanted is None or bits != wanted % (1 << width(case.result))):
                yield case.text, [hex(it) for it in operands], hex(bits), wanted and hex(wanted)


def check(front_end, folder, cases, rows):
    """A meaning gives NotImplemented where MLIR defines none."""
    if front_end == "linalg":
        (results,) = call(load(folder, linalg_text(cases)), *columns(rows))
    else:
        results = torch.zeros(len(cases), COUNT, dtype=torch.int64, device="ocl")
        from_ttir(triton_text(cases))[COUNT // 128](*columns(rows).to("ocl"), results)
    found = list(mistakes(cases, rows, results.cpu()))
    assert not found, found[:9]
