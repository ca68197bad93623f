from datetime import datetime

from evidence.ingest.reviews import FILE_CLOCK_LAG, NO_RUN, UNSEEN_START, store_review

__all__ = ["FILE_CLOCK_LAG", "NO_RUN", "UNSEEN_START", "Run", "store_review"]

Run = tuple[datetime, str]
