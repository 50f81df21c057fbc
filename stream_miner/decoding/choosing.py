"""The decoder that the settings ask for."""

from stream_miner.decoding.decoder import Decoder
from stream_miner.decoding.json_decoder import JsonDecoder
from stream_miner.settings.decoding import DecodingSettings
from stream_miner.settings.mapping import MappingSettings


def decoder_for(
    settings: DecodingSettings, mapping: MappingSettings, once: bool = False
) -> Decoder:
    """`once` is for a command that will not try the same records again."""
    return JsonDecoder()
