import pytest


@pytest.fixture
def column(read_text):
    def column(cells, sep=";", beside="1", **options):
        rows = "".join(f'{beside}{sep}"{cell}"\n' for cell in cells)
        return read_text(f"other{sep}x\n{rows}", **options)

    return column
