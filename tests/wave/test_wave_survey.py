import json

from orchestrator.axes.wave.survey import describe_gpus


def probed(name, kind, sizes):
    known = {"identity": name, "driver": "d", "cooperative_matrix": False, "lanes": 32}
    return json.dumps({"name": name, "type": kind, "sizes": sizes, **known}) + "\n"


def test_only_gpus_are_listed_with_their_sizes():
    software = probed("llvmpipe", "cpu", [8])
    assert describe_gpus(software + probed("Card", "gpu", [32, 64])) == "Card: sizes 32, 64"
    assert "finds no GPU" in describe_gpus(software)
    assert "doctor --build" in describe_gpus(None)
