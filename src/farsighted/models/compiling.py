from farsighted.models.compiled import announce_compiling  # noqa: F401
