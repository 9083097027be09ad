"""The workers for Python tasks. They need only the standard library until a task needs more."""
