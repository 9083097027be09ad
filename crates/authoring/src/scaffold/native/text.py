import numpy as np
from numpy.typing import NDArray

# The characters and short strings that the code looks for.
MARKS: list[bytes] = []
# If it is not empty, ordinary text has only these letters.
ALPHABET = b""
# Whether checks also try text beyond ASCII.
IS_WIDE = True
# Whether the function stops at the first match, so that a timed pattern must be rare.
IS_SEARCH = False
# A longer text is put together from parts of one this long, which is quicker.
POOL_BYTES = 4 << 20
# Letters of both cases, signs, and each kind of space that Unicode adds.
WIDE = "\u00e9\u00c9\u00df\u0130\u20ac\u4e2d\u0085\u00a0\u2003\u2028\u3000\U0001f600"
# The wrapper cuts a list of texts at this byte.
SEPARATOR = 0x1F

Bytes = NDArray[np.uint8]


class Texts:
    """The texts of one call. They are ordinary at the timed sizes, and often odd in checks."""

    def __init__(self, rng: np.random.Generator, size: int, kind: str) -> None:
        """`kind` is "utf8", "c" for text without NUL, or "bytes"."""
        self.rng, self.kind = rng, kind
        self.is_check = size < 600 or any(n & (n - 1) == 0 for n in (size - 1, size, size + 1))
        self.pieces = (
            self.odd_pieces() if self.is_check and rng.random() < 0.8 else self.ordinary_pieces()
        )
        self.first: Bytes | None = None

    def ordinary_pieces(self) -> list[bytes]:
        if ALPHABET:
            return [bytes([letter]) for letter in ALPHABET]
        letters = self.rng.choice(
            np.frombuffer(b"eeettaaooiinnsshrdlcumwfgypbvkjxqz", np.uint8), (160, 8)
        )
        words = [row[: 2 + at % 7].tobytes() for at, row in enumerate(letters)]
        words += [word.title() for word in words[:16]] + [
            b"%d" % n for n in self.rng.integers(0, 5000, 12)
        ]
        marks = MARKS * max(1, 36 // max(1, len(MARKS)))
        return (
            [word + b" " for word in words] + words[:24] + [b", ", b". ", b"\n", b"  "] * 3 + marks
        )

    def odd_pieces(self) -> list[bytes]:
        plain = [bytes([code]) for code in range(self.kind == "c", 128)]
        letters = [letter.encode() for letter in WIDE if IS_WIDE]
        wide = letters + [
            bytes([code]) for code in range(128, 256) if IS_WIDE and self.kind != "utf8"
        ]
        usual = [bytes([letter]) for letter in ALPHABET or b"ab zAZ09\n\t"]
        style = self.rng.integers(6)
        if style == 0:
            return plain + wide
        if style == 1:
            return usual + MARKS * 3 + letters
        if style == 2:
            return usual * 8 + MARKS + plain[:: 1 + self.rng.integers(16)]
        # A few pieces make the runs and pairs that a parser or a search turns on.
        pool = MARKS * 4 + usual + letters[self.rng.integers(4) :: 4]
        return [pool[at] for at in self.rng.integers(0, len(pool), self.rng.integers(1, 9))]

    def draw(self, length: int) -> Bytes:
        if length > POOL_BYTES:
            pool, step = self.draw(POOL_BYTES), 4096
            starts = self.rng.integers(0, POOL_BYTES - step, length // step + 1)
            return np.concatenate([pool[start : start + step] for start in starts])[:length]
        widths = np.array([len(piece) for piece in self.pieces])
        most = int(widths.max())
        table = np.frombuffer(b"".join(it.ljust(most) for it in self.pieces), np.uint8).reshape(
            -1, most
        )
        values = np.empty(0, np.uint8)
        while len(values) < length:
            chosen = self.rng.integers(
                0, len(widths), int((length - len(values)) / widths.mean()) + 8
            )
            is_filled = (np.arange(most) < widths[:, None]).take(chosen, axis=0)
            values = np.concatenate([values, table.take(chosen, axis=0)[is_filled]])
        return values[:length]

    def whole(self, values: Bytes, room: int) -> Bytes:
        """Without a character that is cut in two, and filled up with NULs."""
        data = values.tobytes()
        if self.kind == "utf8" and not data.isascii():
            data = data.decode(errors="ignore").encode().ljust(len(data))
        return np.frombuffer(data.ljust(room, b"\0"), np.uint8)

    def long(self, length: int, room: int) -> Bytes:
        """A later text is often much like the first."""
        values = self.draw(length)
        if self.first is None:
            self.first = values
        elif self.is_check and self.rng.random() < (0.9 if length == len(self.first) else 0.5):
            shared = min(length, len(self.first))
            is_kept = self.rng.random(shared) >= self.rng.choice([0, 0, 0, 0.02, 0.2])
            values[:shared][is_kept] = self.recased(self.first[:shared])[is_kept]
        return self.whole(values, room)

    def recased(self, values: Bytes) -> Bytes:
        """Half of the time, some or all of its letters change their case."""
        is_letter = ((values | 32) >= ord("a")) & ((values | 32) <= ord("z"))
        is_changed = self.rng.random(len(values)) < self.rng.choice([0, 0, 0.3, 1])
        return np.where(is_letter & is_changed, values ^ 32, values).astype(np.uint8)

    def several(self, length: int) -> Bytes:
        """A list of words. In checks, its texts often hold spaces."""
        values = self.long(length, length).copy()
        is_cut = values == ord(" ")
        if self.is_check:
            is_cut &= self.rng.random(length) < self.rng.choice([1, 0.5, 0.2])
        values[is_cut] = SEPARATOR
        return values

    def short(self, least: int, room: int) -> tuple[Bytes, int]:
        """Something to look for, which is often a part of the first text, and its length."""
        low, high = (
            (least, self.rng.choice([3, 9, room]))
            if self.is_check
            else (24, 32)
            if IS_SEARCH
            else (2, 6)
        )
        length = int(self.rng.integers(low, high))
        values = self.draw(length)
        if self.first is not None and len(self.first) >= length and self.rng.random() < 0.8:
            start = self.rng.integers(0, len(self.first) - length + 1)
            values = self.first[start : start + length]
            if self.is_check and self.rng.random() < 0.4:
                values = self.recased(values)
        return self.whole(values, room), length

    def letter(self) -> int:
        """A character in ASCII, which the first text is likely to hold."""
        seen = (
            self.first[:64] if self.first is not None and self.is_check else np.empty(0, np.uint8)
        )
        return int(self.rng.choice(np.append(seen[(seen > 0) & (seen < 128)], ord(" "))))
