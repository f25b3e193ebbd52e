"""Users' text as LaTeX that prints it: no command in it is run, and no character stops the job."""

import re
import unicodedata

_ESCAPES = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # a `\\` before them would take them for its option
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\UseTextSymbol{T1}{\textquotedbl}",
}
_LIGATURE = re.compile(r"([-',])(?=\1)")  # such as `--` for a dash
# What pdfLaTeX can set in its default encoding, and what it can set in T1.
_USUAL = re.compile(r"[ -~À-ÏÑ-Ýßà-ïñ-ýÿĀ-ăĆ-ďĒ-ėĚ-ĥĨ-ĭİıĹ-ľŁ-ňŌ-ťŨ-űŴ-žȘ-ț–—‘’“”…¡¿§©®°±·]")
_IN_T1 = re.compile(r"[ĄąĘęĮįŲųÐðĐđÞþŊŋ«»‹›„‚]")
# Science writes these within any language, as in "β-blocker". Every LaTeX has them for formulas.
_GREEK = """alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu mu nu xi pi rho
    sigma tau upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"""
_IN_MATH = dict(zip("αβγδεζηθικλμµνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK.split(), strict=True))


def latex_text(text: str) -> str:
    """Escape text as one line of LaTeX that needs no package.

    pdfLaTeX prints the number of a character that it lacks, as in `[U+6F6E]`. XeLaTeX and LuaLaTeX
    get every character, and leave out one that the document's font lacks.
    """
    line = " ".join(unicodedata.normalize("NFC", text).split())
    return _LIGATURE.sub(r"\1{}", "".join(map(_character, line)))


def escaped_signs(text: str) -> str:
    """Escape only LaTeX's special signs, for a file that other programs read too."""
    return re.sub(r"[&%$#_{}\\~^]", lambda sign: _ESCAPES[sign[0]], text)


def code_point(character: str) -> str:
    """Give the number to print for a character that a font lacks."""
    return f"[U+{ord(character):04X}]"


def _character(character: str) -> str:
    if _USUAL.match(character):
        return _ESCAPES.get(character, character)
    # A word of such numbers is wider than a column, so a line may end after any of them.
    number = rf"{{{code_point(character)}}}\allowbreak{{}}"
    if not character.isprintable():
        return number
    in_t1 = _IN_T1.match(character) and rf"{{\fontencoding{{T1}}\selectfont {character}}}"
    in_math = character in _IN_MATH and rf"\ensuremath{{\{_IN_MATH[character]}}}"
    return rf"\ifdefined\Umathchar {character}\else{in_t1 or in_math or number}\fi{{}}"
