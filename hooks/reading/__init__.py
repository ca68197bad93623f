"""Having a model read reviews: the machine's consent, the call, what it may cost, and the worker's turn."""
