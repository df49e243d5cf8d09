"""Models from the hub. Every request goes to a mock that the test starts."""

import concurrent.futures
import contextlib
import json
import os
import pty
import resource
import select
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import time

import pytest
from mock_hub import COMMIT, MODEL, MockHub

CONFIG_BYTES = 2_000_000
SHOW = ("show", "model", MODEL, "--context", "1")
RUN = ("--input-ids", "1,2,3", "--max-tokens", "2")


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def hub(fixtures):
    """Its configuration is padded, so that showing the model is a long download."""
    files = files_in(fixtures / "models/llama_sharded")
    padding = "".join(map(str, range(CONFIG_BYTES // 5)))[: CONFIG_BYTES - 10_000]
    files["config.json"] = (
        json.dumps(json.loads(files["config.json"]) | {"notes": padding}).encode().ljust(CONFIG_BYTES)
    )
    with contextlib.closing(MockHub(files)) as server:
        yield server


@pytest.fixture
def storage(hub):
    with contextlib.closing(MockHub(hub.files)) as server:
        hub.storage = server.url
        yield server


@pytest.fixture(autouse=True)
def environment(hub, tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGING", "TRANSFORMERS_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    monkeypatch.setenv("TERM", "xterm")


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "home/hub/models--owner--tiny"


@pytest.fixture
def silent_endpoint():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def assert_cached(hub, cache):
    assert (cache / "snapshots" / COMMIT / "config.json").read_bytes() == hub.files["config.json"]
    assert not list(cache.glob("blobs/*.incomplete"))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_download_lands_in_the_shared_layout_and_is_made_once(sdla, hub, cache, fixtures):
    expected = sdla("show", "model", fixtures / "models/llama_sharded", "--context", 1)["parameters"]
    assert sdla(*SHOW)["parameters"] == expected
    assert_cached(hub, cache)
    assert (cache / "refs/main").read_text() == COMMIT
    assert os.readlink(cache / "snapshots" / COMMIT / "config.json") == f"../../blobs/{hub.etag('config.json')}"
    assert hub.downloads() == [("config.json", 0)]
    hub.requests.clear()
    assert sdla(*SHOW)["parameters"] == expected
    assert not hub.requests


def fetch_with_huggingface_hub(**options):
    code = f"import huggingface_hub as h; print(h.hf_hub_download({MODEL!r}, 'config.json', **{options}))"
    return subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def test_huggingface_hub_uses_our_download(sdla, hub, cache):
    sdla(*SHOW)
    for offline in (True, False):
        assert fetch_with_huggingface_hub(local_files_only=offline) == str(cache / "snapshots" / COMMIT / "config.json")
    assert hub.downloads().count(("config.json", 0)) == 1


def test_we_use_the_download_of_huggingface_hub(sdla, hub):
    fetch_with_huggingface_hub()
    hub.requests.clear()
    sdla(*SHOW)
    assert not hub.requests


def test_revisions_share_the_blob_of_a_file_that_is_the_same(sdla, hub, cache):
    hub.revisions["refs/pr/1"] = "2" * 40
    for revision in ("main", "refs/pr/1", COMMIT):
        sdla("show", "model", f"{MODEL}@{revision}", "--context", 1)
    assert (cache / "refs/refs/pr/1").read_text() == "2" * 40
    assert sorted(path.name for path in (cache / "snapshots").iterdir()) == ["2" * 40, COMMIT]
    assert len(hub.downloads()) == 1


def test_a_deleted_blob_is_fetched_again(sdla, hub, cache):
    sdla(*SHOW)
    (cache / "blobs" / hub.etag("config.json")).unlink()
    sdla(*SHOW)
    assert_cached(hub, cache)


def test_the_partial_file_of_another_client_is_not_trusted(sdla, hub, cache):
    (cache / "blobs").mkdir(parents=True)
    (cache / "blobs" / f"{hub.etag('config.json')}.incomplete").write_bytes(bytes(1000))
    sdla(*SHOW)
    assert hub.downloads() == [("config.json", 0)]


def test_a_broken_connection_is_resumed_at_once(sdla, hub, cache):
    hub.cuts = [1000, 500_000, 7]
    sdla(*SHOW)
    assert [start for _, start in hub.downloads()] == [0, 1000, 501_000, 501_007]
    assert_cached(hub, cache)


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_download_that_gets_no_further_is_left_for_the_next_run(sdla, hub, cache, honours_ranges):
    hub.cuts = [1000, 0, 0]
    message = sdla.refused(*SHOW)
    assert f"stopped at 1000 of {CONFIG_BYTES} bytes" in message and "again to resume" in message
    assert not (cache / "snapshots" / COMMIT / "config.json").exists()
    hub.honours_ranges = honours_ranges
    sdla(*SHOW)
    assert hub.downloads()[3:] == [("config.json", 1000)]
    assert_cached(hub, cache)


@contextlib.contextmanager
def stalled_download(sdla, hub, cache, **streams):
    """A run that has half of the file, and waits for the rest."""
    hub.cuts = [CONFIG_BYTES // 2]
    hub.may_break.clear()
    partial = cache / "blobs" / f"{hub.etag('config.json')}.sdla.incomplete"
    with subprocess.Popen([sdla.path, *SHOW], stdout=subprocess.DEVNULL, **streams) as process:
        try:
            wait_until(lambda: partial.exists() and partial.stat().st_size == CONFIG_BYTES // 2)
            yield process
        finally:
            hub.may_break.set()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_download_is_resumed(sdla, hub, cache, stop):
    with stalled_download(sdla, hub, cache) as process:
        process.send_signal(stop)
        assert process.wait(60) == -stop
    sdla(*SHOW)
    assert hub.downloads() == [("config.json", 0), ("config.json", CONFIG_BYTES // 2)]
    assert_cached(hub, cache)


def test_a_second_run_waits_for_the_download_of_the_first(sdla, hub, cache):
    with concurrent.futures.ThreadPoolExecutor() as pool, stalled_download(sdla, hub, cache) as first:
        asked = len(hub.requests)
        second = pool.submit(sdla, *SHOW)
        wait_until(lambda: len(hub.requests) > asked)
        time.sleep(0.2)  # for a run that ignored the lock to show it
    assert first.returncode == 0 and second.result()["parameters"]
    assert hub.downloads() == [("config.json", 0), ("config.json", CONFIG_BYTES // 2)]
    assert_cached(hub, cache)


def test_a_terminal_shows_progress(sdla, hub, cache):
    screen, terminal = pty.openpty()
    shown = b""
    with stalled_download(sdla, hub, cache, stderr=terminal):
        while b"50%  1 of 2 MB  downloading config.json" not in shown:
            assert select.select([screen], [], [], 30)[0], shown
            shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize("source", ["variable", "file"])
def test_the_token_goes_to_the_hub_and_not_to_where_it_redirects(sdla, hub, storage, cache, monkeypatch, source):
    hub.token = "hf_made_up"
    if source == "variable":
        monkeypatch.setenv("HF_TOKEN", hub.token)
    else:
        cache.parents[1].mkdir()
        (cache.parents[1] / "token").write_bytes(b"\xef\xbb\xbfhf_made_up\r\n")
    storage.cuts = [1000]
    sdla(*SHOW)
    assert storage.downloads() == [("config.json", 0), ("config.json", 1000)]
    assert {request.authorization for request in storage.requests} == {None}
    assert_cached(hub, cache)


def test_the_token_follows_a_redirect_within_the_hub(sdla, hub, monkeypatch):
    hub.storage = hub.url
    monkeypatch.setenv("HF_TOKEN", "hf_made_up")
    sdla(*SHOW)
    assert len(hub.downloads()) == 2
    assert {request.authorization for request in hub.requests} == {"Bearer hf_made_up"}


def test_a_redirect_that_only_starts_like_the_hub_gets_no_token(sdla, hub, storage, monkeypatch):
    hub.storage = storage.url.replace("http://", f"{hub.url}@")
    monkeypatch.setenv("HF_TOKEN", "hf_made_up")
    sdla(*SHOW)
    assert storage.requests
    assert not any("Bearer" in (request.authorization or "") for request in storage.requests)


@pytest.fixture
def https(hub, tmp_path, monkeypatch):
    """The hub's own host and port under the other scheme."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=mock -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    hub.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    hub.tls.load_cert_chain(certificate, key)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    return hub.url.replace("http:", "https:")


@pytest.mark.parametrize("other", ["host", "scheme"])
def test_the_same_port_under_another_host_or_scheme_gets_no_token(sdla, hub, https, monkeypatch, other):
    hub.storage = https if other == "scheme" else hub.url.replace("127.0.0.1", "localhost")
    monkeypatch.setenv("HF_TOKEN", "hf_made_up")
    sdla(*SHOW)
    assert [request.authorization for request in hub.requests] == ["Bearer hf_made_up"] * 2 + [None]


def test_a_redirect_from_https_to_http_is_not_followed(sdla, hub, https, monkeypatch):
    hub.storage = hub.url
    monkeypatch.setenv("HF_ENDPOINT", https)
    assert "redirects to an address that is not https" in sdla.refused(*SHOW)
    assert len(hub.downloads()) == 2  # one for each attempt, and none for the redirect


def test_a_full_disk_leaves_a_download_to_be_resumed(sdla, hub, cache):
    message = sdla.refused(*SHOW, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert ".sdla.incomplete: File too large; make room" in message
    assert not (cache / "snapshots").exists()
    sdla(*SHOW)
    assert hub.downloads() == [("config.json", 0), ("config.json", 1000)]
    assert_cached(hub, cache)


def test_a_redirect_to_a_local_file_is_refused(sdla, hub, tmp_path):
    (tmp_path / "stored").mkdir()
    (tmp_path / "stored/config.json").write_bytes(hub.files["config.json"])
    hub.storage = tmp_path.as_uri()
    assert "redirects to an address that is not https" in sdla.refused(*SHOW)


def test_a_gated_model_says_how_to_get_in(sdla, hub, monkeypatch):
    hub.token = "hf_right"
    message = sdla.refused(*SHOW)
    assert f"gated; accept its terms at {hub.url}/{MODEL}" in message and "set HF_TOKEN" in message
    monkeypatch.setenv("HF_TOKEN", "hf_wrong")
    message = sdla.refused(*SHOW)
    assert "check that your token" in message and "hf_wrong" not in message
    monkeypatch.setenv("HF_TOKEN", "hf_right\r\nX-More: 1")
    assert "HF_TOKEN holds more than a token" in sdla.refused(*SHOW)


@pytest.mark.parametrize(
    ("model", "cause"),
    [("owner/tinny", "has no such model"), (f"{MODEL}@v9", 'no revision "v9"'), (MODEL, "has no file config.json")],
)
def test_what_is_missing_is_named(sdla, hub, model, cause):
    del hub.files["config.json"]
    message = sdla.refused("show", "model", model, "--context", 1)
    assert cause in message and model.partition("@")[0] in message


def test_offline_only_the_cache_is_used(sdla, hub, monkeypatch):
    with monkeypatch.context() as offline:
        offline.setenv("HF_HUB_OFFLINE", "1")
        assert "HF_HUB_OFFLINE is set" in sdla.refused(*SHOW)
    assert not hub.requests
    sdla(*SHOW)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    sdla(*SHOW)


def test_a_hub_that_cannot_be_reached_is_named(sdla, silent_endpoint, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", silent_endpoint)
    message = sdla.refused(*SHOW)
    assert f"{silent_endpoint} cannot be reached" in message and "local folder" in message


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("status", 503, "HTTP 503; try again later"),
        ("surplus", b"  ", "more bytes than it announced"),
        ("rambles", True, f"HTTP 500, is longer than the limit of {2**24} bytes"),
        ("headers", {"X-Linked-Size": str(2**28 + 1)}, f"the limit for this kind of file is {2**28}"),
        ("headers", {"X-Repo-Commit": None}, "file's commit"),
        ("headers", {"X-Repo-Commit": "../../../../outside"}, "file's commit"),
        ("headers", {"ETag": '"../../../../outside"'}, "file's etag"),
        ("headers", {"ETag": '".."'}, "file's etag"),
    ],
)
def test_a_faulty_hub_leaves_no_content_anywhere(sdla, hub, tmp_path, field, value, cause):
    setattr(hub, field, value)
    assert cause in sdla.refused(*SHOW)
    assert [path.name for path in tmp_path.rglob("*") if path.is_file() and path.stat().st_size] in ([], ["main"])
    assert not list(tmp_path.rglob("outside*"))


def test_a_cache_that_cannot_be_made_says_how_to_move_it(sdla, tmp_path):
    (tmp_path / "home").write_text("a file")
    assert "HF_HOME moves it" in sdla.refused(*SHOW)


@pytest.mark.parametrize("mirror", [False, True])
def test_a_sharded_checkpoint_runs_as_it_does_from_a_folder(sdla, hub, fixtures, mirror):
    if mirror:
        hub.headers = {"X-Error-Code": None}
    expected = sdla("run", fixtures / "models/llama_sharded", *RUN)["output_ids"]
    assert sdla("run", MODEL, *RUN)["output_ids"] == expected
    shards = [name for name in hub.files if name.startswith("model")]
    assert sorted(file for file, _ in hub.downloads()) == sorted(["config.json", *shards])
    hub.requests.clear()
    assert sdla("run", MODEL, *RUN)["output_ids"] == expected
    assert not hub.requests


def test_a_cached_model_runs_without_the_hub(sdla, hub, cache, fixtures, silent_endpoint, monkeypatch):
    hub.files = files_in(fixtures / "models/llama")
    prompt = ("--prompt", "the", "--max-tokens", 2)
    expected = sdla("run", fixtures / "models/llama", *prompt)["text"]
    assert sdla("run", MODEL, *prompt)["text"] == expected
    shutil.rmtree(cache / ".no_exist")  # as after a client that asked for other files
    monkeypatch.setenv("HF_ENDPOINT", silent_endpoint)
    assert sdla("run", MODEL, *prompt)["text"] == expected


def test_a_missing_shard_is_named(sdla, hub):
    del hub.files["model-00002-of-00004.safetensors"]
    assert "has no file model-00002-of-00004.safetensors" in sdla.refused("run", MODEL, *RUN)


def test_an_index_cannot_name_a_file_outside_the_model(sdla, hub, tmp_path):
    index = "model.safetensors.index.json"
    hub.files[index] = hub.files[index].replace(b'"model-00002', b'"../../../../../model-00002')
    hub.files["../../../../../model-00002-of-00004.safetensors"] = hub.files["model-00002-of-00004.safetensors"]
    assert "own folder" in sdla.refused("run", MODEL, *RUN)
    assert not list(tmp_path.rglob("model-00002*"))
