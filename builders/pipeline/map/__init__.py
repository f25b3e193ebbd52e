"""Map, a segment at a time: parse.py reads it, learn.py finds the habits, clean.py applies them."""
