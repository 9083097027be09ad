"""Thin workers that run Python code inside fairlap's sandbox. They decide nothing."""
