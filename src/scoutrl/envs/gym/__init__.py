"""Gymnasium environments as sources and as models."""
