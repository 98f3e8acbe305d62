import pytest

from danvec import DanvecError
from danvec.conf.loading import PROFILES, load_settings
from danvec.conf.settings import Settings


def test_overrides_are_typed_and_win_over_the_profile():
    settings = load_settings("paper", ["prepare.window_s=5.5", "prepare.fold_script=true", "train.steps = 7"])
    assert (settings.prepare.window_s, settings.prepare.fold_script, settings.train.steps) == (5.5, True, 7)
    assert settings.prepare.max_length == 20


@pytest.mark.parametrize("profile", [path.stem for path in PROFILES.glob("*.toml")])
def test_only_the_default_profile_equals_the_defaults(profile):
    assert (load_settings(profile) == Settings()) == (profile == "default")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("train.minuts=3", "Unknown setting train.minuts. Did you mean train.minutes"),
        ("train=3", "Unknown setting train"),
        ("train.minutes", "has no value"),
        ("train.minutes=soon", "train.minutes = 'soon'"),
        ("train.minutes=nan", "train.minutes"),
        ("train.steps=0", "train.steps"),
        ("train.similarity=none", "decoded_share must be above 0"),
        ("evaluate.decode=true", "needs a decoder"),
    ],
)
def test_a_bad_override_is_named(override, message):
    with pytest.raises(DanvecError, match=message):
        load_settings(overrides=[override])


def test_a_profile_saved_by_notepad_reads_the_same(tmp_path):
    (tmp_path / "mine.toml").write_bytes(b"\xef\xbb\xbf[train]\r\nminutes = 2\r\n")
    assert load_settings(str(tmp_path / "mine.toml")).train.minutes == 2


@pytest.mark.parametrize(("content", "message"), [("[trian]\nminutes = 2", "trian.minutes"), ("[train", "not TOML")])
def test_a_bad_profile_is_named(tmp_path, content, message):
    (tmp_path / "mine.toml").write_text(content)
    with pytest.raises(DanvecError, match=message):
        load_settings(str(tmp_path / "mine.toml"))


def test_every_setting_is_documented(root):
    manual = "".join(page.read_text() for page in root.glob("docs/*.md"))
    keys = [f"{section}.{name}" for section, values in Settings().model_dump().items() for name in values]
    assert [key for key in keys if key not in manual] == []
