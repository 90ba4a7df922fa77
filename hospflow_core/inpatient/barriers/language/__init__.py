"""Reading barriers from sentences: a corpus, the features of a sentence, and the classifier that learns from them."""
