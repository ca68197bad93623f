"""What agents did: projects, sessions, evidence, verdicts, findings and quality scores."""
