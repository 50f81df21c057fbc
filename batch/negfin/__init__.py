"""The frequent itemsets of a fixed set of baskets, by negFIN on bit vectors.

Aryabarzan, Minaei-Bidgoli and Teshnehlab, "negFIN: An efficient algorithm for fast mining frequent
itemsets", Expert Systems With Applications 105 (2018).

From the paper: the BMC-tree's bitmap codes, the set-enumeration tree, counting by NegNodesets that
shrink with depth, and promotion. The paper stores each NegNodeset as a list. Here it is a part of a
bit vector, and near the leaves a table of merged nodes. docs/batch.md has the full comparison.
"""
