"""A Protobuf message type, and the two ways in which one is chosen from a schema."""

from collections.abc import Iterator, Sequence
from typing import Any

from google.protobuf.descriptor import FileDescriptor
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from stream_miner.decoding.plan import CopyPlan
from stream_miner.decoding.protobuf.documents import DocumentBuilder
from stream_miner.decoding.protobuf.kernel import copy_protobuf
from stream_miner.decoding.protobuf.planning import ProtobufPlanner
from stream_miner.decoding.shape import WHOLE, Shape
from stream_miner.rejections import Reason


class MessageType:
    reason: Reason = "bad_protobuf"
    kernel = staticmethod(copy_protobuf)

    def __init__(self, descriptor: Any) -> None:
        self._descriptor, self._parse = descriptor, GetMessageClass(descriptor).FromString
        self.name = f"Protobuf of {descriptor.full_name}"

    def plan(self, shape: Shape | None) -> CopyPlan:
        return ProtobufPlanner().plan(self._descriptor, shape)

    def read(self, body: bytes, shape: Shape = WHOLE) -> Any:
        try:
            return DocumentBuilder().document(self._parse(body), shape)
        # The others come from a schema that gives a well-known name to a type of its own.
        except (DecodeError, AttributeError, KeyError, TypeError) as error:
            raise ValueError(str(error)) from None


def message_at(file: FileDescriptor, indexes: Sequence[int]) -> MessageType:
    """The message that a record's framing points to: a place in the file, then in that message."""
    messages: list[Any] = list(file.message_types_by_name.values())
    for index in indexes:
        # protoc adds a hidden message for each map. Python's serializer counts those, Java's not.
        if index < len(messages) and messages[index].GetOptions().map_entry:
            messages = [each for each in messages if not each.GetOptions().map_entry]
        if index >= len(messages):
            raise ValueError(f"its schema has no message at {list(indexes)}")
        found = messages[index]
        messages = list(found.nested_types)
    return MessageType(found)


def message_named(files: list[FileDescriptor], name: str | None) -> MessageType:
    """By its full name, or by the end of that. Without a name, the only one."""
    outermost = [each for file in files for each in file.message_types_by_name.values()]
    if name is None:
        found = outermost
    else:
        try:
            found = [files[0].pool.FindMessageTypeByName(name.lstrip("."))]
        except KeyError:
            found = [each for each in _all(outermost) if each.full_name.endswith(f".{name}")]
    if len(found) != 1:
        names = ", ".join(each.full_name for each in found or _all(outermost))
        raise ValueError(f"choose a message with --message-type: {names or 'it has none'}")
    return MessageType(found[0])


def _all(messages: Sequence[Any]) -> Iterator[Any]:
    for message in messages:
        if not message.GetOptions().map_entry:
            yield message
            yield from _all(message.nested_types)
