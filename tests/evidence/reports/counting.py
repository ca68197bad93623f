def counts(report):
    """A report's severities in order, as in "0113", with "u" for unranked; None where they are unknown."""
    if report.findings is None:
        return None
    return "".join(sorted("u" if finding.severity is None else str(finding.severity) for finding in report.findings))
