"""A pytest plugin for .ci/run, whose second run leaves out the tests that the first one passed."""

from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--passed", type=Path, help="Leave out the tests in this file, and add to it.")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    record = config.option.passed
    passed = set(record.read_text().splitlines()) if record.exists() else set()
    config.hook.pytest_deselected(items=[item for item in items if item.nodeid in passed])
    items[:] = [item for item in items if item.nodeid not in passed]


def pytest_terminal_summary(terminalreporter, config):
    if not hasattr(config, "workerinput"):  # xdist's workers report to the process that writes
        with config.option.passed.open("a") as record:
            record.writelines(f"{test.nodeid}\n" for test in terminalreporter.getreports("passed"))
