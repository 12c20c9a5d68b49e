"""The command: parse, call the public function, render, exit."""
