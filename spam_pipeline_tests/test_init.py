import tomllib

import pytest

from spam_pipeline_tests.sites import accounts, invoke, links, profiles

POSTS, LABELS = accounts(100)


def init(workspace, exit_code=0, **tables):
    files = [workspace.write(**tables).folder / f"{name}.csv" for name in tables]
    return invoke("init", *files, "--config", workspace.config, exit_code=exit_code)


def settings(workspace):
    return tomllib.loads(workspace.config.read_text())["datasets"]["site"]


def test_each_export_finds_its_place_and_the_config_runs(workspace):
    comments = POSTS.set_axis(["user_id", "body"], axis="columns").reset_index(names="id")
    init(workspace, comments=comments, judged=LABELS, follows=links(LABELS), users=profiles(LABELS))
    assert settings(workspace) == {
        "posts": "comments.csv",
        "labels": "judged.csv",
        "graph": "follows.csv",
        "features": {"users": "users.csv"},
        "columns": {"id": "user_id"},
    }
    assert "Report:" in workspace.amend('models = ["svm", "adaboost"]').run()


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        ({"p": POSTS, "banned": LABELS[["id"]]}, {"labels": "banned.csv", "unlabelled": "nonspam"}),
        ({"p": POSTS, "u": profiles(LABELS).merge(LABELS)}, {"labels": "u.csv", "features": {"u": "u.csv"}}),
        (
            {
                "p": POSTS.merge(LABELS)
                .replace({"label": {0: "ham", 1: "spam"}})
                .set_axis(["wer", "was", "urteil"], axis=1)
            },
            {"columns": {"id": "wer", "text": "was", "label": "urteil"}},
        ),
    ],
)
def test_labels_and_columns_are_found(tables, expected, workspace):
    init(workspace, **tables)
    assert settings(workspace) == {"posts": "p.csv"} | expected


def test_init_says_what_is_missing_and_overwrites_nothing(workspace):
    assert "hold no labels" in init(workspace, exit_code=1, posts=POSTS)
    init(workspace)
    assert "exists already" in init(workspace, exit_code=1, posts=POSTS, labels=LABELS)
