"""CopyRNN (Meng et al. 2017), which writes one keyphrase at a time and can copy unknown words."""
