"""--model org/name, from Hugging Face's cache or from a stand-in for its hub on loopback."""

import contextlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

NAME = "acme/tiny-1B"
TOKEN = "hf_not_a_real_token"
ROUTE = f"/{NAME}/resolve/main/"
CONFIG = {
    "architectures": ["LlamaForCausalLM"], "model_type": "llama", "hidden_size": 2048, "intermediate_size": 8192,
    "num_hidden_layers": 16, "num_attention_heads": 32, "num_key_value_heads": 8, "vocab_size": 32000,
    "max_position_embeddings": 8192, "torch_dtype": "bfloat16",
}  # fmt: skip
FP8 = {"quantization": {"quant_algo": "FP8", "exclude_modules": ["lm_head"]}}
PLAN = ("plan", "--model", NAME, "--gpu", "h100-sxm")


class Answer(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.seen.append((self.path, self.headers["Authorization"]))
        status, headers, content = self.server.routes.get(self.path, (404, {"X-Error-Code": "EntryNotFound"}, {}))
        body = json.dumps(content).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@contextlib.contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Answer) as server:
        server.routes, server.seen, server.url = {}, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def hub(tmp_path):
    with serving() as server:
        unset = ("HF_HUB_OFFLINE", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HOME", "XDG_CACHE_HOME", "HF_TOKEN")
        server.env = dict.fromkeys((*unset, "HF_TOKEN_PATH"), "") | {"HF_ENDPOINT": server.url, "HOME": str(tmp_path)}
        yield server


def put_in_cache(folder, files):
    repository = folder / "models--acme--tiny-1B"
    for part in ("refs", "blobs", "snapshots/abc", "snapshots/old"):
        (repository / part).mkdir(parents=True)
    (repository / "refs/main").write_text("abc")
    (repository / "snapshots/old/config.json").write_text("{}")
    for name, content in files.items():
        (repository / "blobs" / name).write_text(json.dumps(content))
        (repository / "snapshots/abc" / name).symlink_to(f"../../blobs/{name}")


def test_a_fetched_model_plans_as_its_folder_does(tokwatt, hub, tmp_path):
    hub.routes = {ROUTE + "config.json": (200, {}, CONFIG), ROUTE + "hf_quant_config.json": (200, {}, FP8)}
    fetched = tokwatt.json(*PLAN, env=hub.env)
    assert tokwatt.json("catalog", NAME, env=hub.env)["kind"] == "model"
    assert not any(tmp_path.iterdir())
    assert {authorization for _, authorization in hub.seen} == {None}
    assert fetched["deployment"]["weights"] == "fp8"
    assert fetched["commands"]["vllm_serve"].startswith(f"vllm serve {NAME} ")
    (tmp_path / NAME).mkdir(parents=True)
    (tmp_path / NAME / "config.json").write_text(json.dumps(CONFIG))
    (tmp_path / NAME / "hf_quant_config.json").write_text(json.dumps(FP8))
    hub.seen.clear()
    assert tokwatt.json(*PLAN, env=hub.env) == fetched
    assert not hub.seen


@pytest.mark.parametrize(
    ("variable", "below"),
    [
        ("HF_HUB_CACHE", ""),
        ("HF_HOME", "hub"),
        ("XDG_CACHE_HOME", "huggingface/hub"),
        ("HOME", ".cache/huggingface/hub"),
    ],
)
def test_the_cache_comes_before_the_hub(tokwatt, hub, tmp_path, variable, below):
    put_in_cache(tmp_path / "there" / below, {"config.json": CONFIG, "hf_quant_config.json": FP8})
    assert tokwatt.json(*PLAN, env=hub.env | {variable: str(tmp_path / "there")})["deployment"]["weights"] == "fp8"
    assert not hub.seen


def test_the_token_goes_to_the_endpoint_alone(tokwatt, hub):
    with serving() as store:
        hub.routes[ROUTE + "config.json"] = (307, {"Location": "/api/resolve-cache/config.json?etag=1"}, {})
        hub.routes["/api/resolve-cache/config.json?etag=1"] = (302, {"location": f"{store.url}/blob?signed=1"}, {})
        store.routes["/blob?signed=1"] = (200, {}, CONFIG)
        done = tokwatt.run(*PLAN, "--json", env=hub.env | {"HF_TOKEN": TOKEN + "\n"})
    assert {authorization for _, authorization in hub.seen} == {f"Bearer {TOKEN}"}
    assert store.seen == [("/blob?signed=1", None)]
    assert TOKEN not in done.stdout + done.stderr


def test_the_token_that_a_login_saved_is_sent(tokwatt, hub, tmp_path):
    (tmp_path / ".cache/huggingface").mkdir(parents=True)
    (tmp_path / ".cache/huggingface/token").write_text(TOKEN + "\n")
    hub.routes[ROUTE + "config.json"] = (200, {}, CONFIG)
    tokwatt.run(*PLAN, env=hub.env)
    assert {authorization for _, authorization in hub.seen} == {f"Bearer {TOKEN}"}


@pytest.mark.parametrize(
    ("answer", "status", "cause"),
    [
        ((401, {"X-Error-Code": "GatedRepo"}, {}), 2, "Accept its licence there, and set HF_TOKEN"),
        ((401, {}, {}), 2, "is not found at"),
        ((404, {"X-Error-Code": "EntryNotFound"}, {}), 2, "has no config.json"),
        ((200, {}, ["no config"]), 2, f"{NAME}/config.json"),
        ((429, {}, {}), 1, "status 429"),
        ((302, {"Location": "config.json"}, {}), 1, "redirects more than"),
    ],
)
def test_a_refusal_names_its_cause(tokwatt, hub, answer, status, cause):
    hub.routes[ROUTE + "config.json"] = answer
    assert cause in tokwatt.run(*PLAN, env=hub.env, status=status).stderr


def test_a_quantisers_file_that_fails_to_come_is_not_taken_for_absent(tokwatt, hub):
    hub.routes = {ROUTE + "config.json": (200, {}, CONFIG), ROUTE + "hf_quant_config.json": (503, {}, {})}
    assert "status 503" in tokwatt.run(*PLAN, env=hub.env, status=1).stderr


def test_a_hub_that_is_down_is_told_from_a_wrong_name(tokwatt, hub):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = hub.env | {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        assert "hf download" in tokwatt.run(*PLAN, env=env, status=1).stderr


def test_nothing_is_asked_offline_or_for_what_is_no_hub_name(tokwatt, hub):
    assert "Unset HF_HUB_OFFLINE" in tokwatt.run(*PLAN, env=hub.env | {"HF_HUB_OFFLINE": "True"}, status=2).stderr
    assert "holds a space" in tokwatt.run(*PLAN, env=hub.env | {"HF_TOKEN": "two words"}, status=2).stderr
    tokwatt.run("plan", "--model", "Qwen/Qwen3-32B", "--gpu", "h200-sxm", env=hub.env)
    for name in ("./acme", "../acme", "acme/..", "a/b/c", "acme/config.json", "acme/tiny 1B", "acme/"):
        tokwatt.run("plan", "--model", name, "--gpu", "h100-sxm", env=hub.env, status=2)
    assert not hub.seen
