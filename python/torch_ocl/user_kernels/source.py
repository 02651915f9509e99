"""Gives a user's kernel the entry that the launcher expects.

A tensor is a buffer and an offset, and a launch is a flat range that may go in pieces. So the
kernel's parameters become its first variables, and macros give it the range that the user named.
"""

import re
from dataclasses import dataclass

import torch

TYPES = {
    "char": torch.int8, "uchar": torch.uint8, "short": torch.int16, "ushort": torch.uint16,
    "int": torch.int32, "uint": torch.uint32, "long": torch.int64, "ulong": torch.uint64,
    "half": torch.float16, "float": torch.float32, "double": torch.float64,
}  # fmt: skip

_NOT_CODE = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_ATTRIBUTES = r"(?:__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)\s*)*"
_KERNEL_HEAD = (
    rf"{_ATTRIBUTES}\b(?:__)?kernel\s+{_ATTRIBUTES}void\s+{_ATTRIBUTES}"
    r"(\w+)\s*\(([^()]*)\)\s*\{"
)
_QUALIFIERS = {"global", "const", "restrict", "volatile", "private"}


@dataclass
class Parameter:
    declaration: str
    name: str
    type: str  # of a vector's elements
    is_pointer: bool
    is_written: bool

    @classmethod
    def parse(cls, declaration: str) -> "Parameter":
        words = [it.removeprefix("__") for it in re.findall(r"\w+|\*", declaration)]
        is_pointer = "*" in words
        stem = " ".join(it for it in words[:-1] if it not in _QUALIFIERS and it != "*")
        type = stem.replace("unsigned ", "u").replace("unsigned", "uint")
        if is_pointer and "global" not in words:
            raise ValueError(f"`{declaration}` must be global. Declare local arrays in the body.")
        if not is_pointer and (type not in TYPES or type == "half"):
            raise ValueError(f"`{declaration}` must be a pointer, an integer, a float or a double.")
        is_written = is_pointer and "const" not in words[: words.index("*")]
        return cls(declaration, words[-1], re.sub(r"\d+$", "", type), is_pointer, is_written)

    def definition(self, value: str) -> str:
        if not self.is_pointer:
            bits = {"float": f"as_float((uint){value})", "double": f"as_double({value})"}
            value = bits.get(self.type, value)
        return f"{self.declaration} = {value};"


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def _without_other_kernels(text: str, name: str) -> str:
    """They have no range of their own. Every line keeps its number."""
    code = _NOT_CODE.sub(lambda it: _blank(it[0]), text)
    for head in re.finditer(_KERNEL_HEAD, code):
        depth = 1
        for brace in re.finditer("[{}]", code[head.end() :]) if head[1] != name else ():
            depth += 1 if brace[0] == "{" else -1
            if depth == 0:
                start, end = head.start(), head.end() + brace.end()
                text = text[:start] + _blank(text[start:end]) + text[end:]
                break
    return text


def _range_macros(group: tuple[int, ...], rank: int) -> list[str]:
    """Only the kernel's body has the variables ocl_groups0 to ocl_groups2."""
    x, y, z = group
    ids = [
        ["ocl_group()", "0", "0"],
        ["ocl_group() % ocl_groups0", "ocl_group() / ocl_groups0", "0"],
        [
            "ocl_group() % ocl_groups0",
            "ocl_group() / ocl_groups0 % ocl_groups1",
            "ocl_group() / ocl_groups0 / ocl_groups1",
        ],
    ][rank - 1]

    def by_dimension(first: object, second: object, third: object, other: int) -> str:
        return f"((d) == 0 ? {first} : (d) == 1 ? {second} : (d) == 2 ? {third} : (size_t){other})"

    meanings = {
        "get_local_size": by_dimension(x, y, z, 1),
        "get_num_groups": by_dimension("ocl_groups0", "ocl_groups1", "ocl_groups2", 1),
        "get_local_id": by_dimension(
            f"ocl_item() % {x}", f"ocl_item() / {x} % {y}", f"ocl_item() / {x * y}", 0
        ),
        "get_group_id": by_dimension(ids[0], ids[1], ids[2], 0),
        "get_global_size": "(get_num_groups(d) * get_local_size(d))",
        "get_global_id": "(get_group_id(d) * get_local_size(d) + get_local_id(d))",
        "get_global_offset": "((size_t)0)",
    }
    return [f"#undef {name}\n#define {name}(d) {meaning}" for name, meaning in meanings.items()]


class Source:
    def __init__(self, text: str, name: str) -> None:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise ValueError(f"{name!r} is not the name of a function.")
        self._text = _without_other_kernels(text.removeprefix("\ufeff"), name)
        self._name = name
        found = re.search(_KERNEL_HEAD, _NOT_CODE.sub(lambda it: _blank(it[0]), self._text))
        if found is None or found[1] != name:
            raise ValueError(f"The source does not define `kernel void {name}(...)`.")
        self._head = found.span()
        declarations = [" ".join(it.split()) for it in found[2].split(",")]
        self.parameters = [Parameter.parse(it) for it in declarations if it not in ("", "void")]
        required = re.search(r"reqd_work_group_size\s*\(([\d\s,]+)\)", found[0])
        self.required_group = required and tuple(map(int, required[1].split(",")))

    def for_launches(self, group: tuple[int, ...], rank: int) -> str:
        """Its arguments are the kernel's, and then the numbers of groups in three dimensions."""
        start, end = self._head
        count = len(self.parameters)
        values = [f"ocl_value{i}" for i in range(count)]
        entry = ["KERNEL { begin_kernel();"]
        for i, it in enumerate(self.parameters):
            type = "global void*" if it.is_pointer else "const ulong"
            entry.append(f"{type} {values[i]} = ocl_argument{i}();")
        entry += [f"const uint ocl_groups{d} = ocl_argument{count + d}();" for d in range(3)]
        # The entry's own variables have these names.
        taken = sorted(set(re.findall(r"\b(?:a\d+|scalars)\b", self._text)))
        renames = [f"#define {it} ocl_users_{it}" for it in taken]
        line = self._text.count("\n", 0, end) + 1
        return "\n".join(
            [
                "uint ocl_group(void) { return get_group_id(0); }",
                "uint ocl_item(void) { return get_local_id(0); }",
                *_range_macros(group, rank),
                *renames,
                f'#line 1 "{self._name}"',
                self._text[:start],
                *(f"#undef {it}" for it in taken),
                *entry,
                *renames,
                f"#undef get_work_dim\n#define get_work_dim() {rank}u",
                f'#line {line} "{self._name}"',
                " ".join(map(Parameter.definition, self.parameters, values)) + self._text[end:],
            ]
        )
