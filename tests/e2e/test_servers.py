"""Reaching a server, keeping its key, and giving up soon on a bad one."""

import resource
import socket
import subprocess

import pytest
from conftest import BINARY
from mock_server import BARE, DONE, Exchange, MockServer, event, measure, text, warning_codes
from verdict import LATE

KEY = "sk-test-0123456789"


def refusal(tokwatt, url, *flags, status=1, **options):
    done = tokwatt.run("measure", "--url", url, "--rate", 1, *BARE, *flags, status=status, timeout=90, **options)
    assert not list(tokwatt.folder.glob("runs/*"))
    return done.stderr


def answering(status, message):
    return lambda exchange: exchange.reply(status, {"error": {"message": message}})


def test_a_wrong_url_is_named(tokwatt):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        assert "Connection refused" in refusal(tokwatt, f"127.0.0.1:{unlistening.getsockname()[1]}")
    assert "http://" in refusal(tokwatt, "ftp://127.0.0.1", status=2)
    with MockServer(listing=answering(404, "no such page")) as server:
        assert "HTTP 404" in refusal(tokwatt, server.url)
    with MockServer(listing=lambda exchange: exchange.reply(200, "a web page")) as server:
        assert "no list of models" in refusal(tokwatt, server.url)


@pytest.mark.parametrize(
    ("status", "remedy"), [(401, "OPENAI_API_KEY"), (404, "--api"), (429, "rate limiting"), (503, "loading")]
)
def test_a_refusal_gives_the_servers_words_and_a_remedy(tokwatt, status, remedy):
    with MockServer(trial=answering(status, "not today")) as server:
        message = refusal(tokwatt, server.url)
    assert f"HTTP {status}: not today" in message
    assert remedy in message


def test_the_model_must_be_clear(tokwatt):
    with MockServer(models=[{"id": "small"}, {"id": "large"}], trial=answering(404, "unknown model")) as server:
        assert "small, large" in refusal(tokwatt, server.url, status=2)
        assert "no model 'medium'" in refusal(tokwatt, server.url, "--model", "medium", status=2)
    with MockServer() as server:
        assert "model_not_listed" in warning_codes(measure(tokwatt, server, "--model", "other"))


def test_a_prompt_too_long_for_the_model_is_refused_before_any_load(tokwatt):
    with MockServer(models=[{"id": "mock", "max_model_len": 300}]) as server:
        assert "context length of 300" in refusal(tokwatt, server.url, status=2)

    def trial(exchange):
        (answering(400, "maximum is 100") if len(exchange.prompt.split()) > 100 else Exchange.answer_well)(exchange)

    with MockServer(trial=trial) as server:
        message = refusal(tokwatt, server.url, status=2)
    assert "too long" in message
    assert "maximum is 100" in message


@pytest.mark.parametrize(
    ("trial", "cause"),
    [
        (Exchange.hang, "the server hung"),
        (lambda exchange: exchange.stream(iter(text, None)), "endless stream"),
        (lambda exchange: exchange.stream(iter(lambda: b"x" * 65536, None)), "without a token"),
        (lambda exchange: exchange.reply(200, {"choices": [{"text": "a"}]}), "not an event stream"),
    ],
)
def test_a_server_that_cannot_stream_is_given_up_on(tokwatt, trial, cause):
    with MockServer(trial=trial) as server:
        assert cause in refusal(tokwatt, server.url, "--stall-timeout", 3 if trial is Exchange.hang else 60)


def test_a_constant_prompt_count_is_a_warning(tokwatt):
    def answer(exchange):
        usage = {"prompt_tokens": 256, "completion_tokens": exchange.max_tokens}
        exchange.stream([text() * exchange.max_tokens, event(choices=[], usage=usage), DONE])

    with MockServer(answer, answer) as server:
        assert "constant_prompt_tokens" in warning_codes(measure(tokwatt, server))


def test_secrets_are_sent_but_never_printed_or_stored(tokwatt):
    def echo(exchange):
        exchange.reply(401, {"error": f"refused: {exchange.path} {exchange.headers} {exchange.body.get('api_key')}"})

    secrets = ["--header", "X-Team=header-secret", "--extra-body", '{"api_key": "body-secret"}']
    options = {"env": {"OPENAI_API_KEY": KEY + "\n"}}
    with MockServer(trial=echo) as server:
        printed = refusal(tokwatt, server.url + "?sig=query-secret", *secrets, **options)
        printed += refusal(tokwatt, server.url.replace("//", "//me:url-secret@"))
    with MockServer(echo) as server:
        flags = ["--url", server.url + "/gateway/v1/?sig=query-secret", "--concurrency", 1, "--num-prompts", 2]
        done = tokwatt.run("measure", *flags, *BARE, *secrets, "--out", "run", "--save-result", status=3, **options)
    tokwatt.run("export", "run", "--out", "capture")

    (request, _) = server.requests
    assert request["path"] == "/gateway/v1/completions?sig=query-secret"
    assert request["headers"]["Authorization"] == f"Bearer {KEY}"
    assert request["headers"]["X-Team"] == "header-secret"
    files = b"".join(path.read_bytes() for path in tokwatt.folder.rglob("*") if path.is_file())
    everything = (printed + done.stdout + done.stderr).encode() + files
    assert b"refused: /gateway" in files
    for secret in (KEY, "header-secret", "body-secret", "query-secret", "url-secret", "bWU6dXJsLXNlY3JldA"):
        assert secret.encode() not in everything


def test_https_checks_the_authority_and_the_name(tokwatt):
    certificate, key = tokwatt.folder / "certificate.pem", tokwatt.folder / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=localhost"
    names = ["-addext", "subjectAltName=DNS:localhost", "-out", certificate, "-keyout", key]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    trusting = {"env": {"SSL_CERT_FILE": str(certificate)}}
    with MockServer(tls=(certificate, key)) as server:
        assert "self-signed" in refusal(tokwatt, server.url)
        assert "mismatch" in refusal(tokwatt, server.url.replace("localhost", "127.0.0.1"), **trusting)
        assert "scheme" in refusal(tokwatt, server.url.replace("https", "http"))
        (level,) = measure(tokwatt, server, "--input-len", 30_000, "--out", "run", count=6, **trusting)["levels"]
    assert (level["requests"]["ok"], level["output_tokens_per_request"]) == (6, 256)
    with MockServer() as server:
        assert "use http://" in refusal(tokwatt, server.url.replace("http", "https"))


@pytest.mark.parametrize("hard_limit", [64, 1024])
def test_the_limit_on_open_files_is_raised_or_named(tokwatt, hard_limit):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, hard_limit))

    with MockServer(lambda exchange: exchange.answer_well(wait_s=2)) as server:
        flags = ["--url", server.url, "--concurrency", 150, "--num-prompts", 150, "--output-len", 8, "--out", "run"]
        expected = {"status": 1} if hard_limit == 64 else {"may_fail": LATE}
        done = tokwatt.run("measure", *flags, *BARE, "--json", **expected, preexec_fn=limit)
    (level,) = tokwatt.json("analyze", "run", status=3 if hard_limit == 64 else done.returncode)["levels"]
    assert level["requests"]["failed"] == 0
    if hard_limit == 64:
        assert "ran out of file descriptors" in done.stderr
        assert not level["valid"]
    else:
        assert level["peak_concurrency"] == 150


def test_running_out_of_ports_is_named(tokwatt):
    own_network = ["unshare", "--map-root-user", "--net", "bash", "-ec"]
    few_ports = "ip link set lo up; echo 40000 40019 >/proc/sys/net/ipv4/ip_local_port_range"
    if subprocess.run([*own_network, few_ports], capture_output=True).returncode != 0:
        pytest.skip("this user cannot make a network namespace")
    script = f"""{few_ports}; "$0" simulate --port 8000 --duration 120 >/dev/null 2>&1 & trap "kill $!" EXIT
        "$0" measure --port 8000 --wait-for-server 60 --concurrency 50 --num-prompts 50 --out run {" ".join(BARE)}"""
    done = subprocess.run([*own_network, script, BINARY], cwd=tokwatt.folder, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert "ran out of local ports" in done.stderr
    (level,) = tokwatt.json("analyze", "run", status=3)["levels"]
    assert level["requests"]["failed"] == 0


def test_a_server_that_is_still_loading_is_waited_for(tokwatt):
    statuses = [503, 503, 503]

    def listing(exchange):
        exchange.reply(statuses.pop() if statuses else 200, {"data": exchange.server.models})

    with MockServer(listing=listing) as server:
        assert "still loading" in refusal(tokwatt, server.url)
        assert measure(tokwatt, server, "--ready-check-timeout-sec", 60)["levels"][0]["requests"]["ok"] == 4
