"""Tables saved and loaded by other libraries than rtsnn's own readers."""

import csv
import gzip
import json

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq


def save_table(path, columns):
    name = str(path)
    columns = {key: values.tolist() if isinstance(values, np.ndarray) else values for key, values in columns.items()}
    rows = list(zip(*columns.values(), strict=True))
    if name.endswith(".parquet"):
        pq.write_table(pa.table(columns), path)
    elif name.endswith(".xlsx"):
        save_workbook(path, {"Sheet": [list(columns), *rows]})
    else:
        with (gzip.open if name.endswith(".gz") else open)(path, "wt", newline="") as file:
            if ".jsonl" in name:
                file.writelines(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows)
            else:
                csv.writer(file).writerows([columns, *rows])


def save_workbook(path, sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)


def load_table(path):
    name = str(path)
    read = pq.read_table if ".parquet" in name else pyarrow.json.read_json if ".jsonl" in name else pyarrow.csv.read_csv
    return read(name).to_pydict()
