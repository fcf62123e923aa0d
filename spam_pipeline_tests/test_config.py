import pytest

from spam_pipeline.config import load_config
from spam_pipeline_tests.sites import accounts, invoke


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fold = 3", "unknown setting 'fold'. Did you mean 'folds'?"),
        ("erus.bag = 3", "Did you mean 'bags'?"),
        ("folds = 1", "datasets.site.folds"),
        ('models = ["bagging"]', "needs a graph or features"),
        ("language = “german”", "line 4"),
        ('linked_hosts = "nowhere"', "must name another data set"),
        ('schedule = "nightly"', "schedule"),
        ('timezone = "Mars/Olympus"', "timezone"),
        ('graph = "edges.csv"', "edges.csv: no such file"),
        ("max_memory_gb = 0.1", "need an estimated 0.7 GB of memory, and there are 0.1 GB"),
    ],
)
def test_a_bad_setting_gets_one_clear_message(line, message, workspace):
    posts, labels = accounts(20)
    assert message in workspace.write(posts=posts, labels=labels).configure(line).run(exit_code=1)


def test_a_missing_config_is_an_error_and_creates_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "try --demo" in invoke("run", exit_code=1)
    assert not list(tmp_path.iterdir())


def test_evidence_decides_the_models_and_top_settings_are_defaults(workspace):
    workspace.config.write_text(
        '\ufeffseed = 7\r\n[datasets.a]\r\nposts = "p"\r\n[datasets.b]\r\ngraph = "g"\r\nlabels = "l"'
    )
    a, b = load_config(workspace.config).datasets.values()
    assert (a.model_names, a.detector_name, a.seed) == (["rotation", "svm", "stack"], "stack", 7)
    assert b.model_names == ["adaboost", "bagging", "erus_adaboost", "erus_bagging", "stack"]
    assert a.posts == [str(workspace.folder / "p")]
