"""A BVTable for each key, and the search for what a step changes.

The BVTable and the pair-test come from EMAFCI. The closure test comes from LCM: see
search/closure.py.
"""
