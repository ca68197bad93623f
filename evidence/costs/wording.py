"""Dollars as pages and commands show them."""

LIST_PRICE_NOTE = "Costs are at list prices; a subscription is not billed this way."


def dollars(amount: float | None, unknown: str = "-") -> str:
    """`$1,204`, `$12.40`, `$0.004`."""
    if amount is None:
        return unknown
    sign, size = "-" if amount < 0 else "", abs(amount)
    if size >= 999.995:
        return f"{sign}${size:,.0f}"
    if size == 0 or size >= 0.01:
        return f"{sign}${size:.2f}"
    return f"{sign}${size:.3f}" if size >= 0.001 else "under $0.001"
