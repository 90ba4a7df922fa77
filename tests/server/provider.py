"""A small OpenID Connect provider on loopback, which holds its client to the specification."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

CLIENT, SECRET = "hospflow", "a secret: with/odd+signs"


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.issuer = f"http://127.0.0.1:{self.server_port}"
        self.key = RSAKey.generate_key(auto_kid=True)
        self.codes = {}
        self.reset()

    def reset(self):
        self.claims = {"sub": "u-1", "preferred_username": "Ann"}  # for whoever comes next
        self.user_info = {}
        self.signing_key, self.algorithm = self.key, "RS256"

    def settings(self, more=""):
        return (
            f'[access]\noidc_issuer = "{self.issuer}"\noidc_client_id = "{CLIENT}"\n'
            f'oidc_client_secret = "{SECRET}"\n{more}'
        )

    def id_token(self, nonce):
        now = int(time.time())
        claims = {
            "iss": self.issuer,
            "aud": CLIENT,
            "iat": now,
            "exp": now + 300,
            "nonce": nonce,
        } | self.claims
        header = {"alg": self.algorithm, "kid": self.key.kid}
        return jwt.encode(header, claims, self.signing_key, algorithms=[self.algorithm])


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, url = self.server, urlsplit(self.path)
        if url.path == "/authorize":
            asked, code = dict(parse_qsl(url.query)), secrets.token_hex()
            assert (asked["response_type"], asked["client_id"]) == ("code", CLIENT)
            assert "openid" in asked["scope"].split() and asked["code_challenge_method"] == "S256"
            provider.codes[code] = asked
            self._send(
                302,
                {},
                Location=f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}",
            )
        elif url.path == "/keys":
            self._send(200, {"keys": [provider.key.as_dict(private=False)]})
        elif url.path == "/userinfo":
            self._send(200 if self.headers["Authorization"] == "Bearer access" else 401, provider.user_info)
        else:
            assert url.path == "/.well-known/openid-configuration"
            paths = {
                "authorization_endpoint": "authorize",
                "token_endpoint": "token",
                "jwks_uri": "keys",
                "userinfo_endpoint": "userinfo",
            }
            self._send(
                200,
                {"issuer": provider.issuer}
                | {name: f"{provider.issuer}/{path}" for name, path in paths.items()},
            )

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked = self.server.codes.pop(form["code"], None)
        basic = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        if list(map(unquote_plus, basic.split(":"))) != [CLIENT, SECRET]:
            self._send(401, {"error": "invalid_client"})
        elif (
            asked
            and form["grant_type"] == "authorization_code"
            and (form["redirect_uri"], challenge.decode().rstrip("="))
            == (asked["redirect_uri"], asked["code_challenge"])
        ):
            self._send(
                200,
                {
                    "id_token": self.server.id_token(asked["nonce"]),
                    "access_token": "access",
                    "token_type": "Bearer",
                },
            )
        else:
            self._send(400, {"error": "invalid_grant"})

    def _send(self, status, body, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Type": "application/json"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def running():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        try:
            yield provider
        finally:
            provider.shutdown()
