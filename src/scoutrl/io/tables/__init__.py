"""Users' tables: files and frames, their columns, and their cells as numbers and labels."""
