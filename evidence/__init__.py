"""What agents did: projects, sessions, evidence, verdicts, findings and quality scores."""

import signals  # noqa: F401 -- it keeps released import paths working
