"""Tasks: the reward functions to solve."""
