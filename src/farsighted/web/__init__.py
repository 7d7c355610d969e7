"""The labelling page and its server."""

from farsighted.web.server import serve

__all__ = ["serve"]
