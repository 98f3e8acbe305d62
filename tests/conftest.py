import os
import runpy
import socket
import sys
from pathlib import Path

import hypothesis
import pytest

from danvec.cli import main
from danvec.conf.loading import load_settings
from danvec.jobs import session
from danvec.jobs.context import Run

ROOT = Path(__file__).parents[1]

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")
os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
# On inputs this small, Java's optimising compiler costs more than it saves.
os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1"
# Set before Spark starts, since its workers inherit them. No test can reach a real S3, or a real user's keys.
with socket.create_server(("127.0.0.1", 0)) as free:
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ |= {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{free.getsockname()[1]}",
        "AWS_ACCESS_KEY_ID": "dummy-key",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def spark():
    return session.spark()


@pytest.fixture(scope="session")
def write_sample():
    return runpy.run_path(ROOT / "scripts/make_sample.py")["write_sample"]


@pytest.fixture(scope="session")
def sample(tmp_path_factory, write_sample):
    folder = tmp_path_factory.mktemp("sample")
    write_sample(folder)
    return folder


@pytest.fixture(scope="session")
def store(tmp_path_factory, sample):
    """The whole job, run once on the synthetic sample. The name would trip anything that takes it for a glob or URL."""
    folder = tmp_path_factory.mktemp("store") / "[弹幕] #1"
    main(["run", str(sample), "--store", str(folder)])
    return folder


@pytest.fixture
def make_run(tmp_path):
    def make(*inputs, settings=()):
        return Run.at(tmp_path / "store", tmp_path / "work", load_settings(overrides=settings), tuple(map(str, inputs)))

    return make
