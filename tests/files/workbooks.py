"""The least that makes an .ods or an .xlsb file, since no writer of them is at hand."""

import struct
import zipfile
from xml.sax.saxutils import escape

_OASIS = "urn:oasis:names:tc:opendocument:xmlns"


def write_ods(path, rows):
    def cell(value):
        if isinstance(value, str):
            text = f"<text:p>{escape(value)}</text:p>"
            return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    spaces = " ".join(f'xmlns:{name}="{_OASIS}:{name}:1.0"' for name in ("office", "table", "text"))
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", f'<m:manifest xmlns:m="{_OASIS}:manifest:1.0"/>')
        book.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Data">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def write_xlsb(path, rows):
    """Records are numbered as in Microsoft's [MS-XLSB]."""

    def record(kind, data=b""):
        number = bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7])
        return number + bytes([len(data)]) + data

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    def cell(column, value):
        head = struct.pack("<II", column, 0)
        if isinstance(value, str):
            return record(6, head + text(value))
        return record(5, head + struct.pack("<d", value))

    extent = record(148, struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1))
    cells = b"".join(
        record(0, struct.pack("<I13x", at)) + b"".join(cell(*own) for own in enumerate(row))
        for at, row in enumerate(rows)
    )
    listed = record(156, struct.pack("<II", 0, 1) + text("rId1") + text("Data"))
    link = '<Relationships><Relationship Id="rId1" Target="{}" Type="{}"/></Relationships>'
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("_rels/.rels", link.format("xl/workbook.bin", kinds + "officeDocument"))
        book.writestr("xl/workbook.bin", record(143) + listed + record(144) + record(132))
        book.writestr(
            "xl/_rels/workbook.bin.rels", link.format("worksheets/sheet1.bin", kinds + "worksheet")
        )
        book.writestr("xl/worksheets/sheet1.bin", extent + record(145) + cells + record(146))
