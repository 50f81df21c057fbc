"""From .proto text, or descriptors, to the descriptor of a file with all that it imports."""

import json
import subprocess
import sys
import tempfile
from base64 import b64decode
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from google.protobuf.descriptor import FileDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError

_ROOT = "stream-miner-root.proto"
_COMPILE_SECONDS = 60

Files = dict[str, FileDescriptorProto]  # by the name under which they are imported


def from_registry(text: str, references: Iterable[tuple[str, str]] = ()) -> FileDescriptor:
    """Each reference is a name and a text, after those that it imports. Raises ValueError.

    A registry gives .proto text or a descriptor in base64, whichever it likes.
    """
    files: Files = {}
    for name, each in (*references, (_ROOT, text)):
        try:
            file = FileDescriptorProto.FromString(b64decode(each, validate=True))
        except (ValueError, DecodeError):
            file = _compile_text(each, files)
        file.name = name
        files[name] = file
    return _link([_ROOT], files)[0]


def from_file(path: Path) -> list[FileDescriptor]:
    """A .proto, or the files of a descriptor set that no other imports. Raises ValueError."""
    if path.suffix == ".proto":
        path = path.absolute()
        compiled = _protoc(path, path.parents, {})
    else:
        try:
            compiled = list(FileDescriptorSet.FromString(path.read_bytes()).file)
        except DecodeError:
            compiled = []
    if not compiled:
        raise ValueError("give a .avsc, a .proto, or a descriptor set from protoc or buf")
    imported = {name for file in compiled for name in file.dependency}
    files = {file.name: file for file in compiled}
    return _link([name for name in files if name not in imported], files)


def _link(roots: list[str], files: Files) -> list[FileDescriptor]:
    if missing := {name for file in files.values() for name in file.dependency} - set(files):
        # Those of Google and Confluent are not listed as references. protoc finds them.
        imports = "".join(f"import {json.dumps(name)};" for name in sorted(missing))
        _compile_text(f'syntax = "proto3"; {imports}', files)
    pool, waiting = DescriptorPool(), dict(files)

    def add(name: str) -> None:
        if file := waiting.pop(name, None):
            for dependency in file.dependency:
                add(dependency)
            pool.AddSerializedFile(file.SerializeToString())

    try:
        for root in roots:
            add(root)
        return [pool.FindFileByName(root) for root in roots]
    except (TypeError, KeyError, RecursionError) as error:
        raise ValueError(f"not a Protobuf schema: {error}") from None


def _compile_text(text: str, files: Files) -> FileDescriptorProto:
    """Adds what it imports to `files`. No name from the registry is ever used as a path."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, _ROOT)
        source.write_text(text, "utf-8")
        *imported, compiled = _protoc(source, [source.parent], files)
    for file in imported:
        files.setdefault(file.name, file)
    return compiled


def _protoc(source: Path, folders: Iterable[Path], files: Files) -> list[FileDescriptorProto]:
    """A file's descriptor, after those of its imports. protoc reads nothing outside `folders`.

    It runs as a process, since it prints its errors and may abort.
    """
    google_types = find_spec("google.type.date_pb2")
    assert google_types and google_types.origin
    known = [Path(__file__).with_name("imports"), f"google/type={Path(google_types.origin).parent}"]
    with tempfile.TemporaryDirectory() as folder:
        given, made = Path(folder, "given"), Path(folder, "made")
        given.write_bytes(FileDescriptorSet(file=files.values()).SerializeToString())
        command = [sys.executable, "-P", "-m", "grpc_tools.protoc", "--include_imports"]
        command += [f"--proto_path={each}" for each in (*folders, *known)]
        command += [f"--descriptor_set_in={given}", f"--descriptor_set_out={made}", str(source)]
        try:
            done = subprocess.run(command, capture_output=True, timeout=_COMPILE_SECONDS)
        except subprocess.TimeoutExpired:
            raise TimeoutError("protoc takes too long") from None
        if done.returncode < 0:  # the schema may be good
            raise ChildProcessError(f"protoc was ended by signal {-done.returncode}")
        if done.returncode:
            raise ValueError("; ".join(done.stderr.decode(errors="replace").splitlines()[:3]))
        return list(FileDescriptorSet.FromString(made.read_bytes()).file)
