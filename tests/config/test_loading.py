import pytest

from dream.config import load_settings
from dream.config.loading import preset_names
from dream.errors import InputError


@pytest.mark.parametrize("preset", preset_names())
def test_presets_load(preset):
    assert load_settings(preset).selector.sentences == 5


def test_a_file_extends_a_preset_and_set_wins(tmp_path):
    (tmp_path / "base.yaml").write_text("extends: fast\nengine: {shard_size: 7, cpus: 3}")
    (tmp_path / "mine.yaml").write_text("extends: base.yaml\nengine.cpus: 4")
    settings = load_settings(
        tmp_path / "mine.yaml", ["engine.shard_size=9", "claims.id_column=007"]
    )

    assert (settings.engine.shard_size, settings.engine.cpus) == (9, 4)
    assert settings.claims.id_column == "007"
    assert settings.verifier == load_settings("fast").verifier


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("engine.shard_sise=3", "did you mean 'engine.shard_size'"),
        ("shard_size=3", "did you mean 'engine.shard_size'"),
        ("engine.shard_size=many", "engine.shard_size.*integer.*'many'"),
        ("engine.cpus.count=2", "engine.cpus"),
        ("engine", "key=value"),
    ],
)
def test_mistakes_are_named(override, message):
    with pytest.raises(InputError, match=message):
        load_settings(None, [override])


@pytest.mark.parametrize("text", ["a: [", "- 1", "extends: bad.yaml", "extends: nothing"])
def test_a_bad_file_is_an_input_error(tmp_path, text):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(InputError):
        load_settings(tmp_path / "bad.yaml")
