from dataclasses import dataclass


@dataclass
class Summary:
    count: int
    mean: float | None
    low: float | None
    high: float | None


def sensor_summary(rows):
    summaries = {}
    for sensor, _ in rows:
        if sensor not in summaries:
            values = [value for name, value in rows if name == sensor and value is not None]
            mean = sum(values) / len(values) if values else None
            low, high = min(values, default=None), max(values, default=None)
            summaries[sensor] = Summary(len(values), mean, low, high)
    return summaries


def inputs(rng, n):
    sensors = rng.integers(n // 30 + 2, size=n).tolist()
    values = [None if abs(it) > 15 else it for it in rng.normal(0, 10, size=n).tolist()]
    return {"rows": [(f"s{it}", value) for it, value in zip(sensors, values, strict=True)]}
