import re
import shlex
import tomllib

import pytest

from labelshift import paths
from tests.user_tables import tables

ROOT = paths.app_root()
DOCS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [block for page in DOCS for block in pattern.findall(page.read_text("utf-8"))]


def test_the_two_lists_of_requirements_agree():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    listed = {line for line in lines if line and not line.startswith("#")}
    assert listed == {*project["dependencies"], *extras["train"], *extras["test"]}
    assert not any("torch" in requirement for requirement in project["dependencies"])


@pytest.mark.parametrize("code", examples("python"))
@pytest.mark.slow
def test_a_python_example_runs(code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out


@pytest.mark.parametrize(
    "block", [b for b in examples("sh") if re.match("labelshift (?!build)", b)]
)
@pytest.mark.slow
def test_a_command_example_runs(block, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "trajectory.json").write_text(examples("json")[0])
    for name, table in zip(("validation.csv", "log.csv"), tables(), strict=True):
        table.to_csv(name, index=False)
    for line in block.splitlines():
        status, out, err = cli(*shlex.split(line, comments=True)[1:])
        assert (status, "Error" in err, "Warning" in err) == (0, False, False)
        assert out


def test_every_link_within_the_docs_leads_somewhere():
    links = [
        (page, *link)
        for page in DOCS
        for link in re.findall(r"\]\(([\w/.-]*)#?([\w-]*)\)", page.read_text("utf-8"))
    ]
    assert len(links) > 30
    for page, file, anchor in links:
        target = page.parent / file if file else page
        assert target.exists(), (page.name, file)
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
            ], (page.name, anchor)


def test_the_map_names_code_and_tests_that_exist():
    references = re.findall(r"`([\w/]+\.py)::(\w+)`", (ROOT / "docs/map.md").read_text("utf-8"))
    assert len(references) > 40
    for file, name in references:
        source = (ROOT / ("tests" if file.startswith("test_") else "labelshift") / file).read_text(
            "utf-8"
        )
        assert re.search(rf"(def|class) {name}\b", source), name
