def shortest_routes(roads, start):
    distances, settled = {start: 0}, set()
    while len(settled) < len(distances):
        town = min((it for it in distances if it not in settled), key=distances.get)
        settled.add(town)
        for origin, target, length in roads:
            if origin == town and distances[town] + length < distances.get(target, float("inf")):
                distances[target] = distances[town] + length
    return dict(sorted(distances.items()))


def inputs(rng, n):
    towns = [f"town {number}" for number in rng.choice(10 * n + 10, n + 1, replace=False)]
    ends = rng.integers(n + 1, size=(3 * n, 2)).tolist()
    lengths = rng.integers(0, 100, size=3 * n).tolist()
    roads = [(towns[a], towns[b], length) for (a, b), length in zip(ends, lengths, strict=True)]
    return {"roads": roads, "start": roads[0][0] if roads else towns[0]}
