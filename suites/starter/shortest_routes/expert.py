from heapq import heappop, heappush


def shortest_routes(roads, start):
    leaving = {}
    for origin, target, length in roads:
        leaving.setdefault(origin, []).append((target, length))
    distances, queue = {}, [(0, start)]
    while queue:
        distance, town = heappop(queue)
        if town not in distances:
            distances[town] = distance
            for target, length in leaving.get(town, ()):
                if target not in distances:
                    heappush(queue, (distance + length, target))
    return dict(sorted(distances.items()))
