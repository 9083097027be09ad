CITIES = ["Oslo", "Lima", "Zürich", "東京", ""]


def join_rows(orders, customers, key="id"):
    joined = []
    for order in orders:
        matches = [it for it in customers if order[key] is not None and it[key] == order[key]]
        for customer in matches or [{}]:
            joined.append({**order, **customer})
    return joined


def inputs(rng, orders, customers):
    def keys(count):
        drawn = rng.integers(-1, customers + 1, size=count).tolist()
        return [key if key >= 0 else None for key in drawn]

    amounts = rng.integers(10**5, size=orders).tolist()
    cities = rng.choice(CITIES, size=customers).tolist()
    return {
        "orders": [{"id": k, "cents": it} for k, it in zip(keys(orders), amounts, strict=True)],
        "customers": [{"city": it, "id": k} for k, it in zip(keys(customers), cities, strict=True)],
    }
