"""The episode loop, and the methods that steer it."""

from scoutrl.exploration import explorers as explorers
