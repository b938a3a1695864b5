"""The budget asks whether a value is a Mapping. It uses the other names only to state types."""

Mapping = dict
Callable = Collection = Iterable = Iterator = list
