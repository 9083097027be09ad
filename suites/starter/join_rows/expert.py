def join_rows(orders, customers, key="id"):
    by_key, nobody = {}, [{}]
    for customer in customers:
        by_key.setdefault(customer[key], []).append(customer)
    by_key.pop(None, None)
    return [order | customer for order in orders for customer in by_key.get(order[key], nobody)]
