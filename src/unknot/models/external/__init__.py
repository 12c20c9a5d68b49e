"""Models that were fitted elsewhere, and matrices printed in papers."""
