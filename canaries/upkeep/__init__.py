"""Changes to a whole project's history: merging, renaming a role, pruning and rebuilding."""
