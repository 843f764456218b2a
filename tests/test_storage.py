import pytest

from mscspark import storage
from mscspark.errors import UsageError


@pytest.fixture
def endpoint():
    """Settings under which naming a bucket makes no request."""
    storage.configure_s3({"endpoint": "http://127.0.0.1:9", "access.key": "dummy", "secret.key": "dummy"})
    yield
    storage.configure_s3({})


def test_local_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert storage.absolute("a:b [1]/") == f"{tmp_path}/a:b [1]"
    assert storage.absolute((tmp_path / "a b").as_uri()) == f"{tmp_path}/a b"


@pytest.mark.usefixtures("endpoint")
def test_s3_and_s3a_name_the_same_key_as_written():
    assert storage.locate("s3://b/x y/%20#?@/") == storage.locate("s3a://b/x y/%20#?@")
    assert storage.locate("s3://b/x y/%20#?@")[1] == "b/x y/%20#?@"


@pytest.mark.usefixtures("endpoint")
def test_a_buckets_own_settings_win():
    regions = {"endpoint.region": "eu-west-1", "bucket.b.endpoint.region": "eu-west-2"}
    storage.configure_s3(storage.s3_properties() | regions)
    assert [storage.locate(f"s3://{name}")[0].region for name in "ab"] == ["eu-west-1", "eu-west-2"]


@pytest.mark.usefixtures("endpoint")
@pytest.mark.parametrize("secret", ["hush", "hush/hush"])
def test_keys_in_a_url_are_refused_and_not_repeated(secret):
    with pytest.raises(UsageError, match="not in a URL") as raised:
        storage.absolute(f"s3://me:{secret}@bucket/key")
    assert "hush" not in str(raised.value)


def test_an_unknown_scheme_is_named():
    with pytest.raises(UsageError, match="nosuch:// is not a known file system"):
        storage.locate("nosuch://a/b")


def test_bytes_are_stored_as_given(tmp_path):
    storage.write_bytes(tmp_path / "a.gz", b"plain")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"plain"]
    assert storage.read_bytes(tmp_path / "a.gz") == b"plain"


def test_a_failed_write_leaves_no_draft(tmp_path):
    (tmp_path / "taken" / "inner").mkdir(parents=True)
    with pytest.raises(OSError, match="taken"):
        storage.write_bytes(tmp_path / "taken", b"data")
    assert [file.name for file in tmp_path.iterdir()] == ["taken"]
