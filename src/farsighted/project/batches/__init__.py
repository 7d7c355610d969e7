"""Choosing, reserving and writing batches, towards a goal if there is one."""
