"""How many partners each item gets, and where they go."""

from dataclasses import dataclass

from stream_miner.settings.declare import Settings, setting, switch, whole
from stream_miner.settings.kafka import topic_name


@dataclass(frozen=True)
class PartnerSettings(Settings):
    partners: int = setting(20, whole(1), "Suggest each item's best N partners.", "N")


@dataclass(frozen=True)
class SuggestSettings(PartnerSettings):
    evaluate: bool = setting(
        False,
        switch,
        "Report how often a hidden item is among ten suggestions, in the newest fifth of the "
        "baskets, beside cosine similarity and co-occurrence.",
    )


@dataclass(frozen=True)
class SuggestionsTopicSettings(PartnerSettings):
    suggestions_topic: str | None = setting(
        None,
        topic_name,
        "Keep each item's best partners in this compacted topic, as rows for a database.",
        "TOPIC",
    )
