import hashlib
import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from typer.testing import CliRunner

from tests.models import saved, tiny_gpt2
from worked.errors import InputError
from worked.models import NextToken
from worked_commands import app


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_gpt2.write(tmp_path_factory.mktemp("tiny"))


def generate(*arguments):
    return (
        CliRunner().invoke(app, ["generate", *map(str, arguments)], catch_exceptions=False).stdout
    )


def test_the_reference_beams(worked_command, reference, published):
    case = reference("gpt2")[0]
    options = "--beams", 4, "--alpha", 0, "--max-new-tokens", 16, "--json"
    result = json.loads(
        worked_command("generate", published(case["model"]), case["prompt"], *options).stdout
    )
    assert result["tokens"] == case["beam4_alpha0_16"]
    assert result["log_prob"] == pytest.approx(case["beam4_log_prob"], abs=1e-3)
    assert result["text"].startswith("es are the most common species")


def test_text_is_streamed_in_whole_characters(folder, monkeypatch, capsys):
    shown, call = [], NextToken.__call__

    def watched(self, tokens):
        shown.append(capsys.readouterr().out)
        return call(self, tokens)

    monkeypatch.setattr(NextToken, "__call__", watched)
    app(["generate", str(folder), ">", "--max-new-tokens", "20"], standalone_mode=False)
    assert shown == [">", "", "é", "", "", "你", "", "", "", "🦊", "!"]


@pytest.mark.parametrize("options", [[], ["--beams", 2], ["--top-k", 1]])
def test_eos_is_among_the_tokens_but_not_in_the_text(folder, options):
    result = json.loads(generate(folder, ">", "--max-new-tokens", 20, "--json", *options))
    assert result["text"] == tiny_gpt2.TEXT[1:]
    assert result["tokens"] == [*tiny_gpt2.TEXT.encode()[1:], tiny_gpt2.EOS]


@pytest.mark.parametrize("options", [[], ["--beams", 2]])
def test_every_end_token_ends_the_text(tmp_path, options):
    folder = tiny_gpt2.write(tmp_path, eos_token_id=[tiny_gpt2.EOS, "你".encode()[0]])
    assert generate(folder, ">", "--max-new-tokens", 20, *options) == ">é\n"


def with_pieces(folder, pieces, decoders):
    """The tiny model, with these pieces of text for the tokens that it writes."""
    written = dict(zip(tiny_gpt2.TEXT.encode(), pieces, strict=False))
    vocab = {written.get(token, f"[{token}]"): token for token in range(tiny_gpt2.EOS + 1)}
    tokenizer = tiny_gpt2.tokenizer() | {"pre_tokenizer": None}
    tokenizer["model"]["vocab"], tokenizer["decoder"] = vocab, decoders
    (tiny_gpt2.write(folder) / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


SPACES = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}
BYTES = {"type": "Sequence", "decoders": [{"type": "ByteFallback"}, {"type": "Fuse"}]}


@pytest.mark.parametrize(
    ("pieces", "decoders", "text"),
    [
        ([">", "▁one", "▁two", "s"], SPACES, " one twos"),
        ([">", "<0xC3>", "<0xA9>", "!"], BYTES, "é!"),
        ([">", "<0xC3>", "<0xA9>", "<0xE4>"], BYTES, "\ufffd" * 3),
    ],
)
def test_the_text_is_that_of_all_the_ids_decoded_together(tmp_path, pieces, decoders, text):
    arguments = with_pieces(tmp_path, pieces, decoders), ">", "--max-new-tokens", 3
    assert generate(*arguments) == f">{text}\n"
    assert json.loads(generate(*arguments, "--json"))["text"] == text


def test_a_seed_repeats_a_sample(folder):
    options = "--max-new-tokens", 9, "--temperature", 5, "--seed"
    first, again, other = (generate(folder, ">", *options, seed) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([""], "the prompt is empty"),
        (["x" * 33], "the prompt has 33 tokens, past the context of 32"),
        (["x" * 30, "--max-new-tokens", 4], "--max-new-tokens 3 or less"),
        (["x" * 20_001], "20,001 characters; the limit is 20,000"),
        (["x", "--max-new-tokens", 0], "--max-new-tokens must be from 1 to 10,000"),
        (["x", "--max-new-tokens", 10_001], "--max-new-tokens must be from 1 to 10,000"),
        (["\udcff"], "not valid UTF-8"),
        (["x", "--temperature", -1], "temperature must be 0 or more"),
        (["x", "--temperature", "nan"], "temperature must be 0 or more"),
        (["x", "--top-k", 0], "top_k must be a whole number, 1 or more"),
        (["x", "--top-p", 1.5], "top_p must be from 0 to 1"),
        (["x", "--min-p", -0.1], "min_p must be from 0 to 1"),
        (["x", "--seed", -1], "--seed must"),
        (["x", "--beams", 0], "--beams must be from 1 to 64"),
        (["x", "--beams", 2, "--alpha", -1], "alpha must be from 0 to 10"),
        (["x", "--beams", 2, "--penalty", "cubic"], "'gnmt' or 'power'"),
        (["x", "--alpha", 1], "need --beams"),
        (["x", "--beams", 2, "--top-k", 3], "not both"),
    ],
)
def test_bad_input_is_named(folder, arguments, message):
    with pytest.raises(InputError, match=message):
        generate(folder, *arguments)


@pytest.mark.parametrize(
    ("name", "message"), [("", "name is empty"), ("~no-such-user/model", "neither a folder nor")]
)
def test_a_name_that_can_be_no_model(name, message):
    with pytest.raises(InputError, match=message):
        generate(name, "x")


def test_a_character_model_reads_its_prompt_as_it_read_its_corpus():
    options = "--max-new-tokens", 3, "--json"
    clean = generate("shakespeare-vanilla", "ROMEO:\n", *options)
    assert generate("shakespeare-vanilla", "\ufeffROMEO:\r\n", *options) == clean


def test_the_context_can_be_used_to_the_last_token(folder):
    result = json.loads(generate(folder, "x" * 30, "--max-new-tokens", 3, "--json"))
    assert len(result["tokens"]) == 3


@pytest.fixture
def hub(folder, tmp_path):
    """The environment for a local hub that has test/tiny, test/shards, and an empty test/empty.

    test/mirrored is empty too, and answers as a mirror may: with a bare 404.
    """
    models = {"tiny": folder, "shards": saved.write(tmp_path / "shards", {"folder": "shards"})}

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            name, file = self.path.split("/")[2], self.path.rpartition("/")[2]
            found = name in models and (path := models[name] / file).is_file()
            body = path.read_bytes() if found else b""
            self.send_response(200 if found else 404)
            if not found and name != "mirrored":
                kind = "Entry" if name in (*models, "empty") else "Repo"
                self.send_header("X-Error-Code", f"{kind}NotFound")
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        yield {"HF_ENDPOINT": address, "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "0"}
        server.shutdown()


@pytest.fixture
def no_network(hub):
    with socket.socket() as closed:  # bound, so that it is ours, but not listening
        closed.bind(("127.0.0.1", 0))
        yield hub | {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}"}


def test_a_download_shows_progress_and_is_needed_only_once(worked_command, hub, no_network):
    arguments = "generate", "test/tiny", ">", "--max-new-tokens", 20
    first = worked_command(*arguments, env=hub | {"TQDM_POSITION": "-1"})  # as if on a terminal
    assert first.stdout == tiny_gpt2.TEXT + "\n"
    assert "model.safetensors: 100%" in first.stderr
    again = worked_command(*arguments, env=no_network)
    assert (again.stdout, again.stderr) == (first.stdout, "")


def test_shards_too_are_downloaded_only_once(worked_command, hub, no_network):
    arguments = "generate", "test/shards", "\x01", "--max-new-tokens", 5
    first, again = (worked_command(*arguments, env=env) for env in (hub, no_network))
    assert (first.returncode, again.returncode, again.stdout) == (0, 0, first.stdout)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("test/other", "hub has no public model so named"),
        ("test/empty", "has no config.json"),
        ("./no/such", "neither a folder nor"),
    ],
)
def test_an_unknown_model(worked_command, hub, name, message):
    result = worked_command("generate", name, "x", env=hub)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


def test_a_mirror_is_not_asked_again_for_a_file_that_it_lacks(hub, capsys):
    def requests(times):
        program = "from worked.models.hub import optional_file\n"
        program += "assert optional_file('test/mirrored', 'a.json') is None\n" * times
        subprocess.run([sys.executable, "-c", program], env=os.environ | hub, check=True)
        return capsys.readouterr().err.count("a.json")  # the server logs each request

    assert requests(3) == requests(1) > 0


def test_no_network(worked_command, no_network):
    result = worked_command("generate", "test/tiny", "x", env=no_network)
    assert result.returncode == 1
    assert "The first use of a model needs a network" in result.stderr
