"""EMAFCI: a BVTable for each key, and the search for what a step changes."""
