"""The source `wayback`: pages as a web archive holds them. No live site is ever asked."""
