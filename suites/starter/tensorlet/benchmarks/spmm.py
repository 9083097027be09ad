"""A CSR matrix with long rows times a wide dense one."""

from tensorlet import CSR, ops

from .common import digest, seeded_rng

ROWS, INNER, COLUMNS = 48, 4096, 512
DENSITY = 0.5


def main() -> None:
    rng = seeded_rng()
    stored = rng.random((ROWS, INNER)) < DENSITY
    left = CSR.from_dense(rng.integers(1, 5, stored.shape) * stored)
    right = rng.integers(-4, 5, (INNER, COLUMNS), dtype="int8").astype(float)
    print(digest(ops.matmul(left, right)))


if __name__ == "__main__":
    main()
