"""A base that has several platforms. In the containerd image store, one id names all of them.

The foreign platform here is linux/386, since an x86-64 machine runs that without an emulator.
"""

import gzip
import hashlib
import io
import json
import re
import subprocess
import tarfile
import uuid

import pytest
import requests

from orchestrator.model import Dockerfile, Image, Tool
from orchestrator.runtimes import open_runtime
from orchestrator.support import tools
from orchestrator.support.progress import Progress
from tests.containers.loopback_registry import loopback_registry

ARCHITECTURES = ("amd64", "386")
OCI = "application/vnd.oci.image"
NOTE_PLATFORM = 'read name </architecture; echo "$name" >/made-on'


def described(content, kind):
    digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
    return {"mediaType": f"{OCI}.{kind}", "digest": digest, "size": len(content)}


def put_blob(repository, content, kind):
    blob, place = described(content, kind), requests.post(f"{repository}/blobs/uploads/").headers["Location"]
    requests.put(place, content, params={"digest": blob["digest"]}).raise_for_status()
    return blob


def put_manifest(repository, tag, kind, **fields):
    content = json.dumps({"schemaVersion": 2, "mediaType": f"{OCI}.{kind}", **fields}).encode()
    headers = {"Content-Type": f"{OCI}.{kind}"}
    requests.put(f"{repository}/manifests/{tag}", content, headers=headers).raise_for_status()
    return described(content, kind)


def shell_and_marker(architecture):
    """Return a layer with this machine's shell, and a file that says which platform the layer is for."""
    libraries = re.findall(r"/\S+", subprocess.check_output(["ldd", "/bin/sh"], text=True))
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w", dereference=True) as layer:
        for path in ("/bin/sh", *libraries):
            layer.add(path)
        marker, text = tarfile.TarInfo("architecture"), f"{architecture}\n{uuid.uuid4()}".encode()
        marker.size = len(text)
        layer.addfile(marker, io.BytesIO(text))
    return content.getvalue()


def put_image(repository, architecture):
    layer, platform = shell_and_marker(architecture), {"os": "linux", "architecture": architecture}
    contents = {"type": "layers", "diff_ids": [described(layer, "layer.v1.tar")["digest"]]}
    settings = json.dumps(platform | {"rootfs": contents, "config": {}, "history": [{}]}).encode()
    config = put_blob(repository, settings, "config.v1+json")
    layers = [put_blob(repository, gzip.compress(layer, 1), "layer.v1.tar+gzip")]
    manifest = put_manifest(repository, architecture, "manifest.v1+json", config=config, layers=layers)
    return manifest | {"platform": platform}


@pytest.fixture
def base(engine, tmp_path_factory):
    with loopback_registry(tmp_path_factory.mktemp("registry")) as address:
        repository = f"http://{address}/v2/both"
        manifests = [put_image(repository, architecture) for architecture in ARCHITECTURES]
        put_manifest(repository, "1", "index.v1+json", manifests=manifests)
        yield f"{address}/both:1"
    engine.images.remove(f"{address}/both:1", force=True)


@pytest.fixture
def tool(base, tmp_path, monkeypatch):
    """A tool that is compiled in two stages, and holds only the name of the platform that it was made on."""
    (tmp_path / "t").mkdir()
    (tmp_path / "t/Dockerfile").write_text(
        f"FROM {base} AS first\nRUN {NOTE_PLATFORM}\nFROM first AS second\nRUN :\n"
        "FROM scratch\nCOPY --from=second /made-on /opt/proofmatrix/t/made-on\n"
    )
    monkeypatch.setattr(tools, "tools_folder", lambda: tmp_path)
    return Tool(name="t")


def first_lines(engine, image, *files):
    script = "; ".join(f'read line <{file}; echo "$line"' for file in files)
    return engine.containers.run(image, ["/bin/sh", "-c", script], network_mode="none", remove=True).split()


@pytest.mark.parametrize(
    ("made_by", "order"),
    [("setup", ARCHITECTURES), ("dockerfile", ARCHITECTURES), ("nothing", ARCHITECTURES[::-1])],
)
def test_each_platform_gets_its_own_layers_and_tools(engine, base, tool, tmp_path, made_by, order):
    text = f"ARG BASE={base}\nFROM $BASE AS first\nRUN {NOTE_PLATFORM}\nFROM first\nRUN :\n"
    dockerfile = Dockerfile(root=tmp_path, path="Dockerfile", text=text, parents=(base,), files={}, digest="")
    recipe = {"setup": {"setup": NOTE_PLATFORM}, "dockerfile": {"dockerfile": dockerfile}, "nothing": {}}
    marker = "/made-on" if recipe[made_by] else "/architecture"
    runtime = open_runtime("docker")
    for architecture in order:
        wanted = Image(base=base, tools=(tool,), platform=f"linux/{architecture}", **recipe[made_by])
        made = runtime.build_image(wanted, Progress())
        assert first_lines(engine, made, marker, f"{tool.folder}/made-on") == [architecture.encode()] * 2
        assert runtime.find_image(wanted) == made
