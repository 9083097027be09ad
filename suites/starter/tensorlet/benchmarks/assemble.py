"""Building a CSR matrix from unordered entries, some of which share a coordinate."""

from tensorlet import CSR

from .common import digest, seeded_rng

SHAPE = (900, 700)
ENTRIES = 115_000


def main() -> None:
    rng = seeded_rng()
    rows = rng.integers(0, SHAPE[0], ENTRIES)
    columns = rng.integers(0, SHAPE[1], ENTRIES)
    values = rng.integers(-4, 5, ENTRIES).astype(float)
    matrix = CSR.from_coo(SHAPE, rows, columns, values)
    print(digest(matrix.pos, matrix.crd, matrix.vals))


if __name__ == "__main__":
    main()
