"""Predictions, neighbours, exports and the status."""
