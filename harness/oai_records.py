"""Made-up OAI-PMH records and replies."""

from xml.sax.saxutils import escape

from harness.items import abstract, keyphrases

DC = (
    '<oai_dc:dc xmlns:oai_dc="http://www.openarchives.org/OAI/2.0/oai_dc/"'
    ' xmlns:dc="http://purl.org/dc/elements/1.1/">{}</oai_dc:dc>'
)
DELICATE = "R&D at the café: p < 0.05"  # what a recovering parser mangles


def dc(**fields):
    """An oai_dc element. A field is a text or a list of them, and is escaped."""
    return DC.format(
        "".join(
            f"<dc:{name}>{escape(value)}</dc:{name}>"
            for name, values in fields.items()
            for value in ([values] if isinstance(values, str) else values)
        )
    )


def thesis(number, language="en", also=()):
    """An oai_dc element that becomes a row, with `also` after its own keyphrases."""
    subjects = [*keyphrases(number, language), *also]
    return dc(title=f"Thesis {number}", description=abstract(number, language), subject=subjects)


def header(identifier, datestamp="2024-01-01", deleted=False, in_set=None):
    status = ' status="deleted"' if deleted else ""
    spec = f"<setSpec>{in_set}</setSpec>" if in_set else ""
    return (
        f"<header{status}><identifier>{escape(identifier)}</identifier>"
        f"<datestamp>{datestamp}</datestamp>{spec}</header>"
    )


def record(identifier, metadata, datestamp="2024-01-01", in_set=None):
    """A record. It is a deleted one if `metadata` is None."""
    body = f"<metadata>{metadata}</metadata>" if metadata else ""
    return f"<record>{header(identifier, datestamp, metadata is None, in_set)}{body}</record>"


def envelope(content, now="2024-06-01T10:00:00Z"):
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/"'
        ' xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">'
        f"<responseDate>{now}</responseDate><request>http://example.org/oai</request>"
        f"{content}</OAI-PMH>"
    ).encode()


def list_records(*records, token=""):
    return envelope(f"<ListRecords>{''.join(records)}{token}</ListRecords>")


def error(code, message=""):
    return envelope(f'<error code="{code}">{message}</error>')
