"""Every stage's statement of what became of its rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self


@dataclass(frozen=True)
class Account:
    """Rows in = rows out + rows dropped, by reason. One that does not balance cannot be made."""

    unit: str
    rows_in: int
    rows_out: int
    dropped: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.rows_in != self.rows_out + sum(self.dropped.values()):
            raise RuntimeError(f"Rows were lost or doubled: {self}")

    @classmethod
    def total(cls, accounts: Sequence[Self]) -> Self:
        dropped = sum((Counter(account.dropped) for account in accounts), Counter[str]())
        return cls(accounts[0].unit, sum(a.rows_in for a in accounts), sum(a.rows_out for a in accounts), dict(dropped))

    def reasons(self, separator: str) -> str:
        return separator.join(f"{rows:,} {reason}" for reason, rows in sorted(self.dropped.items()) if rows)

    def __str__(self) -> str:
        return f"{self.rows_in:,} {self.unit} in = {self.rows_out:,} out + {self.reasons(' + ')}".removesuffix(" + ")
