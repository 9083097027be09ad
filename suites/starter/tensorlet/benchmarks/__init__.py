"""Workloads to time from outside. Each prints only a digest of its results."""
