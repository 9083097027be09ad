from collections import defaultdict

from reference import Summary


def sensor_summary(rows):
    readings = defaultdict(list)
    for sensor, value in rows:
        values = readings[sensor]
        if value is not None:
            values.append(value)
    return {
        sensor: Summary(len(values), sum(values) / len(values), min(values), max(values))
        if values
        else Summary(0, None, None, None)
        for sensor, values in readings.items()
    }
