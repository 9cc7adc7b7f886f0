"""The episode loop, and the methods that steer it."""
