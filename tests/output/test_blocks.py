"""Named sections, and what a list of blocks may hold."""

from unknot.output.blocks import Bullets, Heading, Section, Text, flatten, quiet, sections

INNER = Section("inner", "Inner", ["b"])
BLOCKS = [
    Section("opening", "", ["a", None, "", Bullets([])]),
    [Section("outer", "Outer", [INNER, quiet("c", None, "")])],
]


def test_sections_become_headings_by_depth_and_empty_entries_vanish():
    assert list(flatten(BLOCKS)) == [
        Text("a"),
        Heading("Outer", 2),
        Heading("Inner", 3),
        Text("b"),
        Text("c", quiet=True),
    ]


def test_sections_are_found_by_name_at_any_depth():
    assert sections(BLOCKS, "inner", "absent", "opening") == [BLOCKS[0], INNER]
