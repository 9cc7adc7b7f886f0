"""Time one side of a speed case in this process. Needs the standard library only, since peers run it too."""

import json
import pkgutil
import resource
import sys
import time
from pathlib import Path

PATIENCE = 1.5  # seconds of repeats after which the best so far stands


def measure(setup: str, arguments: dict, warm_up: bool, repeats: int, units: float) -> dict[str, float]:
    call = pkgutil.resolve_name(setup)(**arguments)
    if warm_up:
        call()
    times: list[float] = []
    while len(times) < repeats or (sum(times) < PATIENCE and (len(times) < 5 or sum(times) < 0.5)):
        begin = time.perf_counter()
        call()
        times.append(time.perf_counter() - begin)
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return {"seconds": min(times), "per_unit": min(times) / getattr(call, "units", units), "megabytes": megabytes}


if __name__ == "__main__":
    Path("timing.json").write_text(json.dumps(measure(**json.loads(sys.argv[1]))))
