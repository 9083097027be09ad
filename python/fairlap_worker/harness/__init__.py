"""Text that the judge puts into a program task. Nothing imports it."""
