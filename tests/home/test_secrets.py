"""No secret is printed, and nothing else is taken for one."""

import json
import re

import pytest

from fmstart.home.layout import CONTEXT_FILES, resolve
from fmstart.home.redact import Redactor
from tests.support.reading import part

RANDOM = "q7Zk2Lm9Xw4Rt8Vb1Nc6Hy3Jd5Fg0Ps2Ua7E"
KEY = "-----BEGIN KEY-----\nhush1first2line3\n  hush4second5line6\n-----END KEY-----"


@pytest.mark.parametrize("args", [[], ["--format", "json"], ["--max-bytes", "2000"]])
def test_no_secret_is_printed_or_saved(world, args):
    world.write(".env", "export FMX_PAIRING_TOKEN='from-the-dotenv'\n")
    world.write("config/cmux-socket-password", "\nfrom-the-file\n")
    world.script("cmux", 'echo "Error: $CMUX_SOCKET_PASSWORD $GH_TOKEN from-the-dotenv" >&2; exit 1')
    world.task("a", "failed: https://me:from-a-url@example.invalid/x", backend="cmux", window="A:B")
    world.write("data/captain.md", "padding\n" * 300)
    digest = world.digest(*args, env={"GH_TOKEN": "from-the-environment"})
    everything = digest.out + "".join(path.read_text() for path in world.state.glob(".fmstart/digests/*"))
    assert "[redacted]" in everything
    assert "from-" not in everything


@pytest.mark.parametrize(
    "url",
    [
        "https://me:a@hush@h/x",
        "https://me:a/hush@h/x",
        "https://hush4f9a2c71@h/x",
        "https://h/x?a=1&token=hush",
    ],
)
def test_a_urls_secret_is_hidden_in_any_form(world, url):
    world.write("data/projects.md", f"- shop - {url} is its origin")
    [line] = part(world.digest(), "data/projects.md")
    assert "hush" not in line
    assert "h/x" in line


@pytest.mark.parametrize("name", ["billing", "billing-api-v2"])
def test_a_password_that_is_a_word_or_a_name_is_hidden_only_in_its_place(world, name):
    url = f"postgres://app:{name}@localhost/db"
    world.task(f"{name}-fix", f"blocked [key={name}]: is {name} down?", project=f"/srv/{name}", window=None)
    world.write("data/captain.md", f"Never deploy {name} on a Friday.\n{url}\nPGPASSWORD={name}\n")
    env = {"DATABASE_URL": url, "PGPASSWORD": name}
    digest = world.digest("--read-only", env=env)
    assert digest.out == world.digest("--read-only").out
    hidden = ["postgres://app:[redacted]@localhost/db", "PGPASSWORD=[redacted]"]
    assert part(digest, "data/captain.md") == [f"Never deploy {name} on a Friday.", *hidden]
    assert f"is {name} down?" in world.shell().run("fmstart", "status", "--project", name, env=env).out


def test_a_status_line_and_a_meta_lose_their_secrets_and_keep_their_question(world):
    question = "needs-decision: SHARD_KEY=user_id or SHARD_KEY=tenant_id?"
    leak = f"failed: ghp_{RANDOM} --token hush and " + '{"password": "hush"}'
    world.task("a", leak, question, window=None, api_token="hush")
    as_json = world.digest("--format", "json").out
    assert json.loads(as_json)["tasks"][0]["status_tail"][-1] == question
    for out in (as_json, world.digest().out, world.shell().run("fmstart", "status", "a").out):
        assert "[redacted]" in out and "hush" not in out and RANDOM[:8] not in out


def test_a_wakes_key_is_scrubbed(world):
    world.write("state/.wake-queue", "1700000000\t1\tcheck\thttps://me:hush@h/x\tcheck: down\n")
    for args in ([], ["--format", "json"]):
        assert "https://me:[redacted]@h/x" in world.digest("--read-only", *args).out


def test_ordinary_values_are_not_taken_for_secrets(world):
    text = "ssh://git@example.invalid/x http://h:80/a@v1 /keys/id pending-reply- me@example.invalid"
    text += " http://localhost:3000?user=a@b.invalid http://h?to=a@b.invalid"
    world.write("data/captain.md", text)
    env = {"SSH_KEY_PATH": "/keys/id", "FM_CLASSIFY_RESERVED_KEY_PREFIXES": "pending-reply-", "A_TOKEN": "x"}
    assert part(world.digest(env=env), "data/captain.md") == [text]


@pytest.mark.parametrize(
    "text",
    [
        *("hush-0123456789-0123456789", "mysql://me:hush0123456789012@h/x", "hush-from-dotenv-0123456789"),
        *(f"ghp_hush{RANDOM}", f"hf_hush{RANDOM}", '"secret": "hush and hush and hush"'),
    ],
)
def test_a_secret_that_the_line_cap_cuts_is_hidden(world, text):
    world.write(".env", "FMX_PAIRING_TOKEN=hush-from-dotenv-0123456789  # the relay's\n")
    world.task("a", f"blocked: {'x' * 178} {text} {'y' * 40}", window=None)
    digest = world.digest(env={"GH_TOKEN": "hush-0123456789-0123456789"})
    assert "[redacted] [truncated]" in digest.out
    assert "hush" not in digest.out


def test_a_link_that_the_line_cap_keeps_has_its_secret_hidden(world):
    world.task("a", f"done: {'x' * 190} https://me:hush0123456789012@h/x?token=hush", window=None)
    assert "[truncated] https://me:[redacted]@h/x?token=[redacted]\n" in world.digest().out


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
    values = {name: f"{number}{RANDOM}" for number, name in enumerate(names.split())}
    world.write(".env", "".join(f"{name}={value}\n" for name, value in values.items()))
    world.write("data/captain.md", "\n".join(f"{name} is {value}" for name, value in values.items()))
    assert part(world.digest(), "data/captain.md") == [f"{name} is [redacted]" for name in values]


def test_the_usual_names_of_secrets_in_a_url(world):
    names = ["api_key", "apikey", "api-key", "apiKey", "key", "access_token", "pwd", "sig", "X-Amz-Signature"]
    lines = [f"https://h/x?page=2&{name}=hush4f9a2c&q=a" for name in names]
    lines += [
        "GET /v1/x?api_key=hush failed",
        "https://h/x#access_token=hush",
        "https://h/x?to=/y?token=hush",
    ]
    world.write("data/captain.md", "\n".join(lines))
    assert part(world.digest(), "data/captain.md") == [
        re.sub(r"hush\w*", "[redacted]", line) for line in lines
    ]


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
        ("DB_PASS_PROD=hush-hush-hush", "hush-hush-hush"),
        ("DATABASE_URL=postgres://me:hush%40hush@h/db", "hush@hush"),
        ('A_SECRET="hush\\$hush"', "hush$hush"),
        ("API_KEY=`hush-1st\nhush-2nd`", "hush-1st hush-2nd"),
        ("API_KEY=hush-one\\\nhush-two", "hush-onehush-two"),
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


@pytest.fixture
def scrub(tmp_path):
    return lambda value, **env: Redactor(resolve(str(tmp_path), {}), env).scrub(value)


# What stands between « and » is hidden, and nothing else. @R@ keeps real-looking tokens out of this file.
HIDDEN = r"""
pushed with «ghp_@R@». Then «github_pat_11AB_@R@», («glpat-a1B2-c3D4_e5F6-g7H8i») and «ghs_abcdef123456»
«sk-ant-api03-@R@-x_AA» «sk-proj-@R@» «sk-@R@» «sk_live_@R@» «hf_@R@» «npm_@R@» «AIza@R@» «SG.@R@.@R@»
«xoxb-1234567890-1234567890-@R@» «AKIAIOSFODNN7EXAMPLE» «eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.@R@»
https://«hooks.slack.com/services/T0AB/B0CD/@R@» https://h/«bot123456789:AA@R@»/send a\n«ghp_@R@»
https://«@R@»:«x-oauth-basic»@h/x redis://:«pw»@h:6379/0 amqp://me:«12345»@h me:«pw»@tcp(h:3306)/db
cli --token «abc123» --api-key=«abc» --password «swordfish» --client-secret '«two words»' --token «X» -v
{"password": "«swordfish»", "user": "me", 'apiKey':'«a\'b»'} {\"token\": \"«abc»\"} "token" => "«abc»"
  password: «swordfish»
client_secret: «a1b2c3» and X-Api-Key: «@R@», token = "«abc»", api_key = «@R@»; **Password:** «Tr0ub4dor&3»
export GH_TOKEN=«abc» PGPASSWORD=«postgres» STRIPE_KEY=«@R@» SECRET_KEY_BASE=«@R@» DB_PASS=«p&ss;w0rd!» run
Server=h;User Id=me;Password=«abc»;Timeout=3 Uid=me;Pwd=«hunter2»
//h/:_authToken=«abc» user=me pass=«hunter2»
curl -H 'authorization: basic «dXNlcjpwYXNz»' -H "Authorization: «@R@»" -u me:«hunter2» with Bearer «@R@»
{"Authorization": "Bearer «abc.def»"} Cookie: theme=dark; sid=«@R@» <password>«abc»</password>
mysql -u root -p«hunter2» db; sshpass -p «hunter2» ssh -p 22 h; docker login -u me -p «hunter2»
the password is «hunter2», aws configure set aws_secret_access_key «wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY»
-----BEGIN RSA PRIVATE KEY-----\n«MIIE@R@+/»\n«@R@»\n«ab==»\n-----END RSA PRIVATE KEY-----\n
needs-decision: SHARD_KEY=user_id or SORT_KEY=created_at? STRIPE_KEY=test or ROUTING_KEY=orders.v2.created?
CACHE_KEY=9fceb02d0ae598e95dc970b74767f19372d61af8 IDEMPOTENCY_KEY=550e8400-e29b-41d4-a716-446655440000
blocked [key=a1b2c3d4e5f6a7b8]: token: expired, secret: db-credentials, key: 9fceb02d0ae5, token: 401
the password: ask the captain. Token: rate-limited. secret: DB_PASSWORD. token: src/auth/token.py
password: required
add a --token flag; --password is optional, --token support landed, --password prompt, --token TOKEN
--token-file /run/t --password-stdin --no-password x1y2z3 --key id_rsa --max-tokens 4096 --token --verbose
tests pass: 42, second pass: 9fceb02d0ae5, PASS: test_a1b2c3d4, pass=12 fail=0, max_token=4096
token = get_token() password = os.environ["X"] apiKey: process.env.KEY token: ${{ secrets.T }} token=***
sk-learn-pipeline-upgrade hf_hub_download_timeout npm_config_registry task-@R@ ghp_ tokens ghp_token_rotation
fixed the token 9fceb02d0ae598e95dc970b74767f19372d61af8 in fix-token-refresh-k3; token expires 2026-01-02
ssh://deploy@h/x https://jo.doe@h/x postgres://me:${PW}@h http://[::1]:80/a@b http://h:8080, me@h http://h:80...
Authorization: required. Use Bearer authentication. Authorization: Bearer $TOKEN, Authorization: Bearer token
PWD=/tmp/a1b2c3d4e5 SSH_KEY=~/.ssh/id_ed25519 API_KEY=/run/secrets/api
PUBLIC_KEY=@R@ ?key=user_id&page_token=a1
docker run --name mysql -p3306:3306; mkdir -p a/b; the password reset flow; password is too short; API_KEY=
CACHE_PASSWORD=«abc» DB_PWD=«abc» BASIC_AUTH=«me:hunter2» APP_KEY=«P4ss!word»
PAGE_TOKEN=«@R@» REDIS_KEY=user:12
--resolve-key a1b2c3d4e5 key=pending-reply-3fa9c2e1b7d04a55 API_AUTH=oauth2 INIT_PWD=/tmp/a1b2c3d4e5
use API_KEY=header or API_KEY=query? LICENSE_KEY=per-seat, then? API_KEY=«a1b2c3d4» or PGPASSWORD=«postgres»?
https://oauth2:«glpat-@R@»@h/a/b --token «mysecret» «sk-1234567890abcdefghij» {"password": «123456»}
https://h/x?pwd=«swordfish»&a=1 DB_PASSWORD=«my.dog.rex» --password «pa(ss)1»
it opens with -----BEGIN PRIVATE KEY----- and ends with -----END PRIVATE KEY-----
deploy --token «hunter» exited 1, with --api-key «letmein»; cli --password «testing» -v; cli -token «abc»
cli --token  «abc» ["cli", "--token", "«abc»", "-v"] ['--password', '«love»'] ["--token", "--verbose"]
pass --token when needed, the --token syntax, --secret works; added --api-key validation; --token now reads
{"password": "«[x9!k2]z»", "secret": {"a": 1}} {"name": "DB_PASSWORD", "value": "«abc»"}
env["API_KEY"] = "«abc»"
api key: «a8f3k2m9x1» was refused; the API key is «a8f3k2m9x1q7»; pwd: «hunter2»; ENV API_TOKEN «a8k3m9x1q7»
  client_secret: «banana» # old
GITHUB_TOKEN: «swordfish»
curl -H "X-API-Key: «swordfish»" -H "Authorization: Bearer «secret»"; podman login -u me -p «hunter2» r
CREATE USER app WITH PASSWORD '«swordfish»'; ALTER USER app IDENTIFIED BY '«swordfish»';
https://x-access-token:«abc»@host/repo docker://image:v1@sha256:abcdef01 «xoxb-fake-token-for-testing-only»
is GH_TOKEN=«abc» right, or should we ask? API_TOKEN=«swordfish» fails; rotate or wait?
SECRET=vault vs SECRET=env; pad_token=eos_token; secret: stripe-webhook-prod created; token: Optional[str]
Unexpected token: ')'; get secret db-creds-7f9c8b6d5; GH_TOKEN: rotate it; token: signature_check_failed
pass `previous_response_id` on; **Password handshake**; check the token. OAuth2Client throws; `<apiKey>`, `b`
[![a](https://h/b.svg?token=«GB9EmYKPAl»)](https://h/c) token: awsCredentials.sessionToken
"password":«hunter» "pass": "«hunter»" "pwd": "/srv/a" api_key = «hunter» in a.ini; drop --secret entirely
fix-token: https://github.com/a/b/pull/3 and rotate-api-key: green
smtp://me@h.org:«hunter2»@smtp.h.org:587 curl -u «@R@:» https://«discordapp.com/api/webhooks/12/@R@»
the password is: «Hunter2!» and the token was «@R@», password set to «Hunter2!», token -> «@R@»
| password | «Hunter2!» | and password：«hunter2» | token | expired | the token was rotated
ssh://git@h.org:22/a@b ssh://git@h.org:acme/shop.git@v1 curl -u me: h; fixed login -p flag
failed: test_api_key: flaky
failed: refresh_token: KeyError
invalid token: ExpiredSignatureError; token=N/A password=TBD; gh auth login --with-token failed
hash the password argon2id or scrypt? SIGNING_KEY=ed25519 or SIGNING_KEY=rsa4096? budget_token=200000
GITHUB_TOKEN: read-only
token: 已过期，请重新申请; API_KEY=«abc»，然后重试。 password：需要重新设置
GH_TOKEN= bin/check.sh; PAIRING_TOKEN=   # the relay's
""".replace("@R@", RANDOM)


@pytest.mark.parametrize("line", HIDDEN.strip().split("\n"), ids=lambda line: line[:20])
def test_forms_and_places_of_secrets_and_text_that_only_resembles_them(scrub, line):
    expected = re.sub("«.*?»", "[redacted]", line)
    assert scrub(re.sub("[«»]", "", line)) == expected == scrub(expected)


def test_text_as_an_editor_saves_it(scrub):
    lines = ["password: swordfish  ", "“token”:\xa0“abc”"]
    assert scrub(lines) == ["password: [redacted]  ", "“token”:\xa0“[redacted]”"]


def test_a_private_key_is_hidden_whole_or_in_part(scrub):
    begin, end = (f"-----{word} OPENSSH PRIVATE KEY-----" for word in ("BEGIN", "END"))
    gone = "[redacted]"
    assert scrub([begin, RANDOM, RANDOM, "Qw==", end, "after"]) == [begin, gone, gone, gone, end, "after"]
    assert scrub(["before", RANDOM, "Qw==", end]) == ["before", gone, gone, end]
    assert scrub([begin, RANDOM, "done: next"]) == [begin, gone, "done: next"]


@pytest.mark.parametrize(
    "value",
    [
        "postgres",
        "Billing",
        "my_app",
        "dev-local",
        "123456",
        "/run/secrets/db",
        "nightshift",
        "synchronization",
    ],
)
def test_a_value_that_could_be_a_word_or_a_name_is_not_hunted(scrub, value):
    assert scrub(f"see {value}", DB_PASSWORD=value) == f"see {value}"


@pytest.mark.parametrize("value", ["hunter2", "Summer2024!", "xkqjzvbwpmfh", "correct horse battery staple"])
def test_any_other_value_is_hunted(scrub, value):
    assert scrub(f"see {value}.", DB_PASSWORD=value) == "see [redacted]."


def test_hostile_text_stays_within_the_cap_on_processor_time(world, capped):
    pieces = ["key=", "token:", 'key="', "--token ", "sk-", "eyJ", "://a:", "a:@tcp", "curl ", "pass", "A1"]
    pieces += ["-----BEGIN PRIVATE KEY-----", "bearer .", "cookie: a=", "hunter"]
    for number, name in enumerate(CONTEXT_FILES):
        # Anything quadratic would take minutes at this length.
        lines = [f" -{piece * (200_000 // len(piece))}" for piece in pieces[number::5]]
        world.write(f"data/{name}", "\n".join([*lines, f"last ghp_{RANDOM}"]))
    assert capped(env={"A_TOKEN": "hunter2hunter2"}).lines.count("last [redacted]") == 5
