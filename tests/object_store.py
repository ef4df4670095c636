"""A stand-in for S3 on loopback, which a test may slow down or hold up."""

import math
import threading
import time

import boto3
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import WSGIRequestHandler, make_server

KEY = "not-a-real-key"


class Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


class ObjectStore:
    def __init__(self):
        self.writes = 0
        self.slow_after = math.inf  # Writes; each later one takes a second.
        self.hold_after = math.inf  # Writes; each later one waits for `release`.
        self.released = threading.Event()
        self.moto = DomainDispatcherApplication(create_backend_app)
        self.server = make_server("127.0.0.1", 0, self.answer, threaded=True, request_handler=Quiet)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def answer(self, request, respond):
        if request["REQUEST_METHOD"] == "PUT":
            self.writes += 1
            is_held = self.writes > self.hold_after
            time.sleep(self.writes > self.slow_after)
            if is_held:
                self.released.wait()
        return self.moto(request, respond)

    def release(self):
        """Answer at full speed again."""
        self.slow_after = math.inf
        self.released.set()

    def new_bucket(self, name):
        """The settings of an installation that keeps its files in a new bucket."""
        keys = {"aws_access_key_id": KEY, "aws_secret_access_key": KEY}
        boto3.client("s3", "us-east-1", endpoint_url=self.url, **keys).create_bucket(Bucket=name)
        return {
            "SHIPSIGHT_S3_URL": f"s3://{name}/files",
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": KEY,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
