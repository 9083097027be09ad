LETTERS = list("aeinrstlAEé")


def anagram_groups(words):
    groups = []
    for word in words:
        for group in groups:
            if sorted(group[0].lower()) == sorted(word.lower()):
                if word not in group:
                    group.append(word)
                break
        else:
            groups.append([word])
    return groups


def inputs(rng, n):
    stems = [rng.choice(LETTERS, rng.integers(0, 8)) for _ in range(n // 3 + 1)]
    chosen = rng.integers(len(stems), size=n)
    return {"words": ["".join(rng.permutation(stems[index])) for index in chosen]}
