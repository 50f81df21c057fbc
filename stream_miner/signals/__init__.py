"""Signals: which combinations of items have become more common than chance allows, and when.

`detector.py` is the way in. It calls one kernel, `scan.py`, which takes a *look* at a key's window
at regular intervals (`cursor.py`). A look has these steps:

1. Divide the window into recent and old baskets (`layout.py`), as rows of bits (`bit_rows.py`).
2. Update the signals that are firing, and resolve those that are over (`resolving.py`).
3. Search for combinations that have risen (`beam.py`).
4. Name the strongest rise (`causes.py`), rule out `false_alarms.py`, and fire it (`firing.py`).

`look.py` defines the words that these modules share. Only `watches.py` is kept between looks.
"""
