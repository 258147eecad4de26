"""The catalog command, and the config.json files that people bring."""

import csv
import json

import pytest
from conftest import ROOT

CONFIGS = ROOT.parent / "shared" / "data" / "hf-configs"
EXAMPLE = ROOT / "examples" / "catalog.json"
TINY = {
    "model_type": "llama",
    "num_hidden_layers": 2,
    "hidden_size": 64,
    "num_attention_heads": 4,
    "intermediate_size": 128,
    "vocab_size": 100,
    "max_position_embeddings": 512,
}
# Their Hub totals count a tied lm_head twice, or packing scales.
ODD_TOTALS = ("Qwen3-0.6B", "gemma-4-26B", "Kimi-K2.5")


def published_configs():
    if not CONFIGS.is_dir():
        pytest.skip("the published config.json files are not here")
    with (CONFIGS / "SOURCES.tsv").open() as table:
        return list(csv.DictReader(table, delimiter="\t"))


def test_the_listing_is_a_catalog_file(tokwatt):
    listing = tokwatt.json("catalog", "--catalog", EXAMPLE)
    (tokwatt.folder / "all.json").write_text(json.dumps(listing))
    assert tokwatt.json("catalog", "--catalog", "all.json") == listing
    assert "my-server" in [preset["id"] for preset in listing["presets"]]
    assert set(tokwatt.json("catalog", "links")) == {"schema", "version", "links", "warnings"}


def test_text_shows_sources_and_unknowns(tokwatt):
    assert "not modelled" in tokwatt.run("catalog", "gpus").stdout
    link = tokwatt.run("catalog", "thunderbolt").stdout
    assert "unknown: no value is published" in link
    assert "https://" in link
    assert "131072 B a token" in tokwatt.run("catalog", "llama-3.1-8b").stdout


def test_a_folder_brings_its_quantisation_file(tokwatt):
    folder = tokwatt.folder / "tiny-FP8"
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(TINY))
    assert [warning["code"] for warning in tokwatt.json("catalog", folder)["warnings"]] == ["model_caution"]
    (folder / "hf_quant_config.json").write_text(json.dumps({"quantization": {"quant_algo": "FP8"}}))
    for path in (folder, folder / "config.json"):
        result = tokwatt.json("catalog", path)
        assert (result["model"]["format"], result["warnings"]) == ("fp8", [])


def test_an_older_gptq_folder_keeps_its_format_in_a_file_of_its_own(tokwatt):
    (tokwatt.folder / "config.json").write_text(json.dumps(TINY))
    (tokwatt.folder / "quantize_config.json").write_text(json.dumps({"bits": 4, "group_size": -1, "desc_act": False}))
    assert tokwatt.json("catalog", ".")["model"]["weights_gib"] * 2**30 == 81_920 / 2 + 13_120 * 2


@pytest.mark.parametrize(("bytes_each", "codes"), [(2, []), (4, []), (1, ["size_differs"]), (2.5, ["size_differs"])])
def test_a_count_is_held_against_the_checkpoints_index(tokwatt, bytes_each, codes):
    (tokwatt.folder / "config.json").write_text(json.dumps(TINY))
    index = {"metadata": {"total_parameters": 95_040, "total_size": int(95_040 * bytes_each)}, "weight_map": {}}
    (tokwatt.folder / "model.safetensors.index.json").write_text(json.dumps(index, indent=2))
    assert [warning["code"] for warning in tokwatt.json("catalog", ".")["warnings"]] == codes
    assert tokwatt.json("catalog", ".", "--weights", "fp8")["warnings"] == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_the_same(tokwatt, encoding):
    (tokwatt.folder / "m.json").write_text(json.dumps(TINY, indent=1), encoding=encoding, newline="\r\n")
    assert tokwatt.json("catalog", "m.json")["model"]["parameters"] == 95_040


@pytest.mark.parametrize(("name", "gpu"), [("RTX 4090", "rtx-4090"), ("NVIDIA H100 80GB HBM3", "h100-sxm")])
def test_a_gpu_goes_by_the_names_that_people_have_for_it(tokwatt, name, gpu):
    assert tokwatt.json("plan", "--model", "qwen3-8b", "--gpu", name)["deployment"]["gpu"] == gpu


def test_a_missing_value_blocks_until_it_is_set(tokwatt):
    (tokwatt.folder / "m.json").write_text(json.dumps(TINY | {"vocab_size": None}))
    assert tokwatt.run("catalog", "m.json", status=2).stderr.startswith("missing: vocab (")
    assert tokwatt.json("catalog", "m.json", "--set", "model.vocab=100")["model"]["parameters"] == 95_040


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["lama-3.1-8b"], "llama-3.1-8b"),
        (["h100-sxn"], "h100-sxm"),
        (["absent.json"], "cannot read"),
        (["."], "config.json"),
        (["--set", "h100-sxm.tdp_w"], "NAME=VALUE"),
        (["--set", "mfu=0.5"], "ID.FIELD"),
        (["phi-4", "--weights", "fp6"], "nvfp4"),
    ],
)
def test_bad_input_names_the_next_step(tokwatt, arguments, words):
    assert words in tokwatt.run("catalog", *arguments, status=2).stderr


def test_yarn_stretches_the_context_and_an_unknown_class_is_refused(tokwatt):
    yarn = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 512}
    (tokwatt.folder / "config.json").write_text(json.dumps(TINY | {"rope_scaling": yarn}))
    assert tokwatt.json("plan", "--model", ".", "--gpu", "l40s")["deployment"]["max_model_len"] == 2048
    (tokwatt.folder / "config.json").write_text(json.dumps(TINY | {"architectures": ["FooForCausalLM"]}))
    assert "FooForCausalLM" in tokwatt.run("plan", "--model", ".", "--gpu", "l40s", status=2).stderr
    assert "another kind of file" in tokwatt.run("page", "--out", "config.json", status=2).stderr


def test_a_files_text_cannot_drive_the_terminal(tokwatt):
    (tokwatt.folder / "mine.json").write_text(json.dumps({"links": [{"id": "odd", "name": "a\x1b[2Jb"}]}))
    assert "\x1b" not in tokwatt.run("catalog", "odd", "--catalog", "mine.json").stdout


def test_published_configs_count_as_their_checkpoints_do(tokwatt):
    for row in published_configs():
        model = tokwatt.json("catalog", CONFIGS / row["file"])["model"]
        if row["recount_from_config"]:
            assert model["parameters"] == int(row["recount_from_config"]), row["file"]
        if row["total_params_exact"] and not any(name in row["file"] for name in ODD_TOTALS):
            loaded = model["parameters"] + model["vision_parameters"]
            totals = (loaded, loaded + model["mtp_parameters"])
            assert min(abs(total / int(row["total_params_exact"]) - 1) for total in totals) < 0.005, row["file"]


def test_published_configs_plan(tokwatt):
    for row in published_configs():
        plan = tokwatt.json("plan", "--model", CONFIGS / row["file"], "--gpu", "b300", "--tp", 2, "--pp", 4)
        assert plan["serving"]["output_tokens_per_s"] > 0, row["file"]
        if row["recount_from_config"]:
            assert plan["model"]["parameters"] == int(row["recount_from_config"]), row["file"]


def test_catalog_models_agree_with_their_published_configs(tokwatt):
    models = tokwatt.json("catalog", "models")["models"]
    names = {name for model in models for key in ("repository", "aliases") for name in model.get(key, "").split(", ")}
    shipped = [row for row in published_configs() if row["model_id"] in names]
    assert len(shipped) >= 40
    for row in shipped:
        model = tokwatt.json("catalog", row["model_id"])["model"]
        read = tokwatt.json("catalog", CONFIGS / row["file"], "--weights", model["format"])["model"]
        assert (model["parameters"], model["weights_gib"]) == (read["parameters"], read["weights_gib"]), row["file"]
