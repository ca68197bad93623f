from canaries.judge.describing import Interval, describe

__all__ = ["Interval", "describe"]
