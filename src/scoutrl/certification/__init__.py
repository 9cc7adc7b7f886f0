"""How good an answer is: proved bounds (see docs/guarantee.md), the estimate of the gap, and checks of assumptions."""
