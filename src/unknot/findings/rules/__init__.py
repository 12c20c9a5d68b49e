"""The statistics and the judgement. Each rule's `find` returns evidence, and no sentence."""
