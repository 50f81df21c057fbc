"""The parts of a document that a mapping reads, so that a decoder can skip the rest."""


class Shape:
    """One place in a document: which of its fields are read, and what is read of its elements."""

    def __init__(self) -> None:
        self.fields: dict[str, Shape] = {}
        self.elements: Shape | None = None
        self.whole = False  # the value at this place is itself read

    def attribute(self, name: str) -> str:
        """The attribute that holds a field, whose own name may be any text."""
        return f"field{list(self.fields).index(name)}"

    def add_path(self, names: list[str]) -> tuple[list[str], "Shape"]:
        """Returns the attributes that will hold the path, and the shape at its end."""
        attributes, shape = [], self
        for name in names:
            inner = shape.fields.setdefault(name, Shape())
            attributes.append(shape.attribute(name))
            shape = inner
        return attributes, shape
