"""The frequent itemsets of a fixed set of baskets, by a bit-vector variant of negFIN.

Aryabarzan, Minaei-Bidgoli and Teshnehlab, "negFIN: An efficient algorithm for fast mining frequent
itemsets", Expert Systems With Applications 105 (2018).

From the paper: the BMC-tree's bitmap codes, the set-enumeration tree, counting by NegNodesets, and
promotion. Not from the paper: its NegNodesets are lists that shrink with depth, while here a level
keeps its itemset's Nodeset as a bit vector over all nodes. So a test costs the same at any depth,
as in Eclat. docs/batch.md has the full comparison.
"""
