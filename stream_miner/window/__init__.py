"""A BVTable for each key, and the search for what a step changes.

The BVTable and the pair-test come from EMAFCI: Tang, Dai and Chen, "An Efficient Mining Algorithm
by Bit Vector Table for Frequent Closed Itemsets". The closure test is LCM's: see search/closure.py.
"""
