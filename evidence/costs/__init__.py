"""What tokens cost at list prices. Dollars are never stored: they are worked out when they are read."""

from evidence.costs.prices import LIST_PRICE_NOTE, Prices, dollars, prices_for, prices_for_each, sum_of_known

__all__ = ["LIST_PRICE_NOTE", "Prices", "dollars", "prices_for", "prices_for_each", "sum_of_known"]
