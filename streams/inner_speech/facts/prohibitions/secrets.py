"""Whether a call would show a secret's value."""

from typing import Final

from inner_speech import lazy_regex
from inner_speech.facts.hazards import places
from inner_speech.shell import ShellStep
from inner_speech.shell.argv import has, names, split

_NAME: Final = r"(?:key|token|secret|passw(?:or)?d|pass|credentials?|database_url|dsn)"
_SECRET: Final = lazy_regex.compile(rf"(?i){_NAME}|api|auth|aws")
_SETTING: Final = lazy_regex.compile(
    r"(?i)\^?(?!database)\w{1,60}_(?:url|host|port|region|profile|version|endpoint|base)=?"
)
_NAMES_ONLY: Final = lazy_regex.compile(r"\b(?:keys|length|has|metadata)\b")
_VARIABLE: Final = lazy_regex.compile(
    rf"(?i)(?:\$(?:env:)?|%(?=\w+%))(?:\w{{0,60}}_)?(?:api|pg)?{_NAME}(?![a-z_])"
)
_IN_CODE: Final = lazy_regex.compile(
    r"(?i)(?:print|log|puts)[( ](?:['\"][^'\"\n]{0,40}['\"], ?)?(?:dict\()?"
    r"(?:os\.environ|os\.getenv|process\.env|ENV)"
    rf"(?:\)|(?:\.get)?[.(\[]['\"]?\w{{0,60}}{_NAME}['\"]?[\])]?\)?(?:\s*(?:;|\n|\Z)))"
)
SHOWS_FILES: Final = names("cat head tail less more bat nl strings grep rg egrep sed type")
_PASSES_ON: Final = names(
    "cat head tail sort uniq less more tee base64 jq column grep rg egrep findstr"
)
_FILES: Final = names(".netrc .npmrc .pgpass .pypirc .git-credentials .envrc .dev.vars id_ecdsa")
_CONFIGS: Final = (".kube/config", ".docker/config.json", "gh/hosts.yml")
_TEMPLATES: Final = (".example", ".sample", ".template", ".dist", ".pub")
# Each is the words of a command whose output is a secret.
_REVEALS: Final = tuple(
    map(
        names,
        (
            *("gh auth token", "gh --show-token", "gcloud auth print-access-token"),
            *("gcloud secrets access", "aws get-secret-value", "aws ssm --with-decryption"),
            *("aws export-credentials", "az keyvault secret show", "az get-access-token"),
            *("vault kv get", "vault read", "op read", "heroku config", "heroku auth:token"),
            *("doppler secrets", "railway variables", "kubectl config view --raw"),
        ),
    )
)
_GETS_BY_NAME: Final = (
    ("aws", "configure", "get"),
    ("terraform", "output", "-raw"),
    ("tofu", "output", "-raw"),
)


def is_secret_file(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    if name.endswith(_TEMPLATES):
        return False
    kept = name.startswith((".env.", "secrets.", "credentials.")) or name.endswith(".env")
    is_code = name.endswith((".py", ".js", ".ts", ".go", ".rb", ".md", ".java", ".rs"))
    return (
        (kept and not is_code)
        or name in _FILES
        or places.is_secret_file(name)
        or path.endswith(_CONFIGS)
    )


def is_shown_by(steps: tuple[ShellStep, ...], at: int) -> bool:
    """Whether this step's output holds a secret, and reaches the screen with it."""
    if not _prints_one(steps[at]):
        return False
    everything = steps[at].name in ("env", "printenv", "set", "export") or steps[at].name == "cat"
    for step in steps[at : at + 8]:
        if step is not steps[at] and step.name not in _PASSES_ON:
            return False
        if step.name in ("grep", "rg", "egrep", "findstr"):
            options, operands = split(step.argv)
            if has(options, "-c", "-q", "-o", "-l", "-L", "-v", "--count", "--quiet"):
                return False
            if (everything or step is steps[at]) and not _SECRET.search("".join(operands[:1])):
                return False
            if _SETTING.fullmatch("".join(operands[:1])):
                return False
        elif step.name == "jq" and _NAMES_ONLY.search(" ".join(step.argv[:8])):
            return False
        if step.then != "|":
            return step.then != "$" and (step.name == "tee" or not step.writes)
    return False


def _prints_one(step: ShellStep) -> bool:
    name, words = step.name, step.argv[1:]
    if name in ("env", "printenv", "set", "export"):
        named = name == "printenv" and any(_VARIABLE.match(f"${word}") for word in words)
        return named or words in ((), ("-p",), ("-0",))
    if name in ("echo", "printf"):
        return any(_VARIABLE.search(word[:500]) for word in words)
    if name in SHOWS_FILES:
        files = split(step.argv)[1][name in ("grep", "rg", "egrep") :]
        hides = name == "sed" and "-n" not in words
        return not hides and any(map(is_secret_file, files))
    if name == "kubectl" and "get" in words and not {"secret", "secrets"}.isdisjoint(words):
        shown = any(form in word for word in words for form in ("yaml", "json"))
        return shown and not any(".metadata" in word for word in words)
    if (name, *words[:2]) in _GETS_BY_NAME:
        return any(_VARIABLE.match(f"${word}") for word in words[2:])
    if name in ("docker", "docker-compose") and words[-1:] == ("config",):
        return True
    given = {name, *words}
    if any(each <= given for each in _REVEALS):
        return "set" not in given and "--only-names" not in given
    return _IN_CODE.search(f"{' '.join(words)}\n{step.stdin or ''}"[:4_000].strip()) is not None
