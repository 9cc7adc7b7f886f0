"""Sweeps and the papers' claims, run as stored cells."""
