"""A run of `explore`: its source, its limits, earlier data, resuming, and live systems."""
