"""Python callers are told of keywords, though hints are written for the command line."""

import pickle

import pytest

import warploom
from warploom.api.keywords import naming
from warploom.cli import make_app
from warploom.errors import InputError
from warploom.params.inputs import EdgeInput, TextInput

TRIANGLE = [(0, 1), (1, 2), (2, 0)]


def refusal(call, *arguments, **options):
    with pytest.raises(InputError) as caught:
        call(*arguments, **options)
    return caught.value


def test_a_hint_names_the_keyword_and_a_command_does_not(cli, tmp_path):
    file = tmp_path / "--header.txt"
    file.write_text("1 2\n2 3\n3 1\n--comment\n")
    error = refusal(warploom.count_triangles, file)
    assert error.hint.endswith("--bad-lines is `bad_lines=`.")
    assert f"{file}, line 4" in error.message
    assert "'--comment'" in error.message
    assert "comment=" not in error.hint
    assert pickle.loads(pickle.dumps(error)).args == (error.message, error.hint)
    assert "Python" not in cli("triangles", file).err


def test_each_public_call_names_its_keywords(tmp_path):
    limited = refusal(warploom.count_triangles, TRIANGLE, memory_limit=1)
    assert limited.hint.endswith("In Python, --memory-limit is `memory_limit=`.")
    assert "`languages=`" in refusal(warploom.fit_topics, ["the and", "of the"]).hint
    assert "`store=`" in refusal(warploom.load, "news", store=tmp_path / "absent").hint
    model = warploom.fit_topics("examples/articles.jsonl", topics=2, iterations=1)
    error = refusal(model.infer, [{"body": "A comet"}], text_columns="bodies")
    assert "--text-column is `text_columns=`" in error.hint
    pytest.importorskip("sklearn")
    assert "`memory_limit=`" in refusal(warploom.LDA(2, memory_limit=1).fit, [[3, 1], [0, 2]]).hint


@pytest.mark.parametrize("hint", ["Give --workers.", "Give --device 0 or device=[0]."])
def test_a_keyword_that_the_call_lacks_or_that_is_named_already_is_not_added(hint):
    with pytest.raises(InputError) as caught, naming(["device"]):
        raise InputError("It failed.", hint)
    assert caught.value.hint == hint


@pytest.mark.parametrize(("command", "group"), [("triangles", EdgeInput), ("topics", TextInput)])
def test_every_reading_option_is_found_from_its_flag(command, group):
    arguments = make_app()[command].assemble_argument_collection()
    flags = " ".join(name for argument in arguments for name in argument.names)
    with pytest.raises(InputError) as caught, naming(group.model_fields):
        raise InputError(flags)
    missing = {name for name in group.model_fields if f"`{name}=" not in caught.value.hint}
    assert missing == {"paths"}


def test_a_misspelt_keyword_is_matched_against_all_that_the_call_has():
    assert refusal(warploom.fit_topics, ["a"], devise="cpu").hint == "Did you mean 'device'?"
    assert "seed" in refusal(warploom.fit_topics, ["a"], random_state=0).hint
    assert warploom.count_triangles(edges=TRIANGLE).triangles == 1
