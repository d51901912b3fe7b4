"""The jobs that race.py times. Each group is a prefix of the names."""

from dataclasses import dataclass

MTM = "count --engine scatter"
STM = "count --engine scatter --metric stm"
SWEEP = "count --engine sweep"
DISK = "count --store store"
KORF = "solve --file positions/4x4-korf100.tsv"
MTM_ANTIPODES = "solve --file positions/4x4-mtm-antipodes.tsv"


@dataclass(frozen=True)
class Case:
    arguments: str
    """A `serve` is given two workers of one thread."""
    memory_gib: int | None = 2
    threads: int = 2
    is_warm: bool = False
    """Whether an untimed run fills the cache first."""
    figure: str | None = None
    """A field of the output to compare, instead of the CPU time."""


def solver(arguments: str) -> Case:
    return Case(arguments, memory_gib=4, threads=1, is_warm=True)


def block(metric: str) -> Case:
    return Case(f"{SWEEP} --metric {metric} --estimate", memory_gib=4, figure="dense_block_nanoseconds")


CASES = {
    "short/scatter-mtm": Case(f"{MTM} --depth 20"),
    "short/scatter-stm": Case(f"{STM} --depth 30"),
    "short/sweep-mtm": Case(f"{SWEEP} --board 7x2 --depth 22", memory_gib=8),
    "short/sweep-stm": Case(f"{SWEEP} --board 6x2 --metric stm"),
    "short/sweep-disk": Case(f"{DISK} --board 4x3"),
    "short/block-mtm": block("mtm"),
    "short/served": Case("serve --depth 18"),
    "short/solve-stm": solver(f"{KORF} --metric stm"),
    "short/solve-mtm": solver(KORF),
    "short/coset": solver("coset --sample 2 --seed 1"),
    "readme": Case("count --depth 23", memory_gib=None),
    "scatter/mtm23": Case(f"{MTM} --depth 23"),
    "scatter/mtm23-one-thread": Case(f"{MTM} --depth 23", threads=1),
    "scatter/stm34": Case(f"{STM} --depth 34"),
    "scatter/stm36": Case(f"{STM} --depth 36"),
    **{f"growth/{depth}": Case(f"{MTM} --depth {depth}") for depth in (12, 16, 18, 20, 21, 22, 23, 24)},
    **{f"memory/{gib}": Case(f"{MTM} --depth 24", memory_gib=gib) for gib in (2, 6)},
    **{f"sweep/7x2-{metric}": Case(f"{SWEEP} --board 7x2 --metric {metric}", 8) for metric in ("mtm", "stm")},
    **{f"sweep/block-{metric}": block(metric) for metric in ("mtm", "stm")},
    "sift/5x5-stm": Case("count --board 5x5 --metric stm --depth 28", memory_gib=4, threads=1),
    "sift/5x5-mtm": Case("count --board 5x5 --depth 15", memory_gib=4, threads=1),
    "sift/6x6-stm": Case("count --board 6x6 --metric stm --depth 24", memory_gib=4, threads=1),
    **{f"disk/7x2-{metric}": Case(f"{DISK} --board 7x2 --metric {metric}", 1) for metric in ("mtm", "stm")},
    "disk/7x2-held": Case(f"{DISK} --board 7x2 --keep none", memory_gib=8),
    "disk/7x2-lean": Case(f"{DISK} --board 7x2 --keep none", memory_gib=1),
    "disk/4x4-to-22": Case(f"{DISK} --depth 22 --keep none", memory_gib=4),
    "disk/thin": Case(f"{DISK} --depth 16", memory_gib=4),
    "large/5x3-mtm": Case(f"{DISK} --board 5x3 --keep none", memory_gib=None),
    "solve/antipodes": solver(MTM_ANTIPODES),
    "solve/cosets": solver("coset --sample 30 --seed 1"),
    "tiny/scatter": Case(f"{MTM} --depth 10"),
    "tiny/disk": Case(f"{DISK} --board 3x2"),
    "tiny/block": Case(f"{SWEEP} --board 4x3 --estimate", figure="dense_block_nanoseconds"),
    "tiny/served": Case("serve --depth 10"),
    "tiny/solve": solver("solve --file positions/scrambles.tsv"),
}
