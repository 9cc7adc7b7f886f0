"""Files in and out: logs, model files, stored runs and exports."""
