"""Pretrained encoder-decoders, such as BART, that write all the keyphrases as one sequence."""
