import numpy as np
import pytest

from pointuq_edge import PointUQError, read_cloud

ROWS = [[0.5, -1.25, 3], [10.75, 2, -0.125], [4, 5.5, 6]]
SAVED = {
    "semicolons": "0.5;-1.25;3\n10.75;2;-0.125\n4;5.5;6\n",
    "decimal commas": "0,5;-1,25;3\n10,75;2;-0,125\n4;5,5;6\n",
    "decimal commas and spaces": "0,5 -1,25 3\n10,75 2 -0,125\n4 5,5 6",
    "quoted decimal commas": 'x,y,z\n"0,5","-1,25",3\n"10,75",2,"-0,125"\n4,"5,5",6\n',
    "excel": "\ufeffX;Y;Z;\r\n0,5;-1,25;3;\r\n;;;\r\n10,75;2;-0,125;\r\n4;5,5;6;\r\n",
    "a title": "Scan of 3 May\n\nX [m]\tY [m]\tZ [m]\n0.5\t-1.25\t3\n10.75\t2\t-0.125\n\n4\t5.5\t6\n",
    "an index first": ",x,y,z\n0,0.5,-1.25,3\n1,10.75,2,-0.125\n2,4,5.5,6\n",
    "cloudcompare": "//X Y Z R\n3\n0.5 -1.25 3 9\n10.75 2 -0.125 9\n4 5.5 6 9\n",
    "normals first": "nx,ny,nz,x,y,z\n0,0,1,0.5,-1.25,3\n0,0,1,10.75,2,-0.125\n0,0,1,4,5.5,6\n",
    "spaces after commas": "0.5, -1.25, 3, 255, 10, 0\n10.75, 2, -0.125, 3, 9, 40\n4, 5.5, 6, 90, 91, 92\n",
    "comments": "# made by a script\n5e-1, -1.25, 3\n# a pause\n10.75, 2, -0.125\n4, 5.5, 6\n",
}


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "SCAN.CSV").write_bytes(text.encode(encoding))
    return read_cloud(tmp_path / "SCAN.CSV")


@pytest.mark.parametrize("how", SAVED)
def test_tables_as_people_save_them_read_like_clean_ones(tmp_path, how):
    assert np.array_equal(read(tmp_path, SAVED[how]), ROWS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,5,1,25,3,0\n10,75,2,0,0,125\n", "may be decimal commas"),
        ("1,250;2,500;3,750\n", "decimals or thousands"),
        ("1.250,5;2;3\n", "decimals or thousands"),
        ("1,0.5,1,3\n2,0.5,2,3\n3,0.5,3,3\n", "first column counts the rows"),
        ("time,east,north,up\n7,1,2,3\n", "its columns are time"),
        ("1.250,5;2.000,5;3\n4;5;6\n", "line 1, the comma"),
        ("#N/A,2,3\n4,5,6\n", "line 1, '#N/A' is not a number"),
        ("1 2 3\n4 5\n", "line 2 has 2 values"),
        ("1 2 3\n4 five 6\n", "line 2, 'five' is not a number"),
        ("1 2\n3 4\n", "rows have 2 values"),
        ("Buy milk\n", "no rows of numbers"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(PointUQError, match=f"SCAN.CSV: .*{cause}"):
        read(tmp_path, text)


def test_utf16_is_named_as_the_cause(tmp_path):
    with pytest.raises(PointUQError, match="not UTF-8"):
        read(tmp_path, SAVED["semicolons"], "utf-16")
