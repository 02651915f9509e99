"""Reads a kernel's machine code, as ACO, Clang, Intel's compiler and Mesa's for Intel print it."""

import re
from dataclasses import dataclass

LABEL = re.compile(r"\s*([\w.]+):\s*(?:;.*|//.*)?$")
# An optional predicate, the operation, and its operands.
INSTRUCTION = re.compile(r"\s*(?:\([^)]*\)\s*)?([a-z][\w.]*)(.*)")
BRANCH = re.compile(r"s_c?branch\w*|jmpi|goto(\.b)?|while")
MULTIPLY_ADD = re.compile(
    r"v_(dual_|pk_)?(fmac?|ma[cd])_(mix_)?f(16|32)\w*|v_(dual_)?dot[24]\w*|dp4a"
)
# The cycles for which one holds its unit, in those of an ordinary instruction.
MATRIX_CYCLES = {r"v_wmma\w*": 32, r"v_mfma\w*": 8, r"dpas\S*": 8}
SPILLS = [
    r"Scratch: (\d+) bytes per wave",
    r"; ScratchSize: (\d+)",
    r"//\.(?:spill size|private memory size) (\d+)",
    r"(\d+):\d+ spills:fills",
]


@dataclass
class Loop:
    instructions: int = 0
    multiply_adds: int = 0
    matrix_instructions: int = 0
    matrix_cycles: int = 0
    matrix_name: str = ""

    @property
    def work(self):
        return self.multiply_adds + 100 * self.matrix_instructions

    @property
    def share(self):
        """Of the cycles, if nothing waits for memory and no two instructions overlap."""
        others = self.instructions - self.matrix_instructions
        useful = self.matrix_cycles or self.multiply_adds
        return useful / max(others + self.matrix_cycles, 1)


def spilled(text):
    """In the compiler's own unit. An array that stays in memory counts too."""
    return sum(int(found) for pattern in SPILLS for found in re.findall(pattern, text))


def count(instructions, is_rdna4):
    loop = Loop(len(instructions))
    for operation, operands in instructions:
        is_intels = operation == "mad" and re.search(r":h?f\b", operands)
        loop.multiply_adds += bool(is_intels or MULTIPLY_ADD.fullmatch(operation))
        # It does the work of two v_fma_f32, and is counted as those.
        if operation == "v_pk_fma_f32":
            loop.multiply_adds += 1
            loop.instructions += 1
        # On Alchemist, a chain of dpas may start with a dummy, whose factors are its own result.
        if re.search(r"(r\d+):f +null:f +\1:", operands):
            continue
        for pattern, cycles in MATRIX_CYCLES.items():
            if re.fullmatch(pattern, operation):
                loop.matrix_instructions += 1
                loop.matrix_cycles += cycles // 2 if is_rdna4 else cycles
                loop.matrix_name = re.match(r"(?:v_)?([a-z]+)", operation)[1]
    return loop


def hot_loop(text):
    """Of the innermost loops that multiply, the one with the most work."""
    labels, instructions, spans = {}, [], {}
    for line in text.splitlines():
        if label := LABEL.match(line):
            labels[label[1]] = len(instructions)
            continue
        # RDNA 3 and 4 can issue two instructions as one.
        for part in re.split(r"//| ; ", line)[0].split("::"):
            if not (found := INSTRUCTION.match(part)):
                continue
            instructions.append(found.groups())
            if BRANCH.fullmatch(found[1]):
                for target in set(re.findall(r"[\w.]+", found[2])) & labels.keys():
                    spans[labels[target]] = len(instructions)
    loops = {span: count(instructions[slice(*span)], "gfx12" in text) for span in spans.items()}
    loops = {span: loop for span, loop in loops.items() if loop.work > 0}

    def has_much_inside(span):
        return any(
            other != span
            and span[0] <= other[0]
            and other[1] <= span[1]
            and 4 * it.work > loops[span].work
            for other, it in loops.items()
        )

    innermost = [loop for span, loop in loops.items() if not has_much_inside(span)]
    return max(innermost, key=lambda loop: loop.work, default=Loop())
