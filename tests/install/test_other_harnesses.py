"""Harnesses that want JSON, that load a module, or that no hook can serve. See also tests/clients."""

import json
import re

import pytest

from fmstart.home.fallback import NO_DIGEST

FILES = {
    "copilot": ".github/hooks/fmstart.json",
    "gemini": ".gemini/settings.json",
    "omp": ".omp/extensions/fmstart.js",
    "opencode": ".opencode/plugins/fmstart.js",
    "pi": ".pi/extensions/fmstart.js",
}
PI_HOST = """
const load = async () => {
  const on = {};
  const sendMessage = (message) => console.log(message.content);
  (await import("./module.mjs")).default({ on: (name, handler) => (on[name] = handler), sendMessage });
  on.prompt = async () => console.log((await on.before_agent_start({}))?.message.content ?? "-");
  return on;
};
"""


def sources(site, name, program):
    """What the module asked fmstart for, in a host of our own. `-` stands for a prompt that got nothing."""
    site.install(harnesses=[name])
    site.world.write("module.mjs", (site.home / FILES[name]).read_text())
    lines = site.world.call("node", site.world.write("host.mjs", program)).split("\n")
    return [line if line == "-" else line.split("|")[2] for line in lines if line]


@pytest.mark.parametrize("name", FILES)
def test_it_is_installed_once_out_of_gits_sight_and_removed_whole(site, name):
    site.commit_all()
    before = site.snapshot()
    assert site.install(harnesses=[name]).changes and (site.home / FILES[name]).exists()
    assert site.install(harnesses=[name]).changes == [] and site.status() == ""
    assert [hook.name for hook in site.hooks().values() if hook.installed] == [name]
    site.uninstall()
    assert site.snapshot() == before


def test_gemini_counts_milliseconds_and_its_other_settings_stay(site):
    site.world.write(FILES["gemini"], '{"theme": "dark"}')
    site.install(harnesses=["gemini"])
    assert site.handlers(FILES["gemini"])[0]["timeout"] == 180_000
    assert site.settings(FILES["gemini"])["theme"] == "dark"
    hooks = site.settings(FILES["gemini"])["hooks"]
    assert hooks["BeforeAgent"] == hooks["SessionStart"]


@pytest.mark.parametrize(
    "saved",
    [
        '// top\n{\n  /* é */ "url": "http://a/*b*/", // why\n  "n": 1 // last\n}\n// end',
        '\ufeff{\r\n\t"hooks": { // mine\r\n\t\t"SessionStart": [ // none yet\r\n\t\t]\r\n\t}\r\n}\r\n',
        '{"hooks": {"BeforeAgent": [{"hooks": [{"command": "date"}]} // one\n]}, /* two */ "n": 1}',
        "{ // nothing else\n}",
    ],
)
def test_geminis_comments_are_kept(site, saved):
    def comments():
        return re.findall(r"(?<!:)//[^\r\n]*|/\* .*? \*/", path.read_text())

    path = site.world.write(FILES["gemini"], saved.encode())
    mine = comments()
    site.install(harnesses=["gemini"])
    assert (comments(), site.hooks()["gemini"].installed) == (mine, True)
    site.uninstall()
    assert path.read_bytes() == saved.encode()
    site.install(harnesses=["gemini"])
    path.write_bytes(path.read_bytes() + b"\n// later\n")
    site.uninstall()
    assert (comments(), "fm-sessionstart" in path.read_text()) == ([*mine, "// later"], False)


@pytest.mark.parametrize("name", ["copilot", "gemini"])
def test_a_missing_fmstart_is_reported_in_the_json_that_the_harness_reads(site, name):
    site.install(harnesses=[name])
    (site.fmstart / "python").unlink()
    reply = json.loads(site.fire(site.handlers(FILES[name])[0]))
    assert reply.get("hookSpecificOutput", reply) == {"additionalContext": NO_DIGEST}


def test_a_module_is_renewed_and_a_file_of_the_users_is_left_alone(site):
    site.install(harnesses=["pi-signed"])
    written = (path := site.home / FILES["pi"]).read_text()
    path.write_text(written + "// from an earlier version\n")
    assert site.install(harnesses=["pi"]).changes and path.read_text() == written
    path.write_text("export default () => {};\n")
    assert "not a file that fmstart wrote" in site.refusal(harnesses=["pi"])
    site.uninstall()
    assert path.read_text() == "export default () => {};\n"


def test_pi_gets_a_digest_whenever_it_has_lost_its_context(site, real):
    real("node")
    steps = """
    let pi = await load();
    pi.session_start({ reason: "startup" }); await pi.prompt(); await pi.prompt(); await pi.session_compact();
    for (const reason of ["new", "resume"]) {
      pi = await load(); pi.session_start({ reason }); await pi.prompt();
    }
    """
    assert sources(site, "pi", PI_HOST + steps) == ["startup", "-", "compact", "clear", "resume"]


def test_a_subagent_of_omp_gets_none(site, real):
    real("node")
    steps = """
    const main = await load(), sub = await load();
    main.session_start({}); await main.prompt();
    sub.session_start({}); await sub.prompt(); await sub.session_compact();
    main.session_switch({ reason: "new" }); await main.prompt();
    """
    assert sources(site, "omp", PI_HOST + steps) == ["startup", "-", "clear"]


def test_opencode_gets_one_at_first_and_after_a_compaction_but_not_in_a_subagent(site, real):
    real("node")
    program = """
    const get = async ({ path }) => ({ data: { parentID: path.id === "sub" ? "main" : undefined } });
    const hooks = await (await import("./module.mjs")).FmStart({ client: { session: { get } } });
    const prompt = async (sessionID, parts = []) => {
      await hooks["chat.message"]({ sessionID }, { message: { id: "m" }, parts });
      console.log(parts[0]?.text ?? "-");
    };
    await prompt("main"); await prompt("main"); await prompt("sub");
    await hooks.event({ event: { type: "session.compacted", properties: { sessionID: "main" } } });
    await prompt("main");
    """
    assert sources(site, "opencode", program) == ["startup", "-", "-", "compact"]


@pytest.mark.parametrize("name", ["grok", "kimi"])
def test_a_harness_without_a_hook_gets_a_line_for_its_instructions(world, name):
    (world.home / "state").mkdir(exist_ok=True)
    said = world.call(world.commands / "fmstart", "install", "--home", world.home, "--harness", name)
    verdict, note, line = said.splitlines()
    assert verdict == "No hook was registered for that harness." and f"{world.home}/AGENTS.md" in note
    assert f"run `{world.commands}/fm-session-start --home {world.home}` once" in line
    assert not list(world.home.glob(".*"))
