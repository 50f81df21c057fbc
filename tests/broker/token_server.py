"""An OAuth token server on loopback, with signed tokens and the keys to check them by."""

import base64
import json
import ssl
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.broker.cluster import free_ports

CLIENT_SECRET = "cl1ent: secret+of&the=tésts"
AUDIENCE, ISSUER = "kafka", "tests"
_KEY = rsa.generate_private_key(65537, 2048)


def signed_token(seconds=600, **changes):
    now = int(time.time())
    claims = {"iss": ISSUER, "aud": AUDIENCE, "sub": "miner", "iat": now, "exp": now + seconds}
    return jwt.encode({**claims, "jti": uuid.uuid4().hex, **changes}, _KEY, "RS256", {"kid": "1"})


class TokenServer:
    """Use it in a `with`. With `pem`, a file of a key and its certificate, it speaks TLS."""

    def __init__(self, seconds=600, pem=None):
        self.seconds, self.claims, self.secret = seconds, {}, CLIENT_SECRET
        self.reply = None  # (status, body, headers) to send in place of a token
        self.forms, self.issued = [], []
        self.answering = threading.Event()
        self.answering.set()
        (self._port,), self._pem = free_ports(1), pem
        self.url = f"{'https' if pem else 'http'}://127.0.0.1:{self._port}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", self._port), _Handler)
        self._http.owner = self
        if self._pem:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self._pem)
            self._http.socket = context.wrap_socket(self._http.socket, server_side=True)
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self.answering.set()
        self._http.shutdown()
        self._http.server_close()

    def login(self, **changes):
        """The settings that get tokens here."""
        return {
            "sasl_mechanism": "OAUTHBEARER",
            "oauth_token_url": f"{self.url}/token",
            "oauth_client_id": "miner",
            "oauth_client_secret": CLIENT_SECRET,
            **changes,
        }

    def answer(self, authorization, form):
        self.forms.append(form)
        self.answering.wait()
        login = base64.b64decode(authorization.removeprefix("Basic ")).decode()
        client = [unquote_plus(part) for part in login.split(":")]
        if self.reply:
            return self.reply
        if client != ["miner", self.secret]:
            # It echoes the secret, as a careless server might.
            return 401, {"error": "invalid_client", "error_description": f"not {client}"}, {}
        token = signed_token(self.seconds, **self.claims)
        self.issued.append(token)
        # `exp` is in whole seconds, so up to one of them has passed already.
        return 200, {"access_token": token, "expires_in": self.seconds - 1}, {}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        key = jwt.algorithms.RSAAlgorithm.to_jwk(_KEY.public_key(), as_dict=True)
        self._send(200, {"keys": [{**key, "kid": "1", "alg": "RS256", "use": "sig"}]}, {})

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self._send(*self.server.owner.answer(self.headers["Authorization"], form))

    def _send(self, status, body, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
