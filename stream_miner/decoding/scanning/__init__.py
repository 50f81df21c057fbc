"""Finds what a mapping reads in many values at once, without a Python object for each record.

A scanner knows only where values begin and end. msgspec decodes the pieces that it finds, and the
mapping's usual steps give them their meaning. It declines any record that is unusual or wrong, and
that one is decoded whole, so a scanner has no errors of its own.
"""
