"""Every stage's statement of what became of its rows."""

from dataclasses import dataclass, field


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

    def __str__(self) -> str:
        reasons = "".join(f" + {rows:,} {reason}" for reason, rows in sorted(self.dropped.items()) if rows)
        return f"{self.rows_in:,} {self.unit} in = {self.rows_out:,} out{reasons}"
