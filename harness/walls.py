"""Made-up pages that a site shows with status 200 in place of the one that was asked for."""


def _page(title, body, head=""):
    return (
        f'<!DOCTYPE html><html><head><meta charset="utf-8"><title>{title}</title>{head}</head>'
        + (f"<body>{body}</body></html>")
    )


MENU = "".join(f'<a href="/section/{number}">Section {number}</a> ' for number in range(15))

WALLS = {
    "challenge": _page("Making sure you're not a bot!", "<p>Loading</p>"),
    "unknown challenge": _page("少々お待ちください", '<p>確認中</p><script src="/c.js"></script>'),
    "refresh": _page("Un instant", "", '<meta http-equiv="refresh" content="5">'),
    "login": _page("Kirjaudu", '<form><input name="u"><input type="password"></form>'),
    "consent": _page(
        "Bevor Sie fortfahren",
        f"<p>{'Wir und unsere Partner verwenden Cookies. ' * 80}</p>"
        '<form method="post"><button>Zustimmen</button></form>',
        '<meta property="og:title" content="Die Zeitung">',
    ),
}
# These could be ordinary pages, and only the rest of the site tells.
MAINTENANCE = _page("Onderhoud", "<p>De site is tijdelijk niet beschikbaar, probeer het later.</p>")
WITHDRAWN = _page("Item retirado", f"{MENU}<p>Este item foi retirado.</p><script></script>")
