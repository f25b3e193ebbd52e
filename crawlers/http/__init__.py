"""Fetching from the web with Scrapy: politely, safely, and the same for every spider."""
