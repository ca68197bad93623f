class Refusal(Exception):
    """A request that cannot be carried out. The message says why and what to do, and is shown as it is."""
