"""The demo: a throwaway home and repository, with simulated history."""
