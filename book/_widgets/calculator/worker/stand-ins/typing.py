"""As much of `typing` as the budget uses."""

Any = object


class NamedTuple:
    """Named fields, with defaults. It cannot be indexed, unpacked or compared."""

    def __init_subclass__(cls):
        cls._fields = tuple(cls.__annotations__)

    def __init__(self, *values, **named):
        for name, value in (*zip(self._fields, values, strict=False), *named.items()):
            setattr(self, name, value)

    def _asdict(self):
        return {name: getattr(self, name) for name in self._fields}
