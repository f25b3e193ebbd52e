"""The loggers, all under `kpcorpus`: decisions at INFO, requests and tracebacks at DEBUG."""

import logging
import traceback

from kpcorpus.credentials import redacted

logging.getLogger("kpcorpus").addHandler(logging.NullHandler())


def get_logger(name: str) -> logging.Logger:
    """Get a standard logger whose records hold no credential, whichever handler gets them."""
    logger = logging.getLogger(name)
    logger.addFilter(_redact)
    return logger


def _redact(record: logging.LogRecord) -> bool:
    record.msg, record.args = redacted(record.getMessage()), None
    if record.exc_info:
        record.exc_text = redacted("".join(traceback.format_exception(*record.exc_info))).rstrip()
        record.exc_info = None
    return True
