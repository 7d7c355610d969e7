import json

import openpyxl
import pytest


@pytest.fixture
def file(tmp_path):
    """Saves text, JSON or the sheets of a workbook, and gives the path."""

    def save(content=None, encoding="utf-8", **sheets):
        path = tmp_path / "table"
        if sheets:
            book = openpyxl.Workbook()
            for title, rows in sheets.items():
                sheet = book.create_sheet(title)
                for row in rows:
                    sheet.append(row)
            book.save(path)
        else:
            text = content if isinstance(content, str) else json.dumps(content)
            path.write_bytes(text.encode(encoding))
        return path

    return save
