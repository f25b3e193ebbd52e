"""Session tokens: what a site writes anew into every reply, though nothing has changed."""

import re
from itertools import zip_longest

# A short value may be the number of a conference's session.
_SESSION = (
    r"(?:\w{0,12}sess(?:ion)?[_-]?(?:id|token)\w{0,12}=[\w.,%!-]{16,}|cf(?:id|token)=[\w%-]+)"
)
_IN_PATH = rf";{_SESSION}|;jsessionid=[\w.!-]*|/\(S\(\w+\)\)"  # Java's and ASP.NET's
MAY_HOLD_SESSION = r"(?i)sess|cftoken|cfid|\(S\("
# Each pattern with its replacement, in a syntax that DuckDB reads too.
SESSION_IN_ADDRESS = (
    (rf"(?i){_IN_PATH}|&{_SESSION}", ""),
    (rf"(?i)\?{_SESSION}&", "?"),
    (rf"(?i)\?{_SESSION}", ""),
)

_may_hold_session = re.compile(MAY_HOLD_SESSION).search
_PARAMETER = re.compile(r"[?&;]([\w.-]{1,40})=([^&;#?/]+)")
_SESSION_NAME = re.compile(r"(?i)sid$|sess|token")
# Hexadecimal digits, or letters and digits without a word's breaks. A slug is neither.
_RANDOM_VALUE = re.compile(r"(?i)[\da-f-]{8,}|[\da-z]{8,}|[\w.%+=-]{20,}")

_TOKEN_NAME = rb"[\w-]{0,20}?(?:csrf|xsrf|nonce|token|sess)"
_SESSION_LINK = re.compile(rf"(?i){_IN_PATH}|[?&]{_SESSION}".encode())
_TOKEN_LINK = re.compile(rb"(?i)[?&;](?:%b\w{0,20}+|sid)=[\w.,%%-]++" % _TOKEN_NAME)
_TOKEN_FIELD = re.compile(rb"(?i)<(?:input|meta)\s(?=[^<>]*?name=[\"']?%b)[^<>]*+" % _TOKEN_NAME)
# A comment, a script, or a tag with the text that follows it.
_PIECE = re.compile(rb"(?is)<(?:!--.*?(?:-->|\Z)|script\b.*?(?:</script|\Z)|[^<]*+)|[^<]++")
# Comments, programs and attributes. A text, a description and JSON are never among them.
_UNSEEN = re.compile(
    rb"(?is)<!--.*?(?:-->|\Z)|<script\b(?![^<>]*json).*?(?:</script|\Z)"
    rb"|<(?!meta|link)[a-z]\w*+\s[^<>]*+"
)
_RANDOM = re.compile(
    rb"(?i)(?<![\w+])(?=[a-z_+]{0,200}+\d)[\w+]{16,}+|\b[\da-f]{8}-[\da-f-]{27}|nonce=\"[^\"]*+"
)


def without_session(address: str) -> str:
    """Cut from an address the parameters that web servers are known to keep a session in."""
    if not _may_hold_session(address):
        return address
    for pattern, replacement in SESSION_IN_ADDRESS:
        address = re.sub(pattern, replacement, address)
    return address


def possible_sessions(address: str) -> dict[str, str]:
    """Find an address's parameters whose name or value is like a session's. Some name a page."""
    return {
        name: value
        for name, value in _PARAMETER.findall(address.partition("#")[0])
        if _SESSION_NAME.search(name) or looks_random(value)
    }


def looks_random(value: str) -> bool:
    return bool(_RANDOM_VALUE.fullmatch(value)) and any(map(str.isdigit, value))


def without_parameter(address: str, name: str) -> str:
    parameter = rf"{re.escape(name)}=[^&;#?/]*"
    address = re.sub(rf"[&;]{parameter}", "", address)
    return re.sub(rf"\?{parameter}([&;]?)", lambda found: "?" if found[1] else "", address)


def without_added_session(address: str, asked: str) -> str:
    """Undo a redirect that has only added a session to the address that was `asked` for."""
    if address == asked:
        return asked
    plain = address
    for name in possible_sessions(address).keys() - possible_sessions(asked).keys():
        plain = without_parameter(plain, name)
    return asked if plain == asked else address


def without_session_links(content: bytes) -> bytes:
    """Cut sessions from the links in a record or a page. The result is fit only for comparing."""
    return _TOKEN_LINK.sub(b"", _SESSION_LINK.sub(b"", content))


def differ_only_in_tokens(page: bytes, other: bytes) -> bool:
    """Whether two pages are the same but for session tokens.

    A token in visible text cannot be told from an edit, and counts as one. Looking for tokens is
    slow, so only the pieces that differ are searched.
    """
    return all(
        one == two or _without_tokens(one) == _without_tokens(two)
        for one, two in zip_longest(_PIECE.findall(page), _PIECE.findall(other), fillvalue=b"")
    )


def _without_tokens(html: bytes) -> bytes:
    """Cut from HTML its session links, and the random strings that no reader would see."""
    html = _TOKEN_FIELD.sub(b"", without_session_links(html))
    return _UNSEEN.sub(lambda unseen: _RANDOM.sub(b"", unseen[0]), html)
