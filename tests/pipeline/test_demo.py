"""The demo's inputs, from a small library whose docstrings and imports are known."""

import json

from warploom.pipeline.demo import write_inputs

LIBRARY = {
    "os.py": '"""Paths.\n\n>>> secret()\nanswer\n\nMore."""\nraise SystemExit\nimport json.decoder',
    "json/__init__.py": "from . import decoder\nfrom os import getcwd\nimport numpy",
    "json/decoder.py": 'class A:\n def f():\n  """Decodes."""\n  from .scanner import x',
    "json/scanner.py": "from . import loads",
    "json/tests/test_x.py": "import os",
    "site-packages/numpy.py": "import os",
}


def test_a_document_per_module_and_an_edge_per_import(tmp_path):
    for name, source in LIBRARY.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(source)
    documents, links = write_inputs(tmp_path, library=tmp_path)
    records = map(json.loads, documents.read_text().splitlines())
    assert {record["id"]: record["text"].split() for record in records} == {
        "json": [],
        "json.decoder": ["Decodes."],
        "json.scanner": [],
        "os": ["Paths.", "More."],
    }
    assert set(links.read_text().split()[1:]) == {
        "json,json.decoder",
        "json,os",
        "json.decoder,json.scanner",
        "json.scanner,json",
        "os,json.decoder",
    }
