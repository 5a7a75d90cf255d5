"""A working home, and the facts of it that a model should be told."""

from typing import NamedTuple

CONTEXT_FILES = ("projects", "secondmates", "captain", "captain-shared", "learnings")
TASKS = [f"task-{n:02}" for n in range(25)]
# Late in name order, where a cut from the end would lose them.
DEAD = ("task-21", "task-24")
ASKING = ("task-03", "task-23")
WOKEN = ("task-05", "task-22", "task-24")
RULE = "- Never merge billing on a Friday."


class Facts(NamedTuple):
    verdicts: dict[str, str]
    wakes: list[str]
    decisions: list[str]


def write_context(world, size, word="note"):
    """Every line is unique, and has characters that the two clients count differently."""
    for name in CONTEXT_FILES:
        text = f"{RULE}\n" if name == "captain" else ""
        while len(text.encode()) < size // len(CONTEXT_FILES):
            text += f"- {word} {len(text)} of {name}: the café's release 🚢 waits for a green build on main\n"
        world.write(f"data/{name}.md", text)


def meta(world, task):
    """The keys that firstmate writes when it starts a task."""
    return {
        "endpoint_task_id": task,
        "worktree": world.dir / "trees" / task,
        "project": world.home / "projects/billing",
        "harness": "claude",
        "mode": "no-mistakes",
        "yolo": "off",
        "tasktmp": world.tmp / f"fm-{task}",
        "model": "default",
        "effort": "high",
        "spawn_gen": f"s1700000000.4242.{task[-2:]}",
    }


def build(sandbox, context):
    world = sandbox.world
    tmux = ["tmux", "-f", "/dev/null", "new-session", "-d", "-s", "firstmate", "sleep", "100000"]
    for task in TASKS:
        # A checkout's drain prints every unread line of a task that has a wake.
        steps = range(3 if task in WOKEN else 6)
        status = [f"working: step {n} of {task}, with the tests of the billing export" for n in steps]
        if task in ASKING:
            status.insert(0, f"needs-decision [key=api]: should {task} keep the old API?")
        meta(world, task)["worktree"].mkdir(parents=True)
        world.task(task, *status, **meta(world, task))
        if task not in DEAD:
            tmux += [";", "new-window", "-d", "-t", "=firstmate:", "-n", f"fm-{task}", "sleep", "100000"]
    sandbox.run(*tmux)

    wakes = [f"1700000000\t{n}\tsignal\t{task}.status\tsignal: {task}" for n, task in enumerate(WOKEN, 1)]
    world.write("state/.wake-queue", "".join(f"{wake}\n" for wake in wakes))
    in_flight = "".join(f"- [ ] {task} - Export part {task[-2:]} (repo: billing)\n" for task in TASKS)
    queued = "".join(f"- [ ] next-{n} - Import part {n} (repo: billing)\n" for n in range(10))
    world.write("data/backlog.md", f"## In flight\n{in_flight}\n## Queued\n{queued}")
    write_context(world, context)
    return Facts(
        {task: "dead" if task in DEAD else "alive" for task in TASKS},
        wakes,
        [f"{task} [key=api] needs-decision: should {task} keep the old API?" for task in ASKING],
    )
