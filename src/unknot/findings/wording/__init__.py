"""The sentences. Each file turns one rule's evidence into a finding, and tests nothing."""
