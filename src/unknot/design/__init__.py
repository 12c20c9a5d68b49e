"""Terms to columns: levels, centres and bases are learnt once, then any batch can be coded."""
