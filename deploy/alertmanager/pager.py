"""Stands in for a pager: prints a line for each alert that Alertmanager sends it."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        for alert in notice["alerts"]:
            print(f"{alert['status'].upper()}: {alert['annotations']['summary']}", flush=True)
        self.send_response(200)
        self.end_headers()

    def log_request(self, *_):
        pass


HTTPServer(("127.0.0.1", 5001), Webhook).serve_forever()
