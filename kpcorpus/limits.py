"""Limits on input, set well above real use. A record past one is dropped and counted."""

MAX_REPLY_BYTES = 64 * 2**20  # a reply, saved page or export's record, also once decompressed
MAX_HEADER_BYTES = 2**18  # one header of a reply
MAX_HEADERS = 1_000  # headers of a reply
MAX_REDIRECTS = 20  # redirects for one page
MAX_SITEMAPS = 50_000  # sitemaps under one index; past it, the source fails
MAX_ARCHIVE_DEPTH = 4  # layers of archives and compression within each other
MAX_FIELD_CHARACTERS = 500_000  # characters in a record's titles, texts, subjects or other fields
MAX_ADDRESS_CHARACTERS = 30_000  # characters in a record's URL, locator or key
MAX_ATTRIBUTES = 5_000  # attributes of one HTML tag
MAX_SUBJECTS = 1_000  # subjects in one record, also after splitting lists
MAX_LINE_CHARACTERS = 16 * 2**20  # characters in a row of DATA; past it, the file is refused
MAX_VALUES = 2**20  # cells, items of lists and line ends in one row of a table
UNPACKED_BYTES_OF_ANY_FILE = 128 * 2**20  # what any workbook, Parquet or packed DATA may unpack to
MAX_EXPANSION = 100  # what such a file may unpack to beyond that, in times its own size
MAX_XML_DEPTH = 256  # depth of XML (libxml2's own); entities declared in a DTD are never expanded
