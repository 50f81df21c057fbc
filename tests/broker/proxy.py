"""A loopback proxy in front of a broker, which can lose the reply to a commit or go silent."""

import socket
import struct
import threading
from contextlib import suppress

END_TRANSACTION = 26


class Proxy:
    """Listens on `port` and passes Kafka's frames to `target`. Use it in a `with`."""

    def __init__(self, port, target):
        self.address = f"127.0.0.1:{port}"
        self._listener = socket.create_server(("127.0.0.1", port))
        self._target = target
        self._sockets = set()
        self._to_lose = []
        self.lost_replies = 0
        self.silent = False

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._close(self._listener, *list(self._sockets))

    def lose_commit_reply(self, *, hang_up):
        """The next commit reaches the broker. Its client is cut off, or hears nothing more."""
        self._to_lose.append(hang_up)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        try:
            broker = socket.create_connection(("127.0.0.1", self._target))
        except OSError:
            return self._close(client)
        self._sockets |= {client, broker}
        commits = set()
        threading.Thread(target=self._replies, args=[broker, client, commits], daemon=True).start()
        for frame in _frames(client):
            api, _, correlation = struct.unpack_from(">hhi", frame, 4)
            if api == END_TRANSACTION:
                commits.add(correlation)
            if not self.silent:
                with suppress(OSError):
                    broker.sendall(frame)
        self._close(client, broker)

    def _replies(self, broker, client, commits):
        muted = False
        for frame in _frames(broker):
            (correlation,) = struct.unpack_from(">i", frame, 4)
            if correlation in commits:
                commits.remove(correlation)
                with suppress(IndexError):
                    hang_up, muted = self._to_lose.pop(), True
                    self.lost_replies += 1
                    if hang_up:
                        break
            if not muted:
                with suppress(OSError):
                    client.sendall(frame)
        self._close(client, broker)

    def _close(self, *sockets):
        for each in sockets:
            self._sockets.discard(each)
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()


def _frames(connection):
    with suppress(OSError), connection.makefile("rb") as stream:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while len(prefix := stream.read(4)) == 4:
            size = int.from_bytes(prefix)
            if len(body := stream.read(size)) < size:
                return
            yield prefix + body
