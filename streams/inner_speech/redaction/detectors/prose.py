"""Secrets that a sentence gives away. Most plain words there are just words of the sentence."""

from typing import Final

from inner_speech import lazy_regex
from inner_speech.redaction import languages, values
from inner_speech.redaction.detectors import syntax
from inner_speech.redaction.detectors.syntax import WORD
from inner_speech.redaction.scanning import Detector

_CALLED: Final = (
    r"(?i:pass(?:word|phrase|code)|\bpwd?|secret|token"
    r"|(?:^|\s|(?:api|access|secret) )key|cred(?:ential)?s|\blogin)"
)
_ENTERS: Final = r"(?i:(?:(?:log|sign|get)(?:ged|ed)? ?[io]n|authenticate) (?:with|as|using))"
_SAID: Final = r"""["'`*]*([^\s"'`*\\](?:[^\s"'`\\]|\\[^\snr"]){2,}[^\s"'`*.,;:)?\\])"""
"""A word of a sentence. An escaped line break ends it."""
_BRACKETED: Final = r"""[^\s"'`\\]*[({\[<][^\s"'`\\]*"""
_FOR: Final = r"(?: (?:for|of|on|you|that|I|we)(?: [\w@.'-]+){1,4})?"
_INTRODUCES: Final = (
    rf"(?i:\b(?:pass(?:word|phrase)|pwd?)(?:'s| (?:is \w+ )?for [\w@.-]+:"
    rf"|{_FOR}(?: \([^()\n]{{1,48}}\))? (?:is(?: now)?|was|(?:will|should|must) be"
    r"|(?:(?:is|was|has been) )?(?:(?:re)?set|changed) to):?)"
    r"|\b(?:with|and|using|use|try|enter)(?: the)? pass(?:word|phrase)"
    rf"|\b(?:(?:re)?set|changed?|updated?)(?: [\w@.'-]+){{0,3}} password{_FOR} to)"
)
_INTRODUCING: Final = r"(?i)pass(?:word|phrase)(?:'s)? |pwd? is"
_HANDS_OVER: Final = (
    r"(?i:\b(?:I|we)(?:'ve| have)?(?: just)? (?:(?:re)?set|changed)(?: [\w@.'-]+){1,3} password to"
    r"|\b(?:my|our) password is|\buser(?:name)? [\w@.-]+ and password)"
)
"""Hardly anything else follows these, so the sentence may go on after a plain word."""
_NAMES_A_KEY: Final = (
    r"(?i:\b(?:(?:api|access|secret) (?:key|token)|client secret)"
    r" (?:for|of)(?: [\w@.'-]+){1,4} is:?)"
)
_ABROAD: Final = rf"(?:{languages.PASSWORD}|(?i:password(?: [a-z']+){{0,4}} è))"
"""The word for a password, in other languages than English."""
_ABROAD_IS: Final = (
    r"(?:(?: (?:für|de|du|para|da|do|voor|van|для|от)(?: [\w@.-]+){1,3})?"
    r" (?:ist|lautet|es|est|é|is|är|to|je|adalah|là|—|-))?"
    r"""["']? *(?:是|为|為|は|는)? *(?::|=|：)? *"""  # noqa: RUF001
)
_A_KEY: Final = r"(?i:(?:^|[\s-])(?:tokens?|keys?)[ ,.:])"
_A_KEY_ABROAD: Final = (
    r"(?:(?i:(?:^|[\s-])(?:jeton|clé|clave|chave|schlüssel)[ ,.:])"
    r"|токен|ключ|密钥|令牌|APIキー|トークン)"
)
_ANY_SIGN: Final = "(?:[: ]|\uff1a|は|是)"
_IN_ASCII: Final = r"""(?:["'`*]|「|«)*([!#-&(-)+-=?-^a-~][!#-&(-_a-~]{3,}[!#-&+0-9=@A-Z_a-z])"""
"""As `_SAID`, in scripts that put no space after a word."""
_DESCRIBES: Final = lazy_regex.compile(
    rb"(?i)(?:un|in|il|non|re|mis|any|some|every|else|no)\w+|\w+(?:ed|ing|[ai]ble|ly|ive|[ae]nt|[ao]ry"
    rb"|al|ous|ful|less|ic|ect|ure|ate|ete|ite|ity|case|text|ward|wise|ion)"
    rb"|\w{1,9}(?:en|[ae]r|est|\ws)"
    rb"|wrong|right|short|strong|empty|blank|simple|complex|unique|random|default|stale|ready|above"
    rb"|below|there|known|shown|enough|custom|faulty|lengthy|secret|binary|ascii|unicode|missing"
)
"""By its form, a word that tells what a password is like, or where it is."""
_LONGEST_DESCRIPTION: Final = 15
"""As in "unauthenticated". A longer run of letters is several words made one."""


def _is_no_description(value: bytes) -> bool:
    describes = len(value) <= _LONGEST_DESCRIPTION and _DESCRIBES.fullmatch(value)
    return syntax.not_a_name(value) and not describes


DETECTORS: Final = (
    # Quotes mark even a plain word as the password.
    Detector(rf"""{_INTRODUCES} +["'`]([^\s"'`]{{4,}})["'`]""", syntax.not_a_name, _INTRODUCING),
    Detector(rf"""{_INTRODUCES} +["'`]([a-z ]{{15,}})["'`]""", syntax.chosen, _INTRODUCING),
    Detector(rf"{_INTRODUCES}(?: +|(?: *\r?\n){{1,2}} *){_SAID}", syntax.chosen, _INTRODUCING),
    Detector(rf"{_HANDS_OVER} ([a-z]{{8,}})[\s,.]", _is_no_description, _INTRODUCING),
    # Words run together, or a long number: no sentence goes on like that.
    Detector(
        rf"(?:{_INTRODUCES}|[a-z] password:) +([A-Za-z]{{6,}}|[0-9]{{6,}})[.,]?(?:\s|$)",
        lambda value: value.isdigit() or values.is_run_together(value.decode()),
        r"(?i)pass(?:word|phrase)(?:'s|:)? |pwd? is",
    ),
    Detector(
        rf"(?m)(?i:\b(?:the|my|your|our|his|her|their)(?: [\w-]+)? password(?:'s|{_FOR} is:?)"
        r"|[a-z] password(?::| =)) +([A-Za-z][a-z]{5,})(?:[.,](?:\s|$)|\r?$)",
        _is_no_description,
        r"(?i)password(?:'s|:)? ",
    ),
    Detector(rf"""{_INTRODUCES} +({_BRACKETED}[^\s"'`\\.,])""", syntax.jumble, _INTRODUCING),
    Detector(rf"(?i:password){_FOR} from {_SAID}", syntax.chosen, _INTRODUCING),
    Detector(rf"(?i:password){_FOR} from \S+ to {_SAID}", syntax.chosen, _INTRODUCING),
    Detector(rf"{_NAMES_A_KEY} +{_SAID}", syntax.chosen, "(?i)(?:key|token|secret) (?:for|of) "),
    Detector(
        rf"""{_ABROAD}{_ABROAD_IS}(?:«|「|„|") ?([A-Za-z]{{6,}}) ?(?:»|」|“|")""",
        syntax.not_a_name,
        _ABROAD,
        languages.GATE,
    ),
    *(
        Detector(
            rf"""{word}[^\n"={{}}_]{{0,72}}?{_ANY_SIGN}\s*"""
            r"((?:SHA256:)?[A-Za-z0-9]{20,})(?:[\s,.]|[^ -~]|$)",
            lambda value: syntax.key(value) and syntax.mixed(value) and b":" not in value,
            word,
            gate,
        )
        for word, gate in ((_A_KEY, None), (_A_KEY_ABROAD, languages.GATE))
    ),
    Detector(rf"{_ABROAD}{_ABROAD_IS}{_IN_ASCII}", syntax.chosen, _ABROAD, languages.GATE),
    Detector(
        rf"(?i:\bcred(?:ential)?s{_FOR}(?: are|:)?|\blogin:|\bauth) +[\w.@-]+(?: / |[:/]){_SAID}",
        syntax.chosen,
        r"(?i)cred(?:ential)?s:? |login: |\bauth ",
    ),
    Detector(
        rf"(?i:\buser(?:name)?) \S+(?:[,\s]+pass|[\w ]* secret 0) +{WORD}",
        syntax.chosen,
        r"\spass |secret 0 ",
    ),
    Detector(
        r"(?i:\b(?:user(?:name)?|login|in as)(?: is|:)? \S+[,\s]+(?:and )?(?:pwd?|pass is))"
        rf" +{_SAID}",
        syntax.chosen,
        r"(?i:\s(?:pwd?|pass is)) ",
    ),
    Detector(
        rf"(?i:\b(?:2fa|mfa|t?otp)(?: (?:seed|secret|key){_FOR} is:? |\([\"']))([A-Z2-7]{{16,}})\b",
        hint=r"(?i:\b(?:2fa|mfa|t?otp))[ (]",
    ),
    # Elsewhere these are a commit's id. Here the sentence hands them over.
    Detector(
        r"(?i:\b(?:this|my|our|your|here(?:'s| is) the)(?: \w+)? (?:token|api key))"
        r"(?: (?:for|to) [\w ]{1,48})?(?: is|:) +[`\"']?([0-9a-f]{40})\b",
        hint=r"(?i:token|api key)(?: for| to| is|:) ",
    ),
    Detector(
        rf"(?:\bPIN|\bCV[CV]|(?i:\b(?:my|the|your) pin|\bpasscode))(?: code| number)?{_FOR}"
        r"(?: is| was| to)? +([0-9]{4,8})\b",
        hint=r"\bPIN |\bCV[CV] |(?i:(?:my|the|your) pin |passcode )",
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
        syntax.key_or_mixed,
        rf"{_CALLED}(?:\*|: |'s| (?:for|to|of|on|is|are|was|has|will|provided|-|\())",
    ),
    Detector(
        rf"{_SAID}[\"'`*]* (?:as|is|for) (?:the|your|my|our|an?) (?:\w+ ){{0,2}}{_CALLED}",
        syntax.key,
        rf" (?:as|is|for) (?:the|your|my|our|an?) (?:[A-Za-z]+ ){{0,2}}{_CALLED}",
    ),
    Detector(
        rf"{_SAID}[\"'`*]* (?:as|is) (?:the|your|my|our) (?:\w+ )?password\b",
        syntax.chosen,
        " password",
    ),
    Detector(rf"{_ENTERS} [\w.@-]+(?: ?[:/] ?| and | with ){_SAID}", syntax.chosen, _ENTERS),
)
