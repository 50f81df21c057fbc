"""The decoder that the settings ask for. The extra `registry` is imported only if needed."""

from importlib.util import find_spec
from pathlib import Path

from stream_miner.columns.spans import Spans
from stream_miner.decoding.bodies import BinaryBodies, BinarySchema
from stream_miner.decoding.decoder import Decoder
from stream_miner.decoding.scanning.plan import scan_plan
from stream_miner.decoding.schema_decoders import (
    FileSchemaDecoder,
    FramedDecoder,
    JsonOrFramedDecoder,
)
from stream_miner.decoding.shape import WHOLE
from stream_miner.errors import InputError
from stream_miner.settings.decoding import DecodingSettings

_EXTRA = ("fastavro", "grpc_tools", "google", "google.protobuf", "google.type")


def decoder_for(settings: DecodingSettings, once: bool = False) -> Decoder:
    """`once` is for a command that will not try the same records again."""
    if settings.value_schema:
        _require_extra("--value-schema")
        return FileSchemaDecoder(_schema_in(Path(settings.value_schema), settings.message_type))
    if not settings.schema_registry:
        return JsonOrFramedDecoder()
    _require_extra("--schema-registry")

    from stream_miner.decoding.registry.client import RegistryClient
    from stream_miner.decoding.registry.schemas import RegistrySchemas

    return FramedDecoder(RegistrySchemas(RegistryClient(settings), once))


def compile_kernels(settings: DecodingSettings) -> None:
    """Compile them now: compiling at the first event would hold up every partition."""
    if settings.schema_registry or settings.value_schema:
        from google.protobuf.wrappers_pb2 import StringValue

        from stream_miner.decoding.avro.schema import AvroSchema
        from stream_miner.decoding.protobuf.schema import MessageType

        plan = scan_plan(WHOLE, [])
        assert plan
        for schema in (AvroSchema('"null"'), MessageType(StringValue.DESCRIPTOR)):
            BinaryBodies(schema, WHOLE).scan(Spans.of([b""]), plan)


def _require_extra(flag: str) -> None:
    if not all(map(find_spec, _EXTRA)):
        raise InputError(
            f'{flag} needs the extra "registry". In a clone of stream-miner: '
            'pip install ".[registry]"'
        )


def _schema_in(path: Path, message_type: str | None) -> BinarySchema:
    from stream_miner.decoding.avro.schema import AvroSchema
    from stream_miner.decoding.protobuf.descriptors import from_file
    from stream_miner.decoding.protobuf.schema import message_named

    try:
        content = path.read_bytes()
        if path.suffix not in (".avsc", ".json"):
            return message_named(from_file(path), message_type)
        if message_type:
            raise ValueError("--message-type is for Protobuf, and this is Avro")
        return AvroSchema(content.decode("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"--value-schema {path}: {error}") from None
