"""Fills numba's cache with the kernels of signals and of the view, as a process of its own."""

from stream_miner.columns.packing import pack
from stream_miner.settings.baskets import BasketSettings
from stream_miner.settings.signals import SignalSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.signals.detector import Detector
from stream_miner.view.web import server
from stream_miner.window.windows import Windows

if __name__ == "__main__":
    server.warm_up()
    windows, baskets = Windows(WindowSettings()), pack([["a"]], BasketSettings()).or_raise()
    Detector(windows, SignalSettings()).look(baskets, windows.append(baskets))
