"""Other libraries, each run in its own environment, and the inputs that all sides share."""
