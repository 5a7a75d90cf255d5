"""A model API that saves each request. Usage: mock_api.py PORT FOLDER

It answers "ok". While FOLDER/command exists, it first asks the client's shell tool to run that, once.
While FOLDER/hold exists, it does not answer. While FOLDER/refuse exists, it answers 400 with that text.
"""

import json
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

SHELL_TOOLS = ("bash", "Bash", "exec_command", "run_shell_command", "run_terminal_command")
USAGE = {"input_tokens": 1, "output_tokens": 1}
MESSAGE = {"id": "m1", "type": "message", "role": "assistant"}
FILLERS = {"string": "session start", "boolean": False, "integer": 120_000, "number": 120_000}


def shell_call(request, command):
    """The name and arguments of a call of the shell tool, if the request offers one."""
    for entry in request.get("tools") or []:
        for tool in entry.get("functionDeclarations") or [entry.get("function", entry)]:
            if tool.get("name") in SHELL_TOOLS:
                schema = tool.get("parameters") or tool.get("input_schema") or tool["parametersJsonSchema"]
                fields = schema["properties"]
                needed = {name: FILLERS[fields[name]["type"]] for name in schema.get("required", [])}
                return tool["name"], needed | {"cmd" if "cmd" in fields else "command": command}
    return None


def anthropic(call):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "ok"}
    if call:
        block = {"type": "tool_use", "id": "call_1", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": {**MESSAGE, "model": "mock", "content": [], "usage": USAGE}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": USAGE},
        {"type": "message_stop"},
    ]


def responses(call):
    item = {**MESSAGE, "content": [{"type": "output_text", "text": "ok"}]}
    if call:
        item = {"type": "function_call", "call_id": "call_1", "name": call[0]}
        item["arguments"] = json.dumps(call[1])
    return [
        {"type": "response.created", "response": {"id": "r1"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r1", "usage": {**USAGE, "total_tokens": 2}}},
    ]


def chat(call):
    delta = {"role": "assistant", "content": "ok"}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        calls = [{"index": 0, "id": "call_1", "type": "function", "function": function}]
        delta = {"role": "assistant", "tool_calls": calls}
    chunk = {"id": "c1", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    last = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return [
        {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        {**chunk, "choices": [last], "usage": usage},
        "[DONE]",
    ]


def gemini(call):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "ok"}
    answer = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    # Gemini keeps a compaction only if it brings the count down.
    return [{"candidates": [answer], "usageMetadata": {"promptTokenCount": 100_000}}]


DIALECTS = {
    "/messages": anthropic,
    "/responses": responses,
    "/chat/completions": chat,
    ":streamGenerateContent": gemini,
}


class Handler(BaseHTTPRequestHandler):
    numbers = count()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        path = self.path.partition("?")[0]
        if path.endswith(":generateContent"):  # Gemini asks for a compaction's summary without streaming.
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(gemini(None)[0]).encode())
            return
        if not (dialect := next((reply for end, reply in DIALECTS.items() if path.endswith(end)), None)):
            self.send_error(404)
            return
        draft = self.server.folder / f"{next(self.numbers):04}.part"
        draft.write_bytes(body)
        draft.rename(draft.with_suffix(".json"))
        while (self.server.folder / "hold").exists():
            time.sleep(0.1)
        if (refusal := self.server.folder / "refuse").exists():
            error = {"type": "invalid_request_error", "message": refusal.read_text()}
            self.send_response(400)
            self.end_headers()
            self.wfile.write(json.dumps({"type": "error", "error": error}).encode())
            return
        command = self.server.folder / "command"
        if call := command.exists() and shell_call(json.loads(body), command.read_text()):
            command.unlink()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in dialect(call):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {event if event == '[DONE]' else json.dumps(event)}\n\n".encode())


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
    server.folder = Path(sys.argv[2])
    (server.folder / "listening").touch()
    server.serve_forever()
