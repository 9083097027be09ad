def anagram_groups(words):
    groups = {}
    for word in dict.fromkeys(words):
        groups.setdefault("".join(sorted(word.lower())), []).append(word)
    return list(groups.values())
