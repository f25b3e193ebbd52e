"""A made-up world of sources that change and fail at random, and a corpus that follows it."""
