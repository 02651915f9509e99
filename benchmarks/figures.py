"""What a run measures, and its JSON file."""

import json
import statistics
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Row:
    group: str
    name: str
    seconds: float
    rival_seconds: float
    clblast_seconds: float | None
    peak_memory: int
    rival_peak_memory: int
    error: float
    is_right: bool
    flops: int
    bytes: int
    precision: str
    compiled_rival_seconds: float | None = None
    plain_seconds: float | None = None

    @property
    def share(self) -> float:
        return self.rival_seconds / self.seconds

    @property
    def clblast_share(self) -> float | None:
        return self.clblast_seconds / self.seconds if self.clblast_seconds else None

    @property
    def compiled_share(self) -> float | None:
        return self.compiled_rival_seconds / self.seconds if self.compiled_rival_seconds else None

    @property
    def plain_share(self) -> float | None:
        return self.plain_seconds / self.seconds if self.plain_seconds else None

    @property
    def rate(self) -> str:
        if self.flops > 10 * self.bytes:
            return f"{self.flops / self.seconds / 1e9:,.0f} GFLOP/s"
        if self.bytes:
            return f"{self.bytes / self.seconds / 1e9:,.0f} GB/s"
        if "training" in self.group and self.rival_peak_memory:
            return f"{self.peak_memory / self.rival_peak_memory:.2f} x memory"
        return ""


@dataclass(frozen=True)
class Peaks:
    """Each is for a second."""

    bytes: float = 0
    flops: dict[str, float] = field(default_factory=dict)

    def share(self, row: Row) -> float | None:
        """The least time that the row's bytes or its flops could take, over ours."""
        if not (row.bytes and self.bytes and row.precision in self.flops):
            return None
        return max(row.bytes / self.bytes, row.flops / self.flops[row.precision]) / row.seconds

    def __str__(self) -> str:
        rates = [f"{rate / 1e9:,.0f} GFLOP/s in {name}" for name, rate in self.flops.items()]
        return ", ".join([f"{self.bytes / 1e9:,.0f} GB/s", *rates])


@dataclass
class Figures:
    ocl: str
    rival: str
    peaks: Peaks = field(default_factory=Peaks)
    rows: list[Row] = field(default_factory=list)
    # Cases that raised an error, by label.
    failures: dict[str, str] = field(default_factory=dict)

    def groups(self) -> dict[str, list[Row]]:
        return {row.group: [r for r in self.rows if r.group == row.group] for row in self.rows}

    def means(self, rows: list[Row]) -> list[float | None]:
        """The shares of the rival, the roofline, CLBlast, the compiled rival and plain OpenCL."""
        return [
            mean(row.share for row in rows),
            mean(map(self.peaks.share, rows)),
            mean(row.clblast_share for row in rows),
            mean(row.compiled_share for row in rows),
            mean(row.plain_share for row in rows),
        ]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=2) + "\n")

    @classmethod
    def load(cls, path: Path) -> "Figures":
        saved = json.loads(path.read_text())
        rows = [Row(**row) for row in saved["rows"]]
        return cls(**saved | {"peaks": Peaks(**saved["peaks"]), "rows": rows})


def mean(shares: Iterable[float | None]) -> float | None:
    known = [share for share in shares if share is not None]
    return statistics.geometric_mean(known) if known else None


def format_share(share: float | None) -> str:
    return "" if share is None else f"{share:.2f}"
