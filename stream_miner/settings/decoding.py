"""Where the schemas of Avro, Protobuf and JSON Schema events come from."""

from dataclasses import dataclass

from stream_miner.settings.declare import Settings


@dataclass(frozen=True)
class DecodingSettings(Settings):
    pass
