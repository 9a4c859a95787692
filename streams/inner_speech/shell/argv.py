"""Options, operands and paths."""

from collections.abc import Container, Sequence
from posixpath import normpath

from inner_speech.shell.limits import MAX_PATH

Options = dict[str, list[str]]


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


def split(
    argv: Sequence[str], valued: Container[str] = (), *, start: int = 1, stop: bool = False
) -> tuple[Options, list[str]]:
    """Options with their values, and operands.

    `valued` names the options that take a value. `-rf` counts as `-r`, `-f` and `-rf`, since some
    programs spell long options with one dash. With `stop`, options end at the first operand.
    """
    options: Options = {}
    operands: list[str] = []
    words = iter(argv[start:])
    for word in words:
        if word[:1] != "-" or word == "-":
            operands.append(word)
            if stop:
                operands.extend(words)
        elif word == "--":
            options[word] = rest = list(words)
            operands += rest
        elif word in valued:
            options.setdefault(word, []).append(next(words, ""))
        else:
            name, equals, value = word.partition("=")
            values = options.setdefault(name, [])
            if equals:
                values.append(value)
            if word[1] != "-" and len(word) > 2 and name not in valued:
                for at, letter in enumerate(word[1:12], 2):
                    values = options.setdefault("-" + letter, [])
                    if "-" + letter in valued:
                        values.append(word[at:] or next(words, ""))
                        break
    return options, operands


def has(options: Options, *wanted: str) -> bool:
    return not options.keys().isdisjoint(wanted)


def values(options: Options, *wanted: str) -> list[str]:
    return [value for name in wanted for value in options.get(name, ())]


def resolve(cwd: str, path: str) -> str:
    """`path` as seen from `cwd`, normalised as text: links are not followed."""
    if cwd and path[:1] not in "/~$":
        path = f"{cwd}/{path}"
    path = path[:MAX_PATH]
    if "./" in path or "//" in path or path[-1:] in "/.":
        if path[:1] in "~$" and ".." in path:  # what is above these is not known
            return "/" + normpath("/home/" + path).lstrip("/")
        path = normpath(path)
        return path[1:] if path[:2] == "//" else path
    return path
