from collections import Counter

from reference import Span


def tally(words, weights, scale=2):
    counts = dict(Counter(words))
    if "stop" in counts:
        raise ValueError
    return {
        "counts": counts,
        "lengths": list(map(len, words)),
        "span": Span(0, len(words)),
        "total": scale * sum(weights),
        "large": 2**70 + len(counts),
        "letters": iter([word[:1] for word in counts]),
    }
