"""Compare Kubernetes quantities, such as 1Gi and 1024Mi."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any

_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)([KMGTPE]i|[numkMGTPE]?)")
_FACTORS = {
    **{suffix: Decimal(1000) ** power for power, suffix in enumerate(("n", "u", "m", "", "k", *"MGTPE"), -3)},
    **{f"{suffix}i": Decimal(1024) ** power for power, suffix in enumerate("KMGTPE", 1)},
}


def is_same_quantity(left: Any, right: Any) -> bool:
    return _amount(left) is not None and _amount(left) == _amount(right)


def has_unit(value: Any) -> bool:
    match = _QUANTITY.fullmatch(str(value))
    return bool(match and match[2])


def _amount(quantity: Any) -> Decimal | None:
    match = _QUANTITY.fullmatch(str(quantity))
    return Decimal(match[1]) * _FACTORS[match[2]] if match else None
