"""From a model and tasks to policies, and from policies to their exact values."""

from scoutrl.planning import planners as planners
