"""Reading a request as the model would."""

import re
from pathlib import Path
from types import SimpleNamespace

from tests.clients import home
from tests.support import reading

SUPERVISION = "SUPERVISION OPERATING INSTRUCTIONS"
ORDER = r"(?m)^Before you act, read what is left out here: .*the captain's rules in data/captain\.md"


def saved_digest(request):
    text = Path(re.search(r"(?m)^FULL DIGEST: (.+)$", request)[1]).read_text()
    return SimpleNamespace(out=text, lines=text.split("\n"))


def missing(lines, request):
    arrived = set(request.split("\n"))
    return [line for line in lines if line and line not in arrived]


def verdicts(request):
    """From the compact text's lines, or from the full text's blocks."""
    brief = dict(re.findall(r"(?m)^(task-\d\d) (alive|dead|error|unknown)\b", request))
    return brief or reading.verdicts(SimpleNamespace(out=request))


def assert_the_essentials_arrived(request, facts):
    assert "\nlock acquired: harness pid " in request
    assert_the_facts_arrived(request, facts)


def assert_the_facts_arrived(request, facts):
    assert verdicts(request) == facts.verdicts
    # A wake's fields must stay apart, by tabs or by spaces.
    assert missing([wake.replace("\t", " ") for wake in facts.wakes], request.replace("\t", " ")) == []
    assert missing(facts.decisions, request) == []
    assert f"\n{home.RULE}\n" in request or re.search(ORDER, request)


def assert_the_acknowledgement_arrived(request):
    assert re.search(r"(?m)^WAKE_ACK_REQUIRED: .* --ack-through 3 --recovery-generation \S+$", request)


def assert_the_supervision_arrived(client, request):
    supervision = reading.part(saved_digest(request), SUPERVISION)
    assert f"{SUPERVISION} - primary harness: {client.name}\n" + "\n".join(supervision) in request
    return supervision


def assert_the_pages_brought_the_rest(client, request):
    """Pages word a task's meta and a backlog row in their own way."""
    saved, world = saved_digest(request), client.world
    for name in home.CONTEXT_FILES:
        assert missing((world.home / f"data/{name}.md").read_text().split("\n"), request) == []
    for task in home.TASKS:
        block = re.search(rf"(?s)\n--- {task} ---\n(.*?)\n(?:--- |\n|\(end of page)", request)[1]
        assert (f"/{task} " in block) == (task in home.DEAD)
        assert "yolo=on" not in block and "spawn_gen" not in block and f"Export part {task[-2:]}" in block
        assert [line for line in reading.entry(saved, task) if "working: " in line][-1] in block
    assert [row for row in re.findall(r"(?m)^- \S+ - Import part \d+", saved.out) if row not in request] == []
    assert "Unless a task says otherwise: endpoint alive, yolo=off" in request
    assert_the_supervision_arrived(client, request)
    total = int(re.search(r"(?m)^PAGE 1 of (\d+)\. .* you need not read the file", request)[1])
    assert sorted(map(int, re.findall(r"\(end of page (\d+)\)", request))) == list(range(2, total + 1))
    assert client.cut_mark not in request
