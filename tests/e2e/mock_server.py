"""An OpenAI-compatible server on loopback whose answers each test scripts."""

import contextlib
import csv
import json
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from verdict import LATE

DONE = b"data: [DONE]\n\n"
# No phases but the requests themselves.
BARE = ["--sensor", "none", "--idle", "0", "--quiet"]


def event(**fields):
    return f"data: {json.dumps(fields, ensure_ascii=False)}\n\n".encode()


def text(piece=" a", finish_reason=None):
    return event(choices=[{"text": piece, "finish_reason": finish_reason}])


def delta(**fields):
    return event(choices=[{"delta": fields}])


def words_of(message):
    content = message["content"] or ""
    return content if isinstance(content, str) else " ".join(part.get("text", "") for part in content)


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        self.served = 0
        with contextlib.suppress(OSError):
            super().handle()

    def do_GET(self):
        if self.server.listing:
            self.server.listing(self)
        elif self.path.split("?")[0].endswith("/v1/models"):
            self.reply(200, {"data": self.server.models})
        else:
            self.reply(404, {"detail": "Not Found"})

    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "completions" not in self.path:
            return self.reply(404, {"detail": "Not Found"})
        self.prompt = self.body.get("prompt") or " ".join(words_of(message) for message in self.body["messages"])
        self.max_tokens = self.body.get("max_tokens") or self.body["max_completion_tokens"]
        # The probe asks for 4 tokens, and the tests for more.
        is_trial = self.max_tokens <= 4
        if not is_trial:
            with self.server.lock:
                self.number = len(self.server.requests)
                self.server.requests.append(
                    {"path": self.path, "headers": self.headers, "prompt": self.prompt, "body": self.body}
                    | {"connection": self.client_address}
                )
        (self.server.trial if is_trial else self.server.answer)(self)
        self.served += 1

    def reply(self, status, document):
        content = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def stream(self, steps):
        """Each step is bytes to write, or seconds to wait."""
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for step in steps:
            if isinstance(step, bytes):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(step), step))
            else:
                time.sleep(step)
        self.wfile.write(b"0\r\n\r\n")

    def usage(self, tokens=None, **more):
        counts = {"prompt_tokens": len(self.prompt.split()) + 1, "completion_tokens": tokens or self.max_tokens}
        return event(choices=[], usage=counts | more)

    def answer_well(self, wait_s=0):
        self.stream([wait_s, *[text()] * self.max_tokens, self.usage() + DONE])

    def hang(self):
        self.server.closing.wait()
        self.close_connection = True


class MockServer(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, answer=Exchange.answer_well, trial=Exchange.answer_well, listing=None, models=None, tls=None):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.answer, self.trial, self.listing = answer, trial, listing
        self.models = models or [{"id": "mock"}]
        self.requests, self.lock, self.closing = [], threading.Lock(), threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
            self.url = f"https://localhost:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


def measure(tokwatt, server, *flags, count=4, **options):
    """The result of `count` requests, two at a time unless `flags` say otherwise.

    Unless `options` name a `status`, a busy machine may make the client late.
    """
    expected = {} if "status" in options else {"may_fail": LATE}
    load = [] if {"--rate", "--concurrency", "--trace"} & set(flags) else ["--concurrency", 2]
    load += ["--num-prompts", count] if count else []
    return tokwatt.json("measure", "--url", server.url, *BARE, *load, *flags, **(expected | options))


def warning_codes(result):
    return {warning["code"] for warning in result["warnings"]}


def due_times(tokwatt, run):
    """Seconds after the first request."""
    tokwatt.run("export", run, "--out", f"{run}-capture")
    with open(tokwatt.folder / f"{run}-capture" / "requests.csv") as log:
        times_s = [float(row["arrival_s"]) for row in csv.DictReader(log)]
    return [time_s - times_s[0] for time_s in times_s]
