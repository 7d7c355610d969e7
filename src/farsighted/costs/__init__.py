"""What items cost to label, as given or as learned from timings."""
