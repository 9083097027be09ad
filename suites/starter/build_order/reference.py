def build_order(needs):
    order = []
    while len(order) < len(needs):
        ready = [
            target
            for target in needs
            if target not in order and all(other in order for other in needs[target])
        ]
        if not ready:
            raise ValueError("the targets need each other")
        order += ready
    return order


def inputs(rng, n):
    names = [f"lib{number}" for number in rng.choice(10 * n + 10, n, replace=False)]
    needs = {
        name: [names[other] for other in rng.integers(index, size=rng.integers(4))] if index else []
        for index, name in enumerate(names)
    }
    if 0 < n < 20 and rng.random() < 0.3:
        needs[names[0]].append(names[-1])
    return {"needs": {names[index]: needs[names[index]] for index in rng.permutation(n)}}


def check(inputs, output):
    needs = inputs["needs"]
    if type(output) is not list or sorted(output) != sorted(needs):
        return False
    places = {target: place for place, target in enumerate(output)}
    return all(places[other] < places[target] for target in needs for other in needs[target])
