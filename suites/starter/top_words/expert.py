from collections import Counter


def top_words(text, limit=10):
    gaps = {ord(character): " " for character in set(text) if not character.isalpha()}
    return Counter(map(str.casefold, text.translate(gaps).split())).most_common(limit)
