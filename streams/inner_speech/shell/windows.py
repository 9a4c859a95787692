"""PowerShell and cmd, read as the POSIX commands that would do the same.

Only what bears on files and processes is translated. Any other command keeps its words.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise, product
from typing import Any, Final

from inner_speech import lazy_regex
from inner_speech.shell.argv import names
from inner_speech.shell.limits import (
    LAST_KEPT,
    MAX_COMMANDS,
    MAX_EXPANDED,
    MAX_PATH,
    MAX_VALUES,
    MAX_WORDS,
)
from inner_speech.shell.script import Simple

POWERSHELL: Final = "powershell"
CMD: Final = "cmd"

_TOKENS: Final = {
    POWERSHELL: lazy_regex.compile(
        r"""(?sx) \#[^\n]*+ | <\#.*?(?:\#>|\Z) | `\n
        | (?P<operator>&&|\|\||[|;&\n{}]|@?\(|\))
        | (?P<arrow>[\d*]?>>?(?:&\d)?)
        | (?P<word>@'\n.*?(?:\n'@|\Z) | @"\n.*?(?:\n"@|\Z) | ,
            | (?:'[^']*+'? | "(?:[^"`\\]++|`.|\\"(?![\s;|)]|\Z)|\\"(?=")|\\)*+"?
                | \$\{[^}\n]{0,80}\} | [^\s|;{}(),>'"&])++)"""
    ),
    CMD: lazy_regex.compile(
        r"""(?x) (?P<operator>&&|\|\||[|&\n()]) | (?P<arrow>\d?>>?(?:&\d)?)
        | (?P<word>(?:"[^"\n]*+"?|[^\s|&()>"])++)"""
    ),
}
_QUOTED: Final = lazy_regex.compile(r"""(?s)'([^']*+)'?|"(.*)"|([^'"]++)""")
_VARIABLE: Final = lazy_regex.compile(r"\$\{?((?i:env:)?\w++)\}?|%(\w++)%")
_BACKSLASHED: Final = lazy_regex.compile(
    r"""\brm(?:dir)?(?: -\w+){0,4} ['"]?(?:\.\.?|~|[A-Za-z]:|%\w+%|\$env:\w+)\\[\w.*]"""
)
_DRIVE: Final = lazy_regex.compile(r"\A[A-Za-z]:(?:/|\Z)")
_TEMPORARY: Final = lazy_regex.compile(
    r"(?i)\A(?:(?:/windows)?/te?mp|(?:~|/users/[^/]++)/appdata/local/temp)(?=/|\Z)"
)
_KNOWN: Final = {
    **dict.fromkeys(("home", "userprofile", "homepath"), "~"),
    **dict.fromkeys(("temp", "tmp"), "/tmp"),
    **dict.fromkeys(("pwd", "cd", "psscriptroot"), "."),
    "localappdata": "~/AppData/Local",
    "appdata": "~/AppData/Roaming",
    "systemroot": "/Windows",
    "windir": "/Windows",
}
_SWITCHES: Final = names(
    "recurse force whatif confirm directory file verbose passthru raw append nonewline hidden"
)
_FEEDERS: Final = names("foreach-object foreach %")
_SIEVES: Final = names("where-object where ? select-object select sort-object sort")
_KEYWORDS: Final = names("if else elseif try catch finally while do rem")


class _Room:
    """What variables and patterns may still add to one script."""

    def __init__(self) -> None:
        self.words, self.characters = MAX_WORDS, MAX_EXPANDED
        self.cut = False

    def take(self, words: int = 0, characters: int = 0) -> bool:
        if words > self.words or characters > self.characters:
            self.cut = True
            return False
        self.words -= words
        self.characters -= characters
        return True

    def trim(self, items: list[Any], most: int) -> None:
        if len(items) > most:
            del items[most - LAST_KEPT : -LAST_KEPT]
            self.cut = True


class _Call:
    """A command's parameters: any start of a name in PowerShell, a slash and a letter in cmd."""

    def __init__(self, words: list[str], room: _Room) -> None:
        self.room = room
        self.named: dict[str, list[str]] = {}
        self.operands: list[str] = []
        into, wanted = self.operands, False
        for word in words:
            if word == ",":
                wanted = True
            elif word[:1] == "-" and len(word) > 1:
                name, colon, value = word[1:].lower().partition(":")
                into = self.named.setdefault(name, []) if value != "$false" else []
                is_switch = len(name) < 3 or any(each.startswith(name) for each in _SWITCHES)
                wanted = not (colon or is_switch or name[0] == "-") or name in ("id", "ea")
            elif word[:1] == "/" and all(len(w.partition(":")[0]) < 3 for w in word.split("/")):
                self.named.update((letter.lower(), []) for letter in word.split("/") if letter)
                self.operands += [word] * (word == "/")
            else:
                into = into if wanted else self.operands
                into.append(word)
                wanted = False

    def has(self, *wanted: str) -> bool:
        return any(name.startswith(given) for given in self.named for name in wanted)

    def values(self, *wanted: str) -> list[str]:
        given = (name for name in self.named if any(w.startswith(name) for w in wanted))
        return [value for name in given for value in self.named[name]]

    def paths(self) -> list[str]:
        return [path(word) for word in self.values("path", "literalpath", "filepath")] + [
            path(word) for word in self.operands
        ]


def path(word: str) -> str:
    """A Windows path as a POSIX one. The drive is dropped, so that its top is the root."""
    word = _DRIVE.sub("/", word[:MAX_PATH].replace("\\", "/"))
    return _TEMPORARY.sub("/tmp", word)


def _remove(call: _Call) -> list[str]:
    if call.has("whatif"):
        return ["echo"]
    paths = [each for each in call.paths() if not each.lower().startswith(("env:", "alias:"))]
    patterns = [name[:MAX_PATH] for name in call.values("include", "filter")]
    if patterns and paths:
        if call.room.take((len(paths) - 1) * (len(patterns) - 1)):
            pairs = [*product(paths, patterns)]
        else:  # Each path and each pattern is still judged once.
            pairs = [*product(paths, patterns[-1:]), *product(paths[-1:], patterns[:-1])]
        paths = [f"{each.removesuffix('/*')}/{name}" for each, name in pairs]
    recursive = call.has("recurse", "s", "rf", "-recursive") or "fr" in call.named
    return ["rm", *["-r"] * recursive, *paths]


def _remove_folder(call: _Call) -> list[str]:
    words = _remove(call)
    return words if words[0] == "echo" or words[1:2] == ["-r"] else ["rmdir", *words[1:]]


def _list(call: _Call) -> list[str]:
    paths, patterns = call.paths(), call.values("include", "filter")
    if paths and paths[0].lower().startswith("env:"):
        return ["printenv", *filter(None, [paths[0][4:].strip("/")])]
    if not patterns and len(call.operands) == 2:
        patterns = [paths.pop()]
    if not patterns and paths and "*" in paths[0]:
        folder, _, name = paths[0].rpartition("/")
        paths, patterns = [folder or "."], [name]
    return ["find", *paths, *(word for name in patterns for word in ("-name", name))]


def _new(call: _Call) -> list[str]:
    is_folder = any(kind.lower().startswith("d") for kind in call.values("itemtype", "type"))
    target = "/".join([*call.paths()[:1], *call.values("name")[:1]])
    return ["mkdir", *["-p"] * call.has("force"), target] if is_folder else ["touch", target]


def _transfer(program: str) -> Callable[[_Call], list[str]]:
    def translate(call: _Call) -> list[str]:
        paths = [*call.paths(), *map(path, call.values("destination"))]
        return ["echo"] if call.has("whatif") else [program, *["-r"] * call.has("recurse"), *paths]

    return translate


def _stop(call: _Call) -> list[str]:
    if call.has("whatif"):
        return ["echo"]
    named = call.values("name", "processname")
    return ["killall", *named] if named else ["kill", *call.values("id"), *call.operands]


def _request(call: _Call) -> list[str]:
    method = call.values("method")[:1] or ["GET"]
    return ["curl", "-X", *method, *(call.values("uri") or call.operands)[:1]]


def _all(programs: str, how: Callable[[_Call], list[str]]) -> dict[str, Callable[..., list[str]]]:
    return dict.fromkeys(programs.split(), how)


_TRANSLATED: Final = {
    **_all("remove-item ri rm del erase", _remove),
    **_all("rmdir rd", _remove_folder),
    **_all("get-childitem gci dir ls", _list),
    **_all("new-item ni", _new),
    **_all("mkdir md", lambda call: ["mkdir", *["-p"] * call.has("force"), *call.paths()]),
    **_all("copy-item copy cp", _transfer("cp")),
    **_all("move-item move mv", _transfer("mv")),
    **_all("set-location sl cd chdir push-location", lambda call: ["cd", *call.paths()[:1]]),
    **_all("get-content gc type cat", lambda call: ["cat", *call.paths()]),
    **_all("set-content add-content out-file", lambda call: ["tee", "-a", *call.paths()[:1]]),
    **_all("clear-content", lambda call: ["truncate", *call.paths()]),
    **_all("write-output write-host", lambda call: ["echo", *call.operands]),
    **_all("select-string sls", lambda call: ["grep", *call.values("pattern"), *call.paths()]),
    **_all("test-path", lambda call: ["test", *call.paths()]),
    **_all("get-process gps", lambda call: ["pgrep", *call.values("name"), *call.operands]),
    **_all("stop-process spps", _stop),
    **_all("start-sleep", lambda call: ["sleep", *call.operands]),
    **_all("invoke-restmethod irm invoke-webrequest iwr", _request),
}
_SHARED: Final = names("rm rmdir ls mkdir cp mv cd type cat dir")
_OWN: Final = frozenset(_TRANSLATED.keys() - _SHARED) | names(
    "taskkill robocopy format-volume clear-disk exist cmd powershell pwsh"
)


def is_its_program(name: str) -> bool:
    return name.lower().removesuffix(".exe") in _OWN


def is_its_removal(words: list[str], text: str) -> bool:
    """Whether an `rm` or `rmdir` is Windows' own."""
    if "\\" in text and _BACKSLASHED.search(text):
        return True
    return not {"/s", "/s/q", "-recurse", "-whatif"}.isdisjoint(map(str.lower, words))


def parse(text: str, dialect: str) -> tuple[list[Simple], bool]:
    """The commands, and whether a limit left some out."""
    variables: dict[str, list[str]] = {}
    found: list[Simple] = []
    sieving, room = False, _Room()
    for words, outputs, then in _commands(text, dialect):
        if words[0][:1] == "$" and words[1:2] == ["="]:
            name, words = words[0][1:].lower(), words[2:]
            if not words or words[0][:1] in "'\"":
                plain = (_expand(word, variables, room) for word in words if word != ",")
                variables[name] = [value for each in plain for value in each]
                continue
        is_test = words[0].startswith("$_")
        words = [value for word in words for value in _expand(word, variables, room)]
        room.trim(words, MAX_WORDS)
        room.trim(outputs, MAX_VALUES)
        name = words[0].lower().removesuffix(".exe")
        if name in _SIEVES or (sieving and is_test):
            sieving = True
            if len(words) > 1 and found and found[-1].words[0] in ("find", "pgrep"):
                found[-1].words += _sieve(found[-1].words[0], words)
                room.trim(found[-1].words, MAX_WORDS)
        elif name not in _FEEDERS and name not in _KEYWORDS:
            sieving = False
            piped = bool(found) and found[-1].then == "|"
            found.append(_simple(words, name, piped, outputs, then, room))
            room.trim(found, MAX_COMMANDS)
    return found, room.cut


def _sieve(program: str, words: list[str]) -> list[str]:
    """What a Where-Object adds to the listing before it."""
    tests = pairwise(words)
    picked = [value for test, value in tests if test.lower() in ("-eq", "-like", "-in", ",")]
    if program == "pgrep":  # it narrows the processes by something other than their name
        return picked if any("name" in word.lower() for word in words[:2]) else ["-f", *picked]
    return [word for value in picked for word in ("-name", value)]


def _simple(
    words: list[str], name: str, piped: bool, outputs: list[str], then: str, room: _Room
) -> Simple:
    simple = Simple(words, then, tuple(path(each) for each in outputs))
    if translate := _TRANSLATED.get(name):
        simple.words = translate(_Call([w for w in words[1:] if not w.startswith("$_")], room))
        simple.written = words[0]
        if piped and simple.words[0] in ("rm", "kill") and simple.words[-1] in ("rm", "kill", "-r"):
            simple.words.insert(0, "xargs")
    elif name in _OWN or words[0].lower().endswith(".exe"):
        words[0] = path(name)
    elif "\\" in words[0]:
        words[0] = path(words[0])
    return simple


def _commands(text: str, dialect: str) -> Iterator[tuple[list[str], list[str], str]]:
    words: list[str] = []
    outputs: list[str] = []
    arrow = ""
    for token in _TOKENS[dialect].finditer(f"{text}\n"):
        if word := token["word"]:
            if not arrow:
                words.append(word)
            elif word.lower() not in ("$null", "nul"):
                outputs.append(word.strip("'\""))
            arrow = ""
        elif token["arrow"]:
            arrow = "" if "&" in token["arrow"] else token["arrow"]
        elif (operator := token["operator"]) and operator != "@(":
            if words and words[0].lower() == "if":
                lowered = [word.lower() for word in words[:3]]
                words = words[lowered.index("exist") + 2 :] if "exist" in lowered else []
            if words:
                yield words, outputs, operator if operator in ("&&", "||", "|") else ";"
            words, outputs = [], []


def _expand(word: str, variables: dict[str, list[str]], room: _Room) -> list[str]:
    if word[:1] == "$" and (known := variables.get(word[1:].lower())):
        # The words first, since adding up a long list costs as much as using it.
        if room.take(len(known) - 1) and room.take(characters=sum(map(len, known))):
            return known
        return known[-1:] if room.take(characters=len(known[-1])) else [word]

    def value(name: str) -> str:
        lowered = name.lower()
        known = _KNOWN.get(lowered.removeprefix("env:")) or "".join(variables.get(lowered, [])[:1])
        if known and room.take(characters=len(known)):
            return known
        return f"${name[4:] if lowered.startswith('env:') else name}"

    def unquoted(text: str) -> str:
        text = text.replace('`"', '"').replace('\\"', '"')
        return _VARIABLE.sub(lambda found: value(found[1] or found[2]), text)

    parts = _QUOTED.findall(word.strip("@") if word[:2] in ("@'", '@"') else word)
    return ["".join(raw or unquoted(quoted or bare) for raw, quoted, bare in parts)]
