#!/usr/bin/env python3
"""Writes datasets/orders.csv to standard output: invented orders, eight of them with a mistake."""

import csv
import random
import sys
from datetime import datetime, timedelta

ROWS = 2000
CITIES = {
    "New York": "US",
    "Chicago": "US",
    "Seattle": "US",
    "Toronto": "Canada",
    "Ottawa": "Canada",
    "Leeds": "UK",
}
PRICES = {"Mug": 9.0, "Kettle": 32.0, "Teapot": 24.0, "Grinder": 41.0, "Filter": 5.5}


def order(number: int, draw: random.Random) -> dict[str, str]:
    placed = datetime(2024, 1, 1) + timedelta(days=number * 180 // ROWS, hours=draw.triangular(7, 22, 13))
    city = draw.choice(list(CITIES))
    product = draw.choice(list(PRICES))
    quantity = min(1 + int(draw.expovariate(0.45)), 12)
    price = round(PRICES[product] * draw.uniform(0.9, 1.1), 2)
    return {
        "order_id": f"A{10_000 + number}",
        "placed": f"{placed:%Y-%m-%d %H:%M}",
        "shipped": f"{placed + timedelta(days=draw.randint(1, 5)):%Y-%m-%d}",
        "city": city,
        "country": CITIES[city],
        "product": product,
        "quantity": str(quantity),
        "price": f"{price:.2f}",
        "total": f"{quantity * price:.2f}",
        "coupon": draw.choice(["", "", "", "SPRING", "WELCOME"]),
    }


def main() -> None:
    draw = random.Random(1)
    orders = [order(number, draw) for number in range(ROWS)]
    orders[137]["price"] = f"{float(orders[137]['price']) * 100:.2f}"
    orders[402].update(city="Nwe York", country="US")
    orders[655]["total"] = f"-{orders[655]['total']}"
    orders[910]["quantity"] = ""
    orders[1204].update(city="Ottawa", country="UK")
    orders[1377]["shipped"] = "2024-03-02"
    orders[1630]["price"] = "call us"
    orders[1858]["total"] = f"{float(orders[1858]['total']) * 3:.2f}"
    writer = csv.DictWriter(sys.stdout, list(orders[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(orders)


if __name__ == "__main__":
    main()
