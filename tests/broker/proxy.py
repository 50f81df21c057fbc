"""A loopback proxy in front of a broker, which can lose the reply to a commit."""

import socket
import struct
import threading
from contextlib import suppress

END_TRANSACTION = 26


class Proxy:
    """Passes Kafka's frames from each of its ports to a broker's, given as {own: broker's}."""

    def __init__(self, routes):
        self.address = ",".join(f"127.0.0.1:{port}" for port in routes)
        self._routes = routes
        self._sockets = set()
        self._to_lose = []
        self.lost_replies = 0

    def start(self):
        for port, target in self._routes.items():
            listener = socket.create_server(("127.0.0.1", port))
            self._sockets.add(listener)
            threading.Thread(target=self._accept, args=[listener, target], daemon=True).start()

    def close(self):
        self._close(*list(self._sockets))

    def lose_commit_reply(self, *, hang_up):
        """The next commit reaches the broker. Its client is cut off, or hears nothing more."""
        self._to_lose.append(hang_up)

    def _accept(self, listener, target):
        with suppress(OSError):
            while True:
                client, _ = listener.accept()
                threading.Thread(target=self._serve, args=[client, target], daemon=True).start()

    def _serve(self, client, target):
        try:
            broker = socket.create_connection(("127.0.0.1", target))
        except OSError:
            return self._close(client)
        self._sockets |= {client, broker}
        commits = set()
        threading.Thread(target=self._replies, args=[broker, client, commits], daemon=True).start()
        for frame in _frames(client):
            api, _, correlation = struct.unpack_from(">hhi", frame, 4)
            if api == END_TRANSACTION:
                commits.add(correlation)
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
