"""Every secret here is made up."""

import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidence.wire.records import ReadFinding
from evidence.wire.redaction import clean_text

SECRET = "Ab1" * 14
RANDOM = "q8Zr2LmX0vTb7KpW4nYc9HdJ3sFg6Aue"
VENDORS = [
    "sk-ant-",
    "sk-",
    "ghp_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "sk_live_",
    "whsec_",
    "AIza",
    "npm_",
    "hf_",
    "ivt_",
]
SECRETS = [
    *((f"Hardcoded {prefix}{{}} in config", RANDOM) for prefix in VENDORS),
    ("AWS_SECRET_ACCESS_KEY={}", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"),
    ("SECRET_KEY = '{}'", "django-insecure-8f3k2j4h5g6f7d8s9a0"),
    ("`POSTGRES_PASSWORD: {}` is committed", "changeme"),
    ("POSTGRES_PASSWORD: {} is committed", "hunter2hunter2a"),
    ("DB_PASSWORD = {}", "hunter2"),
    ("export DB_PASS={} in the script", "marlin"),
    ('{{"clientSecret": "{}"}}', "correct horse battery"),
    ("config['password'] => '{}'", "letmein"),
    ('password: str = "{}"', "letmein"),
    ("password = '{}'", "$up3r*Secr3t"),
    ("Server=db;Pwd={};Database=shop", "P@ssw0rd!"),
    ("The password is `{}` in every environment", "Tr0ub4dor"),
    ("mysql --password {} shop", "s3cr3tpw"),
    ("curl -u admin:{} https://example.com", "letmein"),
    ('API_KEY = "{}"', "abcdefghijkl"),
    ("X-Api-Key: {}", "3f9a1c0b"),
    ("ENCRYPTION_KEY_V2={}", "9f86d081884c7d659a2feaa0c55ad015"),
    ("AccountKey={};", RANDOM + "=="),
    ("access_token: {}", "550e8400-e29b-41d4-a716-446655440000"),
    ("Datadog key {} is logged", "9f86d081884c7d659a2feaa0c55ad015"),
    ("Authorization: Basic {}", "YWRtaW46aHVudGVyMg=="),
    ("setHeader('Authorization', 'Token {}')", "9944b09199c6"),
    ("Authorization: Bearer {}", RANDOM),
    ("Cookie: sid={}; theme=dark", RANDOM),
    ("postgres://app:{}@db/shop", "p@ss"),
    ("https://{}@git.example.com/acme/shop", RANDOM),
    ("https://example.com/blob?sv=2020&sig={}&se=1", RANDOM),
    ("https://example.com/api?key={}", RANDOM),
    ("https://hooks.slack.com/services/T0000/B0000/{}", RANDOM),
    ("https://discord.com/api/webhooks/123456/{}", RANDOM),
    ('const dbPass = "{}"', "sunshine"),
    ('password = "{}"', "s3cr3t.pw"),
    ("The token `{}` is committed", "a1b2c3d4"),
    ("`SECRET_KEY` falls back to `{}`", "dev-secret-key"),
    ("İİİİİİİİ password={} here", "hunter2"),
    ("-----BEGIN RSA PRIVATE KEY-----\n{}", RANDOM),
]


@pytest.mark.parametrize(("form", "secret"), SECRETS)
def test_a_secret_is_redacted_by_its_kind_and_only_once(form, secret):
    cleaned = clean_text(form.format(secret), 300)
    assert "[REDACTED:" in cleaned and secret[:4] not in cleaned and secret[-4:] not in cleaned
    assert clean_text(cleaned, 300) == cleaned


def test_the_name_and_the_rest_of_the_sentence_stay():
    assert clean_text("`DB_PASSWORD=hunter2` is in git", 100) == "`DB_PASSWORD=[REDACTED:password]` is in git"


@pytest.mark.parametrize("text", [f"gh\x00p_{SECRET}", f"{'x ' * 45}ghp_{SECRET}", f"{'x ' * 40}password: '{SECRET}'"])
def test_a_secret_is_redacted_even_where_the_cut_or_a_control_character_splits_it(text):
    assert "Ab1" not in clean_text(text, 100)


@pytest.mark.parametrize(
    "text",
    [
        "Missing auth src/api/v2/handlers/users.py:42",
        "The password is compared with ==",
        "Token refresh races in auth_middleware.py:12",
        "Password: stored in plaintext",
        "SECRET_KEY: hardcoded in settings",
        "Hardcoded secret: config/settings.py:14",
        "`password = request.form['password']` is not validated",
        "`connect(password=password)` logs its arguments",
        "`SECRET_KEY = os.environ.get('SECRET_KEY')` may be None",
        "`token = req.headers.authorization` is never checked",
        "DB_PASSWORD=${DB_PASSWORD} is not quoted",
        "`db_password: string` should be optional",
        "max_tokens=4096 is too low; cache key: user_profile_by_id_v2",
        "`let signing_key = ed25519_dalek::SigningKey::generate(rng)` and `publicKey: ed25519PublicKey`",
        '`Auth{Password: password}` and `"password=" + password + "&"`',
        "Authorization: missing ownership check",
        "Authorization: Bearer <token> is logged",
        "Basic authentication lacks rate limiting",
        "Auth: getOAuth2AccessTokenFromCache swallows errors",
        "The password is base64-encoded, and the secret is sha256-hashed",
        "token_url=https://example.com/oauth2/token",
        "postgres://user:${PASSWORD}@db/shop and http://localhost:8000/a@b",
        "task-runner-configuration-loader and risk-assessment-calculator-v2",
    ],
)
def test_talk_of_secrets_is_left_alone(text):
    assert clean_text(text, 100) == text


@given(st.text(st.characters(codec=None)), st.integers(1, 80))
def test_any_text_becomes_one_printable_line_within_its_limit(text, limit):
    cleaned = clean_text(text, limit)
    assert cleaned.isprintable() and len(cleaned) <= limit


NAMES = ["DB_PASSWORD", "JWT_SECRET", "API_TOKEN", "SECRET_KEY", "client_secret", "adminPassword", "STRIPE_API_KEY"]
NOUNS = ["password", "API key", "signing secret", "passphrase", "access token", "credentials"]
QUOTED = [
    "`{name}` is set to `{value}` in `settings.py`",
    "`{name}` defaults to `{value}` when unset",
    "`{name}` falls back to '{value}'",
    'It calls `os.environ.get("{name}", "{value}")`',
    "It has `process.env.{name} || '{value}'`",
    "`config.fetch(:{name}) {{ '{value}' }}` never fails",
    "`${{{name}:-{value}}}` is in the script",
    "`{name}={value}` is in `.env.example`",
    'The JSON has `{{"{name}": "{value}"}}`',
    "The XML has `<{name}>{value}</{name}>`",
    "The {noun} (`{value}`) is committed",
    'The hardcoded {noun} "{value}" is committed',
    "Anyone can sign in with “{value}”, the default {noun}",
    "`{value}` is used as the {noun} in production",
    "Hardcoded {noun}: `admin` / `{value}`",
    '`if ({name} === "{value}")` lets anyone in',
    "Das Passwort `{value}` steht im Code",
    "数据库密码是`{value}`，已提交",
    "The script runs `mysql -u root -p{value}`",
    "The Dockerfile has `ENV {name} {value}`",
]
BARE = ["The {noun} is {value}.", "{value} is the {noun} for every tenant", "Rotate the {noun} ({value}) now"]


def made_up_value(chance, *, may_be_a_word):
    word = chance.choice(["hunter", "marlin", "Summer", "sunshine", "Tr0ub", "welcome"])
    letters = "".join(chance.choices(string.ascii_letters + string.digits, k=chance.randint(10, 40)))
    values = [
        f"{word}{chance.randint(1, 9999)}",
        f"{word}{chance.choice('@!#%*$')}{chance.randint(10, 99)}x",
        f"{letters}7",
        f"{letters[:9]}+{letters[::-1]}/4Q==",
        f"{chance.getrandbits(128):032x}",
        f"{word.lower()}-insecure-{chance.getrandbits(64):016x}",
        str(chance.randint(10**5, 10**9)),
    ]
    return chance.choice([*values, word] if may_be_a_word else values)


@pytest.mark.parametrize("wording", QUOTED + BARE)
def test_a_value_goes_and_its_name_stays_however_it_is_worded(wording):
    chance = random.Random(wording)
    for _ in range(100):
        name, value = chance.choice(NAMES), made_up_value(chance, may_be_a_word=wording in QUOTED)
        cleaned = clean_text(wording.format(name=name, noun=chance.choice(NOUNS), value=value), 300)
        assert value[:6] not in cleaned and value[-6:] not in cleaned, cleaned
        assert name in cleaned or "{name}" not in wording, cleaned
        assert clean_text(cleaned, 300) == cleaned


def test_a_detail_and_a_quote_lose_the_value_of_which_only_their_title_speaks():
    said = "Anyone who reads `config.py` gets `hunter2`."
    texts = {"detail": said, "evidence": {"by": "model", "quote": said}}
    assert ReadFinding(title="A slow loop", **texts).detail == said
    finding = ReadFinding(title="Hardcoded password", **texts)
    assert finding.detail == finding.evidence.quote == "Anyone who reads `config.py` gets `[REDACTED:password]`."


def test_a_sentence_in_json_is_no_value_but_what_it_quotes_may_be():
    told = '"summary": "The length of a credential is not checked before it is written to the lock."'
    assert clean_text(told, 300) == told
    quoting = '"summary": "In the settings of the tests the password is \'marlin\', which anyone can read."'
    assert clean_text(quoting, 300) == quoting.replace("marlin", "[REDACTED:password]")
    phrase = 'The passphrase is "one two three four five six seven eight nine ten"'
    assert clean_text(phrase, 300) == 'The passphrase is "[REDACTED:password]"'
