"""Plain data, and the few tools that every layer shares."""
