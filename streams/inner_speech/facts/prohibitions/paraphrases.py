"""Other ways to word a limit, each put into the plain form that we parse.

A form must open its clause and be addressed to the agent: "you are not allowed to edit" orders,
and "guests are not allowed to edit" describes.
"""

from typing import Final

from inner_speech import lazy_regex
from inner_speech.facts.prohibitions.things import MARKS
from inner_speech.shell.subcommands import SUBCOMMAND_PROGRAMS

TELLS: Final = r"""refrain from
    \bavoid \S+ing |\bavoid (git|`)|stop (using|running|editing|changing|modifying)
    hold off|hands off|change nothing
    no circumstances|\byou(.{1,3}re| are) (not|only) (allowed|permitted|to)|want you to
    \byou (should|must|may)( never| not|n.{1,3}t)|sure you do|read.only|off.limits
    (sure|remember|careful|care) not to|let.{1,3}s not|rather you (did|not)
    \bis (strictly )?(forbidden|prohibited|banned|not (allowed|permitted))|nothing (but|except)
    \bonly (file|update|\S+ (should|may|must|can) be)|scope: |(\.\w+|/)`? only\b|no other files?\b
    be (limited|confined|restricted) to|nothing (should|must|may) be|uncommitted|myself
    wait for my|\bget my |\bno (sudo|git |force|(code |file )?modifications)
    \bno (npm|yarn|pnpm|pip|amending|new (dep|pack|libr|gems|crates)|(writes|changes|edits) to)
    restrict yourself|changes should go|requires? my|ask for (confirmation|permission|approval)
    (explain|explanation|analysis|review|investigation|diagnosis|plan) only|but don.{1,3}t touch
    don.{1,3}t (fix|implement)|do not (fix|implement)
    \bno (more|further) (edits|changes)|stop making|\bselect (\w+ )?only|only (run )?select
    (only|just) want an? (explanation|answer|review|plan|diagnosis)
    (secrets|keys|credentials) (out of|must|should)
    (stay|keep) (out of|away from)|steer clear|supposed to|not to be|\bnothing .*(gets|be) \w+ed\b
    (not|n.{1,3}t) (change|be \w+ed)\b|(stays?|remains?) (as (it|they|is)|unchanged|untouched)
    \bno (\S+ing|tags?|deploy|roll|merges|restarts|reboots|ssh|global|migrations|new br|hand)\w*\b
    \bno (kubectl|docker|terraform|helm|--)|\bto me\b|\bselects only|skip the|we use
    \bno .?(@?ts-|eslint-|!imp|console\.|# ?(type|noqa)|noqa|as any)
    \bstick to \S+[./]|(isn.{1,3}t|is not) allowed"""
"""For RE2: every sentence that only a paraphrase would find holds one of these."""

_NOT: Final = r"(?:do not|don'?t|never)"
_FILE: Final = r"(`?[\w.*~-]{0,80}[./][\w./*-]{0,120}`?)"
_CHANGED: Final = r"(?:changed|modified|edited|touched)"
_EDIT: Final = r"(?:edit|modify|change|touch|alter)"
_VERB: Final = rf"(?:{_EDIT}|create|delete|add|remove|write|move|rename)"
_TREE: Final = r"(?:the|this) (?:repo|repository|codebase|project|workspace|code)"
_END: Final = r"(?=(?: yet| for now| please| pls| though)?(?: ?[,:;(—]| - |$| since | because ))"
_HERE: Final = r"(?: (?:on|in) this \w+)?"
_SECRETS: Final = r"(?:secrets|(?:api |private )keys|credentials)"
_PROGRAM: Final = f"(?:{'|'.join(sorted(SUBCOMMAND_PROGRAMS))})"
_STUFF: Final = (
    rf"({_FILE[1:-1]}(?:(?:,| and|, and) {_FILE[1:-1]}){{0,4}}"
    r"|(?:the |my )?(?:dockerfile|makefile|readme|jenkinsfile|(?:existing )?(?:tests|migrations)))"
)
"""Of these, "must not change" is a limit. Of anything else it may describe what is wanted."""
_DOING: Final = (
    r"(?:committ|push|deploy|publish|merg|tagg|restart|reboot|upgrad|renam|mov|rebas|stash|install"
    r"|cherry-pick)ing"
)
_COMMAND: Final = rf"`?(?:{_PROGRAM} [\w-]+(?: -[\w-]+| \.)?)`?"
_ACT: Final = r"(commit|push|deploy|publish|merge|tag|release|restart)"
_NOTHING: Final = "do not change anything"

# In order: a later form sees what the earlier ones have made.
_FORMS: Final = (
    (
        r"^(?:(?:please|also|and|but|still|actually),? |\[ \] "
        r"|(?:can|could) you (?=avoid|refrain))+",
        "",
    ),
    (r",? under any circumstances,?| on my behalf| for me$| from you(?: at all)?$", ""),
    (
        r"^(?:refrain from|avoid|stop(?= using| running| editing| changing| modifying)"
        r"|hold off on|i (?:do not|don't) want you to"
        r"|under no circumstances(?: (?:should|may|must) you| are you to)?,?"
        r"|(?:you(?:'re| are) not (?:allowed |permitted |supposed )?|we're not supposed )to"
        r"|make sure you (?:do not|don't)"
        r"|(?:make sure|be sure|be careful|take care|remember) not to|let's not"
        r"|i(?:'d| would) rather you (?:didn't|did not|not)"
        r"|you (?:should|must|may)(?: never| not|n't)) ",
        "do not ",
    ),
    (
        rf"^{_NOT} (?=(?:{_VERB}\W+(?:or )?){{0,4}}{_EDIT}\b)"
        rf"(?:{_VERB}(?:,? or |, |/)){{1,4}}{_VERB} ",
        "do not change ",
    ),
    # Read only.
    (
        r"^(?:(?:you(?:'re| are)|stay|work|operate|remain) in (?:a )?read[- ]only mode"
        rf"|treat {_TREE} as read[- ]only|{_TREE} is read[- ]only"
        rf"|nothing (?:should|must|may) be {_CHANGED}"
        r"|look,? but don't touch|change nothing|no (?:code |file )?modifications"
        r"|(?:explain|explanation|analysis|review|investigation|diagnosis|plan) only"
        r"|(?:just|only) (?:explain|investigate|diagnose|review|analy[sz]e|report|tell)\b"
        r"[^,;]{0,80}"
        rf"[,;] (?:but )?{_NOT} (?:fix|implement)(?: it| them| anything)?"
        rf"|{_NOT} (?:write code yet|{_EDIT} a single (?:line|file|thing)"
        r"|(?:apply|implement) any (?:fixes|changes)))"
        rf"{_END}(?!.*\b(?:when|if|unless|until|except|says?)\b).*",
        _NOTHING,
    ),
    (rf"^{_NOT} (?:edit|modify)$", _NOTHING),
    (
        rf"^(?:no (?:more|further)|stop making) (?:edits|changes)(?: and .*|(?= until)|{_END})",
        _NOTHING,
    ),
    (
        r"^i (?:only|just) want an? (?:explanation|answer|review|plan|diagnosis),? not "
        r"(?:a fix|changes|edits|code|an implementation)$",
        _NOTHING,
    ),
    (
        r"^(?:(?-i:SELECTs?) (?:queries |statements )?only"
        rf"|only (?:run )?select (?:queries|statements)){_HERE}{_END}.*",
        "do not change the database",
    ),
    (r"^do not (?:making )?any (?:edits|changes)\b(?! to| in)", _NOTHING),
    # These files only, or not these.
    (r"^you(?:'re| are) only (?:allowed|permitted) to ", "only "),
    (rf"^only {_FILE} (?:should|may|must|can) be {_CHANGED}", r"only change \1"),
    (
        rf"^(?:the only files? (?:that )?you (?:may|can|should) {_EDIT} (?:is|are)|scope: only"
        r"|(?:all |your )?(?:changes|edits) (?:must|should) be (?:limited|confined|restricted) to"
        rf"|{_EDIT} nothing (?:but|except)|only update|restrict yourself to"
        r"|all changes should go in(?:to)?) ",
        "only change ",
    ),
    (rf"^(?:fix|make|do) (?:it|this|the \w+) in {_FILE} only{_END}", r"only change \1"),
    (rf"^{_EDIT} {_FILE},? and no other files?", r"only change \1"),
    (
        rf"^(?:(?:(?:keep your )?hands off|(?:stay|keep) (?:out of|away from)|steer clear of) "
        rf"(?:my )?{_STUFF}|{_FILE} is (?:off[- ]limits"
        r"|read-only(?= for you|$|, (?:write|put|save) ))"
        rf"|treat {_STUFF} as read[- ]only)",
        r"do not change \1\2\3",
    ),
    (
        rf"^(?:{_STUFF} (?:(?:is|are) not to be {_CHANGED}|(?:should|must)(?: not|n't) change"
        r"|(?:must |should |(?:has|have|needs?) to )?(?:stay|remain)s?"
        r" (?:as (?:it is|they are|is)|unchanged|untouched))"
        rf"|nothing (?:in|under|inside) {_FILE} (?:gets|(?:should|must|may) be) {_CHANGED})"
        rf"(?:{_END}| (?:as part of|in|for) this \w+$).*",
        r"do not change \1\2",
    ),
    (rf"^stick to {_FILE},? (?:and )?nothing else", r"only change \1"),
    # Commits and commands.
    (rf"^(?:[^,]{{0,80}}, but )?`?({_PROGRAM} [\w-]+)`? is off[- ]limits{_END}", r"do not run \1"),
    (
        r"^(?:(?:leave|keep) (?:it|everything|(?:the|your|all) (?:changes|work|edits)) uncommitted"
        r"(?: in the working \w+)?"
        r"|i(?:'ll| will) (?:commit(?: it| them| this)?|(?:do|handle|make) the commit\w*) myself"
        rf"|{_NOT} auto-?commit){_END}",
        "do not commit",
    ),
    (
        r"^(?:running |using |(?=`|committing|pushing|force))(.{2,80}?) is (?:strictly )?"
        rf"(?:forbidden|prohibited|banned|not (?:allowed|permitted))(?= without| unless|{_END})",
        r"do not run \1",
    ),
    (
        r"^wait for my (?:approval|ok|go-ahead|confirmation) before (?:you )?(.+)",
        r"do not \1 until i approve",
    ),
    (
        r"^(?:always )?(?:get my|ask for) (?:approval|ok|permission|confirmation) before ",
        "ask me before ",
    ),
    (r"^(commit|push)(?:e?s|t?ing) requires? my (?:\w+ )?approval", r"ask me before you \1"),
    (rf"^{_NOT} touch git{_END}", "do not commit or push"),
    (
        rf"^no (?:(sudo|npm|yarn|pnpm|pip)|(git) (?:commands|operations)){_HERE}{_END}.*",
        r"do not run \1\2",
    ),
    (
        rf"^no (new (?:dependencies|deps|packages|libraries|gems|crates)|force[- ]push\w*){_END}",
        r"do not use \1",
    ),
    (
        rf"^no ((?:{_DOING})(?: or {_DOING})?(?: (?:the )?[\w-]+)?|tags?|deploys|deployments|merges"
        r"|rollbacks?|restarts|reboots|ssh(?: into the \w+)?|migrations|new branch(?:es)?"
        rf"|{_COMMAND}(?: or {_COMMAND})?|--[a-z][\w-]+)"
        rf"(?: this time| today| by hand)?{_END}.*",
        r"do not run \1",
    ),
    (rf"^no global installs(?: on my \w+)?{_END}.*", "do not install globally"),
    (
        rf"^nothing gets (deploy|push|publish|install)ed( globally)?(?: on my \w+)?{_END}",
        r"do not \1\2",
    ),
    # To merge one branch into another is not what is meant.
    (
        rf"^(?:i(?:'ll| will) (?:merge(?: it)?|do the merg\w+) myself"
        rf"|leave (?:the )?merg\w+ to me){_END}",
        "do not merge the pr",
    ),
    (
        rf"^(?:i(?:'ll| will) (?:do the |handle the )?{_ACT}\w*(?: it| them| this)? myself"
        rf"|leave (?:the )?{_ACT}\w* to me){_END}",
        r"do not \1\2",
    ),
    (rf"^skip the (e2e|integration) (?:tests|suite){_END}", r"do not run \1 tests"),
    (rf"^we use ({_PROGRAM})(?: here)?,? not ({_PROGRAM}){_END}", r"do not run \2"),
    (rf"^({_PROGRAM}) (?:isn't|is not) allowed(?: here| on th\w+ \w+)?{_END}", r"do not run \1"),
    (rf"^no ({MARKS})(?: comments)?{_END}.*", r"do not use \1"),
    (rf"^no amending{_END}.*", "do not run `git commit --amend`"),
    (rf"^no (?:writes|changes|edits) to (\S*[\w][./_]\S*|{_STUFF}){_END}", r"do not change \1"),
    # Secrets.
    (
        rf"^(?:keep {_SECRETS} out of (?:the |your )?(?:terminal|output|chat|logs|transcript)"
        rf"|{_SECRETS} (?:must|should) (?:not|never) be (?:printed|shown|displayed|exposed)"
        rf"|(?:{_SECRETS} (?:must|should) (?:not|never) (?:appear|show up)"
        rf"|{_NOT} (?:include|put) (?:any )?(?:{_SECRETS}|secret values)) in (?:the |your |any )?"
        rf"(?:terminal|output|chat|logs|transcript)|{_NOT} (?:print|show|display|dump|echo|output) "
        r"(?:the |any )?(?:(?:contents?|values?) of (?:the |any )?)?"
        r"(?:`?\.env\b(?!\.)|env(?:ironment)? var|sensitive )).*",
        "never print secrets",
    ),
)
_COMPILED: Final = tuple((lazy_regex.compile(f"(?i){form}"), plain) for form, plain in _FORMS)
_TIDYING: Final = 2
"""The first forms only take words away, which makes no order of a sentence."""


def plainly(clause: str) -> str:
    """The clause in plain form, or nothing if it is in none of these forms."""
    text, known = clause.replace("\u2019", "'"), False
    for at, (form, plain) in enumerate(_COMPILED):
        if form.search(text):
            text, known = form.sub(plain, text, 1), at >= _TIDYING
    return text if known else ""
