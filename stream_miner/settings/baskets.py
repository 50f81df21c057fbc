"""What is taken out of the baskets before anything is counted, and the limits on them."""

from dataclasses import dataclass

from stream_miner.settings.declare import Settings, setting, texts, whole


@dataclass(frozen=True)
class BasketSettings(Settings):
    ignore_items: tuple[str, ...] = setting(
        (), texts, "Take this item out of every basket. Repeat it for several.", "ITEM"
    )
    max_basket_size: int | None = setting(None, whole(1), "Skip baskets of more than N items.", "N")
    max_items: int = setting(10_000, whole(1), "Refuse a basket of more than N items.", "N")
    max_item_length: int = setting(
        1000, whole(1), "Refuse an item of more than N bytes in UTF-8.", "N"
    )
