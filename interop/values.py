"""Seeded values of any Arrow type, with a taste for the edges of its range."""

import random
import struct
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa

from layout import Row
from orders import order

WORDS = ("", "alder", "žluť", "雪", "🧥", 'a "quote"', "tab\there", "x" * 70)
FLOATS = (0.0, -0.0, 1e-30, 3e38, float("inf"), float("-inf"), float("nan"))


def random_scalar(rng: random.Random, kind: pa.DataType) -> Any:
    if pa.types.is_boolean(kind):
        return rng.random() < 0.5
    if pa.types.is_integer(kind):
        top = 2 ** (kind.bit_width - 1)
        return rng.choice((-top, top - 1, 0, rng.randrange(-top, top)))
    if pa.types.is_floating(kind):
        value = rng.choice(FLOATS) if rng.random() < 0.3 else rng.uniform(-1000, 1000)
        return struct.unpack("f", struct.pack("f", value))[0] if kind == pa.float32() else value
    if pa.types.is_decimal(kind):
        top = 10**kind.precision - 1
        return Decimal(f"{rng.choice((-top, top, -1, 0, rng.randint(-top, top)))}E-{kind.scale}")
    if pa.types.is_string(kind):
        return rng.choice(WORDS)
    if pa.types.is_binary(kind):
        return rng.randbytes(rng.randrange(9))
    if pa.types.is_date(kind):
        return date(1970, 1, 1) + timedelta(days=rng.randint(-20_000, 40_000))
    if pa.types.is_timestamp(kind):
        micros = rng.randint(-(10**15), 3 * 10**15)
        since = timedelta(microseconds=micros - micros % 1000 if kind.unit == "ms" else micros)
        return datetime(1970, 1, 1, tzinfo=UTC if kind.tz else None) + since
    raise TypeError(kind)


def random_value(rng: random.Random, kind: pa.DataType, nulls: float = 0.2, null_elements: float = 0) -> Any:
    def nested(inner: pa.DataType, chance: float) -> Any:
        return random_value(rng, inner, chance, null_elements)

    if rng.random() < nulls:
        return None
    if pa.types.is_map(kind):
        return [(key, nested(kind.item_type, 0.2)) for key in rng.sample(WORDS, rng.randrange(4))]
    if pa.types.is_list(kind):
        return [nested(kind.value_type, null_elements) for _ in range(rng.randrange(4))]
    if pa.types.is_struct(kind):
        return {member.name: nested(member.type, 0.2) for member in kind}
    return random_scalar(rng, kind)


def random_orders(
    columns: dict[str, pa.DataType], numbers: Iterable[int], ts: int, null_elements: float = 0
) -> list[Row]:
    """Orders with further columns. The same arguments give the same values."""
    rng = random.Random(ts)
    return [
        order(number, ts) | {name: random_value(rng, kind, 0.2, null_elements) for name, kind in columns.items()}
        for number in numbers
    ]
