"""Limits on input, set well above real use. A record past one is dropped and counted."""

MAX_REPLY_BYTES = 64 * 2**20  # a reply, file or tar member, also after decompression
MAX_HEADER_BYTES = 2**18  # one header of a reply
MAX_HEADERS = 1_000
MAX_REDIRECTS = 20
MAX_SITEMAPS = 50_000  # under one index
MAX_ARCHIVE_DEPTH = 4  # archives and compression within each other
MAX_FIELD_CHARACTERS = 500_000
MAX_ADDRESS_CHARACTERS = 30_000  # of a record's URL, locator or key
MAX_ATTRIBUTES = 5_000  # of one HTML tag
MAX_SUBJECTS = 1_000  # in one record
MAX_LINE_CHARACTERS = 16 * 2**20  # in a file of DATA or predictions, which is refused past it
MAX_VALUES = 2**20  # cells, items of lists and line ends, in one row of a table
# A workbook, a Parquet file or compressed DATA may unpack to this, plus a multiple of its size.
UNPACKED_BYTES_OF_ANY_FILE = 128 * 2**20
MAX_EXPANSION = 100
MAX_XML_DEPTH = 256  # libxml2's own. Entities declared in a DTD are never expanded at all.
