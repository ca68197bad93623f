"""The columns of the quality report's CSV, and those by which a reviewer can be split."""

SPLITS = ("model", "prompt_version")
QUALITY_COLUMNS = (
    *("agent", "project", "runs", "readable", "score", "score_low", "score_high", "findings", "p0", "p1", "p2", "p3"),
    *("unranked", "unique_findings", "unique_serious", "corrections", "wrong_share", "tokens", "tokens_per_serious"),
    *("trend", "proposed", "excluded", "project_key", "unfinished", "fixed", "dismissed", "left", "open", "useful"),
    *("fix_rate", "cost_usd", "unpriced_runs", "cost_per_useful", "advice", "advice_reason", "override", "proposal"),
)
