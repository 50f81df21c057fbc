"""The numba dialect, and bit and vector instructions.

This is the only package that touches the internals of numba or CPython.
"""
