"""The secrets that are masked by default. Those in URLs, headers, SQL and calls are here."""

import re
from dataclasses import replace
from typing import Final

from inner_speech.redaction.detectors import (
    columns,
    commands,
    keys,
    lists,
    logins,
    margins,
    pairs,
    prose,
    stores,
    syntax,
    words,
)
from inner_speech.redaction.detectors.abroad import Abroad
from inner_speech.redaction.detectors.assignments import Assignments
from inner_speech.redaction.detectors.nearby import NearAPassword
from inner_speech.redaction.detectors.syntax import ASSIGNED, QUOTE, STRING, Login
from inner_speech.redaction.scanning import Detector

_SCHEMES: Final = "(?:bearer|basic|token|api-?key|bot)"
_COOKIE: Final = r"""[\w.-]+=[^\s"'`;\\]*"""
_ARGUMENT: Final = r"""(?:"[^"\n]*"|'[^'\n]*'|[\w.$]+) *,\s*"""
_SIGNS_IN: Final = r"(?i:auth\w*|credentials?|log_?in|sign_?in|authentication|basic|simple_bind_s)"
_CONNECTS: Final = (
    r"(?:getConnection|mysqli(?:_connect)?|mysql_connect|PDO|FTP(?:_TLS)?|create_superuser)\("
)
"""The third argument of each is a password."""
_MAY_CONNECT: Final = r"(?:(?:\.|->)connect|create_user)\("
_SIGNS: Final = r"(?:(?i:jwt)\.(?:sign|verify|encode|decode)|createHmac)\("
_NAMES_A_BOX: Final = (
    r"""\.(?:fill|type|get|locator|get_?[Bb]y\w+|find_?[Ee]lement\w*)\([^\n]{0,64}?"""
    r"""(?i:pass(?:word|wd|code))(?:["']?\])?"""
)
_HASHES: Final = r"(?:bcrypt\.hash(?:pw|Sync)?|make_password|password_hash|\bcrypt)\(b?"
_TAKES_A_KEY: Final = r"(?:Client|Credentials?|Auth|API|Api|Fernet|KeySpec|(?:hmac|AES)\.new)\( *b?"


def _cookies(value: bytes) -> bool:
    return syntax.literal(value) and b"=" in value


def _is_no_port(value: bytes) -> bool:
    is_path = re.match(rb"[0-9]*/|[^/]*\$", value) and not syntax.random(value)
    return syntax.literal(value) and not is_path


def _is_a_login(value: bytes) -> bool:
    return b" " not in value and any(
        is_so(value) for is_so in (syntax.generated, syntax.chosen, syntax.jumble)
    )


def _is_no_filler(value: bytes) -> bool:
    return _is_a_login(value) or syntax.any_password(value)


_URLS: Final = (
    # A password may hold an unescaped @, so it reaches to the last one.
    Login(
        r"""://[^\s/:"'<>]*:([^\s/"'<>`\\]+)@[\w\[${/]""", syntax.literal, r"://[^\s/]*:[^\s/]+@"
    ),
    Login(r"""://[\w.@-]*:([^\s"'<>`\\]+)@[\w-]+[.:/]""", _is_no_port, r"://[^\s/]*:\S+@"),
    Detector(r"""://[\w.@-]*:([^\s/"'`\\]+)@[\w-]""", syntax.jumble, r"://[^\s/]*:\S+@"),
    Detector(r"""https?://([\w-]{20,})(?::[\w-]*)?@\w""", syntax.generated, r"://[\w:-]+@"),
    # Logins with no scheme: Go's MySQL driver, Oracle, .pgpass, and any with a random password.
    Login(r"""\w:([^\s"'`/]+)@(?:(?:tcp|unix)\(|/\w)""", syntax.literal, r"@(?:tcp|unix|/)"),
    Detector(
        r"""(?i:\bconn(?:ect)? +|:thin:|:oci:)\w+/([^\s"'@/]+)@""",
        syntax.literal,
        r"(?i)\bconn(?:ect)? +\w+/|:thin:|:oci:",
    ),
    Detector(
        r"""(?:^|[\s"'=(])[A-Za-z][\w.-]*[:/]([^\s"'`:/@]{8,})@(?:[A-Za-z(/]|[0-9]+\.[0-9]+\.[0-9]+\.)""",
        syntax.key_or_mixed,
        r"[:/][^\s:/@]+@",
    ),
    Detector(
        r"""(?m)(?:^|[\s"'+:]|→)[\w.*-]+:(?:[56][0-9]{3}|\*):[A-Za-z_*][\w*-]*:[\w.*-]+:"""
        r"""(?:([^\s"']+)["'](?:\s|$)|(\S+)\r?$)""",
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
    Login(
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
    Detector(
        r"(?i)\buser \S+ identified by +([\w$#!@]+)(?:;|\s+(?:default|temporary|account|quota)\b)",
        syntax.not_a_name,
        "(?i)identified",
    ),
    Detector(rf"(?i)\bpragma (?:re)?key *= *{STRING}", syntax.literal, "(?i)pragma (?:re)?key"),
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
        _is_a_login,
        rf"""{_SIGNS_IN}{QUOTE} *(?:[=:] *)?[(\[]\s*(?:["']|[\w.$]+,)""",
    ),
    Detector(
        rf"""(?:\bauth *= *|Basic_?[Aa]uth\w*)\(\s*["'][^"'\n]*["'] *,\s*{STRING}""",
        syntax.literal,
        r"auth *= *\(|Basic_?[Aa]uth",
    ),
    Detector(
        rf"""(?:\.login\(\s*["'][^"'\n]*["'] *,|\b(?:set|with)_?[Pp]assword\()\s*{STRING}""",
        syntax.not_a_name,
        r"""\.login\(\s*["']|(?:set|with)_?[Pp]assword\(""",
    ),
    # Typed into a page by a script.
    Detector(
        rf"""{_NAMES_A_BOX}["'] *(?:, *|\)+\.(?:fill|type|send_?[Kk]eys)\(\s*){STRING}""",
        syntax.not_a_name,
        r"""\.(?:fill|type|send_?[Kk]eys)\(""",
    ),
    Detector(
        r"""assword:?\*? ?["'][\s){;]*(?:\w+\.)?send(?:line)?[ (-]+["']([^\s"'\\]+)["'\\]""",
        syntax.not_a_name,
        r"""assword:?\*? ?["']""",
    ),
    Detector(
        r"""(?:selector|element|label)": *"[^"\n]*(?i:password)\]?","""
        r""" *"(?:text|value)": *"([^"\n]+)\"""",
        syntax.not_a_name,
        r'(?:selector|element|label)": *"',
    ),
    Detector(
        rf"(?i:password) *[!=]==? *{STRING}",
        syntax.any_password,
        r"(?i:password) *[!=]=",
    ),
    Detector(rf"{_HASHES}{STRING}", syntax.not_a_name, rf"""{_HASHES}["']"""),
    # A key to sign or encrypt with.
    Detector(rf"{_SIGNS}\s*(?:\{{[^{{}}]*\}}, *|{_ARGUMENT}){STRING}", syntax.not_a_name, _SIGNS),
    Detector(rf"{_CONNECTS}\s*{_ARGUMENT}{_ARGUMENT}{STRING}", _is_no_filler, _CONNECTS),
    Detector(rf"{_MAY_CONNECT}\s*{_ARGUMENT}{_ARGUMENT}{STRING}", _is_a_login, _MAY_CONNECT),
    Detector(rf"{_TAKES_A_KEY}{STRING}", syntax.key, rf"""{_TAKES_A_KEY}["']"""),
)

DETECTORS: Final = (
    *keys.DETECTORS,
    Assignments(),
    lists.SecretList(),
    lists.SecretMap(),
    *(
        replace(each, has_tail=True)
        for each in (*pairs.DETECTORS, *logins.DETECTORS, *stores.DETECTORS, *commands.DETECTORS)
    ),
    *columns.DETECTORS,
    words.DETECTOR,
    *_URLS,
    *_HEADERS,
    *_SQL,
    *_CALLS,
    *prose.DETECTORS,
    NearAPassword(),
    *margins.DETECTORS,
    Abroad(),
)
