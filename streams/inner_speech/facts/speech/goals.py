"""What a goal spells out: the criteria and constraints that it lists."""

from typing import Final, NamedTuple

from inner_speech import lazy_regex

_READ_CHARACTERS: Final = 16_000
_HEADING_CHARACTERS: Final = 80
_MOST_ENTRIES: Final = 32

_ENTRY: Final = lazy_regex.compile(
    r"[ \t]{0,12}(?:[-*+•]\s|\d{1,2}[.)]\s|\d{1,2}、)\s{0,4}(\[[ xX]\] )?"
)
_HEADING: Final = lazy_regex.compile(
    # Any other qualifier, as in "logging requirements", heads a detail and not the whole.
    r"[\W\d]{0,8}(?:(?:acceptance|success|completion|exit|functional|hard|key|main|important"
    r"|additional|ground|the|my|our) ){0,2}?(?:"
    r"(?P<criteria>criteria|requirements|definition of done|done when|deliverables|acceptance"
    r"|criterios(?: de \w{1,12})?|critérios(?: de \w{1,12})?|requisitos|critères[\w' ]{0,16}"
    r"|exigences|\w{0,10}kriterien|anforderungen|критерии[\w ]{0,16}|требования"
    r"|验收标准|完成标准|要求|受け入れ(?:条件|基準)|完了条件|要件)"
    r"|(?P<constraints>constraints|restrictions|rules|guardrails|boundaries|restricciones|reglas"
    r"|restrições|regras|contraintes|règles|einschränkungen|regeln|ограничения|правила"
    r"|约束(?:条件)?|限制|规则|制約(?:条件)?|禁止事項))"
    r"[*_ ]{0,4}(?:[:\uff1a][*_ ]{0,4}|$)"
)


class Listed(NamedTuple):
    criteria: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()


_NOTHING: Final = Listed()


def listed_in(goal: str) -> Listed:
    """The entries under a heading that names them, and any box that is yet to be ticked."""
    if "\n" not in goal and ":" not in goal:
        return _NOTHING
    found: dict[str, list[str]] = {"criteria": [], "constraints": []}
    under = ""
    for line in "".join(goal[:_READ_CHARACTERS].split("```")[::2]).splitlines():
        if entry := _ENTRY.match(line):
            kind = under or ("criteria" if entry[1] == "[ ] " else "")
            if kind and (text := line[entry.end() :].strip()):
                found[kind].append(text)
        elif line and not line[0].isspace():
            heading = _HEADING.match(line[:_HEADING_CHARACTERS].lower())
            under = (heading.lastgroup or "") if heading else ""
            if heading and (rest := line[heading.end() :].strip()):
                found[under] += filter(None, map(str.strip, rest.split(";")))
                under = ""
    return Listed(
        tuple(found["criteria"][:_MOST_ENTRIES]),
        tuple(found["constraints"][:_MOST_ENTRIES]),
    )
