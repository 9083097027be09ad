def build_order(needs):
    waiting, users = {}, {target: [] for target in needs}
    for target, others in needs.items():
        waiting[target] = len(others)
        for other in others:
            users[other].append(target)
    order = [target for target, count in waiting.items() if not count]
    for target in order:
        for user in users[target]:
            waiting[user] -= 1
            if not waiting[user]:
                order.append(user)
    if len(order) < len(needs):
        raise ValueError("the targets need each other")
    return order
