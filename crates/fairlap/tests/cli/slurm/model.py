"""A model that writes no code. `model.py N` is overloaded for its first N requests.

It prints its port, and adds a line to `requests` for each but the preflight's. The second request
that says "Be late." gets no answer.
"""

import itertools
import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

all_requests, late_requests = itertools.count(), itertools.count()


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if b"Reply with the word OK." not in body:
            with open("requests", "a") as file:
                print(len(body), file=file)
        if b"Be late." in body and next(late_requests) == 1:
            self.rfile.read()
            return
        self.send_response(529 if next(all_requests) < int(sys.argv[1]) else 200)
        self.end_headers()
        usage = {"prompt_tokens": 1, "completion_tokens": 1}
        reply = {"choices": [{"message": {"content": "Hm."}}], "usage": usage}
        self.wfile.write(json.dumps(reply).encode())


server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
print(server.server_port, flush=True)
server.serve_forever()
