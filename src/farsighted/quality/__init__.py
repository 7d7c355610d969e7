"""Audits, bounds and goals, on arrays, so that a simulation runs what a project runs."""
