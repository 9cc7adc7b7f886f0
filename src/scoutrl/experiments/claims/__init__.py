"""The papers' claims as experiments. Each module's list `CLAIMS` is found by `scoutrl reproduce`."""
