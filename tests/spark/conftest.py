import json
import os
import shutil

import pytest
from pyarrow import fs

from mscspark import storage
from mscspark.spark.job import Request, prepare
from tests.spark.helpers import free_port, listening, rows, running, wait_for, write_corpus


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="session")
def clean_out(spark, corpus, tmp_path_factory):
    """The output of an undisturbed run on `corpus`. Tests must not change it."""
    out = tmp_path_factory.mktemp("clean") / "out"
    with prepare(Request([str(corpus)], str(out))) as job:
        job.run()
    return out


@pytest.fixture(scope="session")
def clean(clean_out):
    return rows(clean_out)


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """Hadoop properties for SeaweedFS on the loopback address, which has one bucket, `corpus`."""
    weed = os.environ.get("MSCSPARK_TEST_WEED") or shutil.which("weed")
    if not weed:
        pytest.skip("needs SeaweedFS: put `weed` on the PATH, or its path in MSCSPARK_TEST_WEED")
    folder = tmp_path_factory.mktemp("s3")
    keys = {"accessKey": "dummy-access", "secretKey": "dummy-secret"}
    user = {"name": "test", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    ports = {f"{s}.port{p}": free_port() for s in ("master", "volume", "filer", "s3") for p in ("", ".grpc")}
    options = ports | {
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 64,
        "volume.minFreeSpace": "0",
        "s3": "true",
        "s3.config": folder / "users.json",
        "s3.port.iceberg": 0,
    }
    command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
    with running(*command, log=folder / "log", cwd=folder) as server:
        wait_for(lambda: listening(ports["s3.port"]), server)
        endpoint = f"http://127.0.0.1:{ports['s3.port']}"
        fs.S3FileSystem(
            access_key=keys["accessKey"],
            secret_key=keys["secretKey"],
            endpoint_override=endpoint,
            region="us-east-1",
            allow_bucket_creation=True,
        ).create_dir("corpus")
        yield {
            "endpoint": endpoint,
            "endpoint.region": "us-east-1",
            "access.key": keys["accessKey"],
            "secret.key": keys["secretKey"],
        }


@pytest.fixture
def s3(spark, s3_server, corpus):
    """The URL of a bucket that the shared session can reach, with `corpus` under `in/`."""
    hadoop = spark.sparkContext._jsc.hadoopConfiguration()
    for key, value in s3_server.items():
        hadoop.set(storage.S3_PREFIX + key, value)
    storage.configure_s3(s3_server)
    for file in corpus.iterdir():
        storage.write_bytes(f"s3://corpus/in/{file.name}", file.read_bytes())
    yield "s3://corpus"
    for key in s3_server:
        hadoop.unset(storage.S3_PREFIX + key)
    storage.configure_s3({})
