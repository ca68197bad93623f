"""What a model is asked about a review, and how its answer is checked. Nothing here calls one."""
