LETTERS = list("etaoinshrdlucmfwypvbgkETAéßİ中")
GAPS = [" ", " ", " ", " ", ", ", ".\n", "-", "_", " 42 ", "²", "\t"]


def top_words(text, limit=10):
    words, word = [], ""
    for character in text + " ":
        if character.isalpha():
            word += character
        elif word:
            words.append(word.casefold())
            word = ""
    counts = []
    for word in words:
        if all(word != known for known, _ in counts):
            counts.append((word, words.count(word)))
    return sorted(counts, key=lambda pair: -pair[1])[:limit]


def inputs(rng, n):
    vocabulary = ["".join(rng.choice(LETTERS, rng.integers(1, 9))) for _ in range(n // 20 + 2)]
    words = (rng.zipf(1.3, n) - 1) % len(vocabulary)
    gaps = rng.integers(len(GAPS), size=n)
    text = "".join(vocabulary[word] + GAPS[gap] for word, gap in zip(words, gaps, strict=True))
    return {"text": text, "limit": int(rng.integers(0, 40))}
