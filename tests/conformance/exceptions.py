"""The cases that are known to fail. Each still runs, and counts against the shares."""

import fnmatch

SPARSE = "sparse layouts are not supported"

# (name, type, the verdict that it gets, why). Names and types are shell patterns.
EXCEPTIONS = [
    ("sparse.*", "*", "error", SPARSE),
    ("to_sparse", "*", "error", SPARSE),
    ("SparseAdam", "*", "error", SPARSE),
    ("narrow_copy", "*", "error", "bad arguments get the errors of `narrow`, not the CPU kernel's"),
]


def reason_for(record):
    for name, dtype, verdict, reason in EXCEPTIONS:
        matches = fnmatch.fnmatchcase(record["name"], name)
        if matches and fnmatch.fnmatchcase(record["dtype"], dtype) and record["verdict"] == verdict:
            return reason
    return None
