"""The sites that have a parser of their own. docs/news.md shows how to add one."""

from kpcorpus.builders.parsers.news.sites.japantimes import JAPAN_TIMES
from kpcorpus.builders.parsers.news.sites.nytimes import NEW_YORK_TIMES

SITES = (NEW_YORK_TIMES, JAPAN_TIMES)
