"""A model API that saves each request and answers "ok". Usage: mock_api.py PORT FOLDER"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

USAGE = {"input_tokens": 1, "output_tokens": 1}
MESSAGE = {"id": "m1", "type": "message", "role": "assistant"}
REPLIES = {
    "/v1/messages": [
        {"type": "message_start", "message": {**MESSAGE, "model": "mock", "content": [], "usage": USAGE}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "ok"}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": USAGE},
        {"type": "message_stop"},
    ],
    "/v1/responses": [
        {"type": "response.created", "response": {"id": "r1"}},
        {
            "type": "response.output_item.done",
            "item": {**MESSAGE, "content": [{"type": "output_text", "text": "ok"}]},
        },
        {"type": "response.completed", "response": {"id": "r1", "usage": {**USAGE, "total_tokens": 2}}},
    ],
}


class Handler(BaseHTTPRequestHandler):
    numbers = count()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if not (events := REPLIES.get(self.path.partition("?")[0])):
            self.send_error(404)
            return
        draft = self.server.folder / f"{next(self.numbers):04}.part"
        draft.write_bytes(body)
        draft.rename(draft.with_suffix(".json"))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
    server.folder = Path(sys.argv[2])
    (server.folder / "listening").touch()
    server.serve_forever()
