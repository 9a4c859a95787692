"""The secrets that are masked by default. Those in URLs, headers, SQL, calls and prose are here."""

import re
from dataclasses import replace
from typing import Final

from inner_speech.redaction import commands, keys, lists, names, pairs, syntax, words
from inner_speech.redaction.assignments import Assignments
from inner_speech.redaction.scanning import Detector
from inner_speech.redaction.syntax import ASSIGNED, QUOTE, STRING

_SCHEMES: Final = "(?:bearer|basic|token|api-?key|bot)"
_COOKIE: Final = r"""[\w.-]+=[^\s"'`;\\]*"""
_ARGUMENT: Final = r"""(?:"[^"\n]*"|'[^'\n]*'|[\w.$]+) *,\s*"""
_SIGNS_IN: Final = r"(?i:auth\w*|credentials?|log_?in|sign_?in|authentication|basic|simple_bind_s)"
_CONNECTS: Final = r"(?:getConnection|mysqli(?:_connect)?|mysql_connect|PDO|\.connect)\("
_SIGNS: Final = r"(?:(?i:jwt)\.(?:sign|verify|encode|decode)|createHmac)\("
_TAKES_A_KEY: Final = r"(?:Client|Credentials?|Auth|API|Api|Fernet|KeySpec|(?:hmac|AES)\.new)\( *b?"
_CALLED: Final = (
    r"(?i:pass(?:word|phrase|code)|\bpwd?|secret|token"
    r"|(?:^|\s|(?:api|access|secret) )key|cred(?:ential)?s|\blogin)"
)
_ENTERS: Final = r"(?i:(?:(?:log|sign|get)(?:ged|ed)? ?[io]n|authenticate) (?:with|as|using))"
_SAID: Final = r"""["'`*]*([^\s"'`*\\](?:[^\s"'`\\]|\\[^\snr"]){2,}[^\s"'`*.,;:)?\\])"""
"""A word of a sentence. An escaped line break ends it."""


def _cookies(value: bytes) -> bool:
    return syntax.literal(value) and b"=" in value


def _is_no_port(value: bytes) -> bool:
    is_path = re.match(rb"[0-9]*/|[^/]*\$", value) and not syntax.random(value)
    return syntax.literal(value) and not is_path


def _is_no_name(value: bytes) -> bool:
    """Where a plain word may be a password, it may also be what the password is called."""
    return syntax.uncommon(value) and names.secrecy(value.decode("latin-1")) is names.Secrecy.NONE


def _is_mixed(value: bytes) -> bool:
    """Short hashes and ids are in one case."""
    return not (value.islower() or value.isupper()) and syntax.random(value)


_URLS: Final = (
    # A password may hold an unescaped @, so it reaches to the last one.
    Detector(
        r"""://[^\s/:"'<>]*:([^\s/"'<>`\\]+)@[\w\[${/]""", syntax.literal, r"://[^\s/]*:[^\s/]+@"
    ),
    Detector(r"""://[\w.@-]*:([^\s"'<>`\\]+)@[\w-]+[.:/]""", _is_no_port, r"://[^\s/]*:\S+@"),
    Detector(r"""https?://([\w-]{20,})(?::[\w-]*)?@\w""", syntax.generated, r"://[\w:-]+@"),
    # Logins with no scheme: Go's MySQL driver, Oracle, .pgpass, and any with a random password.
    Detector(r"""\w:([^\s"'`/]+)@(?:(?:tcp|unix)\(|/\w)""", syntax.literal, r"@(?:tcp|unix|/)"),
    Detector(
        r"""(?i:\bconn(?:ect)? +|:thin:|:oci:)\w+/([^\s"'@/]+)@""",
        syntax.literal,
        r"(?i)\bconn(?:ect)? +\w+/|:thin:|:oci:",
    ),
    Detector(
        r"""(?:^|[\s"'=(])[A-Za-z][\w.-]*[:/]([^\s"'`:/@]{8,})@(?:[A-Za-z(/]|[0-9]+\.[0-9]+\.[0-9]+\.)""",
        lambda value: syntax.key(value) or _is_mixed(value),
        r"[:/][^\s:/@]+@",
    ),
    Detector(
        r"(?m)^[\w.*-]+:(?:[56][0-9]{3}|\*):[A-Za-z_*][\w*-]*:[\w.*-]+:(\S+)\r?$",
        syntax.literal,
        r":(?:[56][0-9]{3}|\*):[A-Za-z_*]",
    ),
    Detector(
        r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,})", hint=r"hooks\.slack"
    ),
    Detector(r"discord(?:app)?\.com/api/(?:v[0-9]+/)?webhooks/([\w/-]{20,})", hint="/webhooks/"),
    Detector(
        r"(?:webhook\.office\.com/webhookb2|outlook\.office\.com/webhook)/([\w/@-]{20,})",
        hint="com/webhook",
    ),
    Detector(r"hooks\.zapier\.com/hooks/catch/([\w/]{8,})", hint="zapier"),
    Detector(r"api\.telegram\.org/bot([0-9]+:[\w-]{20,})", hint="org/bot"),
    Detector(
        r"https://[\w./-]*(?:hooks?(?:\.[\w.-]+)?|/with/key)/(?:[\w-]+/)*([\w-]{12,})",
        syntax.key,
        r"hooks?[./]|/with/key/",
    ),
    Detector(
        r"(?i)[?&](?:key|(?:x-amz-|x-goog-)?signature)=([\w%+/=~-]{16,})",
        syntax.generated,
        "(?i)(?:key|signature)=",
    ),
    Detector(
        r"(?i)[?&](?:code|appid|ticket)=([\w%+/=.~-]{20,})",
        syntax.key,
        r"(?i)[?&](?:code|appid|ticket)=",
    ),
)
_HEADERS: Final = (
    Detector(
        rf"(?i)authorization(?:{ASSIGNED}(?:\[\s*)?|{QUOTE},? +){QUOTE}{_SCHEMES} +"
        r"([\w+/=.~:|-]{4,})",
        syntax.not_a_word,
        "(?i)authorization",
    ),
    Detector(
        rf"(?i)authorization{ASSIGNED}{QUOTE}{_SCHEMES} +([\w+/=.~:|-]{{4,}})",
        syntax.literal,
        "(?i)authorization",
    ),
    Detector(
        rf"(?i)authorization{ASSIGNED}{QUOTE}(?:[\w-]+ )?([\w+/=.~:-]{{12,}})",
        syntax.generated,
        "(?i)authorization",
    ),
    Detector(r"\b[Bb]earer +([\w+/=.~-]{12,})", syntax.generated, r"[Bb]earer "),
    Detector(
        rf"(?i)\bcookie{QUOTE}(?:: *| *[=,] *\\?[\"']){QUOTE}({_COOKIE}(?:; ?{_COOKIE})*)",
        _cookies,
        "(?i)cookie",
    ),
    Detector(
        rf"(?i)cookies?(?:{ASSIGNED}\{{|\.set\(|\()\s*{STRING} *[:,] *{STRING}",
        syntax.random,
        "(?i)cookie",
    ),
    Detector(
        r"\t(?:TRUE|FALSE)\t[0-9]+\t\S+\t(\S{8,})", syntax.literal, r"E\t[0-9]"
    ),  # A jar of cookies.
)
_SQL: Final = (
    Detector(rf"(?i)\bidentified (?:with \w+ )?by +{STRING}", syntax.literal, "(?i)identified"),
    Detector(r"(?i)\buser \S+ identified by +([\w$#!]+);", _is_no_name, "(?i)identified"),
    Detector(r"(?i)\bidentified by +([\w$#!]+)", syntax.random, "(?i)identified"),
    Detector(
        r"(?i)\b(?:(?:with|encrypted|login|(?:user|role) \S+|superuser|createdb) password +"
        r"|set password (?:for \S+ )?= *(?:password\()?)'([^'\n]+)'",
        syntax.literal,
        r"(?i)password +'|set password",
    ),
)
_CALLS: Final = (
    # A user and then a password.
    Detector(
        rf"{_SIGNS_IN}{QUOTE} *(?:[=:] *)?[(\[]\s*{_ARGUMENT}{STRING}",
        lambda value: b" " not in value and syntax.generated(value),
        rf"""{_SIGNS_IN}{QUOTE} *(?:[=:] *)?[(\[]\s*(?:["']|[\w.$]+,)""",
    ),
    Detector(
        rf"""(?:\bauth *= *|Basic_?[Aa]uth\w*)\(\s*["'][^"'\n]*["'] *,\s*{STRING}""",
        syntax.literal,
        r"auth *= *\(|Basic_?[Aa]uth",
    ),
    Detector(
        rf"""(?:\.login\(\s*["'][^"'\n]*["'] *,|\b(?:set|with)_?[Pp]assword\()\s*{STRING}""",
        _is_no_name,
        r"""\.login\(\s*["']|(?:set|with)_?[Pp]assword\(""",
    ),
    # A key to sign or encrypt with.
    Detector(rf"{_SIGNS}\s*(?:\{{[^{{}}]*\}}, *|{_ARGUMENT}){STRING}", _is_no_name, _SIGNS),
    Detector(rf"{_CONNECTS}\s*{_ARGUMENT}{_ARGUMENT}{STRING}", syntax.generated, _CONNECTS),
    Detector(rf"{_TAKES_A_KEY}{STRING}", syntax.key, rf"""{_TAKES_A_KEY}["']"""),
)
_PROSE: Final = (
    # Quotes mark even a plain word as the password.
    Detector(
        r"(?i)\b(?:pass(?:word|phrase)(?: for(?: [\w@.-]+){1,3})? (?:is|was):?"
        r"|(?:with|and|using|use)(?: the)? password"
        r"|(?:(?:re)?set|changed?)(?: \w+){0,2} password to)"
        r""" +["'`]([^\s"'`]{4,})["'`]""",
        _is_no_name,
        r"""(?i)pass(?:word|phrase)(?: for | is:? +["'`]| was| to | +["'`])""",
    ),
    Detector(
        rf"(?i)\b(?:password|passphrase|api key) is:? +{_SAID}",
        syntax.not_a_word,
        "(?i)(?:password|passphrase|api key) is",
    ),
    Detector(
        rf"{_CALLED}\**(?: (?:for|to|of|on|is|was|has|will|\()[^\n:=.,]{{0,48}})?"
        rf"""(?: (?:is|are|was|to|be|now|provided|-)|'s|:|\)):?\** +(?:[\w.@-]+(?::| / ))?"""
        + _SAID,
        lambda value: syntax.key(value) or _is_mixed(value),
        rf"{_CALLED}(?:\*|: |'s| (?:for|to|of|on|is|are|was|has|will|provided|-|\())",
    ),
    Detector(
        rf"{_SAID}[\"'`*]* (?:as|is|for) (?:the|your|my|our|an?) (?:\w+ ){{0,2}}{_CALLED}",
        syntax.key,
        rf" (?:as|is|for) (?:the|your|my|our|an?) (?:[A-Za-z]+ ){{0,2}}{_CALLED}",
    ),
    Detector(rf"{_ENTERS} [\w.@-]+(?: ?[:/] ?| and | with ){_SAID}", syntax.random, _ENTERS),
)

DETECTORS: Final = (
    *keys.DETECTORS,
    Assignments(),
    lists.SecretList(),
    *(replace(each, has_tail=True) for each in (*pairs.DETECTORS, *commands.DETECTORS)),
    words.DETECTOR,
    *_URLS,
    *_HEADERS,
    *_SQL,
    *_CALLS,
    *_PROSE,
)
