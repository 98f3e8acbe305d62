"""An S3 server on loopback, behind a proxy that can fail on demand. With DANVEC_TEST_S3=minio the server is MinIO."""

import http.client
import itertools
import logging
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import boto3
import pytest

from danvec.store.location import locate

BUCKETS = (f"bucket-{number}" for number in itertools.count())


class Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.log.append((self.command, self.path))
        with suppress(ConnectionError):
            if not self.server.fault(self):
                self.answer(*self.forward())

    do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = serve

    def forward(self):
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.upstream)) as server:
            server.request(self.command, self.path, self.body, dict(self.headers))
            answer = server.getresponse()
            return answer.status, answer.getheaders(), answer.read()

    def answer(self, status, headers, body):
        self.send_response_only(status)
        headers = {name.title(): value for name, value in headers if name.lower() != "transfer-encoding"}
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def refuse(self, status, code):
        body = b"" if self.command == "HEAD" else f"<Error><Code>{code}</Code></Error>".encode()
        self.answer(status, [], body)
        return True

    def hang_up(self):
        self.close_connection = True
        return True


@contextmanager
def moto(port, _):
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel("ERROR")
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    yield
    server.stop()


@contextmanager
def minio(port, folder):
    keys = {
        "MINIO_ROOT_USER": os.environ["AWS_ACCESS_KEY_ID"],
        "MINIO_ROOT_PASSWORD": os.environ["AWS_SECRET_ACCESS_KEY"],
    }
    offline = dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off")
    command = ["minio", "server", "--quiet", "--address", f"127.0.0.1:{port}", folder]
    with subprocess.Popen(command, env=os.environ | keys | offline) as server:
        time.sleep(3)
        yield
        server.terminate()


@pytest.fixture(scope="session")
def proxy(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        upstream = free.getsockname()[1]
    start = {"moto": moto, "minio": minio}[os.getenv("DANVEC_TEST_S3", "moto")]
    address = ("127.0.0.1", urlsplit(os.environ["AWS_ENDPOINT_URL"]).port)
    with start(upstream, tmp_path_factory.mktemp("s3")), ThreadingHTTPServer(address, Request) as server:
        server.upstream, server.log, server.fault = upstream, [], lambda request: False
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def s3(proxy, monkeypatch, tmp_path):
    """`s3.url` is an empty bucket. `s3.fault` sees each request first, and returns True if it has dealt with it."""
    proxy.log, proxy.fault, bucket = [], lambda request: False, next(BUCKETS)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    boto3.client("s3").create_bucket(Bucket=bucket)
    proxy.url = f"s3://{bucket}"
    return proxy


@pytest.fixture
def copy_store(store):
    """Give another place the sample's store, with no work folder."""

    def copy(target):
        for name in ("comments", "releases"):
            with (locate(target) / name).staged() as local:
                shutil.copytree(store / name, local, dirs_exist_ok=True)
        return str(target)

    return copy


@pytest.fixture
def later_files(tmp_path, sample, write_sample):
    """The sample's files on a later night: six new videos, and an old one with 100 more comments of a new text."""
    folder = tmp_path / "input"
    write_sample(folder, videos=86)
    grown = folder / "synthetic-001.xml"
    late = "".join(f'<d p="{n},1,25,0,1700000001,0,abc{n},{900_000_000 + n}">晚来的弹幕</d>' for n in range(100))
    grown.write_text(grown.read_text().replace("</i>", f"{late}</i>"))
    return folder
