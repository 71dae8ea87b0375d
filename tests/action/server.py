"""Serves the folder $RELEASES, keeps one pull request's comments in $RESULTS, and runs a command meanwhile."""

import http.server
import json
import os
import pathlib
import subprocess
import sys
import threading

COMMENTS = pathlib.Path(os.environ["RESULTS"], "comments.json")


class Handler(http.server.SimpleHTTPRequestHandler):
    def __init__(self, *arguments):
        super().__init__(*arguments, directory=os.environ["RELEASES"])

    def comments(self):
        return json.loads(COMMENTS.read_text()) if COMMENTS.exists() else []

    def sent_body(self):
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))["body"]

    def answer(self, status, value):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def do_GET(self):
        if "/issues/7/comments" in self.path:
            self.answer(200, self.comments())
        else:
            super().do_GET()

    def do_POST(self):
        comments = self.comments()
        comments.append({"id": len(comments), "body": self.sent_body(), "user": {"login": "github-actions[bot]"}})
        COMMENTS.write_text(json.dumps(comments))
        self.answer(201, comments[-1])

    def do_PATCH(self):
        comments = self.comments()
        comment = comments[int(self.path.rsplit("/", 1)[1])]
        comment["body"] = self.sent_body()
        COMMENTS.write_text(json.dumps(comments))
        self.answer(200, comment)


server = http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
command = subprocess.Popen(sys.argv[1:])
pathlib.Path(os.environ["RESULTS"], "pid").write_text(str(command.pid))
sys.exit(command.wait())
