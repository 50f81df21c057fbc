"""A loopback proxy in front of a broker, which counts, and can lose the reply to a commit."""

import socket
import struct
import threading
import time
from contextlib import suppress

PRODUCE, ADD_PARTITIONS, END_TRANSACTION = 0, 24, 26


class Proxy:
    """Passes Kafka's frames from each of its ports to a broker's, given as {own: broker's}."""

    def __init__(self, routes):
        self.address = ",".join(f"127.0.0.1:{port}" for port in routes)
        self._routes = routes
        self._sockets = set()
        self._to_lose = []
        self.lost_replies = 0
        self._clients = set()
        self.count_afresh()

    def count_afresh(self):
        self.requests = []  # the API key of each
        self.opened = []  # the time of each new connection
        self.most_connections = len(self._clients)

    def most_opened_in_a_second(self):
        return max(sum(0 <= other - at < 1 for other in self.opened) for at in self.opened)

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
                self.opened.append(time.monotonic())
                self._clients.add(client)
                self.most_connections = max(self.most_connections, len(self._clients))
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
            self.requests.append(api)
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
            self._clients.discard(each)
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
