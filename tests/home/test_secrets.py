"""No secret is printed, and nothing else is taken for one."""

import pytest

from tests.support.reading import part

KEY = "-----BEGIN KEY-----\nhush-first-line\n  hush-second-line\n-----END KEY-----"


@pytest.mark.parametrize("args", [[], ["--format", "json"], ["--max-bytes", "2000"]])
def test_no_secret_is_printed_or_saved(world, args):
    world.write(".env", "export FMX_PAIRING_TOKEN='from-dotenv'\n")
    world.write("config/cmux-socket-password", "\nfrom-the-file\n")
    world.script("cmux", 'echo "Error: $CMUX_SOCKET_PASSWORD $GH_TOKEN from-dotenv" >&2; exit 1')
    world.task("a", "failed: https://me:from-a-url@example.invalid/x", backend="cmux", window="A:B")
    world.write("data/captain.md", "padding\n" * 300)
    digest = world.digest(*args, env={"GH_TOKEN": "from-the-environment"})
    everything = digest.out + "".join(path.read_text() for path in world.state.glob(".fmstart/digests/*"))
    assert "[redacted]" in everything
    assert "from-" not in everything


@pytest.mark.parametrize(
    "url",
    ["https://me:a@hush@h/x", "https://me:a/hush@h/x", "https://hush@h/x", "https://h/x?a=1&token=hush"],
)
def test_a_urls_secret_is_hidden_in_any_form(world, url):
    world.write("data/projects.md", f"- shop - {url} is its origin")
    [line] = part(world.digest(), "data/projects.md")
    assert "hush" not in line
    assert "h/x" in line


def test_a_password_that_is_part_of_a_name_leaves_the_name_usable(world):
    world.task("postgres-upgrade", "blocked [key=postgres-version]: is the password postgres?")
    digest = world.digest(env={"PGPASSWORD": "postgres"})
    decision = "postgres-upgrade [key=postgres-version] blocked: is the password [redacted]?"
    assert {"--- postgres-upgrade ---", "window=firstmate:fm-postgres-upgrade", decision} <= {*digest.lines}
    assert f"{world.state}/postgres-upgrade.status" in digest.out


def test_ordinary_values_are_not_taken_for_secrets(world):
    text = "ssh://git@example.invalid/x http://h:80/a@v1 /keys/id pending-reply- me@example.invalid"
    text += " http://localhost:3000?user=a@b.invalid http://h?to=a@b.invalid"
    world.write("data/captain.md", text)
    env = {"SSH_KEY_PATH": "/keys/id", "FM_CLASSIFY_RESERVED_KEY_PREFIXES": "pending-reply-", "A_TOKEN": "x"}
    assert part(world.digest(env=env), "data/captain.md") == [text]


@pytest.mark.parametrize(
    "text", ["hush-0123456789-0123456789", "mysql://me:hush0123456789012@h/x", "hush-from-dotenv-0123456789"]
)
def test_a_secret_that_the_line_cap_cuts_is_hidden(world, text):
    world.write(".env", "FMX_PAIRING_TOKEN=hush-from-dotenv-0123456789  # the relay's\n")
    world.task("a", f"blocked: {'x' * 178} {text} {'y' * 40}", window=None)
    digest = world.digest(env={"GH_TOKEN": "hush-0123456789-0123456789"})
    assert "[redacted] [truncated]" in digest.out
    assert "hush" not in digest.out


def test_a_link_that_the_line_cap_keeps_has_its_secret_hidden(world):
    world.task("a", f"done: {'x' * 190} https://me:hush0123456789012@h/x?key=hush", window=None)
    assert "[truncated] https://[redacted]@h/x?key=[redacted]\n" in world.digest().out


def test_a_cut_secret_that_repeats_its_own_start_is_hidden(world):
    world.task("a", f"blocked: {'x' * 170} {'hush--' * 9}", window=None)
    assert "hush" not in world.digest(env={"A_TOKEN": "hush--" * 9}).out


@pytest.mark.parametrize(
    "dotenv",
    [
        None,
        f'DEPLOY_KEY="{KEY}"\n',
        f"export DEPLOY_KEY='{KEY}' # old\n".replace("\n", "\r\n"),
        'DEPLOY_KEY="{}"\n'.format(KEY.replace("\n", "\\n")),
        f'A="never closed\nDEPLOY_KEY="{KEY}"\n',
        f'DEPLOY_KEY="a \\" inside\n{KEY}"\n',
    ],
    ids=["environment", "double quotes", "single quotes", "escapes", "after an open quote", "escaped quote"],
)
def test_a_secret_of_several_lines_is_hidden_line_by_line(world, dotenv):
    world.write(".env", dotenv or "")
    world.task("a", f"failed: {KEY}", f"blocked: {' '.join(KEY.split())}", window=None)
    world.write("data/captain.md", KEY)
    env = {} if dotenv else {"DEPLOY_KEY": KEY}
    for args in ([], ["--format", "json"]):
        assert "hush" not in world.digest(*args, env=env).out


def test_the_usual_names_of_secrets(world):
    names = "DB_PASS MYSQL_PWD SSHPASS ADMIN_PW REDISCLI_AUTH AWS_SECRETKEY API_KEYS AZURE_CREDENTIALS apiKey"
    names += " npm_config__authToken db.password SESSION_COOKIE SLACK_WEBHOOK_URL DB_PASSWORD2 RPC_BEARER"
    values = {name: f"https://hush/{number}/" for number, name in enumerate(names.split())}
    world.write(".env", "".join(f"{name}={value}\n" for name, value in values.items()))
    world.write("data/captain.md", "\n".join(f"{name} is {value}" for name, value in values.items()))
    assert part(world.digest(), "data/captain.md") == [f"{name} is [redacted]" for name in values]


def test_the_usual_names_of_secrets_in_a_url(world):
    names = ["api_key", "apikey", "api-key", "apiKey", "key", "access_token", "pwd", "sig", "X-Amz-Signature"]
    lines = [f"https://h/x?page=2&{name}=hush&q=a" for name in names]
    lines += [
        "GET /v1/x?api_key=hush failed",
        "https://h/x#access_token=hush",
        "https://h/x?to=/y?token=hush",
    ]
    world.write("data/captain.md", "\n".join(lines))
    assert part(world.digest(), "data/captain.md") == [line.replace("hush", "[redacted]") for line in lines]


def test_names_that_only_sound_like_secrets(world):
    env = {
        "OLDPWD": "/srv/before",
        "INIT_PWD": "/srv/first",
        "GIT_ASKPASS": "ask-me-nicely",
        "PROXY_BYPASS": "localhost",
        "SSH_AUTH_SOCK": "agent.1234",
        "GOOGLE_APPLICATION_CREDENTIALS": "/srv/account.json",
        "MAX_OUTPUT_TOKENS": "128000",
        "GIT_CONFIG_KEY_0": "core.editor",
    }
    world.write("data/captain.md", text := " ".join(env.values()) + " https://h/x?author=me&keyword=cat")
    assert part(world.digest(env=env), "data/captain.md") == [text]


@pytest.mark.parametrize(
    ("dotenv", "text"),
    [
        ("DB_PASS=/hush+base64", "/hush+base64"),
        ("MYSQL_PWD=/hush+base64", "/hush+base64"),
        ("DB_PASS_PROD=hush-hush", "hush-hush"),
        ("DATABASE_URL=postgres://me:hush-hush@h/db", "hush-hush"),
        ('A_SECRET="hush\\$hush"', "hush$hush"),
        ("A_KEY=`hush-one\nhush-two`", "hush-one hush-two"),
        ("A_KEY=hush-one\\\nhush-two", "hush-onehush-two"),
        ("", "MYSQL_PWD=hush-hush"),
        ("", "DB_PASS='hush and hush'"),
        ("", "Authorization: Bearer hush-hush"),
        ("", "https://h/x?user[password]=hush"),
    ],
)
def test_other_ways_to_write_a_secret(world, dotenv, text):
    world.write(".env", f"{dotenv}\n")
    world.write("data/captain.md", f"tried ({text}) in vain")
    [line] = part(world.digest(), "data/captain.md")
    assert "hush" not in line and line.endswith(") in vain")


def test_an_assignment_of_no_secret_stays(world):
    text = 'FM_HOME=/srv/home GH_TOKEN=$OTHER_TOKEN A_KEY="$(pass show)" A_TOKEN=<yours-here> USE_AUTH=true'
    world.write("data/captain.md", text)
    assert part(world.digest(), "data/captain.md") == [text]


def test_a_dotenv_that_cannot_be_read_is_named(world):
    world.write(".env", "DB_PASS=hush-hush\n".encode("utf-16"))
    assert [line for line in part(world.digest(), "BOOTSTRAP") if ".env is UNREADABLE" in line]
    (world.home / ".env").unlink()
    (world.home / ".env").mkdir()
    assert ".env" not in world.digest().out
