"""What tensorlet raises."""


class TensorletError(Exception):
    """The base of every error below."""


class ParseError(TensorletError):
    """The text is not valid index notation."""


class FormatError(TensorletError):
    """The data does not fit the storage format."""


class ShapeError(TensorletError):
    """The operands do not fit the expression."""


class ScheduleError(TensorletError):
    """No loop nest can compute the term."""


class CompileError(TensorletError):
    """The C compiler is missing or failed."""
