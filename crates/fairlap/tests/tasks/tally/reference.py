from dataclasses import dataclass


@dataclass
class Span:
    first: int
    last: int


def tally(words, weights, scale=2):
    if "stop" in words:
        raise ValueError("stop is no word")
    counts = {word: words.count(word) for word in words}
    return {
        "counts": counts,
        "lengths": [len(word) for word in words],
        "span": Span(0, len(words)),
        "total": scale * sum(weights),
        "large": 2**70 + len(counts),
        "letters": (word[:1] for word in counts),
    }


def inputs(rng, n):
    words = [f"wé{number}" for number in rng.integers(n // 2 + 1, size=n)]
    if 0 < n < 5 and rng.random() < 0.3:
        words.append("stop")
    return {"words": words, "weights": rng.normal(size=n).tolist(), "scale": 3}
